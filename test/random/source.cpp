#include "test/random/source.hpp"

#include "test/random/dice.hpp"

namespace kiln::test {
namespace {

constexpr unsigned scalarCount = 6, maxDepth = 3;

class Generator : Dice {
public:
  explicit Generator(std::uint64_t seed) : Dice(seed), name_("seed_" + std::to_string(seed)) {
    types_ = {"u8", "i8", "u16", "i16", "u32", "i32", "u32", "i32", "u64", "i64"};
    if (oneIn(4))
      types_.insert(types_.end(), {"u128", "i128"});
    grouped_ = oneIn(4);
    mixesSpaces_ = oneIn(2);
  }

  Text source() {
    const Text helper =
        join({"inline Record ", name_, "_helper(Record r, u32 *p0, const u32 *in) {\n", helperBody(), "}\n"});
    return join({"\n", helper, "[[kiln::kernel]] void ", name_,
                 "(const u32 *input, u32 *memory, u64 *out) {\n", kernelBody(), "}\nKILN_CASE(", name_,
                 ", .range = {64, 1, 1}", grouped_ ? ", .group = {16, 1, 1}" : "", ");\n"});
  }

private:
  Text index(unsigned size) {
    return oneIn(3) ? number(size) : join({"u32(", scalar(), ") % ", std::to_string(size)});
  }

  Text scalar() { return depth_ > 0 && oneIn(4) ? "i" + number(depth_) : "v" + number(scalarCount); }

  Text place() {
    switch (below(12)) {
    case 0:
      return join({"bytes[", index(11), "]"});
    case 1:
      return join({"grid[", index(2), "][", index(3), "]"});
    case 2:
      return join(
          {pick({"r.", "s."}), pick({"tiny", "low", "middle", "wide", "large", "odd.second", "odd.third"})});
    case 3:
      return oneIn(2) ? join({"u.bytes[", index(8), "]"}) : pick({"u.whole", "u.halves[1]", "u.quarters[1]"});
    case 4:
    case 5:
      return join({"p", number(2), "[", index(4), "]"});
    default:
      return "v" + number(scalarCount);
    }
  }

  Text literal() {
    if (oneIn(2))
      return number(10);
    const std::uint64_t power = std::uint64_t{1} << below(64);
    return std::to_string(oneIn(3) ? bits() : oneIn(2) ? power - below(2) : -power) + "UL";
  }

  Text leaf() {
    switch (below(8)) {
    case 0:
      return literal();
    case 1:
      return join({pick({"in", "reader"}), "[", index(4), "]"});
    case 2:
      return scalar();
    default:
      return place();
    }
  }

  Text expression(const Text &type, unsigned height) {
    static const Texts common = {"add",       "subtract",   "multiply", "differ", "add",
                                 "shiftLeft", "shiftRight", "either",   "both"};
    static const Texts rare = {"divide",    "modulo",         "rotate",    "least",     "most",
                               "addOrKeep", "multiplyOrKeep", "countBits", "swapBytes", "throughFloat"};
    if (height == 0 || oneIn(5))
      return join({"(", type, ")", leaf()});
    if (oneIn(5))
      return join({"(", type, ")", expression(pick(types_), height)});
    if (oneIn(8))
      return join(
          {"(", condition(0), " ? ", expression(type, height - 1), " : ", expression(type, height - 1), ")"});
    return join({pick(oneIn(3) ? rare : common), "<", type, ">(", expression(type, height - 1), ", ",
                 expression(type, height - 1), ")"});
  }

  Text condition(unsigned height) {
    if (height > 0 && oneIn(4))
      return join({"(", condition(height - 1), pick({" && ", " || ", " != "}), condition(height - 1), ")"});
    const Text type = pick(types_);
    if (oneIn(3))
      return join({"(", expression("u32", height), " % ", pick({"2", "3", "4"}), pick({" == 0)", " != 0)"})});
    return join({"(", expression(type, height), pick({" < ", " <= ", " > ", " >= ", " != "}),
                 expression(type, 0), ")"});
  }

  /// Something that points at four words that this item owns.
  Text words() {
    Texts choices = {"own", "own + 2", "r.words", "s.words", "p0", "p1"};
    if (mixesSpaces_ && inKernel_)
      choices.insert(choices.end(), {"global", "global + 3", grouped_ ? "shared[lane]" : "global + 1"});
    return pick(choices);
  }

  Text memoryStatement() {
    switch (below(7)) {
    case 0:
      return join({pick({"r = s", "s = r", "r.odd = s.odd"}), ";\n"});
    case 1:
      return join({"__builtin_memmove(bytes + ", index(4), ", ", oneIn(2) ? "bytes + " + index(4) : words(),
                   ", ", index(8), ");\n"});
    case 2:
      return join(
          {"__builtin_memmove(", words(), ", ", oneIn(2) ? "reader" : words(), ", ", index(17), ");\n"});
    case 3:
      return join({"__builtin_memset(", words(), ", ", expression("u8", 1), ", ", index(9), ");\n"});
    case 4:
      return join({"reader = ", condition(0), " ? ", words(), " : ",
                   mixesSpaces_ ? pick({"constants + " + index(5), "in + 1"}) : words(), ";\n"});
    default:
      return join({"p", number(2), " = ", condition(0), " ? ", words(), " : ", words(), ";\n"});
    }
  }

  Text jump() {
    if (loops_ > 0 && oneIn(2))
      return join({"if ", condition(1), pick({" break;\n", " continue;\n"})});
    return join({"if (", condition(1), " && fuel-- > 0) goto ", label(below(labelsWanted_)), ";\n"});
  }

