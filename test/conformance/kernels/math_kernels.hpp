// All of <cmath>'s C99 functions, and <complex>, on the type Real, with the bounds of docs/math.md.
#pragma once

#include "test/conformance/case.hpp"

#include <cmath>
#include <complex>

using Real = CONFORMANCE_REAL;

// The host's own functions are not exact, so the reference computes in a wider type and rounds once.
#ifdef __KILN__
using Working = Real;
#else
using Working = long double;
#endif

/// Stores a row of results for this item.
template <class Out, class... T>
void row(Out *out, T... values) {
  out += sizeof...(T) * item();
  ((*out++ = static_cast<Out>(values)), ...);
}

// NOLINTBEGIN(misc-definitions-in-headers): each library has one source, which includes this.

// Each function is tried where it varies most, and over the whole range.
#define MATH_KERNEL(name, bounds, ...)                                                                       \
  [[kiln::kernel]] void name(const Real *in, Real *out) {                                                    \
    [[maybe_unused]] const Working x = in[item()], y = in[item() + 1];                                       \
    row(out, __VA_ARGS__);                                                                                   \
  }                                                                                                          \
  KILN_CASE(name, .inputs = Inputs::Moderate, .ulps = conformance::Bounds bounds);                           \
  KILN_CASE(name, .inputs = Inputs::Any, .ulps = conformance::Bounds bounds, .needsDouble = sizeof(Real) == 8)

MATH_KERNEL(division_and_roots, (sizeof(Real) == 4 ? 3 : 0, sizeof(Real) == 4 ? 3 : 0, 2, 4),
            in[item()] / in[item() + 1], std::sqrt(in[item()]), std::cbrt(x), std::hypot(x, y));
MATH_KERNEL(trigonometric, (4, 4, 5), std::sin(x), std::cos(x), std::tan(x));
MATH_KERNEL(inverse_trigonometric, (4, 4, 5, 6), std::asin(x), std::acos(x), std::atan(x), std::atan2(x, y));
MATH_KERNEL(hyperbolic, (4, 4, 5), std::sinh(x), std::cosh(x), std::tanh(x));
MATH_KERNEL(inverse_hyperbolic, (4, 4, 5), std::asinh(x), std::acosh(x), std::atanh(x));
MATH_KERNEL(exponentials, (3), std::exp(x), std::exp2(x), std::expm1(x));
MATH_KERNEL(logarithms, (3, 3, 3, 2), std::log(x), std::log2(x), std::log10(x), std::log1p(x));
MATH_KERNEL(powers, (16), std::pow(x, y), std::pow(std::fabs(x), y), std::pow(x, Working{3}),
            std::pow(Working{2}, x), std::pow(Working{10}, x), std::pow(x, Working{0.5}));
MATH_KERNEL(error_functions, (16), std::erf(x), std::erfc(x));
MATH_KERNEL(gamma_function, (16), std::tgamma(x));
MATH_KERNEL(rounding, (0), std::floor(x), std::ceil(x), std::trunc(x), std::round(x), std::rint(x),
            std::nearbyint(x));
MATH_KERNEL(remainders, (0), std::fmod(x, y), std::remainder(x, y));
MATH_KERNEL(signs_and_extremes, (0), std::fabs(x), std::copysign(x, std::isnan(y) ? 1 : y), std::fmin(x, y),
            std::fmax(x, y), std::fdim(in[item()], in[item() + 1]), std::logb(x));

[[kiln::kernel]] void log_gamma(const Real *in, Real *out) { row(out, std::lgamma(Working{in[item()]})); }
KILN_CASE(log_gamma, .inputs = Inputs::Moderate, .ulps = {16}, .floor = 8);

[[kiln::kernel]] void fused_multiply_add(const Real *in, Real *out) {
  const Real x = in[item()], y = in[item() + 1], product = x * y;
  row(out, std::fma(x, y, in[item() + 2]), std::fma(x, y, -product));
}
KILN_CASE(fused_multiply_add, .inputs = Inputs::Moderate, .needsDouble = sizeof(Real) == 8);

[[kiln::kernel]] void ties(const Real *in, Real *out, i64 *whole) {
  const Real x = in[item()];
  row(out, std::round(x), std::rint(x), std::nearbyint(x), std::remainder(x, Real{0.5}));
  row(whole, std::lround(x), std::llround(x * Real(0x1p40)), std::lrint(x), std::llrint(x));
}
KILN_CASE(ties);

[[kiln::kernel]] void parts_of_numbers(const Real *in, Real *out, i32 *whole) {
  const Real x = in[item()], y = in[item() + 1];
  const int shift = static_cast<int>(item() % 60) - 30;
  int exponent = 0, quotient = 0;
  Real integral = 0;
  const Real fraction = std::frexp(x, &exponent), rest = std::modf(x, &integral),
             left = std::remquo(x, y, &quotient);
  row(out, fraction, rest, integral, left, std::ldexp(x, shift), std::scalbn(x, -shift),
      std::scalbln(x, long{shift}));
  row(whole, exponent, quotient % 8, std::ilogb(x));
}
KILN_CASE(parts_of_numbers, .inputs = Inputs::Moderate);

[[kiln::kernel]] void neighbours(const Real *in, Real *out) {
  row(out, std::nextafter(in[item()], in[item() + 1]),
      sizeof(Real) == 4 ? std::nanf("") : static_cast<Real>(std::nan("")));
}
KILN_CASE(neighbours, .inputs = Inputs::Moderate, .needsDouble = sizeof(Real) == 8);

[[kiln::kernel]] void classification(const Real *in, i32 *out) {
  const Real x = in[item()], y = in[item() + 1];
  row(out, std::fpclassify(x), std::isfinite(x), std::isinf(x), std::isnan(x), std::isnormal(x),
      !std::isnan(x) && std::signbit(x), std::isgreater(x, y), std::isgreaterequal(x, y), std::isless(x, y),
      std::islessequal(x, y), std::islessgreater(x, y), std::isunordered(x, y), x == y, x != y,
      std::ilogb(x));
}
KILN_CASE(classification, .inputs = Inputs::Any, .needsDouble = sizeof(Real) == 8);

#define COMPLEX_KERNEL(name, bound, ...)                                                                     \
  [[kiln::kernel]] void name(const std::complex<Real> *in, std::complex<Real> *out) {                        \
    [[maybe_unused]] const std::complex<Working> z = in[item()], w = in[item() + 1];                         \
    row(out, __VA_ARGS__);                                                                                   \
  }                                                                                                          \
  KILN_CASE(name, .inputs = Inputs::Moderate, .ulps = {bound})

COMPLEX_KERNEL(complex_arithmetic, 6, z *w, z / w, z + std::conj(w), std::proj(z), std::norm(z));
COMPLEX_KERNEL(complex_exponentials, 16, std::abs(z), std::arg(z), std::sqrt(z), std::exp(z), std::log(z),
               std::polar(std::fabs(z.real()), z.imag()));
COMPLEX_KERNEL(complex_powers, 64, std::pow(z, w), std::pow(z, 3));
COMPLEX_KERNEL(complex_trigonometric, 16, std::sin(z), std::cosh(z), std::tan(z));
COMPLEX_KERNEL(complex_inverses, 16, std::asin(z), std::acosh(z), std::atanh(z));

// NOLINTEND(misc-definitions-in-headers)
