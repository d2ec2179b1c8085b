// A layer's two products, each with its elementwise work.

#include "product.cuh"

#define EACH_RESULT(run, i)    \
  UNROLLED(run, Results::RUNS) \
    UNROLLED(i, 4)

#if LEFT_DEEP

// As _FINISHES in backend.py.
enum Finish { LINEAR, SIGMOID, RELU, GELU, SAMPLE, TIMES };

// `bias` may be null. `second` receives GELU's slopes or the sample, or holds the factors.
extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT)
    dense(OPERAND(inputs), OPERAND(weights), SHARE, const float* bias, float* outputs,
          float* second, const unsigned* keys, int stream, int depth, int finish) {
  const Share share = SHARE_GIVEN;
  const int column = share.first_column + Results::item();
  float offsets[4];
  UNROLLED(i, 4)
    offsets[i] = bias ? bias[blockIdx.y * columns + min(column + i, columns - 1)] : 0.f;
  unsigned row_keys[Results::RUNS];
  Results sums, others;
  product(sums, share, depth, OPERAND_OF(inputs), OPERAND_OF(weights), {}, {}, [&] {
    if (finish == TIMES) share.read(others, second);
    if (finish == SAMPLE)
      UNROLLED(run, Results::RUNS) {
        const int row = min(share.first_row + Results::line(run), rows - 1);
        row_keys[run] = keys[(long long)blockIdx.y * rows + row];
      }
  });
  EACH_RESULT(run, i) sums.at[run][i] += offsets[i];
  if (finish == SIGMOID || finish == SAMPLE)
    EACH_RESULT(run, i) sums.at[run][i] = sigmoid(sums.at[run][i]);
  if (finish == RELU)
    EACH_RESULT(run, i) sums.at[run][i] = sums.at[run][i] < 0.f ? 0.f : sums.at[run][i];
  if (finish == TIMES)
    EACH_RESULT(run, i) sums.at[run][i] *= others.at[run][i];
  if (finish == GELU)
    EACH_RESULT(run, i) {  // as in cpu/scalars.py
      constexpr float LINE = 1.5957691216f;
      const float x = sums.at[run][i], cubic = 0.044715f * LINE * x * x;
      const float gate = sigmoid(x * (LINE + cubic));
      sums.at[run][i] = x * gate;
      others.at[run][i] = gate + x * gate * (1.f - gate) * (LINE + 3.f * cubic);
    }
  if (finish == SAMPLE)
    EACH_RESULT(run, i)
      others.at[run][i] = draw(branch(row_keys[run], stream), column + i) < sums.at[run][i];
  share.write(sums, outputs);
  if (finish == GELU || finish == SAMPLE) share.write(others, second);
}

#else

// A value's velocity, or under Adam its two moments. What the rule does not keep is null.
struct Moved {
  float *values, *first, *second;
};
#define MOVED(name) float *name, float *name##_first, float *name##_second
#define MOVED_OF(name) \
  Moved { name, name##_first, name##_second }

struct Descent {
  float rate, momentum, mean, unbiased_rate, unbias;

  // `sum` is the gradient, summed over the batch.
  INLINE void move(float& value, float& first, float& second, float sum, float decay) const {
    const float gradient = sum * mean;
    if constexpr (ADAM) {  // as in adam.py
      first = 0.9f * first + (1.f - 0.9f) * gradient;
      second = 0.999f * second + (1.f - 0.999f) * gradient * gradient + 1e-30f;
      const float root = second * rsqrtf(second);
      value =
          (1.f - rate * decay) * value - __fdividef(unbiased_rate * first, unbias * root + 1e-8f);
    } else {
      first = momentum * first - rate * (gradient + decay * value);
      value += first;
    }
  }

  // A thread moves one bias against the batch's `plus` - `minus`.
  INLINE void move_bias(Moved bias, int block, int units, Operand plus, Operand minus,
                        int batch_size) const {
    const int unit = block * THREADS + threadIdx.x, index = blockIdx.y * units + unit;
    if (!bias.values || unit >= units) return;
    float value = bias.values[index], first = bias.first ? bias.first[index] : 0.f;
    float second = ADAM ? bias.second[index] : 0.f, sum = 0.f;
    constexpr int AT_ONCE = ADAM ? 16 : 32;
    for (int start = 0; start < batch_size; start += AT_ONCE) {
      float terms[2][AT_ONCE];
      UNROLLED(j, AT_ONCE) {
        const bool real = start + j < batch_size;
        terms[0][j] = real ? plus.line(start + j)[unit] : 0.f;
        terms[1][j] = real && minus.data ? minus.line(start + j)[unit] : 0.f;
      }
      UNROLLED(j, AT_ONCE) sum += terms[0][j] - terms[1][j];
    }
    move(value, first, second, sum, 0.f);
    bias.values[index] = value;
    if (bias.first) bias.first[index] = first;
    if (ADAM) bias.second[index] = second;
  }
};

// The blocks after the weights' take the input biases and then the output biases.
extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT)
    descend(OPERAND(inputs), OPERAND(deltas), OPERAND(minus_inputs), OPERAND(minus_deltas), SHARE,
            MOVED(weights), MOVED(input_bias), MOVED(output_bias), int batch_size,
            const float* rates, const float* steps, float momentum, float decay) {
  const Share share = SHARE_GIVEN;
  Descent descent{rates[blockIdx.y], momentum, 1.f / batch_size};
  if constexpr (ADAM) {
    descent.unbiased_rate = descent.rate / -expm1f(steps[blockIdx.y] * logf(0.9f));
    descent.unbias = rsqrtf(-expm1f(steps[blockIdx.y] * logf(0.999f)));
  }
  const int output_block = blockIdx.x - gridDim.x + (columns + THREADS - 1) / THREADS;
  const int input_block = output_block + (rows + THREADS - 1) / THREADS;
  if (output_block >= 0)
    return descent.move_bias(MOVED_OF(output_bias), output_block, columns, OPERAND_OF(deltas),
                             OPERAND_OF(minus_deltas), batch_size);
  if (input_block >= 0)
    return descent.move_bias(MOVED_OF(input_bias), input_block, rows, OPERAND_OF(inputs),
                             OPERAND_OF(minus_inputs), batch_size);
  Results sums, values, firsts = {}, seconds = {};
  product(sums, share, batch_size, OPERAND_OF(inputs), OPERAND_OF(deltas), OPERAND_OF(minus_inputs),
          OPERAND_OF(minus_deltas), [&] {
            share.read(values, weights);
            if (weights_first) share.read(firsts, weights_first);
            if (ADAM) share.read(seconds, weights_second);
          });
  EACH_RESULT(run, i)
    descent.move(values.at[run][i], firsts.at[run][i], seconds.at[run][i], sums.at[run][i], decay);
  share.write(values, weights);
  if (weights_first) share.write(firsts, weights_first);
  if (ADAM) share.write(seconds, weights_second);
}

#endif
