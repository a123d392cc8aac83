#include "runtime-stub/format/descriptor_json.hpp"
#include "runtime-stub/format/json_text.hpp"
#include "runtime-stub/format/manifest/check.hpp"
#include "runtime-stub/format/manifest/schema.hpp"
#include "runtime-stub/format/text.hpp"

#include <nlohmann/json.hpp>

namespace kiln::detail {
namespace {

using Json = nlohmann::json;

/// Unwinds to readManifest, and gathers the path to the value on the way.
struct BadValue : std::runtime_error {
  using std::runtime_error::runtime_error;
  std::string path;
};

void expectValue(bool holds, const char *what) {
  if (!holds)
    throw BadValue(std::string("expected ") + what);
}

struct ObjectReader {
  const Json &object;

  static void convert(const Json &json, bool &value) {
    expectValue(json.is_boolean(), "true or false");
    value = json.get<bool>();
  }
  static void convert(const Json &json, std::uint64_t &value) {
    expectValue(json.is_number_unsigned(), "a whole number that is not negative");
    value = json.get<std::uint64_t>();
  }
  static void convert(const Json &json, std::uint32_t &value) {
    std::uint64_t wide = 0;
    convert(json, wide);
    expectValue(wide <= UINT32_MAX, "a number below 2^32");
    value = static_cast<std::uint32_t>(wide);
  }
  static void convert(const Json &json, std::string &value) {
    expectValue(json.is_string(), "a string");
    value = json.get<std::string>();
  }
  static void convert(const Json &json, std::array<std::uint32_t, 3> &values) {
    expectValue(json.is_array() && json.size() == values.size(), "a list of three numbers");
    for (std::size_t i = 0; i < values.size(); ++i)
      convert(json[i], values[i]);
  }
  static void convert(const Json &json, Descriptor &target) {
    auto result = descriptorFromJson(json, UnknownKeys::Ignore);
    if (const auto *problem = std::get_if<Problem>(&result))
      throw BadValue(problem->message);
    target = std::get<Descriptor>(result);
    ObjectReader{json}.required("name", target.name);
  }
  template <class T>
  static void convert(const Json &json, std::vector<T> &values) {
    expectValue(json.is_array(), "a list");
    try {
      for (const Json &element : json)
        convert(element, values.emplace_back());
    } catch (BadValue &error) {
      error.path.insert(0, formatted("[%zu]", values.size() - 1));
      throw;
    }
  }
  template <class T>
  static void convert(const Json &json, T &value) {
    if constexpr (std::is_enum_v<T>) {
      std::string text;
      convert(json, text);
      const auto found = named<T>(schema::namesOf(value), text);
      if (!found)
        throw BadValue(unknownName("value", text, schema::namesOf(value)));
      value = *found;
    } else {
      expectValue(json.is_object(), "an object");
      ObjectReader reader{json};
      schema::keys(reader, value);
    }
  }

  template <class T>
  void required(const char *key, T &value) const {
    try {
      const auto found = object.find(key);
      if (found == object.end())
        throw BadValue("this key is missing");
      convert(*found, value);
    } catch (BadValue &error) {
      error.path.insert(0, formatted(".%s", key));
      throw;
    }
  }
  template <class T>
  void optional(const char *key, T &value, const T & /*fallback*/ = {}) const {
    if (object.contains(key))
      required(key, value);
  }
  void features(FeatureSet &set) const {
    for (std::size_t i = 0; i < featureNames.size(); ++i) {
      bool needed = false;
      optional(featureNames[i], needed);
      if (needed)
        set.add(static_cast<Feature>(i));
    }
  }
  void version(const char *key, Version &value) const {
    std::string text;
    optional(key, text);
    value = parseVersion(text).value_or(0);
    expectValue(text.empty() || value != 0, "a version such as \"1.2\"");
  }
};

Result<Manifest> readDocument(const Json &document) {
  if (!document.is_object() || !document.contains("format") || document["format"] != schema::formatName)
    return Problem{R"(not a Kiln manifest: "format" must be "kiln-manifest")"};
  std::uint32_t version = 0;
  ObjectReader{document}.required("version", version);
  if (version != manifestVersion)
    return Problem{formatted("the manifest has version %u, and this release of Kiln reads version %u",
                             version, manifestVersion)};
  Manifest manifest;
  ObjectReader::convert(document, manifest);
  if (auto problem = checkManifest(manifest))
    return *problem;
  return manifest;
}

} // namespace

Result<Manifest> readManifest(std::string_view json) {
  const auto document = parseJson(json, JsonAuthor::Program);
  if (const auto *problem = std::get_if<Problem>(&document))
    return *problem;
  try {
    return readDocument(std::get<Json>(document));
  } catch (const BadValue &error) {
    return Problem{error.path.substr(error.path.empty() ? 0 : 1) + ": " + error.what()};
  }
}

} // namespace kiln::detail
