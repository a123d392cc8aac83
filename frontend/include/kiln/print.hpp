// kiln::print: text from a kernel, written to standard output when the launch is waited for.
#pragma once

#include <kiln/detail/hide_macros.h>

// The compiler replaces this. After the format come the arguments' type letters, their values, and the
// lengths of strings that do not end in a zero.
extern "C" void __kiln_print(const char *format, ...) noexcept;

namespace kiln {
namespace detail {

template <class T>
concept print_string_view = __is_same(typename T::traits_type::char_type, char) && __is_trivially_copyable(T);

/// Zero for a type that cannot be printed.
template <class T>
constexpr int print_type() {
  if constexpr (__is_same(T, const char *) || __is_same(T, char *) || print_string_view<T>)
    return 's';
  else if constexpr (__is_same(T, const void *) || __is_same(T, void *) || __is_same(T, decltype(nullptr)))
    return 'p';
  else if constexpr (__is_class(T) || __is_union(T) || sizeof(T) > 8)
    return 0;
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
    return requires(T value) { static_cast<float>(value); } ? 'f' : 0;
}

template <class T>
auto print_value(T value) {
  constexpr int type = print_type<T>();
  if constexpr (print_string_view<T>)
    return value.data();
  else if constexpr (type == 's')
    return static_cast<const char *>(value);
  else if constexpr (type == 'p')
    return reinterpret_cast<unsigned long long>(value);
  else if constexpr (type == 'f')
    return static_cast<unsigned long long>(__builtin_bit_cast(unsigned, static_cast<float>(value)));
  else if constexpr (type == 'd')
    return __builtin_bit_cast(unsigned long long, value);
  else
    return static_cast<unsigned long long>(value);
}

template <class T>
long long print_length([[maybe_unused]] T value) {
  if constexpr (print_string_view<T>)
    return static_cast<long long>(value.size());
  else
    return -1;
}

} // namespace detail

/// Prints as std::print does: `kiln::print("x[{}] = {:.3f}\n", i, x[i])`. The format and any string argument
/// must be known at compile time.
template <class... T>
void print(const char *format, T... values) {
  constexpr bool printable = ((detail::print_type<T>() != 0) && ...);
  static_assert(printable,
                "kiln::print takes numbers of up to 64 bits, bool, char, enums, void pointers, string "
                "literals and std::string_view");
  if constexpr (printable)
    __kiln_print(format, detail::print_type<T>()..., detail::print_value(values)...,
                 detail::print_length(values)...);
}

} // namespace kiln

#include <kiln/detail/restore_macros.h>
