#include "runtime-stub/core/thread_state.hpp"

#include "runtime-stub/core/api.hpp"
#include "runtime-stub/core/queue.hpp"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

// glibc's own hook for thread_local destructors. A libstdc++ built for an old glibc uses atexit in its place.
extern "C" int __cxa_thread_atexit_impl(void (*destructor)(void *), void *object, void *owner);
extern "C" [[gnu::visibility("hidden")]] void *__dso_handle;

namespace kiln::stub {
namespace {

// A plain pointer with a pthread key, because a thread_local object would be destroyed before the static
// objects whose destructors call the stub.
constinit thread_local ThreadState *currentState = nullptr;

void endThread(void *state) {
  const std::unique_ptr<ThreadState> ended(static_cast<ThreadState *>(state));
  while (!ended->scopes.empty())
    api::scope_leave();
  for (kiln_queue *queue : ended->queues)
    api::queue_release(queue);
  currentState = nullptr;
}

[[gnu::noinline]] void beginThread() {
  // Unlike a static's guard, pthread_once is never left held in a child of fork.
  static constinit pthread_once_t once = PTHREAD_ONCE_INIT;
  static constinit pthread_key_t key{};
  pthread_once(&once, [] { pthread_key_create(&key, endThread); });
  currentState = new ThreadState;
  pthread_setspecific(key, currentState);
  // CPU drivers compile in the background, with static objects that they create long after they were opened.
  // The main thread's destructors are the only thing that exit runs before it destroys all of those.
  if (syscall(SYS_gettid) == getpid())
    __cxa_thread_atexit_impl([](void *) { beginExitBeforeStatics(); }, nullptr, &__dso_handle);
}

} // namespace

ThreadState &threadState() {
  if (currentState == nullptr)
    beginThread();
  return *currentState;
}

Status currentQueue(kiln_device &device, kiln_queue *&queue) {
  KILN_TRY(checkNotGone(device));
  ThreadState &state = threadState();
  queue = nullptr;
  for (kiln_queue *own : state.queues)
    if (own->device == &device)
      queue = own;
  for (const Scope &scope : state.scopes)
    if (scope.device == &device && scope.queue != nullptr)
      queue = scope.queue;
  if (queue == nullptr) {
    KILN_TRY(api::queue_create(&device, 0, &queue));
    state.queues.push_back(queue);
  }
  return KILN_OK;
}

Status api::set_default_device(kiln_device *device) {
  threadState().defaultDevice = device;
  return KILN_OK;
}

Status api::current_queue(kiln_device *device, kiln_queue **queue) {
  KILN_NEED(device, queue);
  KILN_TRY(currentQueue(*device, *queue));
  queue_retain(*queue);
  return KILN_OK;
}

} // namespace kiln::stub
