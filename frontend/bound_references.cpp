#include "codegen/base/ir.hpp"
#include "frontend/ast.hpp"

#include <clang/AST/GlobalDecl.h>
#include <clang/CodeGen/ModuleBuilder.h>

namespace kiln {

void markBoundReferences(clang::CodeGenerator &generator) {
  for (llvm::GlobalVariable &global : generator.GetModule()->globals()) {
    if (global.isConstant() || !global.getValueType()->isPointerTy())
      continue;
    const auto *variable =
        llvm::dyn_cast_or_null<clang::VarDecl>(generator.GetDeclForMangledName(global.getName()));
    if (!variable || !variable->getType()->isReferenceType())
      continue;
    for (llvm::User *user : llvm::to_vector(global.users())) {
      auto *binding = llvm::dyn_cast<llvm::StoreInst>(user);
      if (!binding || binding->getPointerOperand() != &global)
        continue;
      llvm::IRBuilder<> builder(binding->getNextNode());
      builder.CreateInvariantStart(&global);
      // The temporary that it keeps alive.
      if (llvm::Value *object = binding->getValueOperand();
          object->getName().starts_with("_ZGR") && !llvm::cast<llvm::GlobalVariable>(object)->isConstant() &&
          variable->getType().getNonReferenceType().isConstantStorage(variable->getASTContext(), true, false))
        builder.CreateInvariantStart(object);
    }
  }
}

} // namespace kiln
