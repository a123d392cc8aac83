// Reads a shader's SPIR-V, and suits it to the device.
#pragma once

#include "runtime-stub/format/launch_abi.hpp"

#include <vector>

namespace kiln::stub::vk {

using Words = std::vector<std::uint32_t>;

bool namesEntry(std::string_view binary, const char *symbol);
bool usesDoubles(std::string_view binary);
bool exchangesInSubgroups(std::string_view binary);
/// Whether it can be dispatched in parts. Unless it can be told not to, a shader that reads the number of
/// groups holds its group's index against that.
bool takesBaseGroup(std::string_view binary);

/// `preservedWidths` is the sum of the widths whose subnormals it should keep.
void suitFloatModes(Words &words, bool dropsFloatRounding, std::uint32_t preservedWidths);

/// If the shader can read its constants from a buffer, takes them out of it.
Words takeConstants(std::string_view binary, Words &words);

} // namespace kiln::stub::vk
