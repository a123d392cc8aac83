#pragma once

#include "codegen/base/rewriter.hpp"

namespace kiln {

/// Holds each value of one floating-point type as its bits, in the first of its parts. By itself it handles
/// only the instructions that move such values.
class FloatsAsBits : public Rewriter {
public:
  FloatsAsBits(llvm::Type *real, llvm::StringRef name)
      : Rewriter(real->getContext(), name), real(real),
        bits(builder.getIntNTy(real->getPrimitiveSizeInBits())) {}

protected:
  bool affects(llvm::Type *type) const override { return type == real; }
  PartTypes partTypes(llvm::Type *) override { return {bits}; }
  Parts split(llvm::Constant &constant) override { return {builder.CreateBitCast(&constant, bits)}; }
  std::optional<Parts> rewrite(llvm::Instruction &instruction) override;

  virtual Parts fromBits(llvm::Value *value) { return {value}; }

  llvm::Type *real;
  llvm::Type *bits;
};

} // namespace kiln
