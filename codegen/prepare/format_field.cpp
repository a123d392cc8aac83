#include "codegen/prepare/format_field.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/ConvertUTF.h>
#include <llvm/Support/Unicode.h>

namespace kiln {
using namespace llvm;
namespace {

char takeOneOf(StringRef &text, StringRef choices) {
  if (text.empty() || !choices.contains(text.front()))
    return 0;
  return std::exchange(text, text.drop_front()).front();
}

bool startsWithDigit(StringRef text) { return !text.empty() && isDigit(text.front()); }

unsigned takeDigits(StringRef &text) {
  unsigned number = 0;
  while (const char digit = takeOneOf(text, "0123456789"))
    number = std::min(number * 10 + (digit - '0'), widestField + 1);
  return number;
}

/// Nothing if it is not UTF-8.
std::optional<UTF32> decode(StringRef text) {
  const UTF8 *start = text.bytes_begin();
  UTF32 code = 0;
  if (convertUTF8Sequence(&start, text.bytes_end(), &code, strictConversion) != conversionOK)
    return std::nullopt;
  return code;
}

} // namespace

bool FormatField::suits(char kind) const {
  const auto typeIs = [&](StringRef types) { return type == 0 || types.contains(type); };
  const bool isPlain = sign == 0 && !alternate && !zeros;
  const bool asInteger = StringRef("bBdoxX").contains(type);
  switch (kind) {
  case 'f':
  case 'd':
    return typeIs("aAeEfFgG");
  case 's':
    return isPlain && !localized && typeIs("s?");
  case 'p':
    return sign == 0 && !alternate && !precision && !localized && typeIs("pP");
  case 'b':
    return !precision && (asInteger || (isPlain && typeIs("s")));
  case 'c':
    return !precision && (asInteger || (isPlain && typeIs("c?")));
  default:
    return !precision && (asInteger || type == 0 || (isPlain && type == 'c'));
  }
}

unsigned FieldReader::takeIndex(StringRef &format) {
  if (!startsWithDigit(format))
    return nextIndex++;
  hasPositions = true;
  return format.consume_front("0") ? 0 : takeDigits(format);
}

std::optional<FormatField::Size> FieldReader::takeSize(StringRef &format) {
  if (startsWithDigit(format))
    return FormatField::Size{takeDigits(format), false};
  if (!format.consume_front("{"))
    return std::nullopt;
  const unsigned index = takeIndex(format);
  isMalformed |= !format.consume_front("}");
  return FormatField::Size{index, true};
}

Expected<FormatField> FieldReader::take(StringRef &format) {
  const auto refuse = [](const Twine &problem) {
    return createStringError(inconvertibleErrorCode(), problem);
  };
  const StringRef whole = format;
  if (!format.consume_front("{") || !format.contains('}'))
    return refuse("an unmatched brace");
  FormatField field;
  field.value = takeIndex(format);
  if (format.consume_front(":")) {
    const StringRef fill = firstCharacter(format);
    StringRef rest = format.drop_front(fill.size());
    if (fill != "{" && fill != "}" && decode(fill) && takeOneOf(rest, "<>^") != 0)
      field.fill = std::exchange(format, format.drop_front(fill.size())).take_front(fill.size());
    field.align = takeOneOf(format, "<>^");
    field.sign = takeOneOf(format, "+- ");
    field.alternate = format.consume_front("#");
    field.zeros = format.consume_front("0");
    isMalformed |= format.starts_with("0");
    field.width = takeSize(format);
    if (format.consume_front(".")) {
      field.precision = takeSize(format);
      isMalformed |= !field.precision;
    }
    field.localized = format.consume_front("L");
    field.type = takeOneOf(format, "aAbBcdeEfFgGopPsxX?");
  }
  if (isMalformed || !format.consume_front("}"))
    return refuse("the malformed field '" + whole.drop_back(format.split('}').second.size()) + "'");
  if (hasPositions && nextIndex > 0)
    return refuse("positions in only some of its fields");
  return field;
}

std::string escapeBraces(StringRef text) {
  std::string escaped;
  for (const char letter : text)
    escaped.append(letter == '{' || letter == '}' ? 2 : 1, letter);
  return escaped;
}

StringRef firstCharacter(StringRef text) {
  return text.take_front(!text.empty() && decode(text) ? getNumBytesForUTF8(text.front()) : 1);
}

std::string quoted(StringRef text, char quote) {
  std::string result(1, quote);
  while (!text.empty()) {
    const StringRef character = firstCharacter(text);
    text = text.drop_front(character.size());
    const std::optional<UTF32> code = decode(character);
    if (!code)
      result += "\\x{" + toHex(character, true) + "}";
    else if (const size_t index = StringRef("\t\n\r\\").find(character); index != StringRef::npos)
      result += {'\\', "tnr\\"[index]};
    else if (character.front() == quote)
      result += {'\\', quote};
    else if (!sys::unicode::isPrintable(static_cast<int>(*code)))
      result += "\\u{" + utohexstr(*code, true) + "}";
    else
      result += character;
  }
  return result + quote;
}

} // namespace kiln
