// A layer's two products, each with its elementwise work.

#include "product.cuh"

#define EACH_RESULT(run, i)    \
  UNROLLED(run, Results::RUNS) \
    UNROLLED(i, 4)

#if LEFT_DEEP

// `activation` indexes ACTIVATIONS in backend.py. `bias` and `samples` may be null.
extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT)
    dense(OPERAND(inputs), OPERAND(weights), SHARE, const float* bias, float* outputs,
          float* samples, const unsigned* keys, int stream, int depth, int activation) {
  const Share share = SHARE_GIVEN;
  const int column = share.first_column + Results::item();
  float offsets[4];
  UNROLLED(i, 4)
    offsets[i] = bias ? bias[blockIdx.y * columns + min(column + i, columns - 1)] : 0.f;
  unsigned row_keys[Results::RUNS];
  Results sums;
  product(sums, share, depth, OPERAND_OF(inputs), OPERAND_OF(weights), {}, {}, [&] {
    if (samples)
      UNROLLED(run, Results::RUNS) {
        const int row = min(share.first_row + Results::line(run), rows - 1);
        row_keys[run] = keys[(long long)blockIdx.y * rows + row];
      }
  });
  EACH_RESULT(run, i) {
    const float sum = sums.at[run][i] + offsets[i];
    sums.at[run][i] = activation == 1 ? sigmoid(sum) : activation == 2 && sum < 0.f ? 0.f : sum;
  }
  share.write(sums, outputs);
  if (!samples) return;
  EACH_RESULT(run, i)
    sums.at[run][i] = draw(branch(row_keys[run], stream), column + i) < sums.at[run][i];
  share.write(sums, samples);
}

#else

struct Descent {
  float rate, momentum, mean;

  // `sum` is the gradient, summed over the batch.
  INLINE void move(float& value, float& velocity, float sum, float decay) const {
    velocity = momentum * velocity - rate * (sum * mean + decay * value);
    value += velocity;
  }

  // A thread moves one bias against the batch's `plus` - `minus`.
  INLINE void move_bias(float* values, float* velocities, int block, int units, Operand plus,
                        Operand minus, int batch_size) const {
    const int unit = block * THREADS + threadIdx.x, index = blockIdx.y * units + unit;
    if (!values || unit >= units) return;
    float value = values[index], velocity = velocities ? velocities[index] : 0.f, sum = 0.f;
    constexpr int AT_ONCE = 32;
    for (int first = 0; first < batch_size; first += AT_ONCE) {
      float terms[2][AT_ONCE];
      UNROLLED(j, AT_ONCE) {
        const bool real = first + j < batch_size;
        terms[0][j] = real ? plus.line(first + j)[unit] : 0.f;
        terms[1][j] = real && minus.data ? minus.line(first + j)[unit] : 0.f;
      }
      UNROLLED(j, AT_ONCE) sum += terms[0][j] - terms[1][j];
    }
    move(value, velocity, sum, 0.f);
    values[index] = value;
    if (velocities) velocities[index] = velocity;
  }
};

// The blocks after the weights' take the input biases and then the output biases.
extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT)
    descend(OPERAND(inputs), OPERAND(deltas), OPERAND(minus_inputs), OPERAND(minus_deltas), SHARE,
            float* weights, float* weight_velocity, float* input_bias, float* input_velocity,
            float* output_bias, float* output_velocity, const float* rates, int batch_size,
            float momentum, float decay) {
  const Share share = SHARE_GIVEN;
  const Descent descent{rates[blockIdx.y], momentum, 1.f / batch_size};
  const int output_block = blockIdx.x - gridDim.x + (columns + THREADS - 1) / THREADS;
  const int input_block = output_block + (rows + THREADS - 1) / THREADS;
  if (output_block >= 0)
    return descent.move_bias(output_bias, output_velocity, output_block, columns,
                             OPERAND_OF(deltas), OPERAND_OF(minus_deltas), batch_size);
  if (input_block >= 0)
    return descent.move_bias(input_bias, input_velocity, input_block, rows, OPERAND_OF(inputs),
                             OPERAND_OF(minus_inputs), batch_size);
  Results sums, values, velocities = {};
  product(sums, share, batch_size, OPERAND_OF(inputs), OPERAND_OF(deltas), OPERAND_OF(minus_inputs),
          OPERAND_OF(minus_deltas), [&] {
            share.read(values, weights);
            if (weight_velocity) share.read(velocities, weight_velocity);
          });
  EACH_RESULT(run, i)
    descent.move(values.at[run][i], velocities.at[run][i], sums.at[run][i], decay);
  share.write(values, weights);
  if (weight_velocity) share.write(velocities, weight_velocity);
}

#endif
