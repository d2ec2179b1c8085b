// A denoising autoencoder's whole epoch in one launch, with its weights kept on the chip.
//
// BLOCKS blocks share a seed, each taking SLICE input units: their encoder weights live in
// registers and their decoder weights in shared memory. Within a block, each warp takes a patch of
// 16 * HIDDEN_TILES hidden units x 8 * INPUT_TILES input units of both matrices. Twice a step, the
// warps that share hidden units add up their partial sums.
//
// layout.py sets INPUTS, HIDDEN, BLOCKS, SLICE, HIDDEN_WARPS, HIDDEN_TILES and BATCH_ROWS;
// backend.py sets TIED, LINEAR and SQUARED.

#include "registers.cuh"

constexpr int INPUT_WARPS = WARPS / HIDDEN_WARPS, INPUT_TILES = SLICE / 8 / INPUT_WARPS;
constexpr int CODE = 16 * HIDDEN_TILES * HIDDEN_WARPS;
constexpr int BATCH_TILES = BATCH_ROWS / 8, BATCH_PAIRS = BATCH_ROWS / 16;
constexpr int OUTPUT_TILES = (SLICE / 8 + WARPS - 1) / WARPS;
constexpr int PARTNERS = BLOCKS * INPUT_WARPS, WARP_TILES = HIDDEN_TILES * BATCH_TILES;

// The paddings, and the order of `batch_row`, keep every tile's reads in distinct banks.
struct Memory {
  float decoder[CODE][SLICE + 8];
  float noisy[BATCH_ROWS][SLICE + 8];
  float target[BATCH_ROWS][SLICE + 8];  // the clean batch, then the output deltas in its place
  float code[BATCH_ROWS][CODE + 4];
  float encoder_bias[CODE], decoder_bias[SLICE];
  float4 partials[BLOCKS == 1 && PARTNERS > 1 ? WARPS * WARP_TILES * 32 : 1];
};
using Batch = float[BATCH_ROWS][SLICE + 8];
using CodeTiles = Tile[HIDDEN_TILES][BATCH_TILES];  // a warp's hidden units x the batch

INLINE int batch_row(int sample) { return sample ^ (sample >> 2 & 1); }

// Where a thread stands.
struct Place {
  int lane = threadIdx.x % 32, warp = threadIdx.x / 32, g = lane / 4, t = lane % 4;
  int hidden_warp = warp % HIDDEN_WARPS, input_warp = warp / HIDDEN_WARPS;
  int first_input = blockIdx.x % BLOCKS * SLICE;

  // Of element i of the warp's tile m, k or n. Inputs count from the slice's start.
  INLINE int hidden(int m, int i) const {
    return (hidden_warp * HIDDEN_TILES + m) * 16 + g + i / 2 * 8;
  }
  INLINE int input_tile(int k) const { return (input_warp * INPUT_TILES + k) * 8; }
  INLINE int input(int k, int i) const { return input_tile(k) + 2 * t + i % 2; }
  INLINE int sample(int n, int i) const { return 8 * n + 2 * t + i % 2; }
};

INLINE float2& pair(float& first) { return reinterpret_cast<float2&>(first); }

INLINE Tile read_decoder(Memory& memory, const Place& me, int m, int k) {
  const float2 upper = pair(memory.decoder[me.hidden(m, 0)][me.input(k, 0)]);
  const float2 lower = pair(memory.decoder[me.hidden(m, 2)][me.input(k, 0)]);
  return {{upper.x, upper.y, lower.x, lower.y}};
}

INLINE void add_to_decoder(Memory& memory, const Place& me, int m, int k, const Tile& change) {
  Tile tile = read_decoder(memory, me, m, k);
  add(tile, change);
  pair(memory.decoder[me.hidden(m, 0)][me.input(k, 0)]) = {tile.at[0], tile.at[1]};
  pair(memory.decoder[me.hidden(m, 2)][me.input(k, 0)]) = {tile.at[2], tile.at[3]};
}

// sums[hidden, sample] = weights[hidden, input] x batch[sample, input], over the warp's inputs.
template <class Weights>
INLINE void project(CodeTiles& sums, const Place& me, Batch& batch, Weights weights) {
  CodeTiles corrections;
  UNROLLED(k, INPUT_TILES) {
    Right right[BATCH_TILES];
    UNROLLED(n, BATCH_TILES) {
      const float2 values = pair(batch[8 * n + batch_row(me.g)][me.input(k, 0)]);
      right[n] = Right(values.x, values.y);
    }
    UNROLLED(m, HIDDEN_TILES) {
      const Left left(weights(m, k));
      UNROLLED(n, BATCH_TILES) multiply(sums[m][n], corrections[m][n], left, right[n]);
    }
  }
  UNROLLED(m, HIDDEN_TILES)
    UNROLLED(n, BATCH_TILES) add(sums[m][n], corrections[m][n]);
}

