// NumPy's .npy format, versions 1 to 3.
#pragma once

#include "runtime-stub/format/descriptor.hpp"

namespace kiln::rt {

/// Always little-endian and in C order, whatever the file had.
struct NpyArray {
  std::string descr; ///< As Python: '<f4' with its quotes, or a structured type's list.
  std::vector<std::size_t> shape;
  std::size_t itemSize = 0;
  std::string data;

  /// The manifest's name for the element type; "struct" for a structured or opaque one.
  std::string type() const;
  bool operator==(const NpyArray &) const = default;
};

detail::Result<NpyArray> parseNpy(std::string_view file);
std::string printNpy(const NpyArray &array);

} // namespace kiln::rt
