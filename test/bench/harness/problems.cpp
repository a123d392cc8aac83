#include "test/bench/harness/problem.hpp"
#include "test/bench/kernels/body.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>

namespace bench {
namespace {

using Byte = std::uint8_t;
using Size = std::size_t;

/// A quick hash in place of a generator: the largest arrays have 2^28 elements.
std::uint32_t noise(std::uint32_t seed, Size index) {
  std::uint32_t x = (static_cast<std::uint32_t>(index) + seed * 0x632BE5ABU) * 0x9E3779B1U;
  x = (x ^ (x >> 15)) * 0x85EBCA77U;
  return x ^ (x >> 13);
}

template <class T, class Value>
Data arrayOf(Size count, const Value &value) {
  Data data{std::vector<std::byte>(count * sizeof(T)), count};
  T *const items = reinterpret_cast<T *>(data.bytes.data());
  for (Size i = 0; i < count; ++i)
    items[i] = value(i);
  return data;
}

template <class T>
Data reals(Size count, std::uint32_t seed, float low = 0.5F, float high = 1) {
  return arrayOf<T>(count, [=](Size i) {
    return low + (high - low) * 0x1p-24F * static_cast<float>(static_cast<int>(noise(seed, i) >> 8));
  });
}

Data bytes(Size count, std::uint32_t seed) {
  return arrayOf<Byte>(count, [=](Size i) { return static_cast<Byte>(noise(seed, i) >> 24); });
}

/// By default full of a pattern that no check accepts: as a float, a NaN.
template <class T>
Data result(Size count, std::byte fill = std::byte{0xFF}) {
  return {std::vector<std::byte>(count * sizeof(T), fill), count, true};
}

template <class T>
Data scalar(T value) {
  Data data = arrayOf<T>(1, [=](Size) { return value; });
  data.count = 0;
  return data;
}

/// Moves, where a list of initializers would copy.
template <class... T>
std::vector<Data> list(T... data) {
  std::vector<Data> all;
  (all.push_back(std::move(data)), ...);
  return all;
}

/// Whether every `step`th element is within `tolerance` of the expected value, relative to that plus `floor`.
template <class T, class Expected>
bool agrees(const Data &data, const Expected &expected, double tolerance = 0, double floor = 0,
            Size step = 1) {
  const auto got = data.as<T>();
  for (Size i = 0; i < got.size(); i += step)
    if (const double want = expected(i); !(std::fabs(got[i] - want) <= tolerance * (std::fabs(want) + floor)))
      return false;
  return true;
}

constexpr Size power(int exponent) { return Size{1} << exponent; }

Problem saxpy(bool gpu) {
  const Size n = power(gpu ? 26 : 24);
  Data y = reals<float>(n, 2);
  y.isResult = true;
  const auto isRight = [](const Outcome &o) {
    const auto x = o.before[1].as<float>(), old = o.before[2].as<float>();
    return agrees<float>(o.after[2], [&](Size i) { return old[i] + 1.5 * x[i]; }, 1e-6);
  };
  return {list(scalar(1.5F), reals<float>(n, 1), std::move(y)),
          {n, 1},
          isRight,
          {},
          12 * n,
          "vectorized by hand"};
}

Problem triad(bool gpu) {
  const Size n = power(gpu ? 25 : 23);
  const auto isRight = [](const Outcome &o) {
    const auto x = o.before[1].as<double>(), y = o.before[2].as<double>();
    return agrees<double>(o.after[3], [&](Size i) { return x[i] + 1.1 * y[i]; }, o.doubleTolerance);
  };
  return {list(scalar(1.1), reals<double>(n, 1), reals<double>(n, 2), result<double>(n)),
          {n, 1},
          isRight,
          {},
          24 * n,
          "vectorized by hand"};
}

Problem addBytes(bool gpu) {
  const Size n = power(gpu ? 28 : 25);
  const auto isRight = [](const Outcome &o) {
    const auto a = o.before[0].as<Byte>(), b = o.before[1].as<Byte>();
    return agrees<Byte>(o.after[2], [&](Size i) { return std::min(a[i] + b[i], 255); });
  };
  return {
      list(bytes(n, 1), bytes(n, 2), result<Byte>(n, {})), {n, 1}, isRight, {}, 3 * n, "vectorized by hand"};
}

Problem grey(bool gpu) {
  const Size n = power(gpu ? 27 : 24);
  const auto isRight = [](const Outcome &o) {
    const auto rgb = o.before[0].as<Byte>();
    return agrees<Byte>(o.after[1], [&](Size i) {
      return (77 * rgb[3 * i] + 150 * rgb[3 * i + 1] + 29 * rgb[3 * i + 2]) >> 8;
    });
  };
  return {list(bytes(3 * n, 1), result<Byte>(n)), {n, 1}, isRight};
}

Problem blur(bool gpu) {
  const int bits = gpu ? 14 : 12;
  const Size width = power(bits), height = width / 2, pitch = width + 128;
  const auto isRight = [=](const Outcome &o) {
    return agrees<Byte>(o.after[1], [&, in = o.before[0].as<Byte>().data()](Size i) {
      const Byte *const corner = in + (i >> bits) * pitch + (i & (width - 1));
      return (std::accumulate(corner, corner + 3, 0) +
              std::accumulate(corner + pitch, corner + pitch + 3, 0) +
              std::accumulate(corner + 2 * pitch, corner + 2 * pitch + 3, 0)) /
             9;
    });
  };
  return {list(bytes(pitch * (height + 2), 1), result<Byte>(width * height), scalar(static_cast<int>(pitch)),
               scalar(static_cast<int>(width))),
          {width, height},
          isRight};
}

Problem stencil(bool gpu) {
  const int bits = gpu ? 13 : 12;
  const Size width = power(bits), pitch = width + 32;
  const auto isRight = [=](const Outcome &o) {
    const auto in = o.before[0].as<float>();
    const auto average = [&](Size i) {
      const Size at = ((i >> bits) + 1) * pitch + (i & (width - 1)) + 1;
      return 0.2 * (in[at] + in[at - 1] + in[at + 1] + in[at - pitch] + in[at + pitch]);
    };
    return agrees<float>(o.after[1], average, 1e-6);
  };
  return {list(reals<float>(pitch * (width + 2), 1), result<float>(width * width),
               scalar(static_cast<int>(pitch)), scalar(static_cast<int>(width))),
          {width, width},
          isRight};
}

Problem blackScholes(bool gpu) {
  const Size n = power(gpu ? 25 : 20);
  const auto isRight = [=](const Outcome &o) {
    const auto s = o.before[0].as<float>(), x = o.before[1].as<float>(), t = o.before[2].as<float>(),
               calls = o.after[3].as<float>();
    const auto discounted = [&](Size i) { return x[i] * std::exp(-0.02F * t[i]); };
    const auto call = [&](Size i) {
      const double spread = 0.3 * std::sqrt(t[i]), d = std::log(s[i] / discounted(i)) / spread + spread / 2;
      return (s[i] * std::erfc(-d / std::sqrt(2)) - discounted(i) * std::erfc((spread - d) / std::sqrt(2))) /
             2;
    };
    // Every put must be at parity with its call, and a sample of the calls must match the exact formula.
    return agrees<float>(o.after[3], call, 1e-6, 100, gpu ? 31 : 1) &&
           agrees<float>(o.after[4], [&](Size i) { return calls[i] - s[i] + discounted(i); }, 1e-6, 100);
  };
  return {list(reals<float>(n, 1, 5, 30), reals<float>(n, 2, 1, 100), reals<float>(n, 3, 0.25F, 10),
               result<float>(n), result<float>(n), scalar(0.02F), scalar(0.3F)),
          {n, 1},
          isRight};
}

/// Rows of 4 to 28 entries, within 2,048 columns of the diagonal.
Problem spmv(bool gpu) {
  const Size n = power(gpu ? 21 : 19);
  int total = 0;
  Data starts = arrayOf<int>(
      n + 1, [&](Size row) { return total += row == 0 ? 0 : 4 + static_cast<int>(noise(1, row) % 25); });
  Data columns = arrayOf<int>(
      total, [&](Size k) { return static_cast<int>((k / 16 + noise(2, k) % 4096 + n - 2048) & (n - 1)); });
  const auto isRight = [](const Outcome &o) {
    const auto first = o.before[0].as<int>(), column = o.before[1].as<int>();
    const auto values = o.before[2].as<float>(), x = o.before[3].as<float>();
    const auto product = [&](Size row) {
      double sum = 0;
      for (int k = first[row]; k < first[row + 1]; ++k)
        sum += values[k] * x[column[k]];
      return sum;
    };
    return agrees<float>(o.after[4], product, 1e-5);
  };
  return {list(std::move(starts), std::move(columns), reals<float>(total, 3), reals<float>(n, 4),
               result<float>(n)),
          {n, 1},
          isRight};
}

Problem histogram(bool gpu) {
  const Size n = power(gpu ? 28 : 22);
  const auto isRight = [](const Outcome &o) {
    unsigned counts[256] = {};
    for (const Byte value : o.before[0].as<Byte>())
      ++counts[value];
    return agrees<unsigned>(o.after[1], [&](Size i) { return counts[i]; });
  };
  return {list(bytes(n, 1), result<unsigned>(256, {})), {n / 64, 1}, isRight, {256, 1}};
}

Problem transpose(bool gpu) {
  const Size n = power(gpu ? 13 : 11);
  const auto isRight = [=](const Outcome &o) {
    const auto in = o.before[0].as<float>(), out = o.after[1].as<float>();
    for (Size band = 0; band < n; band += 16)
      for (Size x = 0; x < n; ++x)
        for (Size y = band; y < band + 16; ++y)
          if (out[x * n + y] != in[y * n + x])
            return false;
    return true;
  };
  return {list(reals<float>(n * n, 1), result<float>(n * n), scalar(static_cast<int>(n))),
          {n, n},
          isRight,
          {16, 16}};
}

Problem reduction(bool gpu) {
  const Size n = power(gpu ? 26 : 22);
  const auto isRight = [=](const Outcome &o) {
    const float *const in = o.before[0].as<float>().data();
    // A library gives the total in the first element, and leaves the others alone.
    const Size span = std::isnan(o.after[1].as<float>()[1]) ? n : 256;
    const auto sum = [&](Size i) { return std::accumulate(in + i * span, in + (i + 1) * span, 0.0); };
    return agrees<float>(o.after[1], sum, 1e-5, 0, span == n ? n : 1);
  };
  return {list(reals<float>(n, 1), result<float>(n / 256)), {n, 1}, isRight, {256, 1}, 0, "CUB"};
}

Problem sgemm(bool gpu) {
  const Size n = gpu ? 2048 : 512;
  // C v = A (B v) involves every element, and a sample of them is checked directly.
  const auto isRight = [=](const Outcome &o) {
    const auto a = o.before[0].as<float>(), b = o.before[1].as<float>(), c = o.after[2].as<float>();
    const auto times = [&](std::span<const float> matrix, const Data &vector) {
      return arrayOf<double>(n, [&](Size row) {
        return std::inner_product(&matrix[row * n], &matrix[row * n] + n, vector.as<double>().begin(), 0.0);
      });
    };
    const auto element = [&](Size i) {
      double sum = 0;
      for (Size k = 0; k < n; ++k)
        sum += static_cast<double>(a[i / n * n + k]) * b[k * n + i % n];
      return sum;
    };
    const Data v = reals<double>(n, 3), expected = times(a, times(b, v));
    return agrees<double>(
               times(c, v), [&](Size i) { return expected.as<double>()[i]; }, 1e-6) &&
           agrees<float>(o.after[2], element, 2e-5, 0, 997);
  };
  return {
      list(reals<float>(n * n, 1), reals<float>(n * n, 2), result<float>(n * n), scalar(static_cast<int>(n))),
      {n, n},
      isRight,
      {16, 16},
      0,
      "cuBLAS"};
}

Problem nbody(bool gpu) {
  const Size n = power(gpu ? 17 : 12);
  Data bodies = reals<float>(4 * n, 1, 0, 1);
  bodies.count = n;
  const auto isRight = [=](const Outcome &o) {
    const auto all = o.before[0].as<Body>();
    const auto component = [&](Size i) {
      const Body self = all[i / 4];
      double sum = 0;
      for (const Body other : all) {
        const double offset[] = {other.x - self.x, other.y - self.y, other.z - self.z, 0};
        const double squared = std::inner_product(offset, offset + 3, offset, 0.01);
        sum += offset[i % 4] * other.mass / (squared * std::sqrt(squared));
      }
      return sum;
    };
    return std::ranges::all_of(o.after[1].as<float>(), [](float x) { return std::isfinite(x); }) &&
           agrees<float>(o.after[1], component, 1e-4, static_cast<double>(n) / 4, n / 64 + 1);
  };
  return {list(std::move(bodies), result<Body>(n), scalar(static_cast<int>(n))), {n, 1}, isRight};
}

template <double (*function)(double)>
Problem mapOfDoubles(bool gpu) {
  const Size n = power(gpu ? 22 : 19);
  const auto isRight = [](const Outcome &o) {
    const auto in = o.before[0].as<double>();
    return agrees<double>(o.after[1], [&](Size i) { return function(in[i]); }, o.doubleTolerance);
  };
  return {list(reals<double>(n, 1), result<double>(n)), {n, 1}, isRight};
}

double polynomial(double x) {
  double sum = 1;
  for (int k = 0; k < 32; ++k)
    sum = sum * x + 0.5;
  return sum;
}
double divideAndRoot(double x) { return std::sqrt(x) / (x + 1); }
double expAndSin(double x) { return std::exp(x) * std::sin(x); }

Problem copy(bool gpu) {
  const Size n = power(gpu ? 26 : 24);
  const auto isRight = [](const Outcome &o) { return o.after[1].bytes == o.before[0].bytes; };
  return {list(reals<float>(n, 1), result<float>(n)), {n, 1}, isRight, {256, 1}, 8 * n};
}

} // namespace

std::span<const Benchmark> suite() {
  static constexpr Benchmark all[] = {
      {"saxpy", saxpy},         {"triad", triad},         {"add_bytes", addBytes},         {"grey", grey},
      {"blur", blur},           {"stencil", stencil},     {"black_scholes", blackScholes}, {"spmv", spmv},
      {"histogram", histogram}, {"transpose", transpose}, {"reduction", reduction},        {"sgemm", sgemm},
      {"nbody", nbody}};
  return all;
}

std::span<const Benchmark> fp64Suite() {
  static constexpr Benchmark all[] = {{"triad", triad},
                                      {"polynomial", mapOfDoubles<polynomial>},
                                      {"divide_and_root", mapOfDoubles<divideAndRoot>},
                                      {"exp_and_sin", mapOfDoubles<expAndSin>}};
  return all;
}

Benchmark deviceCopy() { return {"copy", copy}; }

} // namespace bench
