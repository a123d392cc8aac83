#include "runtime-stub/level_zero/command_list.hpp"

namespace kiln::stub::ze {
namespace {

void destroyEvents(const std::vector<Handle> &events) {
  for (Handle event : events)
    delete static_cast<Event *>(event);
}

} // namespace

Event::~Event() {
  // An event must not be destroyed while a command refers to it, so a wait that fails is made once more.
  for (int attempt = 0; attempt < 2 && signaller != nullptr; ++attempt) {
    const int code = api.zeEventHostSynchronize(handle, UINT64_MAX);
    logIfFailed("zeEventHostSynchronize", code);
    if (code == 0)
      break;
  }
  if (handle != nullptr)
    KILN_ZE_RELEASE(zeEventDestroy, handle);
  if (pool != nullptr)
    KILN_ZE_RELEASE(zeEventPoolDestroy, pool);
  if (ticks != nullptr)
    KILN_ZE_RELEASE(zeMemFree, context, ticks);
}

Status Event::create(DeviceFacts &device) {
  context = device.context;
  const EventPoolDesc poolDesc{{}, EVENT_POOL_FLAG_HOST_VISIBLE, 1};
  const EventDesc desc{{}, 0, EVENT_SCOPE_FLAG_HOST, EVENT_SCOPE_FLAG_HOST};
  KILN_TRY(KILN_ZE(zeEventPoolCreate, device.context, &poolDesc, 1, &device.native, &pool));
  return KILN_ZE(zeEventCreate, pool, &desc, &handle);
}

CommandList::~CommandList() { destroyEvents(retired); }

void CommandList::retire(Event *event) {
  const std::lock_guard lock(appending);
  retired.push_back(event);
}

Status CommandList::appendBarrier(Object signal) {
  return KILN_ZE(zeCommandListAppendBarrier, handle, signal, 0, nullptr);
}

Status CommandList::closeCommand(std::unique_lock<std::mutex> &lock) {
  KeptFailure failure;
  const Status status = appendBarrier(nullptr);
  failure.keep(status);
  lock.unlock();
  // The next command would overlap this one, and the caller takes its memory to be no longer in use.
  if (status != KILN_OK)
    wait();
  return failure.report();
}

Status CommandList::appendCopy(void *to, const void *from, size_t bytes) {
  std::unique_lock lock(appending);
  if (isShared)
    KILN_TRY(appendBarrier(nullptr));
  KILN_TRY(KILN_ZE(zeCommandListAppendMemoryCopy, handle, to, from, bytes, nullptr, 0, nullptr));
  return closeCommand(lock);
}

Status CommandList::appendLaunch(Object kernel, const Size3 &groups) {
  std::unique_lock lock(appending);
  if (isShared)
    KILN_TRY(appendBarrier(nullptr));
  KILN_TRY(KILN_ZE(zeCommandListAppendLaunchKernel, handle, kernel, &groups, nullptr, 0, nullptr));
  return closeCommand(lock);
}

// A kernel's own timestamps may have as few as 32 bits, which wrap within minutes. This counter has more.
Status CommandList::appendTimestamp(DeviceFacts &device, Event &event) {
  const HostAllocDesc desc{};
  KILN_TRY(event.create(device));
  KILN_TRY(KILN_ZE(zeMemAllocHost, device.context, &desc, sizeof(U64), alignof(U64), &event.ticks));
  std::unique_lock lock(appending);
  if (isShared)
    KILN_TRY(appendBarrier(nullptr));
  KILN_TRY(KILN_ZE(zeCommandListAppendWriteGlobalTimestamp, handle, static_cast<U64 *>(event.ticks),
                   event.handle, 0, nullptr));
  event.signaller = this;
  return closeCommand(lock);
}

Status CommandList::wait() {
  const std::lock_guard oneWait(waiting);
  if (done.signaller != nullptr)
    KILN_TRY(awaitDone());
  if (doneIsSignalled)
    KILN_TRY(KILN_ZE(zeEventHostReset, done.handle));
  doneIsSignalled = false;
  std::unique_lock lock(appending);
  KILN_TRY(appendBarrier(done.handle));
  const std::vector<Handle> passed = std::move(retired);
  lock.unlock();
  done.signaller = this;
  const Status status = awaitDone();
  destroyEvents(passed);
  return status;
}

Status CommandList::awaitDone() {
  KILN_TRY(KILN_ZE(zeEventHostSynchronize, done.handle, UINT64_MAX));
  done.signaller = nullptr;
  doneIsSignalled = true;
  return KILN_OK;
}

} // namespace kiln::stub::ze
