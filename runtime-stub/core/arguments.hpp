// A launch's arguments, checked against the kernel's signature.
#pragma once

#include "runtime-stub/core/queue.hpp"
#include "runtime-stub/format/launch_facts.hpp"

namespace kiln::stub {

using detail::Placement;
static_assert(Placement::unknownCount == KILN_UNKNOWN_COUNT);

struct Arguments {
  const table::Kernel &kernel;
  const kiln_arg *given;
  Placement *placements; ///< One for each argument.
  kiln_device *device;   ///< Where the buffers live, if there are any.
  bool hasHostArrays;
  bool holdsAddresses; ///< The kernel follows or stores addresses in a value or a host array.

  std::size_t size() const { return kernel.args.count; }
  bool isArray(std::size_t i) const { return given[i].kind != KILN_ARG_VALUE; }
  bool isOnHost(std::size_t i) const {
    return given[i].kind == KILN_ARG_HOST || given[i].kind == KILN_ARG_HOST_CONST;
  }
  bool mayWrite(std::size_t i) const { return kernel.args[i].access != detail::Access::Read; }
};

/// Fills in the placements, the device and the flags. A host array is placed at its own address.
Status checkArguments(Arguments &arguments, std::size_t count, const kiln_queue *queue);

/// Refuses device pointers where the API has no addresses.
Status checkArgumentsSuit(const Arguments &arguments, const kiln_device &device);

} // namespace kiln::stub
