#include "codegen/base/math.hpp"

#include "codegen/base/device_library.hpp"
#include "codegen/base/ir.hpp"

namespace kiln {
using namespace llvm;

bool isMathPrimitive(Intrinsic::ID id) {
  return is_contained({Intrinsic::fma, Intrinsic::fmuladd, Intrinsic::sqrt, Intrinsic::fabs,
                       Intrinsic::copysign, Intrinsic::floor, Intrinsic::ceil, Intrinsic::trunc,
                       Intrinsic::rint, Intrinsic::minnum, Intrinsic::maxnum, Intrinsic::is_fpclass},
                      id);
}

StringRef commonMathName(const Function &function) {
  static constexpr StringLiteral names[] = {
      "acos",  "acosh", "asin", "asinh", "atan", "atan2", "atanh", "cbrt",   "cos",   "cosh",
      "erf",   "erfc",  "exp",  "exp10", "exp2", "expm1", "fmod",  "hypot",  "log",   "log10",
      "log1p", "log2",  "pow",  "sin",   "sinh", "tan",   "tanh",  "tgamma", "lgamma"};
  StringRef name = function.getName();
  if (!function.isDeclaration() || (function.getReturnType()->isFloatTy() && !name.consume_back("f")))
    return {};
  const auto *found = find(names, name);
  return found == std::end(names) ? StringRef() : StringRef(*found);
}

Error linkPortableMath(Unit &unit) {
  if (Error error = linkLibrary(unit.module, pathOf(DeviceLibrary::Math)))
    return error;
  return inlineLibraryCalls(unit);
}

} // namespace kiln
