// What each thread has chosen: its default device, its scopes and its queues.
#pragma once

#include "runtime-stub/core/stacks.hpp"

#include <vector>

namespace kiln::stub {

struct Hook;

struct Scope {
  kiln_device *device;
  kiln_queue *queue;         ///< Retained; may be null.
  std::vector<Hook *> hooks; ///< Those that were entered, each retained.
};

struct ThreadState {
  std::string error;
  kiln_device *defaultDevice = nullptr;
  std::vector<Scope> scopes;
  /// One for each device used. Threads do not share them, so a wait never takes another thread's failure.
  std::vector<kiln_queue *> queues;
  ThreadStacks stacks;

  kiln_device *chosenDevice() const { return scopes.empty() ? defaultDevice : scopes.back().device; }
};

ThreadState &threadState();

/// The queue of the innermost scope that has one on this device, or else the thread's own. Not retained.
Status currentQueue(kiln_device &device, kiln_queue *&queue);

} // namespace kiln::stub
