// The suite as the loops that one would write for a processor, under OpenMP. A grouped kernel keeps its
// algorithm: its groups are the parallel loop, and what lies between two barriers is a loop over the items.
#include "test/bench/kernels/body.hpp"
#include "test/bench/peers/peer.hpp"

#include <cmath>
#include <cstdint>
#include <cstring>
#include <map>
#include <string>
#include <utility>

namespace bench {
namespace {

using std::size_t;
using std::uint8_t;

struct Shape {
  size_t x, y;
};

void saxpy(Shape range, float a, const float *x, float *y) {
#pragma omp parallel for simd default(firstprivate)
  for (size_t i = 0; i < range.x; ++i)
    y[i] += a * x[i];
}

void triad(Shape range, double a, const double *x, const double *y, double *out) {
#pragma omp parallel for simd default(firstprivate)
  for (size_t i = 0; i < range.x; ++i)
    out[i] = x[i] + a * y[i];
}

void addBytes(Shape range, const uint8_t *a, const uint8_t *b, uint8_t *out) {
#pragma omp parallel for simd default(firstprivate)
  for (size_t i = 0; i < range.x; ++i) {
    const int sum = a[i] + b[i];
    out[i] = sum > 255 ? 255 : sum;
  }
}

void grey(Shape range, const uint8_t *rgb, uint8_t *out) {
#pragma omp parallel for simd default(firstprivate)
  for (size_t i = 0; i < range.x; ++i)
    out[i] = (77 * rgb[3 * i] + 150 * rgb[3 * i + 1] + 29 * rgb[3 * i + 2]) >> 8;
}

void blur(Shape range, const uint8_t *in, uint8_t *out, int pitch, int width) {
#pragma omp parallel for default(firstprivate)
  for (size_t y = 0; y < range.y; ++y)
#pragma omp simd
    for (size_t x = 0; x < range.x; ++x) {
      unsigned sum = 0;
      for (int row = 0; row < 3; ++row)
        for (int column = 0; column < 3; ++column)
          sum += in[(y + row) * pitch + x + column];
      out[y * width + x] = sum / 9;
    }
}

void stencil(Shape range, const float *in, float *out, int pitch, int width) {
#pragma omp parallel for default(firstprivate)
  for (size_t y = 0; y < range.y; ++y)
#pragma omp simd
    for (size_t x = 0; x < range.x; ++x) {
      const size_t at = (y + 1) * pitch + x + 1;
      out[y * width + x] = 0.2F * (in[at] + in[at - 1] + in[at + 1] + in[at - pitch] + in[at + pitch]);
    }
}

float normalCdf(float d) {
  const float k = 1 / (1 + 0.2316419F * std::fabs(d));
  const float series =
      k * (0.31938153F + k * (-0.35656378F + k * (1.7814779F + k * (-1.8212560F + k * 1.3302744F))));
  const float tail = 0.39894228F * std::exp(-0.5F * d * d) * series;
  return d > 0 ? 1 - tail : tail;
}

void blackScholes(Shape range, const float *price, const float *strike, const float *years, float *call,
                  float *put, float rate, float volatility) {
  // The C library's functions keep this loop scalar.
#pragma omp parallel for default(firstprivate)
  for (size_t i = 0; i < range.x; ++i) {
    const float s = price[i], x = strike[i], t = years[i], spread = volatility * std::sqrt(t);
    const float d = (std::log(s / x) + (rate + 0.5F * volatility * volatility) * t) / spread;
    const float first = normalCdf(d), second = normalCdf(d - spread), discounted = x * std::exp(-rate * t);
    call[i] = s * first - discounted * second;
    put[i] = discounted * (1 - second) - s * (1 - first);
  }
}

void spmv(Shape range, const int *starts, const int *columns, const float *values, const float *x, float *y) {
#pragma omp parallel for default(firstprivate)
  for (size_t row = 0; row < range.x; ++row) {
    float sum = 0;
    for (int k = starts[row]; k < starts[row + 1]; ++k)
      sum += values[k] * x[columns[k]];
    y[row] = sum;
  }
}

void histogram(Shape range, const uint8_t *in, unsigned *counts) {
#pragma omp parallel for default(firstprivate)
  for (size_t group = 0; group < range.x / 256; ++group) {
    unsigned bins[256] = {};
    for (size_t l = 0; l < 256; ++l)
      for (int k = 0; k < 64; ++k)
        ++bins[in[(group * 64 + k) * 256 + l]];
    for (size_t l = 0; l < 256; ++l)
#pragma omp atomic
      counts[l] += bins[l];
  }
}

void transpose(Shape range, const float *in, float *out, int n) {
#pragma omp parallel for default(firstprivate)
  for (size_t top = 0; top < range.y; top += 16)
    for (size_t left = 0; left < range.x; left += 16) {
      float tile[16][17];
      for (size_t y = 0; y < 16; ++y)
        for (size_t x = 0; x < 16; ++x)
          tile[y][x] = in[(top + y) * n + left + x];
      for (size_t y = 0; y < 16; ++y)
        for (size_t x = 0; x < 16; ++x)
          out[(left + y) * n + top + x] = tile[x][y];
    }
}

void reduction(Shape range, const float *in, float *sums) {
#pragma omp parallel for default(firstprivate)
  for (size_t group = 0; group < range.x / 256; ++group) {
    float partial[256];
    for (size_t l = 0; l < 256; ++l)
      partial[l] = in[group * 256 + l];
    for (unsigned distance = 128; distance > 0; distance /= 2)
#pragma omp simd
      for (size_t l = 0; l < distance; ++l)
        partial[l] += partial[l + distance];
    sums[group] = partial[0];
  }
}

void sgemmTile(const float *a, const float *b, float *c, size_t n) {
  float left[16][16], right[16][16], sums[16][16] = {};
  for (size_t base = 0; base < n; base += 16) {
    for (size_t y = 0; y < 16; ++y)
      for (size_t x = 0; x < 16; ++x) {
        left[y][x] = a[y * n + base + x];
        right[y][x] = b[(base + y) * n + x];
      }
    for (size_t y = 0; y < 16; ++y)
#pragma omp simd
      for (size_t x = 0; x < 16; ++x)
        for (int k = 0; k < 16; ++k)
          sums[y][x] += left[y][k] * right[k][x];
  }
  for (size_t y = 0; y < 16; ++y)
    std::memcpy(c + y * n, sums[y], sizeof sums[y]);
}

void sgemm(Shape range, const float *a, const float *b, float *c, int n) {
#pragma omp parallel for default(firstprivate)
  for (size_t row = 0; row < range.y; row += 16)
    for (size_t column = 0; column < range.x; column += 16)
      sgemmTile(a + row * n, b + column, c + row * n + column, n);
}

void nbody(Shape range, const Body *bodies, Body *forces, int n) {
#pragma omp parallel for default(firstprivate)
  for (size_t i = 0; i < range.x; ++i) {
    const Body self = bodies[i];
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
    forces[i] = force;
  }
}

template <class T>
T valueOf(const Argument &argument) {
  if constexpr (std::is_pointer_v<T>)
    return static_cast<T>(argument.array);
  else
    return *static_cast<const T *>(argument.value);
}

template <class... Parameters>
void call(void (*kernel)(Shape, Parameters...), const Dispatch &dispatch) {
  [&]<size_t... I>(std::index_sequence<I...>) {
    kernel({dispatch.range[0], dispatch.range[1]}, valueOf<Parameters>(dispatch.arguments[I])...);
  }(std::index_sequence_for<Parameters...>{});
}

template <auto Kernel>
void launch(const Dispatch &dispatch) {
  call(Kernel, dispatch);
}

class OpenMpPeer final : public Peer {
public:
  const char *name() const override { return "OpenMP"; }
  bool has(const char *kernel) const override { return kernels_.contains(kernel); }
  bool wantsTuning() const override { return false; }

