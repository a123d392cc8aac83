// From text to JSON, within limits, and back to a line of the text.
#pragma once

#include "runtime-stub/format/descriptor.hpp"

#include <nlohmann/json_fwd.hpp>

namespace kiln::detail {

inline constexpr unsigned deepestJson = 64;

/// What people write may have comments and trailing commas.
enum class JsonAuthor : std::uint8_t { Program, Person };

Result<nlohmann::json> parseJson(std::string_view text, JsonAuthor author);

/// In a valid text that is one object or a list, the line of a key of element `index`, in any letter case. If
/// it has no such key, the line of the element.
std::size_t lineOfKey(std::string_view text, std::size_t index, std::string_view key);

} // namespace kiln::detail
