#pragma once

#include <string>
#include <string_view>

namespace kiln::detail {

/// As 64 hexadecimal digits. The stub links no library that has it.
std::string sha256(std::string_view bytes);

} // namespace kiln::detail
