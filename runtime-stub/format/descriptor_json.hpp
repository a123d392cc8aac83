// Targets as JSON: in descriptor files, in manifests and in the output of commands.
#pragma once

#include "runtime-stub/format/descriptor.hpp"

#include <nlohmann/json_fwd.hpp>

namespace kiln::detail {

/// The keys that are stated, after "name" if the target has one.
nlohmann::ordered_json toJson(const Descriptor &target);

/// A user's file is checked for misspelt keys; a manifest may come from a later release.
enum class UnknownKeys : std::uint8_t { Refuse, Ignore };

/// Names the result by its printed form.
Result<Descriptor> descriptorFromJson(const nlohmann::json &object, UnknownKeys unknownKeys);

/// Reads one descriptor or an array of them, with comments, trailing commas and a byte-order mark allowed.
Result<std::vector<Descriptor>> parseDescriptorText(std::string_view text);

} // namespace kiln::detail
