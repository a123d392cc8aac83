// The functions of kiln/runtime.h.
#include "runtime-stub/core/copies.hpp"

#include <exception>
#include <type_traits>

namespace kiln::stub {
namespace {

/// The stub itself throws only when the host's memory runs out.
template <class Result>
Result afterException() {
  if constexpr (std::is_same_v<Result, kiln_status>) {
    try {
      // Short enough to need no allocation.
      return leader().set_error(KILN_ERROR_OUT_OF_MEMORY, "out of memory");
    } catch (const std::exception &) {
      return KILN_ERROR_OUT_OF_MEMORY;
    }
  }
  return Result();
}

} // namespace
} // namespace kiln::stub

#define KILN_EXPORT(Result, name, parameters, arguments)                                                     \
  [[gnu::visibility("default")]] Result kiln_##name parameters try {                                         \
    return kiln::stub::leader().name arguments;                                                              \
  } catch (const std::exception &) {                                                                         \
    return kiln::stub::afterException<Result>();                                                             \
  }
extern "C" {
KILN_API(KILN_EXPORT)
}

// A shared object must open its libraries through its own copy, which knows their version, even where the
// dynamic linker finds an older copy first.
asm(".protected kiln_library_open, kiln_library_open_with");