// Hands `apply` the tiles of factors[hidden, sample] x batch[sample, input], for input tiles
// FIRST to LAST - 1.
template <int FIRST, int LAST, class Apply>
INLINE void outer(const CodeTiles& factors, const Place& me, Batch& batch, Apply apply) {
  Left left[HIDDEN_TILES][BATCH_TILES];
  UNROLLED(m, HIDDEN_TILES)
    UNROLLED(n, BATCH_TILES) left[m][n] = Left(factors[m][n]);
  UNROLLED(k, LAST - FIRST) {
    const int input = me.input_tile(FIRST + k) + me.g;
    Tile changes[HIDDEN_TILES];
    UNROLLED(n, BATCH_TILES) {
      const Right right(batch[8 * n + batch_row(2 * me.t)][input],
                        batch[8 * n + batch_row(2 * me.t + 1)][input]);
      UNROLLED(m, HIDDEN_TILES) multiply(changes[m], changes[m], left[m][n], right);
    }
    UNROLLED(m, HIDDEN_TILES) apply(m, FIRST + k, changes[m]);
  }
}

// Adds up the CodeTiles of the warps that share hidden units, always in the same order.
//
// Between blocks each tile has an owner, who sums the parts and posts the total. There is no
// barrier: the last bit of each word says which of a step's two exchanges it belongs to, and a slot
// is only rewritten after an answer that depends on its having been read.
struct Exchange {
  Memory& memory;
  const Place& me;
  uint4* mail;  // this seed's [tile][partner, or PARTNERS for the total][lane], zero at launch

  INLINE int first_tile() const { return me.hidden_warp * WARP_TILES; }
  INLINE int rank() const { return blockIdx.x % BLOCKS * INPUT_WARPS + me.input_warp; }
  INLINE uint4* slot(int tile, int partner) const {
    return mail + (tile * (PARTNERS + 1) + partner) * 32 + me.lane;
  }
  INLINE float4& partial(int tile, int partner) const {
    return memory.partials[(tile * PARTNERS + partner) * 32 + me.lane];
  }

  INLINE static void send(uint4* to, const Tile& tile, unsigned parity) {
    unsigned words[4];
    UNROLLED(i, 4) words[i] = (__float_as_uint(tile.at[i]) & ~1u) | parity;
#ifdef AMPERE
    asm volatile("st.relaxed.gpu.global.v4.u32 [%0], {%1, %2, %3, %4};" ::"l"(to), "r"(words[0]),
                 "r"(words[1]), "r"(words[2]), "r"(words[3]));
#else
    UNROLLED(i, 4) reinterpret_cast<volatile unsigned*>(to)[i] = words[i];
#endif
  }

  template <int COUNT, class From>
  INLINE static void receive(Tile (&tiles)[COUNT], unsigned parity, From from) {
    unsigned words[COUNT][4];
    for (int tries = 0;; tries++) {
      unsigned stale = 0;
      UNROLLED(j, COUNT) {
#ifdef AMPERE
        asm volatile("ld.relaxed.gpu.global.v4.u32 {%0, %1, %2, %3}, [%4];"
                     : "=r"(words[j][0]), "=r"(words[j][1]), "=r"(words[j][2]), "=r"(words[j][3])
                     : "l"(from(j)));
#else
        UNROLLED(i, 4) words[j][i] = reinterpret_cast<volatile unsigned*>(from(j))[i];
#endif
      }
      UNROLLED(j, COUNT)
        UNROLLED(i, 4) stale |= words[j][i] ^ parity;
      if (__all_sync(ALL_LANES, !(stale & 1))) break;
      if (tries == 1 << 26) __trap();  // a partner never started: fail rather than hang the card
    }
    UNROLLED(j, COUNT)
      UNROLLED(i, 4) tiles[j].at[i] = __uint_as_float(words[j][i] & ~1u);
  }

  INLINE void post(const CodeTiles& sums, unsigned parity) const {
    UNROLLED(m, HIDDEN_TILES)
      UNROLLED(n, BATCH_TILES) {
        const int tile = first_tile() + m * BATCH_TILES + n;
        const float* at = sums[m][n].at;
        if constexpr (BLOCKS > 1) send(slot(tile, rank()), sums[m][n], parity);
        else if constexpr (PARTNERS > 1) partial(tile, rank()) = {at[0], at[1], at[2], at[3]};
      }
  }

