// Grouped kernels without races. The generator tracks how each shared object may have been used since the
// last barrier, and puts a barrier before any use that would conflict with that.
#include "test/random/dice.hpp"
#include "test/random/source.hpp"

#include <array>
#include <utility>

namespace kiln::test {
namespace {

/// How the items of a group use a shared object. Each object has one item as its leader.
enum Use : std::uint8_t { ReadOwn = 1, WriteOwn = 2, ReadAny = 4, Atomic = 8, ByLeader = 16 };

unsigned conflictsOf(Use use) {
  const unsigned harmless = use == ReadOwn    ? ReadOwn | WriteOwn | ReadAny
                            : use == WriteOwn ? ReadOwn | WriteOwn
                            : use == ReadAny  ? ReadOwn | ReadAny
                                              : use;
  return ~harmless & 31U;
}

/// A local scalar, three local arrays, and the group's part of a global array.
constexpr std::array objectNames{"total", "words", "mixed", "dynamic", "tile"};
constexpr unsigned scalarObject = 0, mixedObject = 2, bitsPerObject = 5;
/// The uses of all objects, `bitsPerObject` for each.
using Uses = std::uint32_t;

constexpr unsigned deepestNest = 3, groupCount = 3;

class GroupedGenerator : Dice {
public:
  explicit GroupedGenerator(std::uint64_t seed) : Dice(seed), name_("grouped_" + std::to_string(seed)) {
    constexpr std::array<unsigned, 3> shapes[] = {{64, 1, 1}, {64, 1, 1}, {32, 1, 1}, {128, 1, 1},
                                                  {20, 1, 1}, {8, 4, 1},  {4, 3, 2}};
    shape_ = shapes[below(std::size(shapes))];
    items_ = shape_[0] * shape_[1] * shape_[2];
    onlyCountedLoops_ = seed % 4 == 0;
    sizeIsFixed_ = onlyCountedLoops_ ? !oneIn(8) : oneIn(2);
    usesSubgroups_ = !onlyCountedLoops_ && shape_[1] == 1 && oneIn(3);
    asserts_ = !onlyCountedLoops_ && oneIn(2);
    fails_ = asserts_ && oneIn(8);
    for (unsigned &leader : leaders_)
      leader = below(items_);
  }

  Text source() {
    const auto sizes = [&](unsigned groups) {
      return join({std::to_string(groups * shape_[0]), ", ", std::to_string(shape_[1]), ", ",
                   std::to_string(shape_[2])});
    };
    return join({"\n[[kiln::kernel", sizeIsFixed_ ? ", kiln::work_group_size(" + sizes(1) + ")" : "",
                 "]] void ", name_, "(const u32 *in, u32 *memory, u64 *out, u32 q) {\n", body(),
                 "}\nKILN_CASE(", name_, ", .range = {", sizes(groupCount), "}, .group = {", sizes(1),
                 "}, .localBytes = ", std::to_string(4 * items_), fails_ ? R"(, .failure = "assertion")" : "",
                 ");\n"});
  }

private:
  /// The uses that may be pending where a loop starts a turn, and where it ends.
  struct Loop {
    Uses head, exit;
  };

  // Accesses

  Text barrier() {
    pending_ = 0;
    return "kiln::barrier();\n";
  }

  /// Records the use, unless it conflicts.
  bool allows(unsigned object, Use use) {
    if (((pending_ >> object * bitsPerObject) & conflictsOf(use)) != 0 ||
        (object == scalarObject && use <= WriteOwn) || (object == mixedObject && use == Atomic))
      return false;
    pending_ |= Uses{use} << object * bitsPerObject;
    return true;
  }

  static Text element(unsigned object, const Text &index) {
    return object == scalarObject ? objectNames[object] : join({objectNames[object], "[", index, "]"});
  }

  Text anyIndex() { return pick({number(items_), "n - 1 - l", "(l + 5) % n", "v0 % n", "u0 % n"}); }

