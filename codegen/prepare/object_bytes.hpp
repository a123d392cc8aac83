// The contents of a variable while the compiler runs the code that sets it.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

namespace llvm {
class Constant;
class DataLayout;
class LLVMContext;
class Type;
} // namespace llvm

namespace kiln {

/// Starts as zeros. An address has no bytes yet, so it is kept whole, and an access to a part of one fails.
/// So does an access beyond the end.
class ObjectBytes {
public:
  ObjectBytes(const llvm::DataLayout &layout, std::uint64_t size) : layout(&layout), bytes(size) {}

  /// Null if it fails.
  llvm::Constant *load(llvm::Type *type, std::uint64_t offset) const;
  bool store(llvm::Constant &value, std::uint64_t offset);
  bool fill(std::uint64_t offset, std::uint64_t size, std::uint8_t byte);
  bool copy(std::uint64_t offset, std::uint64_t size, const ObjectBytes &source, std::uint64_t sourceOffset);

  llvm::Constant *asInitializer(llvm::LLVMContext &context) const;

private:
  using Addresses = std::map<std::uint64_t, llvm::Constant *>;

  /// Whether a range lies within the object, and cuts no address in two.
  bool isWhole(std::uint64_t offset, std::uint64_t size) const;

  const llvm::DataLayout *layout;
  std::vector<std::uint8_t> bytes;
  Addresses addresses; ///< By offset.
};

} // namespace kiln