  INLINE void sum_owned(unsigned parity) const {
    if constexpr (BLOCKS > 1) {
      constexpr int ROUNDS = (PARTNERS + 7) / 8, AT_ONCE = (PARTNERS + ROUNDS - 1) / ROUNDS;
      int tile = first_tile() + (rank() + PARTNERS - first_tile() % PARTNERS) % PARTNERS;
#pragma unroll 1
      for (; tile < first_tile() + WARP_TILES; tile += PARTNERS) {
        Tile total;
        UNROLLED(round, ROUNDS) {
          Tile parts[AT_ONCE];
          const int first = round * AT_ONCE;
          receive(parts, parity, [&](int j) { return slot(tile, min(first + j, PARTNERS - 1)); });
          UNROLLED(j, AT_ONCE)
            if (first + j < PARTNERS) add(total, parts[j]);
        }
        send(slot(tile, PARTNERS), total, parity);
      }
    }
  }

  INLINE void collect(CodeTiles& sums, unsigned parity) const {
    if constexpr (BLOCKS > 1) {
      Tile totals[WARP_TILES];
      receive(totals, parity, [&](int j) { return slot(first_tile() + j, PARTNERS); });
      UNROLLED(j, WARP_TILES) sums[j / BATCH_TILES][j % BATCH_TILES] = totals[j];
    } else if constexpr (PARTNERS > 1) {
      __syncthreads();
      UNROLLED(j, WARP_TILES) {
        Tile total;
        UNROLLED(partner, PARTNERS) {
          const float4 part = partial(first_tile() + j, partner);
          add(total, {{part.x, part.y, part.z, part.w}});
        }
        sums[j / BATCH_TILES][j % BATCH_TILES] = total;
      }
    }
  }
};

// Brings in the next batch in stages spread over a step, so that none waits on memory.
// Sixteen threads share a sample.
struct Feeder {
  const float* data;
  const int* order;
  int samples, batch_size, first_input;
  int rows[BATCH_PAIRS];
  float values[BATCH_PAIRS][SLICE / 16];

  INLINE static int sample(int p) { return 16 * p + threadIdx.x / 16; }
  INLINE static int input(int j) { return 16 * j + threadIdx.x % 16; }
  INLINE const float* start(int p) const {
    return data + (long long)rows[p] * INPUTS + first_input;
  }

  INLINE void look_up(int position) {
    const int size = min(batch_size, samples - position);
    UNROLLED(p, BATCH_PAIRS) rows[p] = sample(p) < size ? order[position + sample(p)] : -1;
  }
  INLINE void prefetch() const {
#ifdef AMPERE
    UNROLLED(p, BATCH_PAIRS)
      UNROLLED(j, SLICE / 128 + 1) {
        const int sector = min(8 * input(j), SLICE - 1);
        if (rows[p] >= 0 && first_input + sector < INPUTS)
          asm volatile("prefetch.global.L2 [%0];" ::"l"(start(p) + sector));
      }
#endif
  }
  INLINE void load() {
    UNROLLED(p, BATCH_PAIRS)
      UNROLLED(j, SLICE / 16) {
        values[p][j] = rows[p] >= 0 && first_input + input(j) < INPUTS ? start(p)[input(j)] : 0.f;
      }
  }
  INLINE void deliver(Memory& memory, unsigned key, int position, float corruption) const {
    UNROLLED(p, BATCH_PAIRS) {
      const unsigned mask_key = branch(branch(key, position + sample(p)), 0);
      UNROLLED(j, SLICE / 16) {
        const bool kept = draw(mask_key, first_input + input(j)) >= corruption;
        memory.target[batch_row(sample(p))][input(j)] = values[p][j];
        memory.noisy[batch_row(sample(p))][input(j)] = kept ? values[p][j] : 0.f;
      }
    }
  }
};

// The loss's slope at an output unit's sum. Adds the loss itself to `loss`.
INLINE float output_delta(float sum, float target, float& loss) {
  if constexpr (!SQUARED) {
    loss += fmaxf(sum, 0.f) + __logf(1.f + __expf(-fabsf(sum))) - target * sum;
    return sigmoid(sum) - target;
  }
  const float output = LINEAR ? sum : sigmoid(sum), error = output - target;
  loss += error * error;
  return LINEAR ? 2.f * error : 2.f * error * output * (1.f - output);
}

