#include "codegen/ir.hpp"
#include "codegen/lower/lower.hpp"

#include <llvm/IR/DebugInfo.h>

namespace kiln {
using namespace llvm;
namespace {

void findFiles(MDNode &root, SmallPtrSetImpl<MDNode *> &seen, SmallVectorImpl<DIFile *> &files) {
  SmallVector<MDNode *> work{&root};
  while (!work.empty()) {
    MDNode *node = work.pop_back_val();
    if (!seen.insert(node).second)
      continue;
    if (auto *file = dyn_cast<DIFile>(node))
      files.push_back(file);
    for (const MDOperand &operand : node->operands())
      if (auto *next = dyn_cast_or_null<MDNode>(operand.get()))
        work.push_back(next);
  }
}

} // namespace

Error settleDebugInfo(Unit &unit) {
  if (!unit.options.debugInfo) {
    StripDebugInfo(unit.module);
    return Error::success();
  }
  SmallPtrSet<MDNode *, 32> seen;
  SmallVector<DIFile *> files;
  for (const Instruction *instruction : collect(unit.module))
    if (MDNode *location = instruction->getDebugLoc().getAsMDNode())
      findFiles(*location, seen, files);
  for (DIFile *file : files)
    file->replaceOperandWith(
        0, MDString::get(file->getContext(), portableFileName(unit.options, file->getFilename())));
  return Error::success();
}

Error keepOnlyLines(Unit &unit) {
  stripNonLineTableDebugInfo(unit.module);
  return Error::success();
}

} // namespace kiln
