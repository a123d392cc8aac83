#include "frontend/target_facts.hpp"

#include <llvm/ADT/StringExtras.h>

#include <functional>

namespace kiln {
using detail::Capabilities;
using detail::Feature;
using detail::Requirements;
namespace {

struct Fact {
  std::string name;
  std::function<std::string(const Capabilities &)> value;
  /// Absent where selection checks the fact anyway.
  std::function<void(const Capabilities &, Requirements &)> require;
};

template <class T>
std::string number(T value) {
  return std::to_string(static_cast<unsigned>(value));
}

unsigned largestSubgroup(const Capabilities &device) {
  return device.subgroupSizes.empty() ? 0 : device.subgroupSizes.back();
}

void pinSubgroupSize(const Capabilities &device, Requirements &needs) {
  if (needs.subgroupSize == 0)
    needs.subgroupSize = largestSubgroup(device);
}

std::vector<Fact> makeFacts() {
  using Device = const Capabilities &;
  std::vector<Fact> all{
      {"backend", [](Device device) { return number(device.backend); }, nullptr},
      {"device_type", [](Device device) { return number(device.deviceType); }, nullptr},
      {"arch", [](Device device) { return '"' + device.arch + '"'; }, nullptr},
      {"subgroup_size", [](Device device) { return number(largestSubgroup(device)); }, pinSubgroupSize},
      {"subgroup_sizes",
       [](Device device) {
         unsigned mask = 0;
         for (const unsigned size : device.subgroupSizes)
           mask |= size;
         return number(mask);
       },
       pinSubgroupSize},
      {"max_group_size", [](Device device) { return number(device.maxGroupSize.value_or(0)); },
       [](Device device, Requirements &needs) {
         needs.groupSize = std::max(needs.groupSize, device.maxGroupSize.value_or(0));
       }},
      {"local_memory", [](Device device) { return number(device.localMemory.value_or(0)); },
       [](Device device, Requirements &needs) {
         needs.localMemory = std::max(needs.localMemory, device.localMemory.value_or(0));
       }},
      {"spirv", [](Device device) { return number(device.spirv.value_or(0)); },
       [](Device device, Requirements &needs) {
         needs.spirv = std::max(needs.spirv, device.spirv.value_or(0));
       }},
      {"ptx", [](Device device) { return number(device.ptx.value_or(0)); },
       [](Device device, Requirements &needs) { needs.ptx = std::max(needs.ptx, device.ptx.value_or(0)); }},
      {"extensions", [](Device device) { return '"' + llvm::join(device.extensions, "+") + '"'; },
       [](Device device, Requirements &needs) {
         for (const std::string &extension : device.extensions)
           if (!llvm::is_contained(needs.extensions, extension))
             needs.extensions.push_back(extension);
         llvm::sort(needs.extensions);
       }},
  };
  for (std::size_t index = 0; index < detail::featureNames.size(); ++index) {
    const auto feature = static_cast<Feature>(index);
    all.push_back({std::string(name(feature)), [=](Device device) { return number(device.allows(feature)); },
                   [=](Device device, Requirements &needs) {
                     if (device.allows(feature))
                       needs.features.add(feature);
                   }});
  }
  return all;
}

const std::vector<Fact> &allFacts() {
  static const std::vector<Fact> facts = makeFacts();
  return facts;
}

template <class Name>
void addEnumMacros(std::vector<std::string> &macros, llvm::StringRef prefix, Name last) {
  for (unsigned value = 0; value <= static_cast<unsigned>(last); ++value)
    macros.push_back(prefix.str() + llvm::StringRef(name(static_cast<Name>(value))).upper() + "=" +
                     number(value));
}

} // namespace

FactMask factOfConstant(std::string_view name) {
  for (const auto &[index, fact] : llvm::enumerate(allFacts()))
    if (fact.name == name)
      return 1U << index;
  return 0;
}

FactMask factOfMacro(std::string_view name) {
  llvm::StringRef rest = name;
  return rest.consume_front("KILN_TARGET_") ? factOfConstant(rest.lower()) : 0;
}

std::vector<std::string> targetMacros(const detail::Descriptor &target) {
  std::vector<std::string> macros;
  for (const Fact &fact : allFacts())
    macros.push_back("KILN_TARGET_" + llvm::StringRef(fact.name).upper() + "=" + fact.value(target.device));
  addEnumMacros(macros, "KILN_BACKEND_", detail::Backend::Host);
  addEnumMacros(macros, "KILN_DEVICE_TYPE_", detail::DeviceType::Accelerator);
  return macros;
}

bool agreeOn(FactMask facts, const detail::Descriptor &a, const detail::Descriptor &b) {
  for (const auto &[index, fact] : llvm::enumerate(allFacts()))
    if ((facts >> index & 1U) != 0 && fact.value(a.device) != fact.value(b.device))
      return false;
  return true;
}

void requireFacts(FactMask facts, const detail::Descriptor &target, Requirements &requirements) {
  for (const auto &[index, fact] : llvm::enumerate(allFacts()))
    if ((facts >> index & 1U) != 0 && fact.require)
      fact.require(target.device, requirements);
}

} // namespace kiln
