// Complex multiplication and division as Clang calls them, and the C99 functions behind <complex>. The
// inverse functions use the formulas of Kahan's "Branch Cuts for Complex Elementary Functions".
#include "codegen/devicelib/builtins/real.hpp"

namespace kiln::devicelib {
namespace {

template <class T>
struct Complex {
  T re, im;
};

template <class T>
Complex<T> timesI(Complex<T> z) {
  return {-z.im, z.re};
}

template <class T>
Complex<T> overI(Complex<T> z) {
  return {z.im, -z.re};
}

template <class T>
bool isInfinite(Complex<T> z) {
  return __builtin_isinf(z.re) || __builtin_isinf(z.im);
}

template <class T>
bool isFinite(Complex<T> z) {
  return __builtin_isfinite(z.re) && __builtin_isfinite(z.im);
}

template <class T>
bool isLost(Complex<T> z) {
  return __builtin_isnan(z.re) && __builtin_isnan(z.im);
}

/// Only the direction of an infinite number; any other with its NaNs as zeros.
template <class T>
Complex<T> direction(Complex<T> z) {
  const auto part = [&](T x) {
    return isInfinite(z) || __builtin_isnan(x) ? real::copysign(T(__builtin_isinf(x) ? 1 : 0), x) : x;
  };
  return {part(z.re), part(z.im)};
}

template <class T>
Complex<T> plainProduct(Complex<T> a, Complex<T> b) {
#pragma clang fp contract(off)
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

template <class T>
Complex<T> scaled(Complex<T> z, T factor) {
  return {z.re * factor, z.im * factor};
}

/// An infinite factor gives an infinite product even where the plain formula gives NaN (C's Annex G).
template <class T>
Complex<T> multiply(Complex<T> a, Complex<T> b) {
  const Complex<T> product = plainProduct(a, b);
  const bool overflowed = isInfinite(scaled(a, b.re)) || isInfinite(scaled(a, b.im));
  if (isLost(product) && (isInfinite(a) || isInfinite(b) || overflowed))
    return scaled(plainProduct(direction(a), direction(b)), real::infinity<T>);
  return product;
}

template <class T>
T largerPart(Complex<T> z) {
  return real::fmax(real::fabs(z.re), real::fabs(z.im));
}

template <class T>
Complex<T> divide(Complex<T> a, Complex<T> b) {
  const T scaleA = real::safeScale(largerPart(a)), scaleB = real::safeScale(largerPart(b));
  const Complex<T> c = scaled(b, scaleB), top = plainProduct(scaled(a, scaleA), {c.re, -c.im});
  const T norm = c.re * c.re + c.im * c.im;
  Complex<T> quotient{top.re / norm, top.im / norm};
  if (scaleA != scaleB)
    quotient = scaled(scaled(quotient, scaleB), 1 / scaleA);
  if (!isLost(quotient))
    return quotient;
  if (b.re == 0 && b.im == 0)
    return scaled(a, real::copysign(real::infinity<T>, b.re));
  if (isInfinite(a) && isFinite(b))
    return scaled(plainProduct(direction(a), {b.re, -b.im}), real::infinity<T>);
  if (isInfinite(b) && isFinite(a))
    return scaled(plainProduct(scaled(a, T(0.5)), direction<T>({b.re, -b.im})), T(0));
  return quotient;
}

template <class T>
Complex<T> squareRoot(Complex<T> z) {
  if (__builtin_isinf(z.im))
    return {real::infinity<T>, z.im};
  if (z.re == 0 && z.im == 0)
    return {0, z.im};
  const T scale = real::safeScale(largerPart(z));
  const Complex<T> w = scaled(z, scale);
  const T large = real::sqrt((real::fabs(w.re) + real::hypot(w.re, w.im)) / 2) / real::sqrt(scale);
  const T small = real::fabs(z.im) / (2 * large);
  return {z.re < 0 ? small : large, real::copysign(z.re < 0 ? large : small, z.im)};
}

/// exp(x) * factor * weight, also where exp(x) alone overflows. A zero factor stays zero.
template <class T>
T expTimes(T x, T factor, T weight = 1) {
  const bool huge = x > real::expLimit<T>;
  const T power = real::exp(huge ? x / 4 : x), product = factor * (power * weight);
  return factor == 0 ? factor : huge ? product * power * power * power : product;
}

template <class T>
Complex<T> exponential(Complex<T> z) {
  if (__builtin_isinf(z.re) && !__builtin_isfinite(z.im))
    return z.re < 0 ? Complex<T>{0, real::copysign(T(0), z.im)} : Complex<T>{z.re, real::notANumber<T>};
  return {expTimes(z.re, real::cos(z.im)), expTimes(z.re, real::sin(z.im))};
}

template <class T>
T logOfModulus(Complex<T> z) {
  const T large = largerPart(z), small = real::fmin(real::fabs(z.re), real::fabs(z.im));
  // Near the unit circle the logarithm is small, and rounding the modulus would swamp it.
  if (large > T(0.5) && large < 2 && isFinite(z))
    return real::log1p((large - 1) * (large + 1) + small * small) / 2;
  const T scale = real::safeScale(large);
  return real::log(real::hypot(z.re * scale, z.im * scale)) - real::log(scale);
}

template <class T>
Complex<T> logarithm(Complex<T> z) {
  return {logOfModulus(z), real::atan2(z.im, z.re)};
}

/// {cosh(x) * even, sinh(x) * odd}. A zero stays zero even beside a NaN.
template <class T>
Complex<T> hyperbolicParts(T x, T even, T odd) {
  if (real::fabs(x) > real::expLimit<T>)
    return {expTimes(real::fabs(x), even, T(0.5)), expTimes(real::fabs(x), x < 0 ? -odd : odd, T(0.5))};
  return {even == 0 ? even : real::cosh(x) * even, x == 0 && __builtin_isnan(odd)   ? x
                                                   : odd == 0 && __builtin_isnan(x) ? odd
                                                                                    : real::sinh(x) * odd};
}

/// Whether the hyperbolic sine and cosine are infinite in no known direction.
template <class T>
bool spiralsOut(Complex<T> z) {
  return __builtin_isinf(z.re) && !__builtin_isfinite(z.im);
}

template <class T>
Complex<T> hyperbolicCos(Complex<T> z) {
  if (spiralsOut(z))
    return {real::infinity<T>, real::notANumber<T>};
  return hyperbolicParts(z.re, real::cos(z.im), real::sin(z.im));
}

template <class T>
Complex<T> hyperbolicSin(Complex<T> z) {
  if (spiralsOut(z))
    return {real::infinity<T>, real::notANumber<T>};
  const Complex<T> parts = hyperbolicParts(z.re, real::sin(z.im), real::cos(z.im));
  return {parts.im, parts.re};
}

template <class T>
Complex<T> hyperbolicTan(Complex<T> z) {
  if (spiralsOut(z))
    return {real::copysign(T(1), z.re), real::copysign(T(0), z.im)};
  if (!__builtin_isfinite(z.im))
    return {z.re == 0 ? z.re : real::notANumber<T>, real::notANumber<T>};
  if (z.im == 0 && __builtin_isnan(z.re))
    return z;
  const T sine = real::sin(z.im), cosine = real::cos(z.im);
  if (real::fabs(z.re) > 20)
    return {real::copysign(T(1), z.re), 4 * sine * cosine * real::exp(-2 * real::fabs(z.re))};
  const T s = real::sinh(z.re), norm = s * s + cosine * cosine;
  return {s * real::sqrt(1 + s * s) / norm, sine * cosine / norm};
}

/// Where 1 is lost beside z, the inverse functions are logarithms of 2z, whose squares might overflow.
template <class T>
bool isHuge(Complex<T> z) {
  return largerPart(z) > T(0x1p30);
}

template <class T>
constexpr T ln2 = T(0x1.62e42fefa39efp-1);

template <class T>
constexpr T halfPi = T(0x1.921fb54442d18p0);

/// Whether all that is known of z is that it lies on the imaginary axis.
template <class T>
bool isSomeImaginary(Complex<T> z) {
  return z.re == 0 && __builtin_isnan(z.im);
}

template <class T>
Complex<T> inverseSin(Complex<T> z) {
  if (isSomeImaginary(z))
    return z;
  if (isHuge(z))
    return {real::atan2(z.re, real::fabs(z.im)), real::copysign(logOfModulus(z) + ln2<T>, z.im)};
  const Complex<T> a = squareRoot<T>({1 - z.re, -z.im}), b = squareRoot<T>({1 + z.re, z.im});
  return {real::atan2(z.re, a.re * b.re - a.im * b.im), real::asinh(a.re * b.im - a.im * b.re)};
}

template <class T>
Complex<T> inverseCos(Complex<T> z) {
  if (isSomeImaginary(z))
    return {halfPi<T>, z.im};
  if (isHuge(z))
    return {real::atan2(real::fabs(z.im), z.re), real::copysign(logOfModulus(z) + ln2<T>, -z.im)};
  const Complex<T> a = squareRoot<T>({1 - z.re, -z.im}), b = squareRoot<T>({1 + z.re, z.im});
  return {2 * real::atan2(a.re, b.re), real::asinh(b.re * a.im - b.im * a.re)};
}

template <class T>
Complex<T> inverseHyperbolicCos(Complex<T> z) {
  const Complex<T> angle = inverseCos(z);
  return {real::fabs(angle.im), real::copysign(angle.re, z.im)};
}

template <class T>
Complex<T> inverseHyperbolicTan(Complex<T> z) {
  if (isInfinite(z) || isSomeImaginary(z))
    return {real::copysign(T(0), z.re), __builtin_isnan(z.im) ? z.im : real::copysign(halfPi<T>, z.im)};
  if (isHuge(z)) {
    const Complex<T> inverse = divide<T>({1, 0}, z);
    return {real::copysign(inverse.re, z.re), real::copysign(halfPi<T>, z.im) + inverse.im};
  }
  const T x = real::fabs(z.re), y = z.im;
  const T distance = real::hypot(1 - x, y);
  const T re = distance < T(0x1p-20) ? (real::log(real::hypot(1 + x, y)) - real::log(distance)) / 2
                                     : real::log1p(4 * x / (distance * distance)) / 4;
  return {real::copysign(re, z.re), real::atan2(2 * y, (1 - x) * (1 + x) - y * y) / 2};
}

template <class T>
Complex<T> project(Complex<T> z) {
  return isInfinite(z) ? Complex<T>{real::infinity<T>, real::copysign(T(0), z.im)} : z;
}

Complex<float> parts(_Complex float z) { return {__real__ z, __imag__ z}; }
Complex<double> parts(_Complex double z) { return {__real__ z, __imag__ z}; }
_Complex float joined(Complex<float> z) { return __builtin_complex(z.re, z.im); }
_Complex double joined(Complex<double> z) { return __builtin_complex(z.re, z.im); }

} // namespace

#define FUNCTION(T, name, value)                                                                             \
  _Complex T name(_Complex T argument) {                                                                     \
    const Complex<T> z = parts(argument);                                                                    \
    return joined(value);                                                                                    \
  }

#define LIBRARY(T, suffix, mode)                                                                             \
  _Complex T __mul##mode##3(T a, T b, T c, T d) { return joined(multiply<T>({a, b}, {c, d})); }              \
  _Complex T __div##mode##3(T a, T b, T c, T d) { return joined(divide<T>({a, b}, {c, d})); }                \
  T cabs##suffix(_Complex T z) { return real::hypot(__real__ z, __imag__ z); }                               \
  T carg##suffix(_Complex T z) { return real::atan2(__imag__ z, __real__ z); }                               \
  _Complex T cpow##suffix(_Complex T z, _Complex T w) {                                                      \
    return joined(exponential(multiply(parts(w), logarithm(parts(z)))));                                     \
  }                                                                                                          \
  FUNCTION(T, csqrt##suffix, squareRoot(z))                                                                  \
  FUNCTION(T, cexp##suffix, exponential(z))                                                                  \
  FUNCTION(T, clog##suffix, logarithm(z))                                                                    \
  FUNCTION(T, cproj##suffix, project(z))                                                                     \
  FUNCTION(T, ccosh##suffix, hyperbolicCos(z))                                                               \
  FUNCTION(T, csinh##suffix, hyperbolicSin(z))                                                               \
  FUNCTION(T, ctanh##suffix, hyperbolicTan(z))                                                               \
  FUNCTION(T, ccos##suffix, hyperbolicCos(timesI(z)))                                                        \
  FUNCTION(T, csin##suffix, overI(hyperbolicSin(timesI(z))))                                                 \
  FUNCTION(T, ctan##suffix, overI(hyperbolicTan(timesI(z))))                                                 \
  FUNCTION(T, cacos##suffix, inverseCos(z))                                                                  \
  FUNCTION(T, casin##suffix, inverseSin(z))                                                                  \
  FUNCTION(T, catan##suffix, overI(inverseHyperbolicTan(timesI(z))))                                         \
  FUNCTION(T, cacosh##suffix, inverseHyperbolicCos(z))                                                       \
  FUNCTION(T, casinh##suffix, overI(inverseSin(timesI(z))))                                                  \
  FUNCTION(T, catanh##suffix, inverseHyperbolicTan(z))

extern "C" {
LIBRARY(float, f, sc)
LIBRARY(double, , dc)
}

} // namespace kiln::devicelib
