#include "codegen/base/extract.hpp"

#include "codegen/base/ir.hpp"
#include "codegen/base/llvm_version/llvm.hpp"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <deque>

namespace kiln {
using namespace llvm;
namespace {

class Extractor final : public ValueMaterializer {
public:
  explicit Extractor(Module &into) : into(into) {}

  Function *copy(const Function &entry) {
    auto *result = cast<Function>(MapValue(&entry, copies, flags, nullptr, this));
    while (!pending.empty()) {
      const auto [from, to] = pending.front();
      pending.pop_front();
      if (const auto *function = dyn_cast<Function>(from))
        copyBody(*function, cast<Function>(*to));
      else
        copyValue(cast<GlobalVariable>(*from), cast<GlobalVariable>(*to));
    }
    return result;
  }

  Value *materialize(Value *value) override {
    if (const auto *alias = dyn_cast<GlobalAlias>(value))
      return MapValue(alias->getAliaseeObject(), copies, flags, nullptr, this);
    const auto *from = dyn_cast<GlobalObject>(value);
    if (!from)
      return nullptr;
    const bool defined = !from->isDeclaration() && !isa<GlobalIFunc>(from);
    const auto linkage = defined ? GlobalValue::InternalLinkage : GlobalValue::ExternalLinkage;
    GlobalObject *to = nullptr;
    if (const auto *variable = dyn_cast<GlobalVariable>(from)) {
      auto *copy = new GlobalVariable(into, variable->getValueType(), variable->isConstant(), linkage,
                                      nullptr, variable->getName());
      copy->setAlignment(variable->getAlign());
      copy->setThreadLocal(variable->isThreadLocal());
      copy->setUnnamedAddr(variable->getUnnamedAddr());
      to = copy;
    } else {
      auto *copy = Function::Create(cast<FunctionType>(from->getValueType()), linkage, from->getName(), into);
      if (const auto *function = dyn_cast<Function>(from)) {
        copy->setAttributes(function->getAttributes());
        copy->setCallingConv(function->getCallingConv());
      }
      to = copy;
    }
    if (defined)
      pending.emplace_back(from, to);
    return to;
  }

private:
  /// A constant that is set at start-up brings along the function that sets it.
  void copyValue(const GlobalVariable &from, GlobalVariable &to) {
    to.setInitializer(MapValue(from.getInitializer(), copies, flags, nullptr, this));
    if (from.isConstant())
      return;
    for (const User *user : to_vector(from.users()))
      if (const auto *call = dyn_cast<IntrinsicInst>(user);
          call && call->getIntrinsicID() == Intrinsic::invariant_start && call->getModule() != &into)
        MapValue(call->getFunction(), copies, flags, nullptr, this);
  }

  void copyBody(const Function &from, Function &to) {
    for (const auto &[original, copy] : zip(from.args(), to.args()))
      copies[&original] = &copy;
    for (const BasicBlock &block : from)
      copies[&block] = CloneBasicBlock(&block, copies, "", &to);
    if (from.hasPersonalityFn())
      to.setPersonalityFn(from.getPersonalityFn());
    RemapFunction(to, copies, flags, nullptr, this);
    if (DISubprogram *subprogram = from.getSubprogram()) {
      to.setSubprogram(subprogram);
      if (units.insert(subprogram->getUnit()).second)
        into.getOrInsertNamedMetadata("llvm.dbg.cu")->addOperand(subprogram->getUnit());
    }
  }

  // Both modules live in one context, so they can share their metadata.
  static constexpr RemapFlags flags = RF_NoModuleLevelChanges;
  Module &into;
  ValueToValueMapTy copies;
  std::deque<std::pair<const GlobalObject *, GlobalObject *>> pending;
  SmallPtrSet<const DICompileUnit *, 2> units;
};

} // namespace

std::unique_ptr<Module> extractKernel(const Function &entry) {
  const Module &whole = *entry.getParent();
  auto module = std::make_unique<Module>("kernel", whole.getContext());
  module->setTargetTriple(whole.getTargetTriple());
  module->setDataLayout(whole.getDataLayout());
  compat::copyDebugFormat(whole, *module);
  module->addModuleFlag(Module::Warning, "Debug Info Version", DEBUG_METADATA_VERSION);
  for (const NamedMDNode &node : whole.named_metadata())
    if (node.getName().starts_with("kiln."))
      for (const MDNode *operand : node.operands())
        module->getOrInsertNamedMetadata(node.getName())->addOperand(const_cast<MDNode *>(operand));

  Function *copy = Extractor(*module).copy(entry);
  copy->setLinkage(GlobalValue::ExternalLinkage);
  copy->setName(entrySymbol);
  return module;
}

} // namespace kiln
