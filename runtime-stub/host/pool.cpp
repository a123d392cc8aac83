// The caller never waits for a helper that has not joined in. So a launch also completes where threads cannot
// be made, and after they have ended at exit.
#include "runtime-stub/host/pool.hpp"

#include <atomic>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace kiln::stub {
namespace {

using Word = std::atomic<std::uint32_t>;

/// Spins for some tens of microseconds first, which spares launches in a row the cost of waking.
void waitForChange(Word &word, std::uint32_t old) {
  for (unsigned spins = 0; word == old; ++spins) {
    if (spins < 2000)
      __builtin_ia32_pause();
    else
      syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, old, nullptr);
  }
}

void wakeAll(Word &word) { syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, INT_MAX); }

struct Pool {
  static constexpr std::uint32_t isOpen = 1U << 31;

  Word generation;
  Word inside; ///< The helpers at work, with `isOpen` while more may join.
  Word numbered;
  std::atomic<bool> ending;
  void (*work)(void *, std::uint32_t) = nullptr;
  void *context = nullptr;
  pthread_t *helpers = nullptr;
  std::uint32_t helperCount = 0;
  pid_t process = 0; ///< A child of fork has none of its parent's threads.

  void help() {
    const std::uint32_t number = ++numbered;
    for (std::uint32_t seen = generation; !ending; seen = generation) {
      std::uint32_t state = inside;
      while ((state & isOpen) != 0 && !inside.compare_exchange_weak(state, state + 1)) {
      }
      if ((state & isOpen) != 0) {
        work(context, number);
        if (--inside == 0)
          wakeAll(inside);
      }
      waitForChange(generation, seen);
    }
  }

  void start(std::uint32_t wanted) {
    process = getpid();
    numbered = helperCount = 0;
    std::free(helpers);
    helpers = static_cast<pthread_t *>(std::calloc(wanted, sizeof(pthread_t)));
    // The program's signals are not for these threads. Faults still reach its handlers.
    sigset_t blocked;
    sigset_t callers;
    sigfillset(&blocked);
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGPROF})
      sigdelset(&blocked, fault);
    pthread_sigmask(SIG_SETMASK, &blocked, &callers);
    const auto run = [](void *self) -> void * { return static_cast<Pool *>(self)->help(), nullptr; };
    while (helpers != nullptr && helperCount < wanted &&
           pthread_create(&helpers[helperCount], nullptr, run, this) == 0)
      ++helperCount;
    pthread_sigmask(SIG_SETMASK, &callers, nullptr);
  }
};

constinit Pool pool{};

/// The helpers run this library's code, so they must end before it is unloaded.
[[gnu::destructor]] void endHelpers() {
  pool.ending = true;
  if (pool.process != getpid())
    return;
  ++pool.generation;
  wakeAll(pool.generation);
  for (std::uint32_t i = 0; i < pool.helperCount; ++i)
    pthread_join(pool.helpers[i], nullptr);
  std::free(pool.helpers);
}

} // namespace

void shareWork(std::uint32_t threads, void (*work)(void *, std::uint32_t), void *context) {
  if (!pool.ending && pool.process != getpid())
    pool.start(threads - 1);
  pool.work = work;
  pool.context = context;
  pool.inside = Pool::isOpen;
  ++pool.generation;
  wakeAll(pool.generation);
  work(context, 0);
  for (std::uint32_t busy = pool.inside -= Pool::isOpen; busy != 0; busy = pool.inside)
    waitForChange(pool.inside, busy);
}

} // namespace kiln::stub
