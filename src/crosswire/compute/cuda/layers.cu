// A layer's two products, each with its elementwise work, for any shape. They stand in for cuBLAS,
// which CuPy cannot record in a graph.
//
// A block computes ROWS x COLUMNS of the result for seed blockIdx.y, in slabs DEPTH deep that its
// warps split ROW_WARPS x COLUMN_WARPS x DEPTH_WARPS ways. layout.py sets those and STAGES.
// backend.py sets LEFT_DEEP and RIGHT_DEEP (the operand is contiguous along the summed axis), and
// ALIGNED (all lines of both operands start on 16 bytes).

constexpr int DEPTH_WARPS = WARPS / ROW_WARPS / COLUMN_WARPS;
constexpr int ROW_TILES = ROWS / 16 / ROW_WARPS, COLUMN_TILES = COLUMNS / 8 / COLUMN_WARPS;
constexpr int DEPTH_TILES = DEPTH / 8 / DEPTH_WARPS;
constexpr int RESULTS = ROWS * COLUMNS / THREADS;  // for each thread

// A stack of matrices, each made of contiguous lines.
struct Operand {
  const float* data;
  long long seed_stride, line_stride;
};
#define OPERAND(name) const float *name, long long name##_seeds, long long name##_lines
#define OPERAND_OF(name) Operand{name, name##_seeds, name##_lines}

// Starts copying COUNT floats to shared memory, of which those from `real` on become zeros.
template <int COUNT>
INLINE void start_copy(float* to, const float* from, int real) {
#ifdef AMPERE
  const unsigned address = __cvta_generic_to_shared(to);
  if constexpr (COUNT == 4)
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(address), "l"(from), "r"(4 * real));
  else
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4, %2;" ::"r"(address), "l"(from), "r"(4 * real));
#else
  UNROLLED(i, COUNT) to[i] = i < real ? from[i] : 0.f;
#endif
}

