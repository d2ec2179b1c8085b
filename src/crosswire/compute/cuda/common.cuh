// What all kernels share: addressed randomness, and a float32 product on the tensor cores.

// Cards before Ampere have neither TF32 nor asynchronous copies, and take the plain branches.
#if __CUDA_ARCH__ >= 800 && !defined(PORTABLE)
#define AMPERE 1
#endif

#define INLINE __device__ __forceinline__

constexpr int THREADS = 256, WARPS = THREADS / 32;
constexpr unsigned ALL_LANES = 0xffffffffu;

// As `branch` in randomness.py.
INLINE unsigned branch(unsigned key, unsigned index) {
  unsigned bits = key + (index + 1u) * 0x9E3779B9u;
  bits = (bits ^ (bits >> 16)) * 0x85EBCA6Bu;
  bits = (bits ^ (bits >> 13)) * 0xC2B2AE35u;
  return bits ^ (bits >> 16);
}

// Uniform in [0, 1).
INLINE float draw(unsigned key, unsigned unit) { return (branch(key, unit) >> 8) * 0x1p-24f; }

INLINE float sigmoid(float x) { return __fdividef(1.f, 1.f + __expf(-x)); }

// A warp multiplies a 16 x 8 `Left` by an 8 x 8 `Right` into a 16 x 8 `Tile`. With
// g = lane / 4 and t = lane % 4, a lane holds these (row, column)s:
//   Left   (g, t), (g + 8, t), (g, t + 4), (g + 8, t + 4)
//   Right  (t, g), (t + 4, g)
//   Tile   (g, 2t), (g, 2t + 1), (g + 8, 2t), (g + 8, 2t + 1)
//
// TF32 drops the last 13 bits of each factor. Writing a' for what is dropped from a, a second
// product in bfloat16 adds a'b + ab', which brings the error down to float32's own.
struct Tile {
  float at[4] = {};
};

INLINE float dropped(float x) { return x - __uint_as_float(__float_as_uint(x) & 0xffffe000u); }

INLINE unsigned bfloat_pair(float first, float second) {
  unsigned pair = 0;
#ifdef AMPERE
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
#endif
  return pair;
}

struct Left {
  float at[4];
  unsigned rest[4];
  Left() = default;
  INLINE Left(float a, float b, float c, float d) : at{a, b, c, d} {
#pragma unroll
    for (int i = 0; i < 4; i++) rest[i] = bfloat_pair(dropped(at[i]), at[i]);
  }
  // Takes the tile's columns 2t and 2t + 1 as t and t + 4. The Right must order its rows likewise.
  INLINE explicit Left(const Tile& tile) : Left(tile.at[0], tile.at[2], tile.at[1], tile.at[3]) {}
};

struct Right {
  float at[2];
  unsigned rest[2];
  Right() = default;
  INLINE Right(float a, float b)
      : at{a, b}, rest{bfloat_pair(a, dropped(a)), bfloat_pair(b, dropped(b))} {}
};

// Adds left x right to `sum` + `correction`. They may be one tile; two run side by side.
INLINE void multiply(Tile& sum, Tile& correction, const Left& left, const Right& right) {
#ifdef AMPERE
  asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(correction.at[0]), "+f"(correction.at[1]), "+f"(correction.at[2]),
        "+f"(correction.at[3])
      : "r"(left.rest[0]), "r"(left.rest[1]), "r"(left.rest[2]), "r"(left.rest[3]),
        "r"(right.rest[0]), "r"(right.rest[1]));
  asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(sum.at[0]), "+f"(sum.at[1]), "+f"(sum.at[2]), "+f"(sum.at[3])
      : "r"(__float_as_uint(left.at[0])), "r"(__float_as_uint(left.at[1])),
        "r"(__float_as_uint(left.at[2])), "r"(__float_as_uint(left.at[3])),
        "r"(__float_as_uint(right.at[0])), "r"(__float_as_uint(right.at[1])));
#else
  const int g = threadIdx.x % 32 / 4, t = threadIdx.x % 4;
#pragma unroll 1
  for (int k = 0; k < 4; k++) {
#pragma unroll
    for (int half = 0; half < 2; half++) {
      const float upper = __shfl_sync(ALL_LANES, left.at[2 * half], 4 * g + k);
      const float lower = __shfl_sync(ALL_LANES, left.at[2 * half + 1], 4 * g + k);
      const float even = __shfl_sync(ALL_LANES, right.at[half], 8 * t + k);
      const float odd = __shfl_sync(ALL_LANES, right.at[half], 8 * t + 4 + k);
      sum.at[0] += upper * even, sum.at[1] += upper * odd;
      sum.at[2] += lower * even, sum.at[3] += lower * odd;
    }
  }
#endif
}

// The tensor cores round toward zero, so anything that lasts is summed outside them.
INLINE void add(Tile& sum, const Tile& term, float factor = 1.f) {
#pragma unroll
  for (int i = 0; i < 4; i++) sum.at[i] += factor * term.at[i];
}

#define UNROLLED(index, count) _Pragma("unroll") for (int index = 0; index < (count); index++)
