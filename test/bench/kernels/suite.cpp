// The benchmark kernels, written plainly. Each peer in peers/ has the same algorithms.
#include "test/bench/kernels/body.hpp"

#include <cmath>
#include <cstdint>
#include <kiln/kernel.hpp>
#include <span>

using std::uint8_t;

[[kiln::kernel]] void saxpy(float a, std::span<const float> x, std::span<float> y) {
  const auto i = kiln::global_id(0);
  y[i] += a * x[i];
}

[[kiln::kernel]] void triad(double a, const double *x, const double *y, double *out) {
  const auto i = kiln::global_id(0);
  out[i] = x[i] + a * y[i];
}

[[kiln::kernel]] void add_bytes(const uint8_t *a, const uint8_t *b, uint8_t *out) {
  const auto i = kiln::global_id(0);
  const int sum = a[i] + b[i];
  out[i] = sum > 255 ? 255 : sum;
}

[[kiln::kernel]] void grey(const uint8_t *rgb, uint8_t *out) {
  const auto i = kiln::global_id(0);
  out[i] = (77 * rgb[3 * i] + 150 * rgb[3 * i + 1] + 29 * rgb[3 * i + 2]) >> 8;
}

// The input of the blur and the stencil has a border of one element, and padded rows.
[[kiln::kernel]] void blur(const uint8_t *in, uint8_t *out, int pitch, int width) {
  const auto x = kiln::global_id(0), y = kiln::global_id(1);
  unsigned sum = 0;
  for (int row = 0; row < 3; ++row)
    for (int column = 0; column < 3; ++column)
      sum += in[(y + row) * pitch + x + column];
  out[y * width + x] = sum / 9;
}

[[kiln::kernel]] void stencil(const float *in, float *out, int pitch, int width) {
  const auto x = kiln::global_id(0), y = kiln::global_id(1);
  const auto at = (y + 1) * pitch + x + 1;
  out[y * width + x] = 0.2F * (in[at] + in[at - 1] + in[at + 1] + in[at - pitch] + in[at + pitch]);
}

static float normalCdf(float d) {
  const float k = 1 / (1 + 0.2316419F * std::fabs(d));
  const float series =
      k * (0.31938153F + k * (-0.35656378F + k * (1.7814779F + k * (-1.8212560F + k * 1.3302744F))));
  const float tail = 0.39894228F * std::exp(-0.5F * d * d) * series;
  return d > 0 ? 1 - tail : tail;
}

[[kiln::kernel]] void black_scholes(const float *price, const float *strike, const float *years, float *call,
                                    float *put, float rate, float volatility) {
  const auto i = kiln::global_id(0);
  const float s = price[i], x = strike[i], t = years[i], spread = volatility * std::sqrt(t);
  const float d = (std::log(s / x) + (rate + 0.5F * volatility * volatility) * t) / spread;
  const float first = normalCdf(d), second = normalCdf(d - spread), discounted = x * std::exp(-rate * t);
  call[i] = s * first - discounted * second;
  put[i] = discounted * (1 - second) - s * (1 - first);
}

[[kiln::kernel]] void spmv(const int *starts, const int *columns, const float *values, const float *x,
                           float *y) {
  const auto row = kiln::global_id(0);
  float sum = 0;
  for (int k = starts[row]; k < starts[row + 1]; ++k)
    sum += values[k] * x[columns[k]];
  y[row] = sum;
}

// A group counts 64 bytes an item before it adds its bins to the total.
[[kiln::kernel, kiln::work_group_size(256)]] void histogram(const uint8_t *in, unsigned *counts) {
  [[kiln::local]] unsigned bins[256];
  const auto l = kiln::local_id(0);
  bins[l] = 0;
  kiln::barrier();
  for (int k = 0; k < 64; ++k)
    kiln::atomic_ref{bins[in[(kiln::group_id(0) * 64 + k) * 256 + l]]}.fetch_add(1);
  kiln::barrier();
  kiln::atomic_ref{counts[l]}.fetch_add(bins[l]);
}

[[kiln::kernel, kiln::work_group_size(16, 16)]] void transpose(const float *in, float *out, int n) {
  [[kiln::local]] float tile[16][17];
  const auto x = kiln::local_id(0), y = kiln::local_id(1);
  const auto left = kiln::group_id(0) * 16, top = kiln::group_id(1) * 16;
  tile[y][x] = in[(top + y) * n + left + x];
  kiln::barrier();
  out[(left + y) * n + top + x] = tile[x][y];
}

[[kiln::kernel, kiln::work_group_size(256)]] void reduction(const float *in, float *sums) {
  [[kiln::local]] float partial[256];
  const auto l = kiln::local_id(0);
  partial[l] = in[kiln::global_id(0)];
  kiln::barrier();
  for (unsigned distance = 128; distance > 0; distance /= 2) {
    if (l < distance)
      partial[l] += partial[l + distance];
    kiln::barrier();
  }
  if (l == 0)
    sums[kiln::group_id(0)] = partial[0];
}

[[kiln::kernel, kiln::work_group_size(16, 16)]] void sgemm(const float *a, const float *b, float *c, int n) {
  [[kiln::local]] float left[16][16];
  [[kiln::local]] float right[16][16];
  const auto x = kiln::local_id(0), y = kiln::local_id(1);
  const auto column = kiln::global_id(0), row = kiln::global_id(1);
  float sum = 0;
  for (int base = 0; base < n; base += 16) {
    left[y][x] = a[row * n + base + x];
    right[y][x] = b[(base + y) * n + column];
    kiln::barrier();
    for (int k = 0; k < 16; ++k)
      sum += left[y][k] * right[k][x];
    kiln::barrier();
  }
  c[row * n + column] = sum;
}

[[kiln::kernel]] void nbody(const Body *bodies, Body *forces, int n) {
  const Body self = bodies[kiln::global_id(0)];
  Body force{};
  for (int j = 0; j < n; ++j) {
    const Body other = bodies[j];
    const float x = other.x - self.x, y = other.y - self.y, z = other.z - self.z;
    const float inverse = 1 / std::sqrt(x * x + y * y + z * z + 0.01F);
    const float pull = other.mass * inverse * inverse * inverse;
    force.x += x * pull;
    force.y += y * pull;
    force.z += z * pull;
  }
  forces[kiln::global_id(0)] = force;
}
