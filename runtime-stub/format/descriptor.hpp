// Targets as users write them: strings, presets and JSON files. Needs no LLVM.
#pragma once

#include "runtime-stub/format/requirements.hpp"

#include <variant>

namespace kiln::detail {

/// Whose `<cmath>` a binary uses: the key `math`.
enum class MathLibrary : std::uint8_t { Device, Portable };
inline constexpr std::array mathNames{"device", "portable"};

/// A device to build for.
struct Descriptor {
  std::string name; ///< The text given to --target, or for a file its printed form.
  Capabilities device;
  std::optional<bool> cubin;       ///< Unset: a cubin where ptxas is found.
  std::optional<MathLibrary> math; ///< Unset: the device's own where it is found.

  bool operator==(const Descriptor &) const = default;
};

/// A message for the user about input that is at fault.
struct Problem {
  std::string message;
  std::string key{}; ///< The descriptor's key that it is about, if any.
};

template <class T>
using Result = std::variant<T, Problem>;

struct ParsedTargets {
  std::vector<Descriptor> targets; ///< Several for a set such as `portable`.
  std::string file;                ///< The descriptor file that was read, if any.
};

/// Reads one value of --target: a string, a preset, a set or the path of a JSON file.
Result<ParsedTargets> parseTargets(std::string_view text);

/// Whether a value of --target that is at fault was meant as a file.
bool namesFile(std::string_view text);

/// The target as a string that parses back to it.
std::string print(const Descriptor &target);

/// What `kiln targets` prints: each preset and set, spelled out.
std::string describePresets(bool asJson);

} // namespace kiln::detail
