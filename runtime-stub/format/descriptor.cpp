#include "runtime-stub/format/descriptor.hpp"

#include "runtime-stub/format/descriptor_json.hpp"
#include "runtime-stub/format/keys.hpp"
#include "runtime-stub/format/presets.hpp"
#include "runtime-stub/format/read_file.hpp"
#include "runtime-stub/format/text.hpp"

#include <cerrno>
#include <cstring>
#include <filesystem>

namespace kiln::detail {
namespace {

constexpr std::size_t maxDescriptorBytes = 1 << 20;

const Preset *findPreset(std::string_view name) {
  for (const Preset &preset : presets())
    if (name == preset.name)
      return &preset;
  return nullptr;
}

Problem unknownHead(const std::string &head) {
  if (named<Backend>(backendNames, head))
    return {formatted("a device type must follow the back end, as in '%s:%s'. The choices are cpu, gpu, "
                      "accelerator, any",
                      head.c_str(), head == "host" ? "cpu" : "gpu")};
  std::vector<std::string_view> names{portableSetName};
  for (const Preset &preset : presets())
    names.emplace_back(preset.name);
  std::string message =
      unknownName("preset", head, names) + "; or a JSON file; or BACKEND:DEVICE_TYPE with one of";
  for (const char *backend : backendNames)
    message.append(backend == backendNames.front() ? " " : ", ").append(backend);
  return {message};
}

/// Adds the keys of "BACKEND:TYPE,KEY=VALUE..." or "PRESET,KEY=VALUE..." to `settings`.
std::optional<Problem> collectSettings(std::string_view text, std::vector<Setting> &settings) {
  Fields fields(text, ',');
  std::string_view field;
  fields.next(field);
  const std::string head = lowerCase(field);
  if (const std::size_t colon = head.find(':'); colon != std::string::npos) {
    settings.push_back({"backend", head.substr(0, colon)});
    settings.push_back({"device_type", head.substr(colon + 1)});
  } else if (const Preset *preset = findPreset(head)) {
    collectSettings(preset->target, settings);
  } else {
    return unknownHead(head);
  }
  while (fields.next(field)) {
    const std::size_t equals = field.find('=');
    if (equals == std::string_view::npos)
      return Problem{"expected KEY=VALUE, such as fp64=off, and found '" + std::string(field) + "'"};
    settings.push_back({std::string(field.substr(0, equals)), std::string(field.substr(equals + 1))});
  }
  return std::nullopt;
}

Result<ParsedTargets> parseStrings(std::span<const std::string> texts) {
  ParsedTargets parsed;
  for (const std::string &text : texts) {
    std::vector<Setting> settings;
    if (auto problem = collectSettings(text, settings))
      return *problem;
    auto result = buildDescriptor(settings);
    if (const auto *problem = std::get_if<Problem>(&result))
      return *problem;
    parsed.targets.emplace_back(std::get<Descriptor>(result)).name = text;
  }
  return parsed;
}

Result<ParsedTargets> parseDescriptors(std::string_view json, const std::string &file) {
  auto result = parseDescriptorText(json);
  if (const auto *problem = std::get_if<Problem>(&result))
    return *problem;
  return ParsedTargets{std::get<std::vector<Descriptor>>(result), file};
}

Result<ParsedTargets> parseFile(const std::string &path) {
  std::string json;
  if (!readUpTo(maxDescriptorBytes, path.c_str(), json))
    return Problem{errno == EFBIG ? "a descriptor file may have at most 1 MiB"
                                  : formatted("cannot read the file: %s", std::strerror(errno))};
  return parseDescriptors(json, path);
}

Result<ParsedTargets> parseAnyForm(const std::string &text) {
  const std::string lower = lowerCase(trimmed(text));
  if (lower.starts_with('{'))
    return parseDescriptors(text, {});
  if (lower == portableSetName)
    return parseStrings(std::vector<std::string>(portableSet().begin(), portableSet().end()));
  if (lower.starts_with(std::string(portableSetName) + ","))
    return Problem{"a set takes no keys; name its targets one by one ('kiln targets' lists them)"};
  if (lower.ends_with(".json") || lower.find('/') != std::string::npos)
    return parseFile(text);
  auto result = parseStrings({&text, 1});
  std::error_code ignored;
  if (std::holds_alternative<Problem>(result) && std::filesystem::is_regular_file(text, ignored))
    return parseFile(text);
  return result;
}

} // namespace

Result<ParsedTargets> parseTargets(std::string_view text) {
  auto result = parseAnyForm(std::string(text));
  if (auto *problem = std::get_if<Problem>(&result))
    problem->message = "target '" + std::string(text) + "': " + problem->message;
  return result;
}

bool namesFile(std::string_view text) {
  std::error_code ignored;
  return lowerCase(text).ends_with(".json") || std::filesystem::exists(text, ignored);
}

std::string print(const Descriptor &target) {
  std::string text = print(target.device);
  if (target.cubin)
    text += *target.cubin ? ",cubin=on" : ",cubin=off";
  if (target.math)
    text += std::string(",math=") + mathNames[static_cast<std::size_t>(*target.math)];
  return text;
}

} // namespace kiln::detail