  Text isLeader(unsigned object) {
    return join({pick({"l == ", "g % n == "}), std::to_string(leaders_[object])});
  }

  Text sharedRead() {
    const unsigned object = below(objectNames.size());
    if (oneIn(3) && allows(object, ByLeader))
      return join({"(", isLeader(object), " ? u32(", element(object, anyIndex()), ") : ", number(9), ")"});
    if (!oneIn(3) && allows(object, ReadAny))
      return "u32(" + element(object, anyIndex()) + ")";
    return allows(object, ReadOwn) ? "u32(" + element(object, "l") + ")" : "in[g + " + number(9) + "]";
  }

  /// Where the whole group is, a write that conflicts gets a barrier before it.
  Text sharedWrite(bool together) {
    const unsigned object = below(objectNames.size());
    Use use = oneIn(3) ? ByLeader : WriteOwn;
    if (object != mixedObject && oneIn(4))
      use = Atomic;
    else if (object == scalarObject)
      use = ByLeader;
    Text text;
    if (!allows(object, use)) {
      if (!together)
        return assignment();
      text = barrier();
      allows(object, use);
    }
    if (use == Atomic)
      return join(
          {text, "kiln::atomic_ref<u32>(", element(object, anyIndex()), ").fetch_add(", value(1), ");\n"});
    if (use == ByLeader)
      text += "if (" + isLeader(object) + ") ";
    return join({text, element(object, use == ByLeader ? anyIndex() : "l"), pick({" = ", " += ", " ^= "}),
                 value(2), ";\n"});
  }

  // What the whole group agrees on

  Text uniformValue() {
    if (const unsigned object = below(objectNames.size()); oneIn(3) && allows(object, ReadAny))
      return "u32(" + element(object, pick({number(items_), "u0 % n"})) + ")";
    return pick({"u0", "u1", "(u0 >> " + number(8) + ")", "(q >> " + number(8) + ")", "in[u1 % 64]"});
  }

  Text uniformTest() {
    return join({"(", uniformValue(), pick({" & 1", " & 6", " % 3 == 1", " % 5 < 3"}), ")"});
  }

  // What each item does alone

  Text variable() {
    return oneIn(8) && !onlyCountedLoops_ ? "own[" + pick({number(4), "v0 % 4"}) + "]" : "v" + number(4);
  }

  Text value(unsigned height) {
    if (height == 0 || oneIn(4)) {
      const unsigned kind = below(8);
      return kind < 3   ? "u32(" + variable() + ")"
             : kind < 6 ? sharedRead()
                        : pick({"l", "u0", "u1", number(100) + "U"});
    }
    if (oneIn(5))
      return join({"(", test(), " ? ", value(height - 1), " : ", value(height - 1), ")"});
    if (oneIn(5))
      return join({"(", value(height - 1), " >> ", number(7), ")"});
    return join({"(", value(height - 1), pick({" + ", " - ", " ^ ", " * ", " | "}), value(height - 1), ")"});
  }

  Text test() {
    if (oneIn(3))
      return join({"(l ", pick({"< ", ">= ", "== ", "!= "}), pick({number(items_), "u0 % n"}), ")"});
    return join({"(", value(0), pick({" & 1", " & 4", " % 3 == 0"}), ")"});
  }

  Text assignment() { return join({variable(), pick({" += ", " ^= ", " ^= ", " = "}), value(2), ";\n"}); }

  Text assertion() {
    return fails_ && oneIn(2) ? join({"assert(", value(1), " % 61 != 7);\n"})
                              : join({"assert(mix(", value(1), ") != 0);\n"});
  }

  Text counter() const { return "i" + std::to_string(depth_); }

  Text itemBlock(bool inLoop) {
    ++depth_;
    Text text = "{\n";
    for (unsigned count = 1 + below(2); count > 0; --count)
      text += itemStatement(inLoop);
    --depth_;
    return text + "}\n";
  }

