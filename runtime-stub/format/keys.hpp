// The keys of a target, which mean the same in a string and in a JSON file.
#pragma once

#include "runtime-stub/format/descriptor.hpp"

namespace kiln::detail {

/// A key and its value as a target string spells them.
struct Setting {
  std::string key;
  std::string value;
};

bool isTargetKey(std::string_view key);

/// Applies the settings in order, fills in the defaults and checks that the keys suit each other. The name is
/// left empty.
Result<Descriptor> buildDescriptor(const std::vector<Setting> &settings);

} // namespace kiln::detail
