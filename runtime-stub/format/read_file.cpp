#include "runtime-stub/format/read_file.hpp"

#include <cerrno>
#include <cstdio>

namespace kiln::detail {

bool readUpTo(std::size_t mostBytes, const char *path, std::string &bytes) {
  std::FILE *file = std::fopen(path, "rbe");
  if (file == nullptr)
    return false;
  char block[1 << 14];
  for (std::size_t count = 1; count > 0 && bytes.size() <= mostBytes;)
    bytes.append(block, count = std::fread(block, 1, sizeof block, file));
  const int failure = std::ferror(file) != 0 ? errno : bytes.size() > mostBytes ? EFBIG : 0;
  std::fclose(file);
  errno = failure;
  return failure == 0;
}

} // namespace kiln::detail
