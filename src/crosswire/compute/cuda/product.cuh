// A float32 matrix product of any shape on the tensor cores. It stands in for cuBLAS, which CuPy
// cannot record in a graph.
//
// On its way to shared memory each factor is split into two bfloat16s, a + a', which hold it
// to within 2^-17. All four of their products are summed.
//
// A block computes up to ROWS x COLUMNS of the result for seed blockIdx.y, in slabs DEPTH deep that
// its warps divide ROW_WARPS x COLUMN_WARPS x DEPTH_WARPS ways, while AHEAD more slabs are on their
// way. layout.py sets those. backend.py sets LEFT_DEEP and RIGHT_DEEP (the operand is contiguous
// along the summed axis), and ALIGNED (every line starts and ends on 16 bytes).

constexpr int DEPTH_WARPS = WARPS / ROW_WARPS / COLUMN_WARPS;
constexpr int ROW_TILES = ROWS / 16 / ROW_WARPS, COLUMN_TILES = COLUMNS / 8 / COLUMN_WARPS;
constexpr int DEPTH_TILES = DEPTH / 16 / DEPTH_WARPS;
using Tiles = Tile[ROW_TILES][COLUMN_TILES];

// A stack of matrices, each made of contiguous lines.
struct Operand {
  const float* data;
  long long seed_stride;
  int line_stride;

  INLINE const float* line(long long index) const {
    return data + blockIdx.y * seed_stride + index * line_stride;
  }
};
#define OPERAND(name) const float *name, long long name##_seeds, int name##_lines
#define OPERAND_OF(name) \
  Operand { name, name##_seeds, name##_lines }

// Up to LINES x LENGTH of a matrix, held by the block's threads in runs of four.
template <int LINES, int LENGTH>
struct Patch {
  static constexpr int STEP = 4 * THREADS / LENGTH, RUNS = (LINES + STEP - 1) / STEP;
  float at[RUNS][4];

  INLINE static int line(int run) { return run * STEP + threadIdx.x / (LENGTH / 4); }
  INLINE static int item() { return threadIdx.x % (LENGTH / 4) * 4; }
  INLINE static bool exists(int run) { return LINES % STEP == 0 || line(run) < LINES; }

  // What lies beyond `lines` x `length` becomes zero.
  INLINE void read(const float* corner, int stride, int lines, int length) {
    const float* from = corner + (line(0) * stride + item());
    UNROLLED(run, RUNS) {
      const int real = line(run) < lines ? length - item() : 0;
      if constexpr (ALIGNED) {
        const float4 four = real > 0 ? *reinterpret_cast<const float4*>(from) : float4{};
        at[run][0] = four.x, at[run][1] = four.y, at[run][2] = four.z, at[run][3] = four.w;
      } else {
        UNROLLED(i, 4) at[run][i] = i < real ? from[i] : 0.f;
      }
      from += (long long)STEP * stride;
    }
  }

  INLINE void write(float* corner, int stride, int lines, int length) const {
    UNROLLED(run, RUNS) {
      float* to = corner + (line(run) * stride + item());
      const int real = line(run) < lines ? length - item() : 0;
      const float* four = at[run];
      if constexpr (ALIGNED) {
        if (real > 0) *reinterpret_cast<float4*>(to) = {four[0], four[1], four[2], four[3]};
      } else {
        UNROLLED(i, 4)
          if (i < real) to[i] = four[i];
      }
    }
  }
};

// EXTENT x DEPTH of an operand, as two planes. The padding keeps a tile's reads in distinct banks.
template <int EXTENT, bool DEEP>
struct Slab {
  static constexpr int LINES = DEEP ? EXTENT : DEPTH, LENGTH = DEEP ? DEPTH : EXTENT;
  using Floats = Patch<LINES, LENGTH>;
  unsigned pairs[2][LINES][LENGTH / 2 + 4];

  INLINE static void fetch(Floats& floats, const Operand& from, int first, int extent,
                           int first_depth, int depth) {
    if constexpr (DEEP)
      floats.read(from.line(first) + first_depth, from.line_stride, extent, depth);
    else floats.read(from.line(first_depth) + first, from.line_stride, depth, extent);
  }

  INLINE void fill(const Floats& floats) {
    UNROLLED(run, Floats::RUNS) {
      unsigned parts[2][2];
      UNROLLED(j, 2) {
        const float first = floats.at[run][2 * j], second = floats.at[run][2 * j + 1];
        const unsigned pair = parts[0][j] = bfloat_pair(first, second);
        parts[1][j] = bfloat_pair(first - bfloat(pair, 0), second - bfloat(pair, 1));
      }
      if (!Floats::exists(run)) continue;
      UNROLLED(plane, 2) {
        unsigned* to = &pairs[plane][Floats::line(run)][Floats::item() / 2];
        *reinterpret_cast<uint2*>(to) = {parts[plane][0], parts[plane][1]};
      }
    }
  }

#ifdef AMPERE
  // 16 x 16 from (index, k) on, as one left factor or as two right ones.
  template <bool LEFT>
  INLINE void load(unsigned (&to)[2][4], int index, int k) const {
    const int lane = threadIdx.x % 32, odd = lane & 8, late = lane / 16 * 8;
    index += LEFT ? odd : late, k += LEFT ? late : odd;
    UNROLLED(plane, 2) {
      const unsigned address = __cvta_generic_to_shared(
          &pairs[plane][(DEEP ? index : k) + lane % 8][(DEEP ? k : index) / 2]);
#define LOAD(order)                                                                             \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" order ".shared.b16 {%0, %1, %2, %3}, [%4];"      \
               : "=r"(to[plane][0]), "=r"(to[plane][1]), "=r"(to[plane][2]), "=r"(to[plane][3]) \
               : "r"(address))
      if constexpr (DEEP) LOAD("");
      else LOAD(".trans");
    }
  }
#else
  INLINE float value(int index, int k) const {
    const int line = DEEP ? index : k, item = DEEP ? k : index;
    return bfloat(pairs[0][line][item / 2], item % 2) + bfloat(pairs[1][line][item / 2], item % 2);
  }
#endif
};

