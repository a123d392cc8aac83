#include "codegen/prepare/prepare.hpp"
#include "codegen/status.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Support/Regex.h>
#include <llvm/Transforms/Utils/Local.h>

namespace kiln {
using namespace llvm;
namespace {

std::string escapeBraces(StringRef text) {
  std::string escaped;
  for (const char letter : text)
    escaped.append(letter == '{' || letter == '}' ? 2 : 1, letter);
  return escaped;
}

/// Whether `field` ("{}", "{:08.3f}") can print a value of the given type.
bool suits(StringRef field, char type) {
  static const Regex forInteger(R"(^\{(:[<>]?[-+ ]?#?0?[0-9]{0,3}[dxXo]?)?\}$)");
  static const Regex forReal(R"(^\{(:[<>]?[-+ ]?#?0?[0-9]{0,3}(\.[0-9]{1,3})?[aAeEfFgG]?)?\}$)");
  if (type == 'f' || type == 'd')
    return forReal.match(field);
  return type == 'i' || type == 'u' ? forInteger.match(field) : field == "{}";
}

Error lowerPrint(Unit &unit, CallInst &call) {
  const auto refuse = [&](const Twine &problem, const Twine &advice) {
    return inputError(Site::of(call).diagnose(unit.name(), problem, advice));
  };
  StringRef format;
  if (!getConstantStringInfo(call.getArgOperand(0), format))
    return refuse("prints with a format that is not known at compile time", "pass a string literal");

  const unsigned count = (call.arg_size() - 1) / 2;
  unsigned next = 0;
  detail::Message message;
  SmallVector<Value *> words{nullptr};
  while (!format.empty()) {
    const bool isEscape = format.starts_with("{{") || format.starts_with("}}");
    if (isEscape || (format.front() != '{' && format.front() != '}')) {
      message.text += format.take_front(isEscape ? 2 : 1);
      format = format.drop_front(isEscape ? 2 : 1);
      continue;
    }
    const StringRef field = format.take_front(std::min(format.find('}'), format.size() - 1) + 1);
    format = format.drop_front(field.size());
    if (field.size() < 2 || field.back() != '}')
      return refuse("prints with an unmatched brace", "write '{{' or '}}' for a brace");
    if (next == count)
      return refuse("prints with more fields than values", "give one value for each '{}'");
    const auto type = static_cast<char>(cast<ConstantInt>(call.getArgOperand(1 + next))->getZExtValue());
    Value *value = call.getArgOperand(1 + count + next++);
    if (!suits(field, type))
      return refuse("cannot print value " + Twine(next) + " with '" + field + "'",
                    "use '{}', or a field such as '{:4x}' for an integer and '{:8.3f}' for floating point");
    if (type != 's') {
      message.text += field;
      message.types += type;
      words.push_back(value);
    } else if (StringRef text; getConstantStringInfo(value, text)) {
      message.text += escapeBraces(text);
    } else {
      return refuse("prints a string that is not known at compile time", "pass a string literal");
    }
  }
  if (next != count)
    return refuse("prints with more values than fields", "write a '{}' for each value, not printf's '%'");

  unit.variant.prints = true;
  words.front() = ConstantInt::get(Type::getInt64Ty(call.getContext()), addMessage(unit.variant, message));
  writePrintRecord(call, words);
  call.eraseFromParent();
  return Error::success();
}

/// All failures meet in one block, which keeps the code small.
void lowerFailures(Unit &unit, ArrayRef<CallInst *> failures) {
  Function &entry = *failures.front()->getFunction();
  IRBuilder<> builder(BasicBlock::Create(entry.getContext(), "failed", &entry));
  PHINode *message = builder.CreatePHI(builder.getInt32Ty(), failures.size());
  CallInst *stop = callBuiltin(builder, Builtin::Stop);
  builder.CreateUnreachable();

  for (CallInst *failure : failures) {
    StringRef text;
    getConstantStringInfo(failure->getArgOperand(0), text);
    const Location place = Site::of(*failure).location();
    const unsigned index = addMessage(
        unit.variant, {escapeBraces(text), "", portableFileName(unit.options, place.file), place.line});
    BasicBlock *block = failure->getParent();
    changeToUnreachable(failure);
    block->getTerminator()->eraseFromParent();
    BranchInst::Create(message->getParent(), block);
    message->addIncoming(builder.getInt32(index), block);
  }
  writeFailure(*stop, message);
}

} // namespace

Error lowerMessages(Unit &unit) {
  SmallVector<CallInst *> failures;
  for (CallInst *call : collect<CallInst>(generalEntry(unit.module))) {
    const std::optional<Builtin> builtin = builtinOf(call);
    if (builtin == Builtin::Fail)
      failures.push_back(call);
    else if (builtin == Builtin::Print)
      if (Error error = lowerPrint(unit, *call))
        return error;
  }
  if (!failures.empty())
    lowerFailures(unit, failures);
  return Error::success();
}

} // namespace kiln
