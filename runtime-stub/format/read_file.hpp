#pragma once

#include <string>

namespace kiln::detail {

/// Appends a file or a pipe to `bytes`. False, with errno set, if that fails; EFBIG says that it holds more
/// than `mostBytes`.
bool readUpTo(std::size_t mostBytes, const char *path, std::string &bytes);

} // namespace kiln::detail
