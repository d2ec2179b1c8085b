// Primitives with no product. A block takes one row of the result; blockIdx.y is the seed.

#define EACH(unit, units) for (int unit = threadIdx.x; unit < units; unit += THREADS)

INLINE long long result_row() { return (long long)blockIdx.y * gridDim.x + blockIdx.x; }

extern "C" __global__ void take(const float* __restrict__ data, long long seed_stride,
                                long long row_stride, const int* rows, float* __restrict__ taken,
                                int units) {
  const float* source = data + blockIdx.y * seed_stride + rows[result_row()] * row_stride;
  EACH(unit, units) taken[result_row() * units + unit] = source[unit];
}

extern "C" __global__ void uniform(const unsigned* keys, int stream, float* draws, int units) {
  const unsigned key = branch(keys[result_row()], stream);
  EACH(unit, units) draws[result_row() * units + unit] = draw(key, unit);
}

extern "C" __global__ void interpolate(const float* images, int height, int width,
                                       const float* rows, const float* columns, float* values,
                                       int points) {
  const float* image = images + result_row() * height * width;
  EACH(point, points) {
    const long long index = result_row() * points + point;
    const float y = fminf(fmaxf(rows[index], 0.f), height - 1);
    const float x = fminf(fmaxf(columns[index], 0.f), width - 1);
    const int top = y, left = x, right = min(left + 1, width - 1);
    auto along = [&](const float* line) {
      return line[left] + (x - left) * (line[right] - line[left]);
    };
    const float upper = along(image + top * width),
                lower = along(image + min(top + 1, height - 1) * width);
    values[index] = upper + (y - top) * (lower - upper);
  }
}
