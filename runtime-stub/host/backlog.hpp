// The host's work that its caller does not wait for. It runs in order, on a thread of its own or on whichever
// thread waits first, so it also completes where threads cannot be made.
#pragma once

#include <cstddef>

namespace kiln::stub::backlog {

/// Has `run` called later on a copy of the `bytes` at `job`, aligned as by `new`. Waits while the backlog is
/// full.
void add(void (*run)(void *job), const void *job, std::size_t bytes);

/// Waits for all that has been added.
void finish();
/// The same, and `add` waits until `resume`.
void pause();
void resume();
bool isEmpty();

} // namespace kiln::stub::backlog
