#include "codegen/optimize/coarsen/coarsen.hpp"

#include <llvm/Transforms/Utils/BasicBlockUtils.h>

namespace kiln {
using namespace llvm;
namespace {

/// Bytes that are held in integers of up to a word, by their offsets.
class ByteImage {
public:
  explicit ByteImage(IRBuilder<> &builder) : builder(builder) {}

  /// Later bytes replace earlier ones.
  void put(int64_t offset, Value *value) {
    const unsigned size = value->getType()->getPrimitiveSizeInBits() / 8;
    const unsigned unit = std::min(size, 4U);
    Type *type = builder.getIntNTy(unit * 8);
    value = builder.CreateBitCast(value, size == unit ? type : FixedVectorType::get(type, size / unit));
    for (unsigned start = 0; start < size; start += unit) {
      Value *holder = size == unit ? value : builder.CreateExtractElement(value, start / unit);
      for (unsigned byte = 0; byte < unit; ++byte)
        bytes[offset + start + byte] = {holder, byte};
    }
  }

  Value *get(int64_t offset, Type *type) {
    const unsigned size = type->getPrimitiveSizeInBits() / 8;
    if (size <= 4)
      return builder.CreateBitCast(integer(offset, size), type);
    Value *words = PoisonValue::get(FixedVectorType::get(builder.getInt32Ty(), size / 4));
    for (unsigned start = 0; start < size; start += 4)
      words = builder.CreateInsertElement(words, integer(offset + start, 4), start / 4);
    return builder.CreateBitCast(words, type);
  }

private:
  struct Source {
    Value *holder;
    unsigned byte;
    bool operator==(const Source &) const = default;
  };

  Value *integer(int64_t offset, unsigned size) {
    Value *result = nullptr;
    for (unsigned start = 0, run = 0; start < size; start += run) {
      const Source first = bytes.at(offset + start);
      for (run = 1;
           start + run < size && bytes.at(offset + start + run) == Source{first.holder, first.byte + run};)
        ++run;
      Value *part =
          builder.CreateTrunc(builder.CreateLShr(first.holder, first.byte * 8), builder.getIntNTy(run * 8));
      part = builder.CreateShl(builder.CreateZExt(part, builder.getIntNTy(size * 8)), start * 8);
      result = result ? builder.CreateOr(result, part) : part;
    }
    return result;
  }

  IRBuilder<> &builder;
  std::map<int64_t, Source> bytes;
};

/// Builds the new body beside the old one.
class Jammer {
public:
  Jammer(Argument &item, const LaneAnalysis &analysis, const AccessPlan &plan, unsigned lanes)
      : body(*item.getParent()), analysis(analysis), builder(body.getContext()), copies(lanes) {
    for (const AccessGroup &group : plan.groups)
      for (const AccessGroup::Member &member : group.members)
        groupOf[member.access] = &group;
    builder.SetInsertPoint(BasicBlock::Create(body.getContext(), "lanes", &body, &body.front()));
    for (unsigned lane = 0; lane < lanes; ++lane)
      copies[lane][&item] = builder.CreateAdd(&item, builder.getInt64(lane), "", true, true);
  }

  void run() {
    for (const LaneAnalysis::Segment &segment : analysis.segments) {
      const unsigned lanes = copies.size();
      for (unsigned lane = 0; lane < lanes; lane += segment.diverges ? 1 : lanes)
        copySegment(segment, lane, segment.diverges ? lane + 1 : lanes);
    }
    builder.CreateRetVoid();
    EliminateUnreachableBlocks(body);
  }

private:
  Value *in(unsigned lane, Value *value) {
    Value *copy = copies[lane].lookup(value);
    return copy ? copy : value;
  }

