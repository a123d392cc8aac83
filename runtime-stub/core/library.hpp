// An open kernel library, and the binaries that it has loaded on each device.
#pragma once

#include "runtime-stub/core/device.hpp"
#include "runtime-stub/core/selection.hpp"

namespace kiln::stub {

/// One kernel, loaded on one device.
struct Binding {
  kiln_device *device = nullptr;
  const table::Variant *variant = nullptr;
  std::vector<Function> functions;   ///< One for each of the variant's entries.
  std::vector<Candidate> candidates; ///< With the driver's rejections.
  std::uint32_t tunedItems = 0;      ///< Items in a thread; 0 if not tuned.
  Size3 tunedGroup{};
  Binding *next = nullptr;
};

/// Read without a lock, so that a warm launch takes none here.
struct KernelState {
  std::atomic<Binding *> bindings;
  std::atomic<kiln_device *> defaultDevice;
};

struct LoadedModule {
  kiln_device *device;
  std::uint32_t binary;
  Handle handle;
};

} // namespace kiln::stub

struct kiln_library {
  const kiln::stub::table::Library *table = nullptr;
  kiln_binary_source source{};
  std::atomic<std::size_t> references = 1;
  std::atomic<kiln_device *> defaultDevice = nullptr; ///< Known only if some device runs the whole library.
  std::vector<kiln::stub::KernelState> kernels;

  std::mutex loading; ///< Guards `modules`, and additions to a kernel's bindings.
  std::vector<kiln::stub::LoadedModule> modules;
};

namespace kiln::stub {

Status checkKernelIndex(const kiln_library &library, std::size_t kernel);

/// Takes over what was measured for the binding's variant, by its build or in KILN_TUNING's file.
Status applyTuning(const table::Library &library, const table::Kernel &kernel, Binding &binding);

/// Loads the kernel's best variant on the device, the first time that it is asked for.
Status bind(kiln_library &library, std::size_t kernel, kiln_device &device, Binding *&binding);

} // namespace kiln::stub