using LeftSlab = Slab<ROWS, LEFT_DEEP>;
using RightSlab = Slab<COLUMNS, RIGHT_DEEP>;

struct Stage {
  LeftSlab left;
  RightSlab right;

  // Adds depths k to k + 15 to a warp's tiles, which start at (row, column).
  INLINE void multiply_into(Tiles& sums, int row, int column, int k) const {
#ifdef AMPERE
    unsigned lefts[ROW_TILES][2][4], rights[COLUMN_TILES / 2][2][4];
    UNROLLED(n, COLUMN_TILES / 2) right.load<false>(rights[n], column + 16 * n, k);
    UNROLLED(m, ROW_TILES) left.load<true>(lefts[m], row + 16 * m, k);
    UNROLLED(m, ROW_TILES)
      UNROLLED(term, 4)
        UNROLLED(n, COLUMN_TILES)
          multiply_bfloats(sums[m][n], lefts[m][term % 2], rights[n / 2][term / 2] + n % 2 * 2);
#else
    const int g = threadIdx.x % 32 / 4, t = threadIdx.x % 4;
    UNROLLED(m, ROW_TILES)
      UNROLLED(n, COLUMN_TILES)
        UNROLLED(i, 4)
          for (int at = k; at < k + 16; at++)
            sums[m][n].at[i] += left.value(row + 16 * m + g + i / 2 * 8, at) *
                                right.value(column + 8 * n + 2 * t + i % 2, at);
#endif
  }
};

union Memory {
  Stage stages[2];
  float sums[DEPTH_WARPS][ROWS][COLUMNS + 8];
};

using Results = Patch<ROWS, COLUMNS>;

// The block's share of a stack of rows x columns results, which `divide` in layout.py has cut up.
#define SHARE int rows, int columns, int row_step, int column_step, unsigned across
#define SHARE_GIVEN \
  Share { rows, columns, row_step, column_step, across }
struct Share {
  int rows, columns, row_step, column_step;
  unsigned across;
  int first_row = blockIdx.x / across * row_step, first_column = blockIdx.x % across * column_step;
  int height = min(row_step, rows - first_row), width = min(column_step, columns - first_column);
  long long corner = ((long long)blockIdx.y * rows + first_row) * columns + first_column;