// Decodes the slice, turns its targets into deltas, moves its biases, and returns the thread's
// loss.
INLINE float decode(Memory& memory, const Place& me, int size, float step) {
  Tile sums[OUTPUT_TILES][BATCH_PAIRS], corrections[OUTPUT_TILES][BATCH_PAIRS];
  auto first_input = [&](int j) { return 8 * (me.warp + j * WARPS); };
#pragma unroll 8
  for (int k = 0; k < CODE / 8; k++) {
    const int unit = 8 * k + me.t;
    Left left[BATCH_PAIRS];
    UNROLLED(p, BATCH_PAIRS) {
      const float *upper = memory.code[16 * p + me.g], *lower = memory.code[16 * p + 8 + me.g];
      left[p] = Left(upper[unit], lower[unit], upper[unit + 4], lower[unit + 4]);
    }
    UNROLLED(j, OUTPUT_TILES) {
      const int input = min(first_input(j), SLICE - 8) + me.g;
      const Right right(memory.decoder[unit][input], memory.decoder[unit + 4][input]);
      UNROLLED(p, BATCH_PAIRS) multiply(sums[j][p], corrections[j][p], left[p], right);
    }
  }

  float loss = 0.f;
  UNROLLED(j, OUTPUT_TILES) {
    if (8 * WARPS * (j + 1) > SLICE && first_input(j) >= SLICE) continue;
    const int input = first_input(j) + 2 * me.t;
    const float2 bias = pair(memory.decoder_bias[input]);
    float2 slope = {0.f, 0.f};
    UNROLLED(p, BATCH_PAIRS)
      UNROLLED(half, 2) {
        const int sample = 16 * p + 8 * half + me.g;
        float2& target = pair(memory.target[batch_row(sample)][input]);
        auto delta = [&](int column, float offset, float wanted) {
          const int i = 2 * half + column;
          float own_loss = 0.f;
          const float sum = sums[j][p].at[i] + corrections[j][p].at[i] + offset;
          const float value = output_delta(sum, wanted, own_loss);
          const bool real = sample < size && me.first_input + input + column < INPUTS;
          loss += real ? own_loss : 0.f;
          return real ? value : 0.f;
        };
        const float2 deltas = {delta(0, bias.x, target.x), delta(1, bias.y, target.y)};
        target = deltas;
        slope.x += deltas.x, slope.y += deltas.y;
      }
    UNROLLED(level, 3) {
      slope.x += __shfl_xor_sync(ALL_LANES, slope.x, 4 << level);
      slope.y += __shfl_xor_sync(ALL_LANES, slope.y, 4 << level);
    }
    __syncwarp();
    if (me.g == 0)
      pair(memory.decoder_bias[input]) = {bias.x + step * slope.x, bias.y + step * slope.y};
  }
  return loss;
}

// Calls `visit` with each of the thread's weights and biases and its home in global memory.
template <class Visit>
INLINE void visit_parameters(Memory& memory, const Place& me,
                             Tile (&own)[HIDDEN_TILES][INPUT_TILES], float* encoder,
                             float* encoder_bias, float* decoder, float* decoder_bias,
                             Visit visit) {
  UNROLLED(m, HIDDEN_TILES)
    UNROLLED(k, INPUT_TILES)
      UNROLLED(i, 4) {
        const int input = me.first_input + me.input(k, i), hidden = me.hidden(m, i);
        if constexpr (!TIED)
          visit(own[m][k].at[i], encoder + input * HIDDEN + hidden,
                input < INPUTS && hidden < HIDDEN);
      }
  for (int i = threadIdx.x; i < SLICE * CODE; i += THREADS) {
    const int input = me.first_input + i / CODE, hidden = i % CODE;
    visit(memory.decoder[hidden][i / CODE], decoder + input * HIDDEN + hidden,
          input < INPUTS && hidden < HIDDEN);
  }
  for (int i = threadIdx.x; i < SLICE; i += THREADS)
    visit(memory.decoder_bias[i], decoder_bias + me.first_input + i, me.first_input + i < INPUTS);
  // Every block of a seed holds the same encoder biases, and stores the same bits.
  for (int i = threadIdx.x; i < CODE; i += THREADS)
    visit(memory.encoder_bias[i], encoder_bias + i, i < HIDDEN);
}

