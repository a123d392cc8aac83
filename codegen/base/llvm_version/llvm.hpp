// One spelling for what LLVM 19 and 22 spell differently. Nothing outside this folder asks for the version.
#pragma once

#include <llvm/ADT/MapVector.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/TargetParser/Triple.h>

namespace llvm {
class SCEVPredicate;
}

namespace kiln::compat {

#if LLVM_VERSION_MAJOR == 19

/// Whether SPIR-V comes from Khronos's translator, and not from LLVM's own back end.
inline constexpr bool hasTranslator = true;

/// Whether the AMDGPU back end adds the waits that gfx12 needs around its scalar registers.
inline constexpr bool knowsGfx12Hazards = false;

/// The passes that give each loop one entry.
inline const std::string fixIrreducible = "lower-switch,fix-irreducible";

using VariableOffsets = llvm::MapVector<llvm::Value *, llvm::APInt>;
using ScevPredicates = llvm::SmallPtrSet<const llvm::SCEVPredicate *, 4>;
using ComparePredicate = llvm::CmpInst::Predicate;

inline std::string triple(llvm::StringRef name) { return name.str(); }
inline llvm::Instruction *position(llvm::Instruction *instruction) { return instruction; }
inline llvm::Intrinsic::ID intrinsicNamed(llvm::StringRef name) {
  return llvm::Function::lookupIntrinsicID(name);
}

template <class ModuleOrFunction>
void copyDebugFormat(const ModuleOrFunction &from, ModuleOrFunction &to) {
  to.setIsNewDbgInfoFormat(from.IsNewDbgInfoFormat);
}

#else

inline constexpr bool hasTranslator = false;
inline constexpr bool knowsGfx12Hazards = true;

/// The last one drops a phi's value where it redirects only one of a block's two edges.
inline const std::string fixIrreducible = "lower-switch,break-crit-edges,fix-irreducible";

using VariableOffsets = llvm::SmallMapVector<llvm::Value *, llvm::APInt, 4>;
using ScevPredicates = llvm::SmallVector<const llvm::SCEVPredicate *, 4>;
using ComparePredicate = llvm::CmpPredicate;

inline llvm::Triple triple(llvm::StringRef name) { return llvm::Triple(name); }
inline llvm::BasicBlock::iterator position(llvm::Instruction *instruction) {
  return instruction->getIterator();
}
inline llvm::Intrinsic::ID intrinsicNamed(llvm::StringRef name) {
  return llvm::Intrinsic::lookupIntrinsicID(name);
}

template <class ModuleOrFunction>
void copyDebugFormat(const ModuleOrFunction &, ModuleOrFunction &) {}

#endif

/// Calls an intrinsic that has no arguments and is not overloaded.
inline llvm::CallInst *callIntrinsic(llvm::IRBuilder<> &builder, llvm::Intrinsic::ID id) {
  return builder.CreateIntrinsic(id, llvm::ArrayRef<llvm::Type *>(), llvm::ArrayRef<llvm::Value *>());
}

} // namespace kiln::compat
