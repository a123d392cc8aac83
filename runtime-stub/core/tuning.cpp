#include "targets/descriptor/tuning.hpp"
#include "runtime-stub/core/library.hpp"

#include <cerrno>
#include <cstdlib>
#include <cstring>

namespace kiln::stub {

Status applyTuning(const table::Library &library, const table::Kernel &kernel, Binding &binding) {
  // A CPU's groups follow advice only if it was measured, and nothing else gives advice to a target for CPUs.
  const table::Variant &variant = *binding.variant;
  if (variant.deviceType == DeviceType::Cpu)
    binding.tunedGroup = variant.entries[variant.entries.count - 1].preferredGroup;

  const char *path = std::getenv("KILN_TUNING");
  if (path == nullptr || *path == '\0')
    return KILN_OK;
  std::string text;
  if (!detail::readTuningFile(path, text))
    return invalid("KILN_TUNING: cannot read %s: %s", path, std::strerror(errno));
  detail::TuningReader reader(text);
  for (detail::Tuned tuned; reader.next(tuned);)
    if (tuned.library == library.name.view() && tuned.kernel == kernel.name.view() &&
        tuned.target == variant.target.view() && tuned.device == binding.device->driver->facts.name) {
      binding.tunedItems = tuned.itemsPerThread;
      binding.tunedGroup = tuned.group;
      log("kernel '%s' is tuned: %u items a thread, groups of %ux%ux%u", kernel.name.str(),
          tuned.itemsPerThread, tuned.group[0], tuned.group[1], tuned.group[2]);
    }
  return reader.problem().empty() ? KILN_OK : invalid("KILN_TUNING: %s: %s", path, reader.problem().c_str());
}

} // namespace kiln::stub