  /// Appends the segment for the lanes from `first` up to `end`, which all take the same path through it.
  void copySegment(const LaneAnalysis::Segment &segment, unsigned first, unsigned end) {
    for (BasicBlock *block : segment.blocks) {
      BasicBlock *copy = block == segment.blocks.front() ? builder.GetInsertBlock()
                                                         : BasicBlock::Create(body.getContext(), "", &body);
      for (unsigned lane = first; lane < end; ++lane)
        copies[lane][block] = copy;
    }
    SmallVector<std::pair<PHINode *, unsigned>> phis;
    for (BasicBlock *block : segment.blocks) {
      builder.SetInsertPoint(cast<BasicBlock>(in(first, block)));
      for (Instruction &instruction : *block) {
        builder.SetCurrentDebugLocation(instruction.getDebugLoc());
        if (const AccessGroup *group = groupOf.lookup(&instruction)) {
          if (&instruction == (group->stores ? group->members.back() : group->members.front()).access)
            access(*group);
          continue;
        }
        if (instruction.isTerminator() && block == segment.blocks.back())
          continue;
        Instruction *copy = nullptr;
        for (unsigned lane = first; lane < end; ++lane) {
          if (!copy || analysis.varies(&instruction)) {
            copy = builder.Insert(instruction.clone());
            if (auto *phi = dyn_cast<PHINode>(copy))
              phis.emplace_back(phi, lane);
            else
              remap(*copy, lane);
          }
          copies[lane][&instruction] = copy;
        }
      }
    }
    for (const auto &[phi, lane] : phis) {
      remap(*phi, lane);
      for (unsigned i = 0; i < phi->getNumIncomingValues(); ++i)
        phi->setIncomingBlock(i, cast<BasicBlock>(in(lane, phi->getIncomingBlock(i))));
    }
  }

  void remap(Instruction &copy, unsigned lane) {
    for (Use &operand : copy.operands())
      operand.set(in(lane, operand));
    // What `__restrict` promises within one item does not hold between lanes.
    copy.setMetadata(LLVMContext::MD_alias_scope, nullptr);
    copy.setMetadata(LLVMContext::MD_noalias, nullptr);
  }

  void access(const AccessGroup &group) {
    const AccessGroup::Member &anchor = group.members.front();
    const auto forEachMember = [&](function_ref<void(Instruction &, unsigned, int64_t)> visit) {
      for (const AccessGroup::Member &member : group.members)
        for (unsigned lane = 0; lane < copies.size(); ++lane)
          visit(*member.access, lane, member.offset + lane * group.stride);
    };
    ByteImage image(builder);
    if (group.stores)
      forEachMember([&](Instruction &store, unsigned lane, int64_t offset) {
        image.put(offset, in(lane, store.getOperand(0)));
      });

    for (const auto &[offset, size] : group.pieces) {
      Value *address = builder.CreatePtrAdd(in(0, getLoadStorePointerOperand(anchor.access)),
                                            builder.getInt64(offset - anchor.offset));
      Type *type = size <= 4 ? static_cast<Type *>(builder.getIntNTy(size * 8))
                             : FixedVectorType::get(builder.getInt32Ty(), size / 4);
      if (group.stores)
        builder.CreateAlignedStore(image.get(offset, type), address, Align(size));
      else // The freeze also keeps LLVM from cutting the load up again.
        image.put(offset, builder.CreateFreeze(builder.CreateAlignedLoad(type, address, Align(size))));
    }

    if (!group.stores)
      forEachMember([&](Instruction &load, unsigned lane, int64_t offset) {
        copies[lane][&load] = image.get(offset, load.getType());
      });
  }

  Function &body;
  const LaneAnalysis &analysis;
  IRBuilder<> builder;
  std::vector<DenseMap<const Value *, Value *>> copies;
  DenseMap<const Instruction *, const AccessGroup *> groupOf;
};

} // namespace

void jamLanes(Argument &item, const LaneAnalysis &analysis, const AccessPlan &plan, unsigned lanes) {
  Jammer(item, analysis, plan, lanes).run();
}

} // namespace kiln
