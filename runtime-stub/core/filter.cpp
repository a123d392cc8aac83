#include "runtime-stub/core/filter.hpp"

#include "runtime-stub/format/text.hpp"

namespace kiln::stub {
namespace {

using namespace detail;

std::string unknownPart(std::string_view part, const char *expected) {
  NearestName nearest(part);
  for (const char *name : backendNames)
    nearest.consider(name);
  for (const char *name : deviceTypeNames)
    nearest.consider(name);
  const bool isWord = !part.empty() && part[0] >= 'a';
  return formatted("expected %s, and found '%s'%s", expected, std::string(part).c_str(),
                   isWord ? nearest.suggestion().c_str() : "");
}

std::string parseFilterTerm(std::string_view text, FilterTerm &term) {
  Fields parts(text, ':');
  for (std::string_view part; parts.next(part);) {
    const auto backend = named<Backend>(backendNames, part);
    const auto type = named<DeviceType>(deviceTypeNames, part);
    const auto number = parseNumber(part);
    if (!backend && !type && !number)
      return unknownPart(part, "a back end, a device type or a number from 0");
    if ((backend && term.backend) || (type && term.type) || (number && term.number))
      return formatted("'%s' has more than one %s", std::string(text).c_str(),
                       backend ? "back end" : (type ? "device type" : "number"));
    if (backend)
      term.backend = backend;
    else if (type)
      term.type = type;
    else
      term.number = number;
  }
  if (term.type == DeviceType::Any)
    term.type.reset();
  return {};
}

std::string parseSelectorDevice(std::string_view text, FilterTerm &term) {
  Fields levels(text, '.');
  std::string_view device;
  levels.next(device);
  term.type = device == "fpga" ? DeviceType::Accelerator : named<DeviceType>(deviceTypeNames, device);
  term.number = parseNumber(device);
  if (term.type == DeviceType::Any || (!term.type && !term.number && device != "*"))
    return unknownPart(device, "*, cpu, gpu, fpga or a number");
  // Kiln has no sub-devices, so one stands for its whole device.
  for (std::string_view level; levels.next(level);)
    if (level != "*" && !parseNumber(level))
      return unknownPart(level, "* or a number for the sub-device");
  return {};
}

std::string parseSelectorTerm(std::string_view text, Filter &selector) {
  FilterTerm term;
  term.discards = text.starts_with('!');
  text.remove_prefix(term.discards ? 1 : 0);
  const std::size_t colon = text.find(':');
  if (colon == std::string_view::npos)
    return formatted("expected BACKEND:DEVICES, and found '%s'", std::string(text).c_str());
  const std::string_view backend = trimmed(text.substr(0, colon));
  term.backend = backend == "native_cpu" ? Backend::Host : named<Backend>(backendNames, backend);
  if (!term.backend && backend != "*")
    return unknownPart(backend, "* or a back end");
  Fields devices(text.substr(colon + 1), ',');
  std::string fault;
  for (std::string_view device; fault.empty() && devices.next(device);) {
    fault = parseSelectorDevice(device, term);
    selector.push_back(term);
  }
  return fault;
}

} // namespace

std::string parseFilter(std::string_view text, Filter &filter) {
  const std::string lower = lowerCase(text);
  Fields terms(lower, ',');
  std::string fault;
  for (std::string_view term; fault.empty() && terms.next(term);) {
    filter.resize(filter.size() + 1);
    fault = parseFilterTerm(term, filter.back());
  }
  return fault;
}

std::string parseSelector(std::string_view text, Filter &selector) {
  const std::string lower = lowerCase(text);
  Fields terms(lower, ';');
  std::string fault;
  for (std::string_view term; fault.empty() && terms.next(term);)
    if (!term.empty())
      fault = parseSelectorTerm(term, selector);
  return fault;
}

bool isVisible(const Filter &selector, const Capabilities &device, std::uint32_t number) {
  bool anyAccepts = false;
  bool accepted = false;
  for (const FilterTerm &term : selector) {
    const bool matches = term.matchesKind(device) && term.number.value_or(number) == number;
    if (matches && term.discards)
      return false;
    anyAccepts |= !term.discards;
    accepted |= matches;
  }
  return accepted || !anyAccepts;
}

} // namespace kiln::stub
