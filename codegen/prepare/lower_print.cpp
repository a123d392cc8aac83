// The stub formats numbers, and pads them. All else is done here, to keep it small: positions, pointers,
// escapes and strings. What of a string depends on run time travels as values of type 't', which hold up to
// eight bytes of text.
#include "codegen/base/status.hpp"
#include "codegen/prepare/format_field.hpp"
#include "codegen/prepare/prepare.hpp"

#include <llvm/ADT/SmallBitVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Support/Regex.h>
#include <llvm/Support/Unicode.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

namespace kiln {
using namespace llvm;
namespace {

uint64_t packed(StringRef text) {
  uint64_t word = 0;
  std::memcpy(&word, text.data(), text.size());
  return word;
}

class PrintLowering {
public:
  PrintLowering(Unit &unit, CallInst &call)
      : unit(unit), call(call), builder(&call), count((call.arg_size() - 1) / 3), used(count) {}

  Error run() {
    StringRef format;
    if (!getConstantStringInfo(call.getArgOperand(0), format))
      return refuse("prints with a format that is not known at compile time", "pass a string literal");
    for (StringRef rest = format; !rest.empty();) {
      const bool isEscape = rest.starts_with("{{") || rest.starts_with("}}");
      if (isEscape || (rest.front() != '{' && rest.front() != '}')) {
        message.text += rest.take_front(isEscape ? 2 : 1);
        rest = rest.drop_front(isEscape ? 2 : 1);
      } else if (Error error = addField(rest)) {
        return error;
      }
    }
    // std::print ignores values that no field names, but here they are surely a mistake.
    static const Regex printfField("%[-+#0-9.*]*[a-zA-Z]");
    if (!used.all() && printfField.match(format))
      return refuse("prints with more values than fields", "write a '{}' for each value, not printf's '%'");

    unit.variant.prints = true;
    words.insert(words.begin(), builder.getInt64(addMessage(unit.variant, message)));
    writePrintRecord(call, words);
    call.eraseFromParent();
    return Error::success();
  }

private:
  Error refuse(const Twine &problem, const Twine &advice) const {
    return inputError(Site::of(call).diagnose(unit.name(), problem, advice));
  }

  char kindOf(unsigned index) const {
    return static_cast<char>(cast<ConstantInt>(call.getArgOperand(1 + index))->getZExtValue());
  }
  Value *valueOf(unsigned index) const { return call.getArgOperand(1 + count + index); }

  Error use(unsigned index) {
    if (index >= count)
      return refuse("prints with more fields than values", "give one value for each '{}'");
    used.set(index);
    return Error::success();
  }

  /// Where std::print would throw, this is an error if that is known now, and otherwise fails the launch.
  Error refuseIf(Value *condition, const Twine &what) {
    if (const auto *known = dyn_cast<ConstantInt>(condition))
      return known->isZero() ? Error::success() : refuse("prints " + what, "");
    IRBuilder<> failing(SplitBlockAndInsertIfThen(condition, call.getIterator(), true));
    callBuiltin(failing, Builtin::Fail, {failing.CreateGlobalString(("cannot print " + what).str())});
    builder.SetInsertPoint(&call);
    return Error::success();
  }

  /// Null for a size that the field does not have.
  Expected<Value *> sizeOf(const std::optional<FormatField::Size> &size) {
    if (!size)
      return nullptr;
    if (Error error = size->isIndex ? use(size->number) : Error::success())
      return error;
    if (size->isIndex && kindOf(size->number) != 'i' && kindOf(size->number) != 'u')
      return refuse("prints with value " + Twine(size->number + 1) + " as a width or precision",
                    "pass an integer there");
    Value *value = size->isIndex ? valueOf(size->number) : builder.getInt64(size->number);
    if (Error error = refuseIf(builder.CreateICmpUGT(value, builder.getInt64(widestField)),
                               "with a width or precision that is not from 0 to " + Twine(widestField)))
      return error;
    return value;
  }

  Error addField(StringRef &format) {
    const StringRef start = format;
    Expected<FormatField> field = reader.take(format);
    if (!field)
      return refuse("prints with " + toString(field.takeError()),
                    "fields are those of std::format; write '{{' or '}}' for a brace");
    if (Error error = use(field->value))
      return error;
    const char kind = kindOf(field->value);
    if (!field->suits(kind))
      return refuse("cannot print value " + Twine(field->value + 1) + " with '" +
                        start.drop_back(format.size()) + "'",
                    "use '{}', or a field such as '{:4x}' for an integer and '{:8.3f}' for floating point");
    Value *width = nullptr;
    Value *precision = nullptr;
    if (Error error = sizeOf(field->width).moveInto(width))
      return error;
    if (Error error = sizeOf(field->precision).moveInto(precision))
      return error;
    if (kind == 's')
      return addString(*field, width, precision);

    Value *value = valueOf(field->value);
    if (kind == 'p') {
      field->alternate = true;
      field->type = field->type == 'P' ? 'X' : 'x';
    } else if (field->type == '?') {
      field->type = 0;
      addValue(*field, 't', quotedCharacter(value), width);
      return Error::success();
    } else if (field->type == 'c' && kind != 'c') {
      const unsigned negatives = kind == 'i' ? 128 : 0;
      if (Error error = refuseIf(builder.CreateICmpUGE(builder.CreateAdd(value, builder.getInt64(negatives)),
                                                       builder.getInt64(128 + negatives)),
                                 "an integer with '{:c}' that no char holds"))
        return error;
    }
    addValue(*field, kind == 'p' ? 'u' : kind, value, width, precision);
    return Error::success();
  }