INLINE void close_stage() {
#ifdef AMPERE
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

INLINE void await_oldest_stage() {
#ifdef AMPERE
  asm volatile("cp.async.wait_group %0;" ::"n"(STAGES - 2) : "memory");
#endif
  __syncthreads();
}

// EXTENT x DEPTH of an operand, padded so that a tile's reads fall in distinct banks.
template <int EXTENT, bool DEEP>
struct Slab {
  static constexpr int LINES = DEEP ? EXTENT : DEPTH, LENGTH = DEEP ? DEPTH : EXTENT;
  static constexpr int COPY = ALIGNED ? 4 : 1;
  float at[LINES][LENGTH + (DEEP ? 8 : 4)];

  INLINE void fill(const Operand& operand, int first, int extent, int first_depth, int depth) {
    const int first_line = DEEP ? first : first_depth, lines = DEEP ? extent : depth;
    const int first_item = DEEP ? first_depth : first, length = DEEP ? depth : extent;
    const float* matrix = operand.data + blockIdx.y * operand.seed_stride;
    const int item = threadIdx.x * COPY % LENGTH, real = max(0, min(COPY, length - first_item - item));
    UNROLLED(pass, LINES * LENGTH / COPY / THREADS) {
      const int line = (pass * THREADS + threadIdx.x) * COPY / LENGTH;
      const bool inside = first_line + line < lines && real > 0;
      const long long offset = (first_line + line) * operand.line_stride + first_item + item;
      start_copy<COPY>(&at[line][item], matrix + (inside ? offset : 0), inside ? real : 0);
    }
  }

  // At depths k and k + 1.
  INLINE float2 pair(int index, int k) const {
    if constexpr (DEEP) return *reinterpret_cast<const float2*>(&at[index][k]);
    else return {at[k][index], at[k + 1][index]};
  }
};

union Memory {
  struct {
    Slab<ROWS, LEFT_DEEP> left;
    Slab<COLUMNS, RIGHT_DEEP> right;
  } stages[STAGES];
  float sums[DEPTH_WARPS][ROWS][COLUMNS + 8];
};

// The block's share of a rows x columns result.
struct Share {
  int rows, columns;
  int across = (columns + COLUMNS - 1) / COLUMNS;
  int first_row = blockIdx.x / across * ROWS, first_column = blockIdx.x % across * COLUMNS;

  // Of the thread's result i.
  INLINE int row(int i) const { return first_row + i * (THREADS / COLUMNS) + threadIdx.x / COLUMNS; }
  INLINE int column() const { return first_column + threadIdx.x % COLUMNS; }
  INLINE bool real(int i) const { return row(i) < rows && column() < columns; }
  INLINE long long index(int i) const { return ((long long)blockIdx.y * rows + row(i)) * columns + column(); }
};

// results = left x right, less minus_left x minus_right if those are given.
INLINE void product(float (&results)[RESULTS], const Share& share, int depth, Operand left,
                    Operand right, Operand minus_left = {}, Operand minus_right = {}) {
  extern __shared__ float4 shared[];
  static_assert(sizeof(Memory) <= SHARED_BYTES, "layout.py must count what Memory holds");
  Memory& memory = *reinterpret_cast<Memory*>(shared);
  const int warp = threadIdx.x / 32, g = threadIdx.x % 32 / 4, t = threadIdx.x % 4;
  const int row = warp % ROW_WARPS * ROW_TILES * 16 + g;
  const int column = warp / ROW_WARPS % COLUMN_WARPS * COLUMN_TILES * 8;
  const int depth_warp = warp / ROW_WARPS / COLUMN_WARPS;

  const int added = (depth + DEPTH - 1) / DEPTH, slabs = minus_left.data ? 2 * added : added;
  auto first_depth = [&](int slab) { return (slab < added ? slab : slab - added) * DEPTH; };
  auto fetch = [&](int slab) {
    if (slab < slabs) {
      auto& stage = memory.stages[slab % STAGES];
      if (slab == added) left = minus_left, right = minus_right;
      stage.left.fill(left, share.first_row, share.rows, first_depth(slab), depth);
      stage.right.fill(right, share.first_column, share.columns, first_depth(slab), depth);
    }
    close_stage();
  };

  Tile totals[ROW_TILES][COLUMN_TILES];
  UNROLLED(slab, STAGES - 1) fetch(slab);
  for (int slab = 0; slab < slabs; slab++) {
    await_oldest_stage();
    fetch(slab + STAGES - 1);
    const auto& stage = memory.stages[slab % STAGES];
    if (first_depth(slab) + depth_warp * DEPTH_TILES * 8 >= depth) continue;
    Tile sums[ROW_TILES][COLUMN_TILES];
    UNROLLED(tile, DEPTH_TILES) {
      const int k = (depth_warp * DEPTH_TILES + tile) * 8 + 2 * t;
      Right rights[COLUMN_TILES];
      UNROLLED(n, COLUMN_TILES) {
        const float2 values = stage.right.pair(column + 8 * n + g, k);
        rights[n] = Right(values.x, values.y);
      }
      UNROLLED(m, ROW_TILES) {
        const float2 upper = stage.left.pair(row + 16 * m, k), lower = stage.left.pair(row + 16 * m + 8, k);
        const Left factor(upper.x, lower.x, upper.y, lower.y);
        UNROLLED(n, COLUMN_TILES) multiply(sums[m][n], sums[m][n], factor, rights[n]);
      }
    }
    UNROLLED(m, ROW_TILES) UNROLLED(n, COLUMN_TILES) add(totals[m][n], sums[m][n], slab < added ? 1.f : -1.f);
  }

  __syncthreads();
  UNROLLED(m, ROW_TILES) UNROLLED(n, COLUMN_TILES) UNROLLED(half, 2) {
    float* first = &memory.sums[depth_warp][row + 16 * m + 8 * half][column + 8 * n + 2 * t];
    *reinterpret_cast<float2*>(first) = {totals[m][n].at[2 * half], totals[m][n].at[2 * half + 1]};
  }
  __syncthreads();
  UNROLLED(i, RESULTS) {
    results[i] = 0.f;
    UNROLLED(part, DEPTH_WARPS)
      results[i] += memory.sums[part][share.row(i) - share.first_row][threadIdx.x % COLUMNS];
  }
}

#if LEFT_DEEP

// `activation` indexes ACTIVATIONS in backend.py. `bias` and `samples` may be null.
extern "C" __global__ void __launch_bounds__(THREADS)
dense(OPERAND(inputs), OPERAND(weights), const float* __restrict__ bias, float* __restrict__ outputs,
      float* __restrict__ samples, const unsigned* __restrict__ keys, int stream, int rows,
      int columns, int depth, int activation) {
  const Share share{rows, columns};
  const float offset = bias && share.column() < columns ? bias[blockIdx.y * columns + share.column()] : 0.f;
  float sums[RESULTS];
  product(sums, share, depth, OPERAND_OF(inputs), OPERAND_OF(weights));
  UNROLLED(i, RESULTS) {
    const float sum = sums[i] + offset;
    sums[i] = activation == 1 ? sigmoid(sum) : activation == 2 && sum < 0.f ? 0.f : sum;
    if (share.real(i)) outputs[share.index(i)] = sums[i];
  }
  if (!samples) return;
  UNROLLED(i, RESULTS) {
    const unsigned key = branch(keys[(long long)blockIdx.y * rows + min(share.row(i), rows - 1)], stream);
    if (share.real(i)) samples[share.index(i)] = draw(key, share.column()) < sums[i];
  }
}

#else

// Moves the parameters at COUNT indices. All reads come first, so that they overlap.
template <int COUNT, class Index, class Real>
INLINE void move(float* values, float* velocities, const float* sums, Index index, Real real,
                 int batch_size, float rate, float momentum, float decay) {
  float value[COUNT], velocity[COUNT];
  UNROLLED(i, COUNT) {
    value[i] = real(i) ? values[index(i)] : 0.f;
    velocity[i] = velocities && real(i) ? velocities[index(i)] : 0.f;
  }
  const float mean = 1.f / batch_size;
  UNROLLED(i, COUNT) {
    const float step = momentum * velocity[i] - rate * (sums[i] * mean + decay * value[i]);
    if (real(i)) values[index(i)] = value[i] + step;
    if (real(i) && velocities) velocities[index(i)] = step;
  }
}

// Moves 32 biases against the batch's mean of `plus` - `minus`.
INLINE void move_bias(float* values, float* velocities, int first, int units, Operand plus,
                      Operand minus, int batch_size, float rate, float momentum) {
  extern __shared__ float4 shared[];
  float* parts = reinterpret_cast<float*>(shared);
  const int unit = first + threadIdx.x % 32;
  if (!values) return;
  auto read = [&](const Operand& operand, int sample) {
    return operand.data[blockIdx.y * operand.seed_stride + sample * operand.line_stride + min(unit, units - 1)];
  };
  float sum = 0.f;
#pragma unroll 4
  for (int sample = threadIdx.x / 32; sample < batch_size; sample += WARPS)
    sum += read(plus, sample) - (minus.data ? read(minus, sample) : 0.f);
  parts[threadIdx.x] = sum;
  __syncthreads();
  if (threadIdx.x >= 32) return;
  UNROLLED(warp, WARPS - 1) sum += parts[32 * (warp + 1) + threadIdx.x];
  move<1>(values, velocities, &sum, [&](int) { return blockIdx.y * units + unit; },
          [&](int) { return unit < units; }, batch_size, rate, momentum, 0.f);
}

// The blocks after the weights' take the input biases and then the output biases.
extern "C" __global__ void __launch_bounds__(THREADS)
descend(OPERAND(inputs), OPERAND(deltas), OPERAND(minus_inputs), OPERAND(minus_deltas),
        float* weights, float* weight_velocity, float* input_bias, float* input_velocity,
        float* output_bias, float* output_velocity, const float* rates, int rows, int columns,
        int batch_size, float momentum, float decay) {
  const Share share{rows, columns};
  const float rate = rates[blockIdx.y];
  const int input_block = blockIdx.x - share.across * ((rows + ROWS - 1) / ROWS);
  const int output_block = input_block - (rows + 31) / 32;
  if (output_block >= 0)
    return move_bias(output_bias, output_velocity, 32 * output_block, columns, OPERAND_OF(deltas),
                     OPERAND_OF(minus_deltas), batch_size, rate, momentum);
  if (input_block >= 0)
    return move_bias(input_bias, input_velocity, 32 * input_block, rows, OPERAND_OF(inputs),
                     OPERAND_OF(minus_inputs), batch_size, rate, momentum);
  float sums[RESULTS];
  product(sums, share, batch_size, OPERAND_OF(inputs), OPERAND_OF(deltas), OPERAND_OF(minus_inputs),
          OPERAND_OF(minus_deltas));
  constexpr int AT_ONCE = RESULTS < 16 ? RESULTS : 16;
  UNROLLED(pass, RESULTS / AT_ONCE) {
    const int first = pass * AT_ONCE;
    move<AT_ONCE>(weights, weight_velocity, sums + first, [&](int i) { return share.index(first + i); },
                  [&](int i) { return share.real(first + i); }, batch_size, rate, momentum, decay);
  }
}

#endif
