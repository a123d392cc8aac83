// The real functions that complex arithmetic is built from, overloaded for float and double.
#pragma once

#include "codegen/devicelib/bits.hpp"

namespace kiln::devicelib::real {

#define KILN_UNARY(name)                                                                                     \
  inline float name(float x) { return __builtin_##name##f(x); }                                              \
  inline double name(double x) { return __builtin_##name(x); }
#define KILN_BINARY(name)                                                                                    \
  inline float name(float x, float y) { return __builtin_##name##f(x, y); }                                  \
  inline double name(double x, double y) { return __builtin_##name(x, y); }

KILN_UNARY(asinh)
KILN_UNARY(cos)
KILN_UNARY(cosh)
KILN_UNARY(exp)
KILN_UNARY(fabs)
KILN_UNARY(log)
KILN_UNARY(log1p)
KILN_UNARY(sin)
KILN_UNARY(sinh)
KILN_UNARY(sqrt)
KILN_BINARY(atan2)
KILN_BINARY(copysign)
KILN_BINARY(fmax)
KILN_BINARY(fmin)
KILN_BINARY(hypot)

#undef KILN_UNARY
#undef KILN_BINARY

/// A power of two that brings `x` well inside the range in which it can be squared.
template <class T>
T safeScale(T x) {
  constexpr T large = sizeof(T) == 4 ? T(0x1p44) : T(0x1p340);
  return x > large ? 1 / (large * large) : x < 1 / large ? large * large : 1;
}

/// An argument below which exp, cosh and sinh do not overflow.
template <class T>
constexpr T expLimit = sizeof(T) == 4 ? 88 : 709;

template <class T>
constexpr T infinity = __builtin_inff();

template <class T>
constexpr T notANumber = __builtin_nanf("");

} // namespace kiln::devicelib::real
