#include "codegen/base/ir.hpp"
#include "codegen/legalize/legalize.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/ConstantFolding.h>

namespace kiln {
using namespace llvm;
namespace {

/// A SPIR-V instruction has at most 65,535 words, so a longer array is made of rows.
constexpr uint64_t wordsPerRow = 1 << 14;

class ConstantPool {
public:
  explicit ConstantPool(const DataLayout &layout) : layout(layout) {}

  void reserve(GlobalVariable &global) {
    const Align own = layout.getPreferredAlign(&global);
    align = std::max(align, own);
    const uint64_t offset = offsets[&global] = alignTo(bytes.size(), own);
    bytes.resize(offset + std::max<uint64_t>(layout.getTypeAllocSize(global.getValueType()), 1));
  }

  Error write(Constant &constant, uint64_t offset) {
    Type *type = constant.getType();
    if (constant.isNullValue() || isa<UndefValue>(constant))
      return Error::success();
    if (const auto *data = dyn_cast<ConstantDataSequential>(&constant)) {
      copy(data->getRawDataValues(), bytes.begin() + offset);
      return Error::success();
    }
    if (isa<ConstantAggregate>(constant)) {
      for (const Use &member : constant.operands()) {
        auto *structure = dyn_cast<StructType>(type);
        const uint64_t within =
            structure ? layout.getStructLayout(structure)->getElementOffset(member.getOperandNo())
                      : layout.getTypeAllocSize(member->getType()) * member.getOperandNo();
        if (Error error = write(cast<Constant>(*member), offset + within))
          return error;
      }
      return Error::success();
    }
    const std::optional<APInt> bits = bitsOf(constant);
    if (!bits)
      return unexpected(constant, "pack-constants");
    const unsigned size = layout.getTypeStoreSize(type);
    StoreIntToMemory(bits->zextOrTrunc(size * 8), reinterpret_cast<uint8_t *>(&bytes[offset]), size);
    return Error::success();
  }

  Constant *initializer(LLVMContext &context) const {
    const uint64_t count = divideCeil(bytes.size(), sizeof(uint32_t));
    std::vector<uint32_t> words(count > wordsPerRow ? alignTo(count, wordsPerRow) : count);
    std::memcpy(words.data(), bytes.data(), bytes.size());
    if (count <= wordsPerRow)
      return ConstantDataArray::get(context, words);
    SmallVector<Constant *> rows;
    for (uint64_t first = 0; first < words.size(); first += wordsPerRow)
      rows.push_back(ConstantDataArray::get(context, ArrayRef(words).slice(first, wordsPerRow)));
    return ConstantArray::get(ArrayType::get(rows.front()->getType(), rows.size()), rows);
  }

  MapVector<GlobalVariable *, uint64_t> offsets;
  Align align{4};
  bool holdsPointers = false;

private:
  std::optional<APInt> bitsOf(Constant &constant) {
    if (const auto *integer = dyn_cast<ConstantInt>(&constant))
      return integer->getValue();
    if (const auto *real = dyn_cast<ConstantFP>(&constant))
      return real->getValueAPF().bitcastToAPInt();
    GlobalValue *base = nullptr;
    if (APInt within;
        IsConstantOffsetFromGlobal(&constant, base, within, layout) && isa<GlobalVariable>(base)) {
      holdsPointers = true;
      return within + offsets.lookup(cast<GlobalVariable>(base)) + (tagOf(ConstantSpace) << tagShift);
    }
    if (Operator::getOpcode(&constant) == Instruction::IntToPtr)
      return bitsOf(cast<Constant>(*constant.getOperand(0)));
    return std::nullopt;
  }

  const DataLayout &layout;
  std::vector<char> bytes;
};

} // namespace

Error packConstants(Unit &unit) {
  ConstantPool pool(unit.module.getDataLayout());
  for (GlobalVariable &global : unit.module.globals())
    if (global.isConstant() && global.hasInitializer())
      pool.reserve(global);
  if (pool.offsets.empty())
    return Error::success();
  for (const auto &[global, offset] : pool.offsets)
    if (Error error = pool.write(*global->getInitializer(), offset))
      return error;

  IRBuilder<> builder(unit.module.getContext());
  Constant *initializer = pool.initializer(builder.getContext());
  auto *packed =
      new GlobalVariable(unit.module, initializer->getType(), true, GlobalValue::InternalLinkage, initializer,
                         "constants", nullptr, GlobalValue::NotThreadLocal, ConstantSpace);
  packed->setAlignment(pool.align);
  if (pool.holdsPointers)
    packed->addAttribute(holdsPointersAttribute);
  Constant *start = ConstantExpr::getAddrSpaceCast(packed, builder.getPtrTy());
  for (const auto &[global, offset] : pool.offsets) {
    global->replaceAllUsesWith(builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), start, offset));
    global->eraseFromParent();
  }
  return Error::success();
}

} // namespace kiln
