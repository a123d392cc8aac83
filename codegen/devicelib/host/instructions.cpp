// What some x86-64 processors have no instruction for. Rounding and fma use no branches, so that loops over
// items vectorize.
#include "codegen/devicelib/bits.hpp"

namespace kiln::devicelib {
namespace {

template <class T>
T withSignOf(T magnitude, T x) {
  return __builtin_elementwise_copysign(magnitude, x);
}

/// From `whole` on, numbers have no fraction, so adding it rounds.
template <class T>
T nearestInteger(T x) {
  constexpr auto whole = static_cast<T>(FormatOf<T>::hidden);
  const T size = __builtin_elementwise_abs(x);
  return size < whole ? withSignOf((size + whole) - whole, x) : x;
}

template <class T>
T integerBelow(T x) {
  const T nearest = nearestInteger(x);
  return nearest > x ? nearest - 1 : nearest;
}

template <class T>
T integerTowardZero(T x) {
  return withSignOf(integerBelow(__builtin_elementwise_abs(x)), x);
}

/// Rounds `nearest + error` to odd, after which rounding to a narrower type is right the first time.
template <class T>
T toOdd(T nearest, double error) {
  using Bits = typename FormatOf<T>::Bits;
  const auto bits = __builtin_bit_cast(Bits, nearest);
  const Bits truncated = (error < 0) != ((bits & FormatOf<T>::sign) != 0) ? bits - 1 : bits;
  return __builtin_islessgreater(error, 0.0) ? __builtin_bit_cast(T, truncated | 1) : nearest;
}

constexpr u32 halfBiasGap = (127 - 15) << 23;

} // namespace

extern "C" {

float __kiln_float_rint(float x) { return nearestInteger(x); }
float __kiln_float_floor(float x) { return integerBelow(x); }
float __kiln_float_ceil(float x) { return -integerBelow(-x); }
float __kiln_float_trunc(float x) { return integerTowardZero(x); }
double __kiln_f64_rint(double x) { return nearestInteger(x); }
double __kiln_f64_floor(double x) { return integerBelow(x); }
double __kiln_f64_ceil(double x) { return -integerBelow(-x); }
double __kiln_f64_trunc(double x) { return integerTowardZero(x); }

/// The product is exact in double, and Knuth's two-sum gives the error of the sum.
float __kiln_float_fma(float a, float b, float c) {
  const double product = static_cast<double>(a) * b, addend = c;
  const double sum = product + addend, part = sum - product;
  return static_cast<float>(toOdd(sum, (product - (sum - part)) + (addend - part)));
}

float __extendhfsf2(_Float16 x) {
  const u32 bits = __builtin_bit_cast(u16, x), size = bits & 0x7FFF;
  const u32 wide = size >= 0x7C00  ? (size << 13) | Binary32::infinity
                   : size >= 0x400 ? (size << 13) + halfBiasGap
                                   : __builtin_bit_cast(u32, static_cast<float>(size) * 0x1p-24F);
  return __builtin_bit_cast(float, wide | ((bits & 0x8000) << 16));
}

_Float16 __truncsfhf2(float x) {
  const auto bits = __builtin_bit_cast(u32, x);
  const float size = __builtin_fabsf(x);
  u32 narrow = ((bits & ~Binary32::sign) - halfBiasGap + 0xFFF + ((bits >> 13) & 1)) >> 13;
  if (size < 0x1p-14F)
    narrow = static_cast<u32>(nearestInteger(size * 0x1p24F));
  else if (!(size < 0x1p16F))
    narrow = __builtin_isnan(x) ? 0x7E00 : 0x7C00;
  return __builtin_bit_cast(_Float16, static_cast<u16>(narrow | ((bits >> 16) & 0x8000)));
}

_Float16 __truncdfhf2(double x) {
  const auto nearest = static_cast<float>(x);
  return __truncsfhf2(toOdd(nearest, x - nearest));
}

} // extern "C"
} // namespace kiln::devicelib
