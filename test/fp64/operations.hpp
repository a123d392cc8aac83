// One definition of each operation, for the emulating kernel and for the host's hardware.
#pragma once

using Word = unsigned long;

// clang-format off
#define FOR_EACH_OPERATION(X)                                                                                \
  X(Add) X(Subtract) X(Multiply) X(Divide) X(Sqrt) X(Fma) X(Compare) X(Floor) X(Ceil) X(Trunc) X(Rint)       \
  X(ToFloat) X(FromFloat) X(ToSigned) X(ToUnsigned) X(ToInt) X(FromSigned) X(FromUnsigned) X(FromInt)
// clang-format on

#define ENUMERATOR(name) name,
enum class Operation { FOR_EACH_OPERATION(ENUMERATOR) };
#undef ENUMERATOR

/// IEEE 754 leaves the sign and payload of a NaN open, so all count as one.
inline Word bitsOf(double x) {
  const auto bits = __builtin_bit_cast(Word, x);
  return bits << 1 > 0x7FFUL << 53 ? ~Word{0} : bits;
}

inline Word bitsOf(float x) {
  const auto bits = __builtin_bit_cast(unsigned, x);
  return bits << 1 > 0xFFU << 24 ? ~Word{0} : bits;
}

/// A conversion from another type takes that type's value from the bits of `a`.
template <Operation operation>
Word evaluate(double a, double b, double c) {
  const auto bits = __builtin_bit_cast(Word, a);
  switch (operation) {
  case Operation::Add:
    return bitsOf(a + b);
  case Operation::Subtract:
    return bitsOf(a - b);
  case Operation::Multiply:
    return bitsOf(a * b);
  case Operation::Divide:
    return bitsOf(a / b);
  case Operation::Sqrt:
    return bitsOf(__builtin_sqrt(a));
  case Operation::Fma:
    return bitsOf(__builtin_fma(a, b, c));
  case Operation::Compare:
    return (a == b) | (a != b) << 1 | (a < b) << 2 | (a <= b) << 3 | (a > b) << 4 | (a >= b) << 5 |
           __builtin_isunordered(a, b) << 6 | (a == -b) << 7;
  case Operation::Floor:
    return bitsOf(__builtin_floor(a));
  case Operation::Ceil:
    return bitsOf(__builtin_ceil(a));
  case Operation::Trunc:
    return bitsOf(__builtin_trunc(a));
  case Operation::Rint:
    return bitsOf(__builtin_rint(a));
  case Operation::ToFloat:
    return bitsOf(static_cast<float>(a));
  case Operation::FromFloat:
    return bitsOf(static_cast<double>(__builtin_bit_cast(float, static_cast<unsigned>(bits))));
  case Operation::ToSigned:
    return a >= -0x1p63 && a < 0x1p63 ? static_cast<long>(a) : 0;
  case Operation::ToUnsigned:
    return a > -1 && a < 0x1p64 ? static_cast<Word>(a) : 0;
  case Operation::ToInt:
    return a >= -0x1p31 && a < 0x1p31 ? static_cast<int>(a) : 0;
  case Operation::FromSigned:
    return bitsOf(static_cast<double>(static_cast<long>(bits)));
  case Operation::FromUnsigned:
    return bitsOf(static_cast<double>(bits));
  case Operation::FromInt:
    return bitsOf(static_cast<double>(static_cast<int>(bits)));
  }
  __builtin_unreachable();
}
