#include "codegen/base/ir.hpp"
#include "codegen/lower/lower.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/Support/Regex.h>

namespace kiln {
using namespace llvm;
namespace {

void findNodes(MDNode &root, SetVector<MDNode *> &seen) {
  size_t next = seen.size();
  for (seen.insert(&root); next < seen.size(); ++next)
    for (const MDOperand &operand : seen[next]->operands())
      if (auto *node = dyn_cast_or_null<MDNode>(operand.get()))
        seen.insert(node);
}

/// Clang calls a type without a name by its place, as in "apply<(lambda at PATH:3:9)>".
std::string withPortablePlaces(const Options &options, StringRef name) {
  static const Regex opening(R"(\((lambda|(unnamed|anonymous)( [a-z]+)?) at )");
  static const Regex closing(R"(:[0-9]+:[0-9]+\))");
  std::string portable;
  SmallVector<StringRef> start;
  SmallVector<StringRef> end;
  while (name.contains(" at ") && opening.match(name, &start) &&
         closing.match(name.substr(start[0].end() - name.begin()), &end)) {
    const StringRef path(start[0].end(), end[0].begin() - start[0].end());
    portable.append(name.begin(), path.begin()).append(portableFileName(options, path));
    name = name.substr(path.end() - name.begin());
  }
  return portable + name.str();
}

Metadata *portableOperand(const Unit &unit, Metadata *operand) {
  LLVMContext &context = unit.module.getContext();
  if (const auto *file = dyn_cast_or_null<DIFile>(operand)) {
    std::string name = portableFileName(unit.options, file->getFilename());
    // PTX has no way to escape a quote.
    std::ranges::replace(name, '"', '_');
    return DIFile::get(context, name, ".");
  }
  if (const auto *text = dyn_cast_or_null<MDString>(operand))
    return MDString::get(context, withPortablePlaces(unit.options, text->getString()));
  return operand;
}

} // namespace

Error settleDebugInfo(Unit &unit) {
  if (!unit.options.debugInfo) {
    StripDebugInfo(unit.module);
    return Error::success();
  }
  SetVector<MDNode *> nodes;
  for (const Instruction *instruction : collect(unit.module))
    if (MDNode *location = instruction->getDebugLoc().getAsMDNode())
      findNodes(*location, nodes);
  // A file is replaced and not renamed, because Clang may have spelt it in two ways that must become one
  // node.
  for (MDNode *node : nodes)
    if (!isa<DIFile>(node))
      for (const auto &[index, operand] : enumerate(node->operands()))
        node->replaceOperandWith(index, portableOperand(unit, operand));
  return Error::success();
}

Error keepOnlyLines(Unit &unit) {
  stripNonLineTableDebugInfo(unit.module);
  return Error::success();
}

} // namespace kiln
