// Distances between floating-point numbers.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

namespace kiln::test {

/// The distance in units of the last place of `exact` as a T, or of `floor` if that is larger.
template <class T>
double ulpError(T got, long double exact, long double floor = 0) {
  using Limits = std::numeric_limits<T>;
  constexpr double wrong = std::numeric_limits<double>::infinity();
  if (std::isnan(exact) || std::isnan(got))
    return std::isnan(exact) && std::isnan(got) ? 0 : wrong;
  // An overflow counts as the first number past the largest.
  const long double top = std::ldexp(1.0L, Limits::max_exponent);
  const long double a = std::clamp<long double>(got, -top, top), b = std::clamp(exact, -top, top);
  const long double size = std::max({std::fabs(b), floor, static_cast<long double>(Limits::min())});
  return static_cast<double>(std::ldexp(std::fabs(a - b), Limits::digits - 1 - std::ilogb(size)));
}

} // namespace kiln::test