  Text itemStatement(bool inLoop) {
    --budget_;
    const unsigned kind = below(10);
    if (kind < 2 && depth_ <= deepestNest)
      return join({"if ", test(), " ", itemBlock(inLoop), oneIn(3) ? "else " + itemBlock(inLoop) : ""});
    if (kind < 4 && depth_ <= deepestNest) {
      const Text goesOn = join({counter(), " < ", pick({"(v0 & 3)", "l % 3", "u0 % 4", "3"})});
      return oneIn(3)
                 ? join({counter(), " = 0;\ndo ", itemBlock(true), "while (++", goesOn, ");\n"})
                 : join({"for (", counter(), " = 0; ", goesOn, "; ++", counter(), ") ", itemBlock(true)});
    }
    if (kind == 4 && inLoop)
      return join({"if ", test(), pick({" break;\n", " continue;\n"})});
    if (kind == 5 && asserts_)
      return assertion();
    return kind == 6 ? sharedWrite(false) : assignment();
  }

  // What the items do together

  /// Results do not depend on the subgroup's size, which is a multiple of 4 that divides 64.
  Text subgroupStatement() {
    const Text target = variable(), operand = value(1), lane = "kiln::subgroup_lane()";
    Text statement =
        target + " += " +
        pick(
            {join({"kiln::subgroup_shuffle(", operand, ", ", lane, " ^ ", std::to_string(1 + below(3)), ")"}),
             join({"kiln::subgroup_ballot(", operand, " & 1) >> (", lane, " & ~3) & 15"}),
             join({"sumOfFour(", operand, ")"}), "kiln::subgroup_reduce(1U) - kiln::subgroup_size()"}) +
        ";\n";
    switch (below(4)) {
    case 0:
      return "if (kiln::subgroup_id() % 2 == 1) " + statement + "else " + statement;
    case 1:
      return join({"for (", counter(), " = 0; ", counter(), " <= l / 64; ++", counter(), ") ", statement});
    default:
      return statement;
    }
  }

  Text collective() {
    const Text operation = pick({"kiln::plus{}", "kiln::maximum{}"});
    if (oneIn(2))
      return join({"u", number(2), " += kiln::group_reduce(", value(1), ", ", operation, ");\n"});
    return join({variable(), " += kiln::group_inclusive_scan(", value(1), ", ", operation, ");\n"});
  }

  Text groupStatements() {
    ++depth_;
    Text text;
    for (unsigned count = 1 + below(4); count > 0; --count)
      text += groupStatement();
    --depth_;
    return text;
  }

  Text branch() {
    Text text = "if " + uniformTest() + " {\n";
    const Uses before = pending_;
    text += groupStatements();
    const Uses afterThen = std::exchange(pending_, before);
    if (oneIn(3))
      text += "} else {\n" + groupStatements();
    pending_ |= afterThen;
    return text + "}\n";
  }

  /// A turn may begin only with the uses pending that the first one began with.
  Text beforeNextTurn() { return (pending_ & ~loops_.back().head) != 0 ? barrier() : ""; }

  Text loop() {
    const Text goesOn =
        join({counter(), " < ",
              pick({"2", "3", onlyCountedLoops_ ? "(q + kiln::group_id(0)) % 3" : "u0 % 3", "q % 4"})});
    loops_.push_back({pending_, pending_});
    Text turn = groupStatements(), start = counter() + " = 0;\n";
    if (oneIn(6) && !onlyCountedLoops_) {
      const Text label = "inside" + std::to_string(labels_++);
      start += join({"if (u1 & 2) goto ", label, ";\n"});
      pending_ |= loops_.back().head;
      turn += label + ":\n" + groupStatements();
    }
    turn += beforeNextTurn();
    pending_ = loops_.back().exit;
    loops_.pop_back();
    return oneIn(3) ? join({start, "do {\n", turn, "} while (++", goesOn, ");\n"})
                    : join({start, "for (; ", goesOn, "; ++", counter(), ") {\n", turn, "}\n"});
  }

