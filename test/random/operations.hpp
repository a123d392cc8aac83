// What random kernels are made of: operations that are defined for every operand, and a few types.
#pragma once

#include "test/conformance/case.hpp"

/// Unsigned and too wide to be promoted to int, so that its arithmetic wraps.
template <class T>
constexpr auto wrapping(T x) {
  if constexpr (sizeof(T) == 16)
    return static_cast<u128>(x);
  else if constexpr (sizeof(T) == 8)
    return static_cast<u64>(x);
  else
    return static_cast<u32>(x);
}

template <class T>
constexpr T divisor(T b) {
  return b == 0 || b == T(-1) ? T{3} : b;
}

template <class T>
constexpr u32 amount(T b) {
  return static_cast<u32>(b) % (8 * sizeof(T));
}

#define OPERATION(name, ...)                                                                                 \
  template <class T>                                                                                         \
  constexpr T name(T a, T b) {                                                                               \
    return static_cast<T>(__VA_ARGS__);                                                                      \
  }
OPERATION(add, wrapping(a) + wrapping(b))
OPERATION(subtract, wrapping(a) - wrapping(b))
OPERATION(multiply, wrapping(a) * wrapping(b))
OPERATION(divide, a / divisor(b))
OPERATION(modulo, a % divisor(b))
OPERATION(shiftLeft, wrapping(a) << amount(b))
OPERATION(shiftRight, a >> amount(b))
OPERATION(rotate, wrapping(a) << amount(b) | wrapping(a) >> amount(static_cast<T>(-amount(b))))
OPERATION(both, a &b)
OPERATION(either, a | b)
OPERATION(differ, a ^ b)
OPERATION(least, a < b ? a : b)
OPERATION(most, a < b ? b : a)
OPERATION(addOrKeep, __builtin_add_overflow(a, b, &b) ? a : b)
OPERATION(multiplyOrKeep, __builtin_mul_overflow(a, b, &b) ? a : b)
OPERATION(countBits, __builtin_popcountl(static_cast<u64>(a)) + __builtin_clz(static_cast<u32>(b) | 1))
OPERATION(swapBytes, __builtin_bswap32(static_cast<u32>(a)) ^ __builtin_bswap16(static_cast<u16>(b)))
OPERATION(throughFloat,
          static_cast<i32>(static_cast<float>(static_cast<i16>(a)) * static_cast<i8>(b) * 0.25F))
#undef OPERATION

struct [[gnu::packed]] Odd {
  u8 first;
  i32 second;
  u16 third;
};

struct Record {
  i8 tiny;
  u32 words[4];
  u32 low : 5;
  i32 middle : 13;
  u64 wide : 43;
  Odd odd;
  i64 large;
};

union Overlay {
  u64 whole;
  i32 halves[2];
  u16 quarters[4];
  u8 bytes[8];
};

inline u64 digest(const Record &r) {
  return mix(r.tiny, r.words[0], r.words[1], r.words[2], r.words[3], r.low, r.middle, r.wide, r.odd.first,
             r.odd.second, r.odd.third, r.large);
}

inline constexpr u32 constants[8] = {7, 0x80000000, 0, 0xFFFFFFFF, 65537, 1, 0x12345678, 255};
