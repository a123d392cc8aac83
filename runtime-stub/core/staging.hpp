// Host arrays on their way to a device and back.
#pragma once

#include "runtime-stub/core/arguments.hpp"

namespace kiln::stub {

/// Owns the device's copies for one launch. Arrays that overlap on the host overlap in the same way there.
class Staging {
public:
  Staging(Arguments &arguments, kiln_queue &queue) : arguments(arguments), queue(queue) {}
  Staging(const Staging &) = delete;
  /// The queue must have been waited for.
  ~Staging();

  /// Points each host array's placement at its copy. Even an array that is only written goes in, since the
  /// elements that the kernel leaves alone keep their values.
  Status copyIn();
  /// Brings back the elements of the arrays that the kernel may write, and nothing between them.
  Status copyOut();

private:
  Status copyInGroupOf(std::size_t first);
  Status copyOutArray(std::size_t index);
  bool awaitsCopy(std::size_t index) const;

  Arguments &arguments;
  kiln_queue &queue;
  std::vector<Handle> allocations;
  std::string isCopied; ///< A flag for each argument.
};

} // namespace kiln::stub
