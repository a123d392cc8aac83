// The host as a device. Its memory is the program's, and its binaries are shared objects. All of its queues
// are one backlog, which work skips if that is empty and the work is small or awaited.
#include "runtime-stub/core/driver.hpp"

#include "runtime-stub/core/stacks.hpp"
#include "runtime-stub/format/text.hpp"
#include "runtime-stub/host/backlog.hpp"
#include "runtime-stub/host/processors.hpp"
#include "runtime-stub/host/run.hpp"

#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace kiln::stub {
namespace {

Status systemFailure(const char *call) {
  return fail(errno == ENOMEM ? KILN_ERROR_OUT_OF_MEMORY : KILN_ERROR_DRIVER, "%s failed: %s", call,
              std::strerror(errno));
}

struct Times {
  std::uint64_t start = 0;
  std::uint64_t stop = 0;
};

struct CopyJob {
  void *to;
  const void *from;
  std::size_t bytes;

  static void run(void *self) {
    const auto &job = *static_cast<CopyJob *>(self);
    std::memmove(job.to, job.from, job.bytes);
  }
};

struct alignas(16) DispatchJob {
  HostDispatch dispatch;
  Times *times; ///< Null unless the queue is timed.
  alignas(16) unsigned char block[detail::maxBlockBytes];

  static void run(void *self) {
    const auto &job = *static_cast<DispatchJob *>(self);
    if (job.times != nullptr && job.times->start == 0)
      job.times->start = nanoseconds();
    withStackRoom([&] {
      runDispatch(job.dispatch, job.block);
      return KILN_OK;
    });
    if (job.times != nullptr)
      job.times->stop = nanoseconds();
  }
};

/// Runs a small job after all earlier work.
template <class Job>
void runInTurn(Job job) {
  if (backlog::isEmpty())
    Job::run(&job);
  else
    backlog::add(Job::run, &job, sizeof job);
}

struct ReleaseJob {
  Times *times;

  static void run(void *self) { delete static_cast<ReleaseJob *>(self)->times; }
};

struct SharedObject {
  void *handle;
  int file;
};

/// The loader takes two files of one name for the same, and descriptors' numbers come back. So the path also
/// spells the file's inode, in steps that lead nowhere. It names the process, because a debugger opens it
/// too.
std::string pathOf(int file) {
  char process[16] = "self";
  if (const ssize_t length = readlink("/proc/self", process, sizeof process - 1); length > 0)
    process[length] = '\0';
  struct stat about{};
  syscall(SYS_fstat, file, &about); // Before glibc 2.33 the function is linked statically, with its notes.
  std::string path = detail::formatted("/proc/%s/fd", process);
  for (auto bits = about.st_ino; bits != 0; bits /= 2)
    path += bits % 2 != 0 ? "/." : "/";
  detail::appendFormatted(path, "/%d", file);
  return path;
}

class HostDriver final : public Driver {
public:
  HostDriver() {
    Capabilities &device = facts.capabilities;
    device.backend = Backend::Host;
    device.deviceType = DeviceType::Cpu;
    device.arch = processorLevel();
    for (const Feature feature : {Feature::Fp64, Feature::Fp16, Feature::Atomics64, Feature::FloatAtomics,
                                  Feature::GenericPointers, Feature::Subgroups})
      device.present.add(feature);
    for (std::uint32_t size = 1; size <= 64; size *= 2)
      device.subgroupSizes.push_back(size);
    device.maxGroupSize = detail::hostMaxGroupSize;
    facts.identity = facts.name = processorName();
    facts.computeUnits = usableThreads();
    facts.driverName = detail::formatted("Kiln, threads: %u", facts.computeUnits);
    facts.maxGroupShape.fill(detail::hostMaxGroupSize);
    facts.usesHostMemory = true;
  }

  Status open() override { return KILN_OK; }

  Status createQueue(bool /*timing*/, Handle &queue) override {
    queue = this;
    return KILN_OK;
  }
  Status adoptQueue(void * /*native*/, bool /*timing*/, Driver *& /*owner*/, Handle & /*queue*/) override {
    return invalid("the host has no queues to adopt");
  }
  void destroyQueue(Handle /*queue*/, bool /*adopted*/) override {}
  Status waitOnce(Handle /*queue*/) override {
    backlog::finish();
    return KILN_OK;
  }
  Status order(Handle /*waiter*/, Handle /*earlier*/) override { return KILN_OK; }
  void pause() override { backlog::pause(); }
  void resume() override { backlog::resume(); }

