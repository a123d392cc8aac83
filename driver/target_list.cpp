#include "driver/target_list.hpp"

#include "driver/faults.hpp"
#include "runtime-stub/format/presets.hpp"
#include "targets/backend.hpp"

#include <map>

namespace kiln {
using namespace llvm;

Expected<TargetList> readTargets(ArrayRef<std::string> texts) {
  TargetList list;
  std::map<std::string, Target> byName;
  for (const StringRef text : texts) {
    const detail::Result<detail::ParsedTargets> parsed = detail::parseTargets(text);
    if (const auto *problem = std::get_if<detail::Problem>(&parsed))
      return detail::namesFile(text) ? inputError(problem->message) : usageError(problem->message);
    const auto &[targets, file] = std::get<detail::ParsedTargets>(parsed);
    if (!file.empty())
      list.files.push_back(file);
    for (const detail::Descriptor &stated : targets) {
      Target target{stated, {}, text.trim().equals_insensitive(detail::portableSetName)};
      if (Error error = backendFor(stated.device.backend).complete(stated).moveInto(target.complete))
        return error;
      Target &first = byName.try_emplace(stated.name, target).first->second;
      first.isPortable |= target.isPortable;
      if (first.stated != stated)
        return inputError("two different targets have the name '" + stated.name + "'");
    }
  }
  append_range(list.targets, make_second_range(byName));
  return list;
}

} // namespace kiln
