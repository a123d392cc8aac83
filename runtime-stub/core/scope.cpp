// Device scopes and their hooks.
#include "runtime-stub/core/api.hpp"
#include "runtime-stub/core/queue.hpp"
#include "runtime-stub/core/thread_state.hpp"

namespace kiln::stub {

/// Scopes hold references, so a hook that is removed inside one is still left.
struct Hook {
  std::string key;
  kiln_scope_hook callbacks{};
  std::atomic<std::size_t> references = 1;
};

namespace {

/// Guarded by the process's lock, and never destroyed.
std::vector<Hook *> &hookList() {
  static constinit std::vector<Hook *> *list = nullptr;
  return list != nullptr ? *list : *(list = new std::vector<Hook *>);
}

auto findHook(const char *key) {
  auto position = hookList().begin();
  while (position != hookList().end() && (*position)->key != key)
    ++position;
  return position;
}

void releaseHook(Hook *hook) {
  if (--hook->references > 0)
    return;
  if (hook->callbacks.destroy != nullptr)
    hook->callbacks.destroy(hook->callbacks.user);
  delete hook;
}

/// Callbacks run without the lock, so they may add and remove hooks themselves.
class RetainedHooks {
public:
  RetainedHooks() {
    const ProcessLock lock;
    hooks = hookList();
    for (Hook *hook : hooks)
      ++hook->references;
  }
  RetainedHooks(const RetainedHooks &) = delete;
  ~RetainedHooks() {
    for (Hook *hook : hooks)
      releaseHook(hook);
  }

  std::vector<Hook *> hooks;
};

} // namespace

Status api::scope_enter(kiln_device *device, kiln_queue *queue) {
  if (queue != nullptr && device != nullptr && queue->device != device)
    return invalid("the scope's queue is on %s, not on %s", queue->device->label.c_str(),
                   device->label.c_str());
  if (queue != nullptr)
    device = queue->device;
  KILN_NEED(device);
  auto &scopes = threadState().scopes;
  scopes.push_back({device, queue, {}});
  queue_retain(queue);
  const RetainedHooks retained;
  for (Hook *hook : retained.hooks) {
    const kiln_scope_hook &callbacks = hook->callbacks;
    if (const Status status =
            callbacks.enter != nullptr ? callbacks.enter(callbacks.user, device) : KILN_OK) {
      KeptFailure failure;
      failure.keep(fail(status, "the scope hook '%s' failed: %s", hook->key.c_str(), last_error()));
      scope_leave();
      return failure.report();
    }
    scopes.back().hooks.push_back(hook);
    ++hook->references;
  }
  return KILN_OK;
}

Status api::scope_leave() {
  auto &scopes = threadState().scopes;
  if (scopes.empty())
    return invalid("this thread is in no device scope");
  while (!scopes.back().hooks.empty()) {
    Hook *hook = scopes.back().hooks.back();
    scopes.back().hooks.pop_back();
    if (hook->callbacks.leave != nullptr)
      hook->callbacks.leave(hook->callbacks.user, scopes.back().device);
    releaseHook(hook);
  }
  queue_release(scopes.back().queue);
  scopes.pop_back();
  return KILN_OK;
}

Status api::hook_add(const char *key, const kiln_scope_hook *hook) {
  KILN_NEED(hook);
  std::unique_ptr<Hook, void (*)(Hook *)> added(new Hook, releaseHook);
  added->callbacks = *hook;
  KILN_NEED(key);
  KILN_NEED_NO_RESERVED(*hook);
  added->key = key;
  const ProcessLock lock;
  if (findHook(key) != hookList().end())
    return invalid("there is already a scope hook '%s'", key);
  hookList().push_back(added.release());
  return KILN_OK;
}

Status api::hook_remove(const char *key) {
  KILN_NEED(key);
  std::unique_ptr<Hook, void (*)(Hook *)> removed(nullptr, releaseHook);
  const ProcessLock lock;
  const auto position = findHook(key);
  if (position == hookList().end())
    return invalid("there is no scope hook '%s'", key);
  removed.reset(*position);
  hookList().erase(position);
  return KILN_OK;
}

Status api::hook_list(void (*visit)(void *, const char *), void *user) {
  KILN_NEED(visit);
  const RetainedHooks retained;
  for (const Hook *hook : retained.hooks)
    visit(user, hook->key.c_str());
  return KILN_OK;
}

} // namespace kiln::stub
