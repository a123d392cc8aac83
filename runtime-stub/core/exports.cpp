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

/// Functions with alike parameters share this one's code and its tables for unwinding.
template <class Result, class... Parameters>
[[gnu::noinline]] Result forward(std::type_identity_t<Parameters>... arguments,
                                 Result (*ApiTable::*function)(Parameters...)) try {
  return (leader().*function)(arguments...);
} catch (const std::exception &) {
  return afterException<Result>();
}

template <class Result, class... Parameters>
constexpr auto forwarderOf(Result (*ApiTable::*function)(Parameters...)) {
  return
      [function](Parameters... arguments) { return forward<Result, Parameters...>(arguments..., function); };
}

} // namespace
} // namespace kiln::stub

#define KILN_EXPORT(Result, name, parameters, arguments)                                                     \
  [[gnu::visibility("default")]] Result kiln_##name parameters {                                             \
    return kiln::stub::forwarderOf(&kiln::stub::ApiTable::name) arguments;                                   \
  }
extern "C" {
KILN_API(KILN_EXPORT)
}

// A shared object must open its libraries through its own copy, which knows their version, even where the
// dynamic linker finds an older copy first.
asm(".protected kiln_library_open, kiln_library_open_with");
