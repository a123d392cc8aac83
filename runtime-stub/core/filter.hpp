// The two grammars that name devices: filter strings and ONEAPI_DEVICE_SELECTOR.
#pragma once

#include "runtime-stub/format/requirements.hpp"

namespace kiln::stub {

/// One alternative of a filter. What is not stated matches every device.
struct FilterTerm {
  std::optional<detail::Backend> backend;
  std::optional<detail::DeviceType> type;
  std::optional<std::uint32_t> number;
  bool discards = false; ///< Only in a selector.

  bool matchesKind(const detail::Capabilities &device) const {
    return (!backend || backend == device.backend) && (!type || type == device.deviceType);
  }
};

using Filter = std::vector<FilterTerm>;

// Each returns what is wrong with the text, or an empty string.

/// "backend:type:number,...". The number counts among the devices that the other parts match.
std::string parseFilter(std::string_view text, Filter &filter);
/// "[!]backend:device,...;...". The number counts among the back end's devices.
std::string parseSelector(std::string_view text, Filter &selector);

/// Whether a selector shows the device that is `number` within its back end.
bool isVisible(const Filter &selector, const detail::Capabilities &device, std::uint32_t number);

} // namespace kiln::stub
