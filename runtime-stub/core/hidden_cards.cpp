#include "runtime-stub/core/hidden_cards.hpp"

#include "runtime-stub/core/device.hpp"
#include "runtime-stub/format/text.hpp"

#include <cstdlib>

namespace kiln::stub {
namespace {

struct CardVendor {
  std::uint32_t id;
  Backend ownApi;
  const char *variables;
};

constexpr CardVendor cardVendors[]{
    {0x10de, Backend::Cuda, "CUDA_VISIBLE_DEVICES\0"},
    {0x1002, Backend::Hip,
     "ROCR_VISIBLE_DEVICES\0HIP_VISIBLE_DEVICES\0GPU_DEVICE_ORDINAL\0CUDA_VISIBLE_DEVICES\0"},
    {0x8086, Backend::LevelZero, "ZE_AFFINITY_MASK\0"},
};

/// Whether a list names each of the vendor's cards by its number. It ends at the first entry that is none.
bool namesEveryCard(const char *list, const DeviceFacts &card) {
  std::uint64_t named = 0;
  detail::Fields entries(list, ',');
  for (std::string_view entry; entries.next(entry) && detail::parseNumber(entry).value_or(64) < 64;)
    named |= std::uint64_t{1} << detail::parseNumber(entry).value_or(0);
  for (const Driver *other : driversOf(card.capabilities.backend)) {
    if (other->facts.vendor != card.vendor || other->facts.capabilities.deviceType == DeviceType::Cpu)
      continue;
    if ((named & 1) == 0)
      return false;
    named >>= 1;
  }
  return true;
}

/// Each API numbers the cards in its own way, so the vendor's is asked. Without it, a list that leaves any
/// card out may mean this one.
bool isLeftVisible(const DeviceFacts &card, Backend ownApi, const char *list) {
  const std::vector<Driver *> &visible = driversOf(ownApi);
  for (const Driver *driver : visible)
    if (card.hardware.find(driver->facts.identity) != std::string::npos)
      return true;
  return visible.empty() && namesEveryCard(list, card);
}

} // namespace

const char *variableHiding(const DeviceFacts &card) {
  for (const CardVendor &vendor : cardVendors) {
    if (vendor.id != card.vendor || vendor.ownApi == card.capabilities.backend ||
        card.capabilities.deviceType == DeviceType::Cpu)
      continue;
    for (std::size_t i = 0; *nameAt(vendor.variables, i) != '\0'; ++i)
      if (const char *list = std::getenv(nameAt(vendor.variables, i));
          list != nullptr && !isLeftVisible(card, vendor.ownApi, list))
        return nameAt(vendor.variables, i);
  }
  return nullptr;
}

} // namespace kiln::stub
