// The machine behind the CUDA, HIP, Level Zero and OpenCL test drivers. It checks each call's handles, sizes
// and order, and runs kernels on the host as late as the APIs allow, so that a missing wait gives a wrong
// result.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace fake {

using Size3 = std::array<std::uint32_t, 3>;

enum class Kind { Memory, Stream, Event, EventPool, Module, Function };

struct Object {
  Kind kind = Kind::Memory;
  int device = 0;           ///< Numbered across all the APIs.
  std::string text;         ///< Memory's bytes, a module's binary or a function's name.
  Object *parent = nullptr; ///< A function's module, an event's pool, or the stream that signals an event.
  std::deque<std::function<void()>> work;
  std::uint64_t submitted = 0, done = 0; ///< A stream's commands; for an event, its place in the stream.
  Size3 groupSize{};
  std::vector<std::uint64_t> arguments;
  std::uint32_t localBytes = 0;
  bool flag = false;
};

/// Every parameter of a test kernel has 8 bytes.
struct Launch {
  int device = 0;
  std::string binary, function;
  Size3 groups{}, groupSize{};
  std::uint32_t localBytes = 0;
  std::vector<std::uint64_t> parameters;
};

struct Kernel {
  std::size_t parameterCount;
  std::function<void(const Launch &)> run;
};

struct Machine {
  std::recursive_mutex mutex;
  std::map<const void *, std::shared_ptr<Object>> objects; ///< Memory by its address, the rest by their own.
  std::map<std::string, Kernel> kernels;
  std::vector<std::string> violations;
  std::vector<Launch> launches; ///< Those that have run.
  std::map<std::string, int> calls;
  std::size_t bytesToHost = 0;
  std::uint64_t ticksPerLaunch = 1000; ///< On Level Zero's counter.

  /// Notes a violation unless `holds`.
  bool expect(bool holds, const std::string &what);
  Object *create(Kind kind, int device, std::string text = {}, Object *parent = nullptr);
  /// Notes a violation and gives null unless the handle is a live one of this kind.
  Object *find(const void *handle, Kind kind);
  void *allocate(int device, std::size_t bytes);
  void destroy(const void *handle, Kind kind);
  bool isDeviceMemory(const void *address, std::size_t bytes) const;

  void submit(const void *stream, std::function<void()> command);
  void runUpTo(Object &stream, std::uint64_t command);
  void synchronize(const void *stream);
  void copy(const void *stream, void *to, const void *from, std::size_t bytes, bool toDevice,
            bool fromDevice);
  void record(const void *event, const void *stream);
  /// With no value, `size` is that of the dynamic local memory.
  void setArgument(const void *function, std::size_t index, std::size_t size, const void *value);
  void launch(const void *stream, const void *function, Launch launch);
  /// Null for a binary that starts with "rejected".
  Object *loadModule(int device, const std::string &binary);
  std::size_t parameterCount(const void *function);
};

Machine &machine();

/// Counts a call, and holds the lock.
class Call {
public:
  explicit Call(const char *name);
  ~Call();
  /// Whether this thread is in a call, whose allocations are not the stub's.
  static bool isRunning();

private:
  std::lock_guard<std::recursive_mutex> lock;
};

// What CUDA and HIP have in common.
void waitForEvent(const void *stream, const void *event);
/// The test drivers' clock: each command takes a millisecond.
float commandsBetween(const void *start, const void *stop);
void unloadWithFunctions(const void *module);

/// The caller's context or device, to check that the stub gives it back.
void *&currentCudaContext();
int &currentHipDevice();

/// A queue in an OpenCL context that the stub did not make.
void *createForeignOpenClQueue();

/// For kiln_set_driver_resolver: CUDA and HIP from here, Level Zero through the real loader, and no OpenCL.
void *resolve(const char *library, const char *symbol);

} // namespace fake
