// The host as a device. Its memory is the program's, its binaries are shared objects, and all work is done
// when the call that asks for it returns, so a queue holds nothing.
#include "runtime-stub/core/driver.hpp"

#include "runtime-stub/host/pool.hpp"
#include "runtime-stub/host/processors.hpp"
#include "targets/descriptor/host_abi.hpp"
#include "targets/descriptor/text.hpp"

#include <atomic>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xmmintrin.h>

namespace kiln::stub {
namespace {

using detail::HostEntry;
using detail::HostWork;

/// Work that takes fewer nanoseconds than this is done before a helper would have woken.
constexpr float worthSharing = 30'000;

std::uint64_t nanoseconds() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return static_cast<std::uint64_t>(now.tv_sec) * 1'000'000'000 + static_cast<std::uint64_t>(now.tv_nsec);
}

Status systemFailure(const char *call) {
  return fail(errno == ENOMEM ? KILN_ERROR_OUT_OF_MEMORY : KILN_ERROR_DRIVER, "%s failed: %s", call,
              std::strerror(errno));
}

/// A dispatch's groups, which threads take in pieces.
struct Run {
  const HostEntry &entry;
  const void *block;
  HostWork whole;
  std::size_t scratchStride;
  std::uint64_t threads = 1;
  std::atomic<std::uint64_t> next{0};
  std::uint64_t callersGroups = 0;

  void runGroups(std::uint64_t first, std::uint64_t end, std::uint32_t thread) {
    HostWork piece = whole;
    piece.first = first;
    piece.end = end;
    piece.scratch = advanced(whole.scratch, thread * scratchStride);
    // Whatever the program has set, kernels round to nearest and keep subnormals.
    const unsigned programs = _mm_getcsr();
    _mm_setcsr(_MM_MASK_MASK);
    entry.run(block, &piece);
    _mm_setcsr(programs);
    if (thread == 0)
      callersGroups += end - first;
  }

  /// The pieces shrink, so that threads stream through long runs of memory and still end together.
  static void takePieces(void *context, std::uint32_t thread) {
    Run &run = *static_cast<Run *>(context);
    for (std::uint64_t first = run.next; first < run.whole.end;) {
      const std::uint64_t end = first + 1 + (run.whole.end - first) / (4 * run.threads);
      if (run.next.compare_exchange_weak(first, end)) {
        run.runGroups(first, end, thread);
        first = run.next;
      }
    }
  }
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
  fstat(file, &about);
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
  Status finish(Handle /*queue*/) override { return KILN_OK; }

  Status allocate(std::size_t bytes, Handle &memory) override {
    errno = posix_memalign(&memory, bytes < detail::hostScratchAlignment ? 256 : detail::hostScratchAlignment,
                           bytes);
    return errno == 0 ? KILN_OK : systemFailure("posix_memalign");
  }
  void deallocate(Handle memory) override { std::free(memory); }
  Status write(Handle /*queue*/, Handle to, std::size_t offset, const void *from,
               std::size_t bytes) override {
    std::memmove(advanced(to, offset), from, bytes);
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
    const auto &entry = *static_cast<const HostEntry *>(work.function->handle);
    const std::size_t stride = (entry.scratchBytes + work.localBytes + detail::hostScratchAlignment - 1) &
                               -std::size_t{detail::hostScratchAlignment};
    KILN_TRY(reserveScratch(stride * (entry.serial != 0 ? 1 : facts.computeUnits)));
    Run run{entry, work.block, {0, 1, {}, {}, {}, scratch}, stride};
    for (std::size_t d = 0; d < 3; ++d) {
      run.whole.end *= run.whole.groups[d] = work.groups[d];
      run.whole.groupSize[d] = work.groupSize[d];
      run.whole.items[d] = work.items[d];
    }
    if (work.timer != nullptr && work.isFirst)
      work.timer->start = std::bit_cast<Handle>(nanoseconds());
    if (entry.serial != 0)
      std::memset(scratch, 0, stride);
    if (entry.serial != 0 || facts.computeUnits == 1 || run.whole.end == 1)
      run.runGroups(0, run.whole.end, 0);
    else
      runByCost(run, work.function->state);
    if (work.timer != nullptr)
      work.timer->stop = std::bit_cast<Handle>(nanoseconds());
    return KILN_OK;
  }

  Status elapsed(const Timer &timer, double &seconds) override {
    seconds = 1e-9 * static_cast<double>(std::bit_cast<std::int64_t>(timer.stop) -
                                         std::bit_cast<std::int64_t>(timer.start));
    return KILN_OK;
  }
  void releaseTimerPart(Handle /*startOrStop*/) override {}

private:
  Status reserveScratch(std::size_t bytes) {
    if (bytes <= scratchBytes)
      return KILN_OK;
    Handle larger = nullptr;
    KILN_TRY(allocate(bytes, larger));
    std::free(scratch);
    scratch = larger;
    scratchBytes = bytes;
    return KILN_OK;
  }

  /// `cost` is a float: the nanoseconds that an item took last time. The first group stands in for a first
  /// launch.
  void runByCost(Run &run, std::uint32_t &cost) const {
    const auto groupItems =
        static_cast<float>(run.whole.groupSize[0] * run.whole.groupSize[1] * run.whole.groupSize[2]);
    const std::uint64_t start = nanoseconds();
    const auto measure = [&] {
      if (run.callersGroups > 0)
        cost = std::bit_cast<std::uint32_t>(static_cast<float>(nanoseconds() - start) /
                                            (static_cast<float>(run.callersGroups) * groupItems));
    };
    if (cost == 0) {
      run.runGroups(0, ++run.next, 0);
      measure();
    }
    if (std::bit_cast<float>(cost) * groupItems * static_cast<float>(run.whole.end - run.next) <
        worthSharing) {
      // A kernel's cost may depend on its arguments, so the estimate is put to the test early.
      const std::uint64_t sample = run.next + (run.whole.end - run.next + 7) / 8;
      run.runGroups(run.next.exchange(sample), sample, 0);
      if (sample < run.whole.end && static_cast<float>(nanoseconds() - start) < worthSharing)
        run.runGroups(run.next.exchange(run.whole.end), run.whole.end, 0);
    }
    if (run.next < run.whole.end) {
      run.threads = facts.computeUnits;
      shareWork(facts.computeUnits, Run::takePieces, &run);
    }
    measure();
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
