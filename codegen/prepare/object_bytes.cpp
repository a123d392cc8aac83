#include "codegen/prepare/object_bytes.hpp"

#include <llvm/IR/Constants.h>
#include <llvm/IR/DataLayout.h>

namespace kiln {
using namespace llvm;
namespace {

constexpr uint64_t addressBytes = 8;

/// Calls `visit` with the type and offset of each member of a struct, array or vector, while it returns true.
bool allMembers(const DataLayout &layout, Type *whole, function_ref<bool(Type *, uint64_t)> visit) {
  if (auto *structure = dyn_cast<StructType>(whole))
    return all_of(seq(structure->getNumElements()), [&](unsigned index) {
      return visit(structure->getElementType(index),
                   layout.getStructLayout(structure)->getElementOffset(index));
    });
  Type *element = whole->getContainedType(0);
  const uint64_t size = layout.getTypeAllocSize(element);
  if (whole->isVectorTy() && layout.getTypeSizeInBits(element) != 8 * size)
    return false;
  const uint64_t count =
      whole->isArrayTy() ? whole->getArrayNumElements() : cast<FixedVectorType>(whole)->getNumElements();
  return all_of(seq(count), [&](uint64_t index) { return visit(element, index * size); });
}

bool hasMembers(const Type *type) { return type->isAggregateType() || type->isVectorTy(); }

} // namespace

bool ObjectBytes::isWhole(uint64_t offset, uint64_t size) const {
  const auto cuts = [&](uint64_t place) {
    const auto next = addresses.lower_bound(place);
    return next != addresses.begin() && std::prev(next)->first + addressBytes > place;
  };
  return offset <= bytes.size() && size <= bytes.size() - offset && !cuts(offset) && !cuts(offset + size);
}

Constant *ObjectBytes::load(Type *type, uint64_t offset) const {
  if (hasMembers(type)) {
    SmallVector<Constant *> members;
    if (!allMembers(*layout, type, [&](Type *member, uint64_t start) {
          return members.emplace_back(load(member, offset + start));
        }))
      return nullptr;
    if (auto *structure = dyn_cast<StructType>(type))
      return ConstantStruct::get(structure, members);
    return type->isArrayTy() ? ConstantArray::get(cast<ArrayType>(type), members)
                             : ConstantVector::get(members);
  }
  const uint64_t size = layout->getTypeStoreSize(type);
  if (!isWhole(offset, size))
    return nullptr;
  if (const auto found = addresses.lower_bound(offset);
      found != addresses.end() && found->first < offset + size) {
    Constant *address = found->second;
    if (address->getType() == type)
      return address;
    if (type->isPointerTy())
      return ConstantExpr::getIntToPtr(address, type);
    return type->isIntegerTy(8 * addressBytes) ? ConstantExpr::getPtrToInt(address, type) : nullptr;
  }
  APInt bits(8 * size, 0);
  LoadIntFromMemory(bits, &bytes[offset], size);
  Constant *number = ConstantInt::get(type->getContext(), bits.trunc(layout->getTypeSizeInBits(type)));
  return type->isPointerTy() ? ConstantExpr::getIntToPtr(number, type)
                             : ConstantExpr::getBitCast(number, type);
}

bool ObjectBytes::store(Constant &value, uint64_t offset) {
  const uint64_t size = layout->getTypeStoreSize(value.getType());
  if (!fill(offset, size, 0))
    return false;
  if (value.isNullValue() || isa<UndefValue>(value))
    return true;
  if (unsigned index = 0; hasMembers(value.getType()))
    return allMembers(*layout, value.getType(), [&](Type *, uint64_t start) {
      Constant *member = value.getAggregateElement(index++);
      return member && store(*member, offset + start);
    });
  if (const auto *real = dyn_cast<ConstantFP>(&value))
    StoreIntToMemory(real->getValueAPF().bitcastToAPInt(), &bytes[offset], size);
  else if (const auto *integer = dyn_cast<ConstantInt>(&value))
    StoreIntToMemory(integer->getValue(), &bytes[offset], size);
  else
    return size == addressBytes && addresses.emplace(offset, &value).second;
  return true;
}

bool ObjectBytes::fill(uint64_t offset, uint64_t size, uint8_t byte) {
  if (!isWhole(offset, size))
    return false;
  addresses.erase(addresses.lower_bound(offset), addresses.lower_bound(offset + size));
  std::fill_n(bytes.data() + offset, size, byte);
  return true;
}

bool ObjectBytes::copy(uint64_t offset, uint64_t size, const ObjectBytes &source, uint64_t sourceOffset) {
  if (!isWhole(offset, size) || !source.isWhole(sourceOffset, size))
    return false;
  // The ranges may overlap.
  const Addresses moved(source.addresses.lower_bound(sourceOffset),
                        source.addresses.lower_bound(sourceOffset + size));
  addresses.erase(addresses.lower_bound(offset), addresses.lower_bound(offset + size));
  for (const auto &[start, address] : moved)
    addresses.emplace(start - sourceOffset + offset, address);
  std::memmove(bytes.data() + offset, source.bytes.data() + sourceOffset, size);
  return true;
}

Constant *ObjectBytes::asInitializer(LLVMContext &context) const {
  SmallVector<Constant *> pieces;
  uint64_t done = 0;
  const auto addBytesUpTo = [&](uint64_t end) {
    if (end > done)
      pieces.push_back(ConstantDataArray::get(context, ArrayRef(bytes).slice(done, end - done)));
  };
  for (const auto &[offset, address] : addresses) {
    addBytesUpTo(offset);
    pieces.push_back(address);
    done = offset + addressBytes;
  }
  addBytesUpTo(bytes.size());
  return pieces.size() == 1 ? pieces.front() : ConstantStruct::getAnon(context, pieces, true);
}

} // namespace kiln
