// Stacks. On a CPU an item's variables lie on a stack, and drivers compile on their caller's, so neither can
// rely on what `ulimit -s` or the program has given a thread.
#pragma once

#include "runtime-stub/core/status.hpp"

#include <cstdint>

namespace kiln::stub {

/// Of the threads that the stub starts or has a driver start, and of a thread's spare stack.
inline constexpr std::size_t largeStackBytes = std::size_t{32} << 20;

/// A thread's own stack, and the one that it borrows when that is short of room.
class ThreadStacks {
public:
  ThreadStacks() = default;
  ThreadStacks(const ThreadStacks &) = delete;
  ~ThreadStacks();

  Status run(Status (*work)(const void *), const void *context);

private:
  std::uintptr_t ownStart = 0;
  std::size_t ownBytes = 0;
  char *spare = nullptr;
};

Status runWithStackRoom(Status (*work)(const void *), const void *context);

/// Calls `work` with at least 7 MiB of stack left, which is about what a program's main thread has.
template <class Work>
Status withStackRoom(const Work &work) {
  return runWithStackRoom([](const void *self) { return (*static_cast<const Work *>(self))(); }, &work);
}

/// While one exists, threads that do not ask for a size get a large stack.
class LargeThreadStacks {
public:
  LargeThreadStacks();
  LargeThreadStacks(const LargeThreadStacks &) = delete;
  ~LargeThreadStacks();
};

/// What such threads get otherwise.
std::size_t usualThreadStackBytes();

} // namespace kiln::stub