  std::string addWord(char kind, Value *value) {
    message.types += kind;
    words.push_back(value);
    return std::to_string(words.size() - 1);
  }

  void addValue(const FormatField &field, char kind, Value *value, Value *width, Value *precision = nullptr) {
    const auto spell = [&](Value *size) {
      const auto *known = dyn_cast<ConstantInt>(size);
      return known ? std::to_string(known->getZExtValue()) : "{" + addWord('u', size) + "}";
    };
    const std::string index = addWord(kind, value);
    std::string spec = field.fill;
    for (const char flag : {field.align, field.sign, field.alternate ? '#' : '\0', field.zeros ? '0' : '\0'})
      spec.append(flag == 0 ? 0 : 1, flag);
    if (width && width != builder.getInt64(0))
      spec += spell(width);
    if (precision)
      spec += "." + spell(precision);
    spec.append(field.type == 0 ? 0 : 1, field.type);
    message.text += "{" + index + (spec.empty() ? "" : ":") + spec + "}";
  }

  Value *quotedCharacter(Value *character) {
    std::array<uint64_t, 256> spellings{};
    for (const auto &[code, spelling] : enumerate(spellings))
      spelling = packed(quoted(std::string(1, static_cast<char>(code)), '\''));
    Constant *values = ConstantDataArray::get(call.getContext(), spellings);
    auto *table =
        new GlobalVariable(unit.module, values->getType(), true, GlobalValue::PrivateLinkage, values);
    table->setAlignment(Align(8));
    return builder.CreateLoad(builder.getInt64Ty(), builder.CreateGEP(builder.getInt64Ty(), table,
                                                                      builder.CreateAnd(character, 255)));
  }

  std::optional<StringRef> stringOf(unsigned index) const {
    const auto *length = dyn_cast<ConstantInt>(call.getArgOperand(1 + 2 * count + index));
    StringRef text;
    if (!length || (!length->isZero() && !getConstantStringInfo(valueOf(index), text, length->isMinusOne())))
      return std::nullopt;
    return text.take_front(length->getZExtValue());
  }

  Error addString(const FormatField &field, Value *width, Value *precision) {
    const std::optional<StringRef> given = stringOf(field.value);
    if (!given)
      return refuse("prints a string that is not known at compile time", "pass a string literal");
    const std::string text = field.type == '?' ? quoted(*given, '"') : given->str();

    // Each character, and whether the precision leaves room for it. Both sizes count columns.
    SmallVector<std::pair<StringRef, Value *>> characters;
    Value *shown = builder.getInt64(0);
    uint64_t columns = 0;
    for (StringRef rest = text; !rest.empty(); rest = rest.drop_front(characters.back().first.size())) {
      const StringRef character = firstCharacter(rest);
      const int own = sys::unicode::columnWidthUTF8(character);
      columns += own < 0 ? 1 : own;
      Value *fits =
          precision ? builder.CreateICmpULE(builder.getInt64(columns), precision) : builder.getTrue();
      shown = builder.CreateSelect(fits, builder.getInt64(columns), shown);
      characters.emplace_back(character, fits);
    }
    Value *padding = builder.getInt64(0);
    if (width)
      padding =
          builder.CreateSelect(builder.CreateICmpUGT(width, shown), builder.CreateSub(width, shown), padding);
    Value *before = field.align == '>'   ? padding
                    : field.align == '^' ? builder.CreateLShr(padding, 1)
                                         : builder.getInt64(0);
    addPadding(field, before);
    for (const auto &[character, fits] : characters)
      if (!isa<Constant>(fits))
        addValue({}, 't',
                 builder.CreateSelect(fits, builder.getInt64(packed(character)), builder.getInt64(0)),
                 nullptr);
      else if (fits == builder.getTrue())
        message.text += escapeBraces(character);
    if (field.align != '>')
      addPadding(field, builder.CreateSub(padding, before));
    return Error::success();
  }

  void addPadding(const FormatField &field, Value *amount) {
    FormatField padded = field;
    padded.type = 0;
    if (const auto *known = dyn_cast<ConstantInt>(amount))
      for (uint64_t i = 0; i < known->getZExtValue(); ++i)
        message.text += field.fill.empty() ? " " : field.fill;
    else
      addValue(padded, 't', builder.getInt64(0), amount);
  }

  Unit &unit;
  CallInst &call;
  IRBuilder<> builder;
  unsigned count;
  SmallBitVector used;
  FieldReader reader;
  detail::Message message;
  SmallVector<Value *> words;
};

} // namespace

Error lowerPrint(Unit &unit, CallInst &call) { return PrintLowering(unit, call).run(); }

} // namespace kiln
