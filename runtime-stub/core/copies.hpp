// Each shared object that links the stub has its own copy, and the dynamic linker does not merge them when
// they are opened locally. Yet they must share devices, buffers and each thread's defaults. So every copy
// advertises its functions and its version in an ELF note, and all forward to the first one in load order.
// That one alone makes and reads handles, whichever release it is from.
#pragma once

#include "runtime-stub/core/api.hpp"

#include <cstddef>

namespace kiln::stub {

struct ApiTable {
  std::size_t bytes;
#define KILN_FIELD(Result, name, parameters, arguments) Result(*name) parameters;
  KILN_API(KILN_FIELD)
};

/// The functions of the first copy.
const ApiTable &leader();

} // namespace kiln::stub
