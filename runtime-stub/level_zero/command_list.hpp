// An immediate command list, which neither keeps its commands in order nor is safe between threads: a barrier
// follows each command, under the list's own lock.
#pragma once

#include "runtime-stub/core/driver.hpp"
#include "runtime-stub/level_zero/api.hpp"

#include <atomic>
#include <mutex>

namespace kiln::stub::ze {

class CommandList;

/// An event with a pool of its own.
struct Event {
  Object pool = nullptr;
  Object handle = nullptr;
  CommandList *signaller = nullptr; ///< The list in which a command will signal it.
  Object context = nullptr;
  void *ticks = nullptr; ///< If it marks a time, the device's counter at that time.

  Event() = default;
  Event(const Event &) = delete;
  ~Event();

  Status create(DeviceFacts &device);
};

class CommandList {
public:
  Object handle = nullptr;
  /// The caller has commands of its own in the list, which Kiln's must follow.
  std::atomic<bool> isShared = false;

  ~CommandList();

  Status prepare(DeviceFacts &device) { return done.create(device); }
  Status appendCopy(void *to, const void *from, size_t bytes);
  Status appendLaunch(Object kernel, const Size3 &groups);
  /// Creates the event, and has the time written to it.
  Status appendTimestamp(DeviceFacts &device, Event &event);
  Status wait();
  /// Takes a launch's event, and destroys it at the next wait.
  void retire(Event *event);

private:
  Status appendBarrier(Object signal);
  Status closeCommand(std::unique_lock<std::mutex> &lock);
  Status awaitDone();

  std::mutex appending;
  std::vector<Handle> retired; ///< Events. Guarded by `appending`.
  std::mutex waiting;          ///< Guards `done`.
  Event done;
  bool doneIsSignalled = false;
};

} // namespace kiln::stub::ze