  void *allocate(size_t bytes) override { return std::aligned_alloc(4096, (bytes + 4095) / 4096 * 4096); }
  void release(void *array) override { std::free(array); }
  void upload(void *array, const void *from, size_t bytes) override { std::memcpy(array, from, bytes); }
  void download(void *to, void *array, size_t bytes) override { std::memcpy(to, array, bytes); }

  void run(const Dispatch &dispatch, int times) override {
    for (int i = 0; i < times; ++i)
      kernels_.at(dispatch.kernel)(dispatch);
  }

private:
  const std::map<std::string, void (*)(const Dispatch &)> kernels_{
      {"saxpy", launch<saxpy>},         {"triad", launch<triad>},
      {"add_bytes", launch<addBytes>},  {"grey", launch<grey>},
      {"blur", launch<blur>},           {"stencil", launch<stencil>},
      {"spmv", launch<spmv>},           {"black_scholes", launch<blackScholes>},
      {"histogram", launch<histogram>}, {"transpose", launch<transpose>},
      {"reduction", launch<reduction>}, {"sgemm", launch<sgemm>},
      {"nbody", launch<nbody>}};
};

} // namespace
} // namespace bench

bench::Peer *kiln_bench_peer(const char * /*deviceName*/) { return new bench::OpenMpPeer; }
