// The frame of the passes that replace each value of some types with a list of simpler values.
#pragma once

#include "codegen/base/ir.hpp"

namespace kiln {

class Rewriter {
public:
  using Parts = llvm::SmallVector<llvm::Value *, 2>;
  using PartTypes = llvm::SmallVector<llvm::Type *, 2>;

  Rewriter(llvm::LLVMContext &context, llvm::StringRef name) : builder(context), name(name) {}
  virtual ~Rewriter() = default;

  /// Rewrites every instruction that makes or uses an affected value. Expects no affected parameters.
  llvm::Error run(llvm::Module &module);

protected:
  virtual bool affects(llvm::Type *type) const = 0;
  virtual PartTypes partTypes(llvm::Type *type) = 0;
  /// Never called for undefined values, which become zeros.
  virtual Parts split(llvm::Constant &constant) = 0;
  /// The parts of the instruction's result (one if its type is not affected), or nothing if it is unknown.
  /// Phis, freezes and selects on one condition are handled already.
  virtual std::optional<Parts> rewrite(llvm::Instruction &instruction) = 0;

  /// A value that is not affected is its own only part.
  Parts partsOf(llvm::Value *value);

  /// Accesses `offset` bytes into what a load or a store accesses, in its manner.
  llvm::Value *loadPart(const llvm::LoadInst &whole, llvm::Type *type, std::uint64_t offset);
  void storePart(const llvm::StoreInst &whole, llvm::Value *part, std::uint64_t offset);

  llvm::IRBuilder<> builder;

private:
  llvm::Error run(llvm::Function &function);
  std::optional<Parts> rewriteAny(llvm::Instruction &instruction);

  llvm::StringRef name;
  llvm::DenseMap<const llvm::Value *, Parts> parts;
};

} // namespace kiln