  Text label(unsigned which) const { return "label" + std::to_string(phase_) + "_" + std::to_string(which); }

  Text loop() {
    const Text counter = "i" + std::to_string(depth_);
    const Text test = join({counter, " < ", oneIn(2) ? std::to_string(1 + below(5)) : index(6)});
    ++loops_;
    const Text body = block();
    --loops_;
    if (oneIn(3))
      return join({counter, " = 0;\ndo ", body, "while (++", test, ");\n"});
    return join({"for (", counter, " = 0; ", test, "; ++", counter, ") ", body});
  }

  Text choice() {
    Text text = join({"switch (", expression("u32", 1), pick({" & 3", " & 7", " % 5"}), ") {\n"});
    for (unsigned key = 0; key < 4; ++key)
      if (!oneIn(4))
        text += join({key == 3 && oneIn(2) ? "default" : "case " + std::to_string(key), ": ", block(),
                      oneIn(3) ? "" : "break;\n"});
    return text + "}\n";
  }

  Text statement() {
    Text text = labelsPlaced_ < labelsWanted_ && oneIn(5) ? label(labelsPlaced_++) + ":\n" : "";
    const unsigned kind = below(20);
    if (kind < 7 && depth_ < maxDepth && budget_ > 0) {
      if (kind < 3)
        return text + loop();
      return text + (kind == 3
                         ? choice()
                         : join({"if ", condition(1), " ", block(), oneIn(2) ? "else " + block() : ""}));
    }
    if (kind >= 17)
      return text + jump();
    if (kind >= 14)
      return text + memoryStatement();
    if (kind == 13 && inKernel_ && calls_++ < 2)
      return text + join({"s = ", name_, "_helper(r, ", words(), ", in + ", number(4), ");\n"});
    // Mostly ^=, so that earlier results stay visible.
    return text + join({place(), oneIn(3) ? " = " : " ^= ", expression(pick(types_), 2), ";\n"});
  }

  Text block() {
    ++depth_;
    Text text = "{\n";
    for (unsigned count = 1 + below(3); count > 0; --count, --budget_)
      text += statement();
    --depth_;
    return text + "}\n";
  }

  /// Statements whose gotos stay among them, so that barriers between phases are reached by all.
  Text phase(int statements) {
    ++phase_;
    labelsWanted_ = 1 + below(3);
    labelsPlaced_ = 0;
    Text text;
    for (budget_ = statements; budget_ > 0; --budget_)
      text += statement();
    while (labelsPlaced_ < labelsWanted_)
      text += label(labelsPlaced_++) + ":;\n";
    return text;
  }

  Text variables() {
    Text text = "int fuel = 6;\nu32 i0 = 0, i1 = 0, i2 = 0;\n";
    for (unsigned v = 0; v < scalarCount; ++v) {
      const Text type = pick(types_), n = std::to_string(v);
      text += join({type, " v", n, " = ", type, "(in[", n, "] * ", literal(), " + in[", n, " + 1]);\n"});
    }
    return text + "u32 own[6] = {in[2], 1, in[3]}, *p1 = own + 1;\nconst u32 *reader = own;\n"
                  "u8 bytes[11] = {u8(in[4]), 200, 3};\ni16 grid[2][3] = {{-1, i16(in[5])}, {9}};\n"
                  "Overlay u{in[6] * 0x100010001UL};\nRecord s{};\n";
  }

  Text helperBody() {
    return join({variables(), phase(5), "r.large ^= mix(v0, v1, v2, u.whole, s.wide, own[1]);\nreturn r;\n"});
  }

  Text kernelBody() {
    inKernel_ = true;
    Text text = join(
        {"const u32 *const in = input + item();\nu32 *const global = memory + 8 * item();\n", variables(),
         "Record r{i8(in[1]), {in[0], 2, in[7]}, 9, -5, in[8], {1, i32(in[9]), 3}, -7};\nu32 *p0 = ",
         mixesSpaces_ ? "global" : "own", ";\n"});
    if (grouped_)
      text += join({"[[kiln::local]] u32 shared[16][4];\nconst auto lane = kiln::local_id(0);\n",
                    "for (int j = 0; j < 4; ++j) shared[lane][j] = in[j];\n", phase(8),
                    "shared[lane][0] ^= u32(v1);\nkiln::barrier();\nv0 ^= shared[lane ^ 5][", index(4),
                    "];\nkiln::barrier();\n"});
    return text + phase(grouped_ ? 10 : 20) +
           "out += 8 * item();\nout[0] = mix(v0, v1, v2, v3, v4, v5);\n"
           "out[1] = mix(u128(v0) >> 64, u128(v1) >> 64, u128(v2) >> 64, u128(v3) >> 64, u128(v4) >> 64, "
           "u128(v5) >> 64);\n"
           "out[2] = digest(r);\nout[3] = digest(s);\nout[4] = mix(u.whole, fuel, *p0, *p1, *reader);\n"
           "for (const u32 word : own) out[5] = mix(out[5], word);\n"
           "for (const u8 byte : bytes) out[6] = mix(out[6], byte);\n"
           "out[7] = mix(grid[0][0], grid[0][1], grid[0][2], grid[1][0], grid[1][1], grid[1][2]);\n";
  }

  Text name_;
  Texts types_;
  bool grouped_, mixesSpaces_, inKernel_ = false;
  unsigned depth_ = 0, loops_ = 0, calls_ = 0, phase_ = 0, labelsWanted_ = 0, labelsPlaced_ = 0;
  int budget_ = 0;
};

} // namespace

std::string randomKernel(std::uint64_t seed) { return Generator{seed}.source(); }

} // namespace kiln::test
