// What all kernels share: addressed randomness, and the tensor cores' tiles.

// Cards before Ampere have neither TF32 nor bfloat16, and take the plain branches.
#if __CUDA_ARCH__ >= 800 && !defined(PORTABLE)
#define AMPERE 1
#endif

#define INLINE __device__ __forceinline__
#define UNROLLED(index, count) _Pragma("unroll") for (int index = 0; index < (count); index++)

constexpr int THREADS = 256, WARPS = THREADS / 32;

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

// A warp's 16 x 8 sums. With g = lane / 4 and t = lane % 4, a lane holds these (row, column)s:
// (g, 2t), (g, 2t + 1), (g + 8, 2t), (g + 8, 2t + 1).
struct Tile {
  float at[4] = {};
};

// The tensor cores round toward zero, so anything that lasts is summed outside them.
INLINE void add(Tile& sum, const Tile& term) {
  UNROLLED(i, 4) sum.at[i] += term.at[i];
}

INLINE unsigned bfloat_pair(float first, float second) {
#ifdef AMPERE
  unsigned pair;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
  return pair;
#else
  auto rounded = [](float x) { return x == x ? (__float_as_uint(x) + 0x8000u) >> 16 : 0x7fc0u; };
  return rounded(first) | rounded(second) << 16;
#endif
}

INLINE float bfloat(unsigned pair, int which) {
  return __uint_as_float(which ? pair & 0xffff0000u : pair << 16);
}

#ifdef AMPERE
// Adds 16 x 16 times 16 x 8, of which a lane holds four and two pairs.
INLINE void multiply_bfloats(Tile& sum, const unsigned* left, const unsigned* right) {
  asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(sum.at[0]), "+f"(sum.at[1]), "+f"(sum.at[2]), "+f"(sum.at[3])
      : "r"(left[0]), "r"(left[1]), "r"(left[2]), "r"(left[3]), "r"(right[0]), "r"(right[1]));
}
#endif
