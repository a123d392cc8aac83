#include "codegen/base/write_in_place.hpp"

#include <llvm/Support/raw_ostream.h>

namespace kiln {
using namespace llvm;

std::error_code writeInPlace(const std::string &path, StringRef contents,
                             sys::fs::CreationDisposition disposition) {
  std::error_code code;
  raw_fd_ostream out(path, code, disposition);
  if (code)
    return code;
  out << contents;
  out.close();
  code = out.error();
  out.clear_error();
  return code;
}

} // namespace kiln