  Text jump() {
    const Text start = "if " + uniformTest() + " {\n";
    const Uses before = pending_;
    Text text;
    if (loops_.empty() || oneIn(6)) {
      text = fails_ ? "" : "if (u1 & 16) return void(out[g] = mix(v0, v1, v2, v3));\n";
    } else if (oneIn(2)) {
      loops_.back().exit |= pending_;
      text = "break;\n";
    } else {
      text = beforeNextTurn() + "continue;\n";
    }
    pending_ = before;
    return start + text + "}\n";
  }

  /// All items reach the barrier twice, but in different turns of the loop.
  Text lateArrival() {
    return join(
        {"for (u32 turn = 0, met = 0; met < 2; ++turn) {\nv1 += turn;\nif ((turn + l) % 3 != 0) continue;\n",
         barrier(), "++met;\n}\n"});
  }

  Text groupStatement() {
    --budget_;
    const unsigned kind = below(40);
    if (kind < 9 && depth_ < deepestNest && budget_ > 0)
      return kind < 5 || onlyCountedLoops_ ? loop() : branch();
    if (kind < 13 && !onlyCountedLoops_)
      return jump();
    if (kind < 17)
      return barrier();
    if (kind < 19 && collectives_++ < 2)
      return collective();
    if (kind < 22 && usesSubgroups_)
      return subgroupStatement();
    if (kind == 22 && oneIn(3) && !onlyCountedLoops_)
      return lateArrival();
    if (kind < 25)
      return join({"u", number(2), " += ", uniformValue(), " * 3 + 1;\n"});
    return kind < 33 ? sharedWrite(true) : itemStatement(false);
  }

  Text body() {
    const Text count = std::to_string(items_);
    Text text =
        join({"[[kiln::local]] u32 total;\n[[kiln::local]] u32 words[", count, "];\n[[kiln::local]] ",
              pick({"u8", "u16", "u64"}), " mixed[", count, "];\nconst u32 n = ",
              sizeIsFixed_ ? count : "groupItems()", ", l = groupRank(), g = kiln::group_id(0) * n + l;\n",
              oneIn(3) ? "u32 *const dynamic = kiln::dynamic_local<u32>();\n"
                       : "[[kiln::local]] u32 dynamic[" + count + "];\n",
              "u32 *const tile = memory + (g - l);\nu32 u0 = q + kiln::group_id(0), u1 = in[u0 % 64];\n",
              "u32 i0 = 0, i1 = 0, i2 = 0, i3 = 0, v0 = in[g], v1 = q, own[4] = {1, 2, 3, v0};\n",
              pick({"u8", "u16", "u32"}), " v2 = l;\nu64 v3 = mix(v0);\n",
              "words[l] = v0;\nmixed[l] = l;\ndynamic[l] = g;\nif (l == 0) total = q;\n", barrier()});
    for (budget_ = 10 + static_cast<int>(below(25)); budget_ > 0;)
      text += groupStatement();
    return join(
        {text, fails_ ? "assert(g != " + number(items_) + ");\n" : "", barrier(),
         "out[g] = mix(v0, v1, v2, v3, u0, u1, own[0], own[1], own[2], own[3], total, words[n - 1 - l], "
         "mixed[l], dynamic[l]);\n"});
  }

  Text name_;
  std::array<unsigned, 3> shape_{};
  std::array<unsigned, objectNames.size()> leaders_{};
  unsigned items_ = 0, depth_ = 0, labels_ = 0, collectives_ = 0;
  bool sizeIsFixed_ = false, usesSubgroups_ = false, asserts_ = false, fails_ = false;
  bool onlyCountedLoops_ = false; ///< Most real kernels are so, and drivers for CPUs get other code for them.
  int budget_ = 0;
  Uses pending_ = 0;
  std::vector<Loop> loops_;
};

} // namespace

std::string randomGroupedKernel(std::uint64_t seed) { return GroupedGenerator{seed}.source(); }

} // namespace kiln::test
