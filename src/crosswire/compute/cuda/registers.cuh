// A float32 product on the tensor cores, for factors that are in registers.
//
// A warp multiplies a 16 x 8 `Left` by an 8 x 8 `Right` into a 16 x 8 `Tile`. With
// g = lane / 4 and t = lane % 4, a lane holds these (row, column)s:
//   Left   (g, t), (g + 8, t), (g, t + 4), (g + 8, t + 4)
//   Right  (t, g), (t + 4, g)
//
// TF32 drops the last 13 bits of each factor. Writing a' for what is dropped from a, a second
// product in bfloat16 adds a'b + ab', which brings the error down to float32's own.

constexpr unsigned ALL_LANES = 0xffffffffu;

INLINE float dropped(float x) { return x - __uint_as_float(__float_as_uint(x) & 0xffffe000u); }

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
  multiply_bfloats(correction, left.rest, right.rest);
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
