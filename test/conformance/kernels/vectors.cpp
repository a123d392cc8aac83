// Vector types, and Clang's builtins on them. The reference computes each element by itself.
#include "test/conformance/case.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <iterator>

using Ints = i32 __attribute__((vector_size(16)));
using Bytes = u8 __attribute__((vector_size(16)));
using Longs = u64 __attribute__((vector_size(32)));
using Floats = float __attribute__((vector_size(16)));

template <class Vector>
Vector load(const void *from) {
  Vector vector;
  std::memcpy(&vector, from, sizeof vector);
  return vector;
}

template <class Vector>
u64 mixAll(const Vector &vector) {
  u64 hash = 0;
  for (u32 i = 0; i < sizeof vector / sizeof vector[0]; ++i)
    hash = mix(hash, vector[i]);
  return hash;
}

// The builtin of this name under Kiln, and otherwise the expression of `x`, or of `x` and `y`.
#ifdef __KILN__
#define EACH(name, a, scalar) __builtin_elementwise_##name(a)
#define PAIRS(name, a, b, scalar) __builtin_elementwise_##name(a, b)
#define REDUCE(name, a, scalar) __builtin_reduce_##name(a)
#else
template <class Vector>
Vector pairs(Vector a, Vector b, auto operation) {
  for (u32 i = 0; i < sizeof a / sizeof a[0]; ++i)
    a[i] = operation(a[i], b[i]);
  return a;
}
auto reduce(auto a, auto operation) {
  for (u32 i = 1; i < sizeof a / sizeof a[0]; ++i)
    a[0] = operation(a[0], a[i]);
  return a[0];
}
#define EACH(name, a, scalar) PAIRS(name, a, a, scalar)
#define PAIRS(name, a, b, scalar) pairs(a, b, [](auto x, auto y) { return scalar; })
#define REDUCE(name, a, scalar) reduce(a, [](auto x, auto y) { return scalar; })
#endif

[[kiln::kernel]] void operators_and_shuffles(const i32 *in, u64 *out) {
  Ints a = load<Ints>(in + item()) >> 8;
  const Ints b = load<Ints>(in + item() + 4) >> 20;
  a[in[item()] & 3] = b[in[item() + 1] & 3];
  const Longs wide = __builtin_convertvector(a, Longs) * 3;
  out[item()] = mix(mixAll(a < b ? a + b : a / (b | 1)), mixAll(__builtin_shufflevector(a, b, 7, 0, 0, 5)),
                    mixAll(wide), mixAll(std::bit_cast<Bytes>(a) + 9),
                    mixAll(__builtin_convertvector(__builtin_convertvector(b, Floats) * 0.5F, Ints)));
}
KILN_CASE(operators_and_shuffles);

[[kiln::kernel]] void integer_builtins(const u8 *in, u64 *out) {
  const Bytes a = load<Bytes>(in + item()), b = load<Bytes>(in + item() + 16);
  const Ints c = load<Ints>(in + item()) >> 1, d = load<Ints>(in + item() + 16);
  const Longs e = load<Longs>(in + item());
  out[item()] = mix(mixAll(PAIRS(add_sat, a, b, std::min(x + y, 255))),
                    mixAll(PAIRS(sub_sat, a, b, std::max(x - y, 0))),
                    mixAll(PAIRS(max, c, d, std::max(x, y))), mixAll(EACH(abs, c, std::abs(x))),
                    REDUCE(add, a, x + y), REDUCE(mul, e, x * y), REDUCE(and, c, x & y), REDUCE(or, c, x | y),
                    REDUCE(xor, e, x ^ y), REDUCE(max, a, std::max(x, y)), REDUCE(min, d, std::min(x, y)));
}
KILN_CASE(integer_builtins);

[[kiln::kernel]] void float_builtins(const float *in, float *out) {
  const Floats a = load<Floats>(in + item()), b = load<Floats>(in + item() + 4);
  const Floats size = EACH(abs, a, std::fabs(x)) + 1;
  const Floats results[] = {PAIRS(min, a, b, std::fmin(x, y)),
                            PAIRS(copysign, size, b, std::copysign(x, y)),
                            PAIRS(pow, size, b, std::pow(x, y)),
                            EACH(floor, a, std::floor(x)),
                            EACH(round, a, std::round(x)),
                            EACH(roundeven, a, std::nearbyint(x)),
                            EACH(canonicalize, a, x),
                            EACH(sqrt, size, std::sqrt(x)),
                            EACH(sin, a, std::sin(x)),
                            EACH(log2, size, std::log2(x)),
                            Floats{REDUCE(max, a, std::fmax(x, y)), REDUCE(min, b, std::fmin(x, y))}};
  for (u32 i = 0; i < std::size(results); ++i)
    out[item() * 16 + i] = results[i][item() % 4];
}
KILN_CASE(float_builtins, .inputs = Inputs::Moderate,
          .ulps = {0, 0, 16, 0, 0, 0, 0, 3, 4, 3, 0, 0, 0, 0, 0, 0});

[[kiln::kernel]] void extended_vectors(const u32 *in, u64 *out) {
  const u32 x = in[item()], y = in[item() + 1], z = in[item() + 2];
#ifdef __KILN__
  using Triple = u32 __attribute__((ext_vector_type(3)));
  using Mask = bool __attribute__((ext_vector_type(3)));
  Triple rows[2] = {{x, y, z}, {z, z, x}};
  rows[x % 2].zx = rows[y % 2].yy + 1;
  const Mask larger = __builtin_convertvector(rows[0] > rows[1], Mask);
  out[item()] = mix(__builtin_reduce_add(rows[0]), __builtin_reduce_max(rows[1].zyx), larger[z % 3],
                    __builtin_reduce_or(larger), __builtin_elementwise_bitreverse(rows[1]).y & 1);
#else
  u32 rows[2][3] = {{x, y, z}, {z, z, x}};
  rows[x % 2][2] = rows[x % 2][0] = rows[y % 2][1] + 1;
  const bool larger[] = {rows[0][0] > rows[1][0], rows[0][1] > rows[1][1], rows[0][2] > rows[1][2]};
  out[item()] = mix(rows[0][0] + rows[0][1] + rows[0][2], std::ranges::max(rows[1]), larger[z % 3],
                    larger[0] || larger[1] || larger[2], rows[1][1] >> 31);
#endif
}
KILN_CASE(extended_vectors);
