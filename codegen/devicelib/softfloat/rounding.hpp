// Taking IEEE 754 numbers apart, and rounding results to the nearest, ties to even.
#pragma once

#include "codegen/devicelib/bits.hpp"

namespace kiln::devicelib {

/// The value significand * 2^(exponent - 63). Where bits were lost, the lowest bit is set ("sticky").
struct Magnitude {
  u64 significand;
  int exponent;
};

inline Magnitude normalize(Magnitude x) {
  const int shift = __builtin_clzl(x.significand);
  return {x.significand << shift, x.exponent - shift};
}

inline u64 shiftRightSticky(u64 x, int count) {
  count = count < 63 ? count : 63;
  const u64 kept = x >> count;
  return kept | static_cast<u64>(kept << count != x);
}

/// A finite number's magnitude. The top bit is set unless it is subnormal or zero.
template <class F>
Magnitude unpack(typename F::Bits x) {
  const int field = F::field(x);
  const u64 significand = (x & (F::hidden - 1)) | (field != 0 ? F::hidden : 0);
  return {significand << (63 - F::fractionBits), (field != 0 ? field : 1) - F::bias};
}

/// Rounds a magnitude that is not zero.
template <class F>
typename F::Bits pack(Magnitude x) {
  using Bits = typename F::Bits;
  constexpr int spare = 63 - F::fractionBits;
  constexpr u64 half = u64{1} << (spare - 1);
  x = normalize(x);
  int field = x.exponent + F::bias;
  if (field < 1) [[unlikely]] {
    x.significand = shiftRightSticky(x.significand, 1 - field);
    field = 1;
  }
  u64 kept = x.significand >> spare;
  kept += static_cast<u64>((x.significand & (2 * half - 1)) + (kept & 1) > half);
  // The hidden bit, and any carry from rounding, add to the exponent field.
  const Bits bits = (static_cast<Bits>(field - 1) << F::fractionBits) + static_cast<Bits>(kept);
  return field < F::maxField ? bits : F::infinity;
}

/// The result of an operation that has none: an operand's NaN, or else the one that x86 makes.
template <class F>
typename F::Bits nanFrom(typename F::Bits a, typename F::Bits b) {
  return (F::isNan(a) ? a : F::isNan(b) ? b : F::sign | F::infinity) | F::quiet;
}

} // namespace kiln::devicelib