  INLINE void read(Results& results, const float* stack) const {
    results.read(stack + corner, columns, height, width);
  }
  INLINE void write(const Results& results, float* stack) const {
    results.write(stack + corner, columns, height, width);
  }
};

// results = left x right, less minus_left x minus_right if those are given. `meanwhile` runs when
// the factors have left the registers.
template <class Meanwhile>
INLINE void product(Results& results, const Share& share, int depth, Operand left, Operand right,
                    Operand minus_left, Operand minus_right, Meanwhile meanwhile) {
  extern __shared__ float4 shared[];
  static_assert(sizeof(Memory) <= SHARED_BYTES, "layout.py must count what Memory holds");
  Memory& memory = *reinterpret_cast<Memory*>(shared);
  const int warp = threadIdx.x / 32, depth_warp = warp / ROW_WARPS / COLUMN_WARPS;
  const int row = warp % ROW_WARPS * ROW_TILES * 16;
  const int column = warp / ROW_WARPS % COLUMN_WARPS * COLUMN_TILES * 8;

  // The slabs to subtract come first.
  const int added = (depth + DEPTH - 1) / DEPTH, subtracted = minus_left.data ? added : 0;
  const int slabs = subtracted + added;
  auto first_depth = [&](int slab) {
    return (slab < subtracted ? slab : slab - subtracted) * DEPTH;
  };
  LeftSlab::Floats lefts[AHEAD];
  RightSlab::Floats rights[AHEAD];
  auto fetch = [&](int place, int slab) {
    const bool minus = slab < subtracted;
    const int first = first_depth(slab), rest = min(DEPTH, depth - first);
    LeftSlab::fetch(lefts[place], minus ? minus_left : left, share.first_row, share.height, first,
                    rest);
    RightSlab::fetch(rights[place], minus ? minus_right : right, share.first_column, share.width,
                     first, rest);
  };

  Tiles totals;
  UNROLLED(place, AHEAD) fetch(place, place);
  for (int round = 0; round < slabs; round += AHEAD) {
    UNROLLED(place, AHEAD) {
      const int slab = round + place;
      if (slab >= slabs) break;
      Stage& stage = memory.stages[slab % 2];
      stage.left.fill(lefts[place]);
      stage.right.fill(rights[place]);
      fetch(place, slab + AHEAD);
      __syncthreads();
      // A gradient's sum is short, and can stay in the tensor cores.
      Tiles sums;
      UNROLLED(tile, DEPTH_TILES) {
        const int k = (tile * DEPTH_WARPS + depth_warp) * 16;
        if (LEFT_DEEP) stage.multiply_into(sums, row, column, k);
        else if (first_depth(slab) + k < depth) stage.multiply_into(totals, row, column, k);
      }
      if (LEFT_DEEP)
        UNROLLED(m, ROW_TILES)
          UNROLLED(n, COLUMN_TILES) add(totals[m][n], sums[m][n]);
      if (slab == subtracted - 1)
        UNROLLED(m, ROW_TILES)
          UNROLLED(n, COLUMN_TILES)
            UNROLLED(i, 4) totals[m][n].at[i] *= -1.f;
    }
  }

  __syncthreads();
  const int g = threadIdx.x % 32 / 4, t = threadIdx.x % 4;
  UNROLLED(m, ROW_TILES)
    UNROLLED(n, COLUMN_TILES)
      UNROLLED(half, 2) {
        float* first =
            &memory.sums[depth_warp][row + 16 * m + 8 * half + g][column + 8 * n + 2 * t];
        *reinterpret_cast<float2*>(first) = {totals[m][n].at[2 * half],
                                             totals[m][n].at[2 * half + 1]};
      }
  meanwhile();
  __syncthreads();
  UNROLLED(run, Results::RUNS)
    UNROLLED(part, DEPTH_WARPS) {
      const int line = Results::exists(run) ? Results::line(run) : 0;
      const float4 four = *reinterpret_cast<float4*>(&memory.sums[part][line][Results::item()]);
      const float terms[] = {four.x, four.y, four.z, four.w};
      UNROLLED(i, 4) results.at[run][i] = part ? results.at[run][i] + terms[i] : terms[i];
    }
}
