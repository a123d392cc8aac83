# Writes kiln/detail/hide_macros.h and restore_macros.h, between which Kiln's public headers stand. They set aside
# any macro of the user's that is named like a word of those headers, such as T.
block()
  file(GLOB_RECURSE headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/frontend/include/*
       ${PROJECT_SOURCE_DIR}/runtime-stub/include/*)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${headers})
  set(names "")
  foreach(header IN LISTS headers)
    file(READ ${header} text)
    string(REGEX REPLACE "//[^\n]*|/[*]([^*]|[*]+[^*/])*[*]+/|\"[^\"\n]*\"|#include[^\n]*" " " text "${text}")
    string(REGEX MATCHALL "[A-Za-z0-9_]+" words "${text}")
    list(APPEND names ${words})
    # The members that kiln/atomic.hpp makes with a macro.
    string(REGEX MATCHALL "KILN_FETCH[(][a-z]+" words "${text}")
    list(TRANSFORM words REPLACE ".*[(]" fetch_)
    list(APPEND names ${words})
  endforeach()
  list(REMOVE_DUPLICATES names)
  list(SORT names)
  # Kiln's own names and the implementation's are not the user's to define, and C++ forbids an #undef of its own words.
  list(FILTER names EXCLUDE REGEX "^([0-9_]|kiln_|KILN_|(.*_MAX|.*_MIN|NULL|assert|errno|offsetof|defined)$)")
  list(REMOVE_ITEM names alignas alignof and auto bool break case catch char class concept const const_cast consteval
       constexpr continue decltype default delete do double else enum explicit extern false final float for friend if inline
       int long maybe_unused mutable namespace new nodiscard noexcept noreturn not nullptr operator or override private
       protected public reinterpret_cast requires return short signed sizeof static static_assert static_cast struct switch
       template this thread_local throw true try typedef typename union unsigned using virtual void volatile while xor)

  list(TRANSFORM names REPLACE ".+" "#pragma push_macro(\"\\0\")\n#undef \\0\n" OUTPUT_VARIABLE hide)
  list(TRANSFORM names REPLACE ".+" "#pragma pop_macro(\"\\0\")\n" OUTPUT_VARIABLE restore)
  list(JOIN hide "" hide)
  list(JOIN restore "" restore)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/kiln/detail/hide_macros.h CONTENT [[
/* Sets the user's macros aside until restore_macros.h. Of nested pairs, only the outermost acts. */
#pragma push_macro("KILN_DETAIL_MACROS_HIDDEN")
#ifndef KILN_DETAIL_MACROS_HIDDEN
#define KILN_DETAIL_MACROS_HIDDEN
@hide@#endif
]] @ONLY)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/kiln/detail/restore_macros.h CONTENT [[
/* Undoes hide_macros.h. */
#pragma pop_macro("KILN_DETAIL_MACROS_HIDDEN")
#ifndef KILN_DETAIL_MACROS_HIDDEN
@restore@#endif
]] @ONLY)
endblock()
