#include "targets/spirv/translate.hpp"

#include "codegen/base/installation.hpp"
#include "codegen/base/ir.hpp"
#include "codegen/base/llvm_version/llvm.hpp"
#include "targets/spirv/tools.hpp"

#include <llvm/IR/DebugInfo.h>

namespace kiln {
using namespace llvm;
namespace {

/// "+a,+b"
std::string enabledExtensions(const Unit &unit) {
  std::string list;
  for (const std::string &extension : unit.variant.requirements.extensions)
    list += (list.empty() ? "+" : ",+") + extension;
  return list;
}

/// It writes the lowest version that serves, but uses what the limit allows for hints.
Expected<std::string> runTranslator(StringRef program, const Unit &unit, detail::Version limit) {
  const std::string version = "--spirv-max-version=" + detail::printVersion(limit);
  const std::string enabled = enabledExtensions(unit);
  const std::string extensions = "--spirv-ext=-all" + (enabled.empty() ? "" : "," + enabled);
  Expected<std::string> bytes =
      runFilter(program, {version, extensions, "--spirv-fp-contract=off", "INPUT", "-o", "OUTPUT"},
                toBitcode(unit.module));
  if (!bytes)
    return bytes.takeError();
  return withoutDebugInstructions(*bytes);
}

/// LLVM 22 folds two conversions in a row into an operation whose operand keeps the first one's width.
void separateConversions(Module &module) {
  for (CastInst *outer : collect<CastInst>(module))
    if (isa<TruncInst, ZExtInst, SExtInst>(outer) && isa<TruncInst, ZExtInst, SExtInst>(outer->getOperand(0)))
      outer->setOperand(0, IRBuilder<>(outer).CreateFreeze(outer->getOperand(0)));
}

/// The back end would name OpenCL C++, and for such a module PoCL 7.1 gives all groups the same local
/// variables.
void claimOpenClC(Module &module) {
  IRBuilder<> builder(module.getContext());
  Metadata *version[] = {ConstantAsMetadata::get(builder.getInt32(2)),
                         ConstantAsMetadata::get(builder.getInt32(0))};
  module.getOrInsertNamedMetadata("opencl.ocl.version")
      ->addOperand(MDNode::get(module.getContext(), version));
}

/// It writes the version that its triple names, and no lines. Its own optimizations would undo the
/// legalizing.
Expected<std::string> runLlvmBackEnd(StringRef program, Unit &unit, detail::Version limit) {
  StripDebugInfo(unit.module);
  separateConversions(unit.module);
  claimOpenClC(unit.module);
  const std::string triple = "-mtriple=spirv64v" + detail::printVersion(limit) + "-unknown-unknown";
  const std::string extensions = "--spirv-ext=" + enabledExtensions(unit);
  SmallVector<StringRef> arguments{triple, "-O0", "-filetype=obj", "INPUT", "-o", "OUTPUT"};
  if (!unit.variant.requirements.extensions.empty())
    arguments.push_back(extensions);
  return runFilter(program, arguments, toBitcode(unit.module));
}

} // namespace

Expected<std::string> translateToSpirv(Unit &unit, detail::Version limit) {
  const std::optional<std::string> program = findProgram(KILN_SPIRV_TRANSLATOR);
  if (!program)
    return internalError("cannot find the SPIR-V translator " KILN_SPIRV_TRANSLATOR);
  return compat::hasTranslator ? runTranslator(*program, unit, limit) : runLlvmBackEnd(*program, unit, limit);
}

std::string describeTranslator() {
  return compat::hasTranslator ? "SPIR-V translator " KILN_SPIRV_TRANSLATOR : "LLVM's SPIR-V back end";
}

} // namespace kiln
