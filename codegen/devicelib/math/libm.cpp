// The portable math library under libm's names. sqrt, fma, fabs, copysign, floor, ceil, trunc, rint, fmin and
// fmax are absent: every back end has them as instructions.
#include "codegen/devicelib/bits.hpp"

namespace {

int narrowExponent(long n) { return static_cast<int>(kiln::devicelib::clamp(n, -65536L, 65536L)); }

/// Reflects negative arguments here, because AMD's function misses the bound for them and underflows early.
template <class T>
T gamma(T x, T (*library)(T), T (*sinPi)(T)) {
  constexpr T pi = T(0x1.921fb54442d18p1), largest = sizeof(T) == 4 ? 34 : 170;
  const bool reflect = x < -1 && x != __builtin_elementwise_floor(x);
  T argument = reflect ? -x : x, factors = 1;
  while (reflect && argument > largest && argument < largest + 16) {
    argument -= 1;
    factors *= argument;
  }
  const T value = library(argument);
  return reflect ? -pi / (x * sinPi(x)) / factors / value : value;
}

} // namespace

#define FORWARD(Result, name, suffix, type, parameters, ...)                                                 \
  Result __ocml_##name##_##type parameters;                                                                  \
  Result name##suffix parameters { return __ocml_##name##_##type(__VA_ARGS__); }
#define UNARY(name, T, suffix, type) FORWARD(T, name, suffix, type, (T x), x)
#define BINARY(name, T, suffix, type) FORWARD(T, name, suffix, type, (T x, T y), x, y)

// clang-format off
#define UNARY_FUNCTIONS(X, ...)                                                                              \
  X(acos, __VA_ARGS__) X(acosh, __VA_ARGS__) X(asin, __VA_ARGS__) X(asinh, __VA_ARGS__) X(atan, __VA_ARGS__) \
  X(atanh, __VA_ARGS__) X(cbrt, __VA_ARGS__) X(cos, __VA_ARGS__) X(cosh, __VA_ARGS__) X(erf, __VA_ARGS__)    \
  X(erfc, __VA_ARGS__) X(exp, __VA_ARGS__) X(exp10, __VA_ARGS__) X(exp2, __VA_ARGS__)                        \
  X(lgamma, __VA_ARGS__) X(log, __VA_ARGS__) X(log10, __VA_ARGS__)                                           \
  X(log2, __VA_ARGS__) X(logb, __VA_ARGS__) X(nearbyint, __VA_ARGS__) X(round, __VA_ARGS__)                  \
  X(sin, __VA_ARGS__) X(sinh, __VA_ARGS__) X(tan, __VA_ARGS__) X(tanh, __VA_ARGS__)
#define BINARY_FUNCTIONS(X, ...)                                                                             \
  X(atan2, __VA_ARGS__) X(fdim, __VA_ARGS__) X(fmod, __VA_ARGS__) X(hypot, __VA_ARGS__)                      \
  X(nextafter, __VA_ARGS__) X(pow, __VA_ARGS__) X(remainder, __VA_ARGS__)
// clang-format on

// AMD's expm1 and log1p lose the sign of a zero result, and its ilogb of a NaN is not the host's.
#define LIBRARY(T, suffix, type)                                                                             \
  UNARY_FUNCTIONS(UNARY, T, suffix, type)                                                                    \
  BINARY_FUNCTIONS(BINARY, T, suffix, type)                                                                  \
  FORWARD(T, frexp, suffix, type, (T x, int *exponent), x, exponent)                                         \
  FORWARD(T, ldexp, suffix, type, (T x, int n), x, n)                                                        \
  FORWARD(T, modf, suffix, type, (T x, T * whole), x, whole)                                                 \
  FORWARD(T, remquo, suffix, type, (T x, T y, int *quotient), x, y, quotient)                                \
  T __ocml_expm1_##type(T x);                                                                                \
  T __ocml_log1p_##type(T x);                                                                                \
  T __ocml_sinpi_##type(T x);                                                                                \
  T __ocml_tgamma_##type(T x);                                                                               \
  T expm1##suffix(T x) { return __builtin_copysign##suffix(__ocml_expm1_##type(x), x); }                     \
  T log1p##suffix(T x) { return __builtin_copysign##suffix(__ocml_log1p_##type(x), x); }                     \
  T tgamma##suffix(T x) { return gamma(x, __ocml_tgamma_##type, __ocml_sinpi_##type); }                      \
  int __ocml_ilogb_##type(T x);                                                                              \
  T __ocml_sincos_##type(T x, T *cosine);                                                                    \
  int ilogb##suffix(T x) {                                                                                   \
    return __builtin_isnan(x) || x == 0 ? -__INT_MAX__ - 1 : __ocml_ilogb_##type(x);                         \
  }                                                                                                          \
  void sincos##suffix(T x, T *sine, T *cosine) { *sine = __ocml_sincos_##type(x, cosine); }                  \
  T scalbn##suffix(T x, int n) { return ldexp##suffix(x, n); }                                               \
  T scalbln##suffix(T x, long n) { return ldexp##suffix(x, narrowExponent(n)); }                             \
  T nan##suffix(const char *) { return __builtin_nan##suffix(""); }                                          \
  long lrint##suffix(T x) { return static_cast<long>(__builtin_rint##suffix(x)); }                           \
  long long llrint##suffix(T x) { return lrint##suffix(x); }                                                 \
  long lround##suffix(T x) { return static_cast<long>(round##suffix(x)); }                                   \
  long long llround##suffix(T x) { return lround##suffix(x); }

extern "C" {
LIBRARY(float, f, f32)
LIBRARY(double, , f64)
}
