#include "codegen/base/unit.hpp"

#include "codegen/base/ir.hpp"
#include "codegen/base/write_in_place.hpp"

#include <llvm/IR/Verifier.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/FormatVariadic.h>

#include <atomic>

namespace kiln {
using namespace llvm;

Error verify(const Module &module, StringRef after) {
  std::string problems;
  raw_string_ostream out(problems);
  if (verifyModule(module, &out))
    return internalError("invalid IR after " + after + ": " + problems);
  return Error::success();
}

void keepFile(const Unit &unit, const Twine &suffix, StringRef contents) {
  if (unit.options.keepDirectory.empty())
    return;
  static std::atomic<unsigned> sequence;
  const std::string path = formatv("{0}/{1}.{2,0+4}.{3}", unit.options.keepDirectory, symbolFor(unit.source),
                                   sequence++, suffix.str());
  if (!sys::fs::create_directories(unit.options.keepDirectory))
    (void)writeInPlace(path, contents).value();
}

Pipeline joined(std::initializer_list<Pipeline> parts) {
  Pipeline all;
  for (const Pipeline &part : parts)
    append_range(all, part);
  return all;
}

Error runPasses(Unit &unit, ArrayRef<Pass> passes) {
  for (const Pass &pass : passes) {
    if (Error error = pass.run(unit))
      return error;
    if (unit.options.keepDirectory.empty())
      continue;
    std::string text;
    raw_string_ostream(text) << unit.module;
    keepFile(unit, Twine(pass.name) + ".ll", text);
    if (Error error = verify(unit.module, pass.name))
      return error;
  }
  return Error::success();
}

} // namespace kiln