  Status allocate(std::size_t bytes, Handle &memory) override {
    errno = posix_memalign(&memory, bytes < detail::hostScratchAlignment ? 256 : detail::hostScratchAlignment,
                           bytes);
    return errno == 0 ? KILN_OK : systemFailure("posix_memalign");
  }
  void deallocate(Handle memory) override { std::free(memory); }
  Status write(Handle /*queue*/, Handle to, std::size_t offset, const void *from,
               std::size_t bytes) override {
    runInTurn(CopyJob{advanced(to, offset), from, bytes});
    return KILN_OK;
  }
  Status read(Handle queue, Handle from, std::size_t offset, void *to, std::size_t bytes) override {
    return write(queue, to, 0, advanced(from, offset), bytes);
  }
  Status copy(Handle queue, Handle to, std::size_t toOffset, Handle from, std::size_t fromOffset,
              std::size_t bytes) override {
    return write(queue, to, toOffset, advanced(from, fromOffset), bytes);
  }

  Status loadModule(std::string_view binary, Handle &module) override {
    int file = memfd_create("kiln", MFD_CLOEXEC);
    if (file < 0)
      return systemFailure("memfd_create");
    Status status = KILN_OK;
    void *handle = nullptr;
    if (::write(file, binary.data(), binary.size()) != static_cast<ssize_t>(binary.size()))
      status = systemFailure("write");
    else if (handle = dlopen(pathOf(file).c_str(), RTLD_NOW | RTLD_LOCAL); handle == nullptr)
      status = fail(KILN_ERROR_DRIVER, "dlopen failed: %s", dlerror());
    // The file stays open for a debugger that attaches later, unless descriptors could run short.
    constexpr int plenty = 256;
    if (status != KILN_OK || file >= plenty) {
      close(file);
      file = -1;
    }
    if (status == KILN_OK)
      module = new SharedObject{handle, file};
    return status;
  }

  void unloadModule(Handle module) override {
    const std::unique_ptr<SharedObject> object(static_cast<SharedObject *>(module));
    dlclose(object->handle);
    if (object->file >= 0)
      close(object->file);
  }

  Status findFunction(Handle module, const char *symbol, Function &function) override {
    function.handle = dlsym(static_cast<SharedObject *>(module)->handle, symbol);
    function.maxGroupSize = detail::hostMaxGroupSize;
    return function.handle != nullptr ? KILN_OK : fail(KILN_ERROR_DRIVER, "dlsym failed: %s", dlerror());
  }

  Status dispatch(Handle /*queue*/, const Dispatch &work) override {
    const auto *entry = static_cast<const detail::HostEntry *>(work.function->handle);
    const std::size_t stride = (entry->scratchBytes + work.localBytes + detail::hostScratchAlignment - 1) &
                               -std::size_t{detail::hostScratchAlignment};
    const std::uint32_t threads = entry->serial != 0 ? 1 : facts.computeUnits;
    KILN_TRY(reserveScratch(stride * threads));
    if (work.timer != nullptr && work.isFirst)
      work.timer->start = new Times;
    DispatchJob job;
    job.dispatch = {entry, {0, 1, {}, {}, {}, scratch}, stride, threads, &work.function->state};
    job.times = work.timer != nullptr ? static_cast<Times *>(work.timer->start) : nullptr;
    std::memcpy(job.block, work.block, work.entry->blockBytes);
    detail::HostWork &whole = job.dispatch.whole;
    for (std::size_t d = 0; d < 3; ++d) {
      whole.end *= whole.groups[d] = work.groups[d];
      whole.groupSize[d] = work.groupSize[d];
      whole.items[d] = work.items[d];
    }
    if (backlog::isEmpty() && (work.isAwaited || isSmall(job.dispatch)))
      DispatchJob::run(&job);
    else
      backlog::add(DispatchJob::run, &job, offsetof(DispatchJob, block) + work.entry->blockBytes);
    return KILN_OK;
  }

  Status elapsed(const Timer &timer, double &seconds) override {
    const Times &times = *static_cast<const Times *>(timer.start);
    seconds = 1e-9 * static_cast<double>(times.stop - times.start);
    return KILN_OK;
  }
  void releaseTimerPart(Handle start) override { runInTurn(ReleaseJob{static_cast<Times *>(start)}); }

private:
  Status reserveScratch(std::size_t bytes) {
    if (bytes <= scratchBytes)
      return KILN_OK;
    backlog::finish();
    Handle larger = nullptr;
    KILN_TRY(allocate(bytes, larger));
    std::free(scratch);
    scratch = larger;
    scratchBytes = bytes;
    return KILN_OK;
  }

  Handle scratch = nullptr;
  std::size_t scratchBytes = 0;
};

} // namespace

Status discoverHost(Drivers &found) {
  found.push_back(std::make_unique<HostDriver>());
  return KILN_OK;
}

} // namespace kiln::stub
