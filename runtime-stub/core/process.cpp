#include "runtime-stub/core/process.hpp"

#include "runtime-stub/core/api.hpp"
#include "runtime-stub/core/queue.hpp"

#include <cstdio>
#include <cxxabi.h>
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <sys/mman.h>
#include <utility>

extern "C" [[gnu::visibility("hidden")]] void *__dso_handle;
// What pthread_atfork calls. That one is a static wrapper, which brings kilobytes of notes with it.
extern "C" int __register_atfork(void (*before)(), void (*inParent)(), void (*inChild)(), void *owner);

namespace kiln::stub {
namespace {

constinit pthread_mutex_t processMutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
constinit std::atomic<kiln_device *> latest;
constinit kiln_device *host = nullptr;
constinit unsigned forksBehind = 0; ///< Between the first process and this one.
constinit std::atomic<bool> exiting;

constexpr char inParent[] = "its driver was opened before this process was forked";

/// The child gets the host's memory as the launches before the fork leave it.
void beforeFork() {
  pthread_mutex_lock(&processMutex);
  if (host != nullptr) {
    host->mutex.lock();
    host->driver->pause();
  }
}

void afterFork() {
  if (host != nullptr) {
    host->driver->resume();
    host->mutex.unlock();
  }
  pthread_mutex_unlock(&processMutex);
}

void afterForkInChild() {
  afterFork();
  // It knows its owner by a thread id that the child does not have.
  processMutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
  ++forksBehind;
  for (kiln_device *device = latest; device != nullptr; device = device->earlier)
    if (device != host)
      device->goneBecause = inParent;
  if (host != nullptr)
    for (kiln_queue *queue : host->queues)
      std::construct_at(&queue->waiting);
}

void waitAtExit(kiln_device &device) {
  if (device.goneBecause == nullptr && api::device_wait(&device) == KILN_ERROR_KERNEL_FAILED)
    std::fprintf(stderr, "kiln: %s\n", api::last_error());
}

void beginExit(void *) {
  for (kiln_device *device = latest; device != nullptr && !exiting; device = device->earlier)
    waitAtExit(*device);
  exiting = true;
}

/// Null for the program itself.
const link_map *sharedObjectAt(const void *address) {
  Dl_info symbol{};
  link_map *object = nullptr;
  const bool isKnown = dladdr1(address, &symbol, reinterpret_cast<void **>(&object), RTLD_DL_LINKMAP) != 0;
  return isKnown && object->l_name[0] != '\0' ? object : nullptr;
}

void skipFinalizers(const void *address) {
  constexpr std::uintptr_t pageBytes = 4096;
  const link_map *object = sharedObjectAt(address);
  for (Elf64_Dyn *entry = object != nullptr ? object->l_ld : nullptr;
       entry != nullptr && entry->d_tag != DT_NULL; ++entry)
    if (const auto page = reinterpret_cast<std::uintptr_t>(&entry->d_un) & -pageBytes;
        entry->d_tag == DT_FINI_ARRAYSZ &&
        mprotect(reinterpret_cast<void *>(page), pageBytes, PROT_READ | PROT_WRITE) == 0)
      entry->d_un.d_val = 0;
}

void closeDevice(void *closed) {
  auto &device = *static_cast<kiln_device *>(closed);
  beginExit(nullptr);
  waitAtExit(device);
  if (device.goneBecause == inParent)
    skipFinalizers(device.driver->facts.waitsAtExit);
  if (!device.driver->facts.usesHostMemory)
    device.goneBecause = "the program is exiting, and its driver has shut down";
}

} // namespace

ProcessLock::ProcessLock() {
  static constinit pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, [] { __register_atfork(beforeFork, afterFork, afterForkInChild, &__dso_handle); });
  pthread_mutex_lock(&processMutex);
}

ProcessLock::~ProcessLock() { pthread_mutex_unlock(&processMutex); }

std::mutex &ForkSafeMutex::get() {
  const ProcessLock lock;
  if (std::exchange(forks, forksBehind) != forksBehind)
    std::construct_at(&mutex);
  return mutex;
}

kiln_device *latestDevice() { return latest; }

void addToProcess(kiln_device &device) {
  device.earlier = latest;
  latest = &device;
  if (device.driver->facts.usesHostMemory)
    host = &device;
  closeAtExit(device);
}

// Exit handlers run in the reverse order of their registration.
void closeAtExit(kiln_device &device) { abi::__cxa_atexit(closeDevice, &device, &__dso_handle); }
void beginExitBeforeStatics() { abi::__cxa_atexit(beginExit, nullptr, &__dso_handle); }

bool isExiting() { return exiting; }

Status checkMayCompile() {
  return exiting ? fail(KILN_ERROR_DRIVER, "the program is exiting, so drivers can compile nothing more")
                 : KILN_OK;
}

Status explainGone(const kiln_device &device) {
  return fail(KILN_ERROR_DRIVER, "%s cannot be used: %s; the host device still can", device.label.c_str(),
              device.goneBecause.load());
}

void keepLoaded(const void *address) {
  if (const link_map *object = sharedObjectAt(address))
    dlopen(object->l_name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

} // namespace kiln::stub