extern "C" __global__ void __launch_bounds__(THREADS, 1)
    train_epoch(float* encoder, float* encoder_bias, float* decoder, float* decoder_bias,
                const float* data, long long data_stride, const int* order, const unsigned* keys,
                uint4* mail, double* losses, int first_seed, int samples, int batch_size,
                float rate, float corruption) {
  extern __shared__ float4 shared[];
  static_assert(sizeof(Memory) == SHARED_BYTES, "layout.py must count what Memory holds");
  Memory& memory = *reinterpret_cast<Memory*>(shared);
  const Place me;
  const long long seed = first_seed + blockIdx.x / BLOCKS;
  const unsigned key = keys[seed];
  const Exchange exchange{memory, me,
                          mail + seed * HIDDEN_WARPS * WARP_TILES * (PARTNERS + 1) * 32};
  Feeder feeder{data + seed * data_stride, order + seed * samples, samples, batch_size,
                me.first_input};

  Tile own[HIDDEN_TILES][INPUT_TILES];
  auto each_parameter = [&](auto visit) {
    visit_parameters(memory, me, own, encoder + seed * INPUTS * HIDDEN,
                     encoder_bias + seed * HIDDEN, decoder + seed * INPUTS * HIDDEN,
                     decoder_bias + seed * INPUTS, visit);
  };
  auto decoder_tile = [&](int m, int k) { return read_decoder(memory, me, m, k); };
  auto move_decoder = [&](int m, int k, const Tile& change) {
    add_to_decoder(memory, me, m, k, change);
  };
  auto encoder_tile = [&](int m, int k) { return TIED ? decoder_tile(m, k) : own[m][k]; };
  auto move_encoder = [&](int m, int k, const Tile& change) {
    if constexpr (TIED) move_decoder(m, k, change);
    else add(own[m][k], change);
  };
  auto each_code = [&](CodeTiles& tiles, auto visit) {
    UNROLLED(m, HIDDEN_TILES)
      UNROLLED(n, BATCH_TILES)
        UNROLLED(i, 4)
          visit(tiles[m][n].at[i], memory.code[me.sample(n, i)][me.hidden(m, i)], me.hidden(m, i),
                (m * BATCH_TILES + n) * 4 + i);
  };

  each_parameter([](float& value, const float* home, bool real) { value = real ? *home : 0.f; });
  feeder.look_up(0);
  feeder.load();
  double loss = 0.;
  for (int position = 0; position < samples; position += batch_size) {
    const int size = min(batch_size, samples - position);
    const float step = -rate / size;
    feeder.deliver(memory, key, position, corruption);
    feeder.look_up(position + batch_size);
    __syncthreads();

    CodeTiles sums;
    project(sums, me, memory.noisy, encoder_tile);
    exchange.post(sums, 1);
    feeder.prefetch();
    exchange.sum_owned(1);
    exchange.collect(sums, 1);
    each_code(sums, [&](float sum, float& code, int hidden, int index) {
      const float value = sigmoid(sum + memory.encoder_bias[hidden]);
      if (index % INPUT_WARPS == me.input_warp) code = hidden < HIDDEN ? value : 0.f;
    });
    __syncthreads();

    loss += decode(memory, me, size, step);
    __syncthreads();

    // The decoder moves while the code's deltas are on their way between the blocks.
    CodeTiles deltas, steps;
    auto scale_code = [&](float& scaled, float code, int, int) { scaled = step * code; };
    project(deltas, me, memory.target, decoder_tile);
    exchange.post(deltas, 0);
    each_code(steps, scale_code);
    outer<0, INPUT_TILES / 2>(steps, me, memory.target, move_decoder);
    exchange.sum_owned(0);
    each_code(steps, scale_code);
    outer<INPUT_TILES / 2, INPUT_TILES>(steps, me, memory.target, move_decoder);
    exchange.collect(deltas, 0);

    feeder.load();
    each_code(deltas,
              [&](float& delta, float code, int, int) { delta *= step * code * (1.f - code); });
    UNROLLED(m, HIDDEN_TILES)
      UNROLLED(half, 2) {
        float change = 0.f;
        UNROLLED(n, BATCH_TILES)
          change += deltas[m][n].at[2 * half] + deltas[m][n].at[2 * half + 1];
        UNROLLED(level, 2) change += __shfl_xor_sync(ALL_LANES, change, 1 << level);
        if (me.t == 0 && me.input_warp == 0) memory.encoder_bias[me.hidden(m, 2 * half)] += change;
      }
    outer<0, INPUT_TILES>(deltas, me, memory.noisy, move_encoder);
    __syncthreads();
  }
  each_parameter([](float value, float* home, bool real) {
    if (real) *home = value;
  });
  losses[(seed * BLOCKS + blockIdx.x % BLOCKS) * THREADS + threadIdx.x] = loss;
}
