// kiln::print: text from a kernel, written to standard output when the launch is waited for.
#pragma once

// The compiler replaces this. After the format come the arguments' type letters, then their values.
extern "C" void __kiln_print(const char *format, ...) noexcept;

namespace kiln {
namespace detail {

template <class T>
constexpr int print_type() {
  if constexpr (__is_same(T, const char *) || __is_same(T, char *))
    return 's';
  else if constexpr (__is_same(T, bool))
    return 'b';
  else if constexpr (__is_same(T, char))
    return 'c';
  else if constexpr (__is_same(T, double))
    return 'd';
  else if constexpr (__is_enum(T))
    return print_type<__underlying_type(T)>();
  else if constexpr (requires(T value) { value % value; })
    return static_cast<T>(-1) < T{} ? 'i' : 'u';
  else
    return 'f';
}

template <class T>
auto print_value(T value) {
  constexpr int type = print_type<T>();
  if constexpr (type == 's')
    return static_cast<const char *>(value);
  else if constexpr (type == 'f')
    return static_cast<unsigned long long>(__builtin_bit_cast(unsigned, static_cast<float>(value)));
  else if constexpr (type == 'd')
    return __builtin_bit_cast(unsigned long long, value);
  else
    return static_cast<unsigned long long>(value);
}

} // namespace detail

/// Prints as std::print does: `kiln::print("x[{}] = {:.3f}\n", i, x[i])`. The format and any string argument
/// must be known at compile time.
template <class... T>
void print(const char *format, T... values) {
  static_assert(((!__is_class(T) && !__is_union(T) && sizeof(T) <= 8) && ...),
                "kiln::print takes numbers of up to 64 bits, bool, char, enums and string literals");
  __kiln_print(format, detail::print_type<T>()..., detail::print_value(values)...);
}

} // namespace kiln
