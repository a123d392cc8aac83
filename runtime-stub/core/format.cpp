// std::format's fields for numbers, on top of printf: <format> alone is larger than the whole stub.
#include "runtime-stub/core/report.hpp"
#include "runtime-stub/format/text.hpp"

#include <bit>
#include <cmath>
#include <cstdlib>
#include <cstring>

namespace kiln::stub {
namespace {

/// [[fill]align][sign][#][0][width][.precision][type]
struct FieldSpec {
  std::string_view fill = " ";
  char align = 0, sign = 0, type = 0;
  bool alternate = false, zeros = false;
  int width = 0, precision = -1;
};

bool isOneOf(char c, const char *choices) { return c != '\0' && std::strchr(choices, c) != nullptr; }

char takeOneOf(std::string_view &text, const char *choices) {
  if (text.empty() || !isOneOf(text.front(), choices))
    return 0;
  const char taken = text.front();
  text.remove_prefix(1);
  return taken;
}

int takeNumber(std::string_view &text) {
  int number = 0;
  while (const char digit = takeOneOf(text, "0123456789"))
    number = std::min(number * 10 + (digit - '0'), 1 << 20);
  return number;
}

/// A number, or "{N}" for the value with that index.
int takeSize(std::string_view &text, std::span<const std::uint64_t> values) {
  if (takeOneOf(text, "{") == 0)
    return takeNumber(text);
  const auto index = static_cast<std::size_t>(takeNumber(text));
  takeOneOf(text, "}");
  return index < values.size() ? static_cast<int>(values[index] % (1 << 20)) : 0;
}

/// Leaves `text` at the field's closing brace.
FieldSpec takeSpec(std::string_view &text, std::span<const std::uint64_t> values) {
  FieldSpec spec;
  std::size_t fillBytes = 1;
  while (fillBytes < text.size() && (text[fillBytes] & 0xc0) == 0x80)
    ++fillBytes;
  if (fillBytes < text.size() && text[0] != '}' && isOneOf(text[fillBytes], "<>^")) {
    spec.fill = {text.begin(), text.begin() + fillBytes};
    text.remove_prefix(fillBytes);
  }
  spec.align = takeOneOf(text, "<>^");
  spec.sign = takeOneOf(text, "+- ");
  spec.alternate = takeOneOf(text, "#") != 0;
  spec.zeros = takeOneOf(text, "0") != 0;
  spec.width = takeSize(text, values);
  if (takeOneOf(text, ".") != 0)
    spec.precision = takeSize(text, values);
  spec.type = takeOneOf(text, "aAbBcdeEfFgGosxX");
  return spec;
}

/// The fewest digits that read back as the same value, in the shorter of the two notations.
std::string shortestDigits(double value, bool isFloat) {
  for (int digits = 0;; ++digits) {
    std::string scientific = detail::formatted("%.*e", digits, value);
    const char *text = scientific.c_str();
    if (digits < 16 && (isFloat ? std::strtof(text, nullptr) : std::strtod(text, nullptr)) != value)
      continue;
    const auto exponent = static_cast<int>(std::strtol(std::strchr(text, 'e') + 1, nullptr, 10));
    std::string fixed = detail::formatted("%.*f", std::max(0, digits - exponent), value);
    return fixed.size() <= scientific.size() ? fixed : scientific;
  }
}

std::string floatDigits(double magnitude, bool isFloat, const FieldSpec &spec) {
  const bool hasType = isOneOf(spec.type, "aAeEfFgG");
  const char format[]{'%', spec.alternate && hasType ? '#' : '-', '.', '*', hasType ? spec.type : 'g', '\0'};
  std::string digits = !hasType && spec.precision < 0 && std::isfinite(magnitude)
                           ? shortestDigits(magnitude, isFloat)
                           : detail::formatted(format, spec.precision, magnitude);
  if (isOneOf(spec.type, "aA") && std::isfinite(magnitude))
    digits.erase(0, 2);
  for (char &c : digits)
    c = c == ',' ? '.' : c; // printf follows the program's locale.
  if (spec.alternate && std::isfinite(magnitude) && digits.find('.') == std::string::npos)
    digits.insert(std::min(digits.find('e'), digits.size()), 1, '.');
  return digits;
}

std::string integerDigits(std::uint64_t magnitude, const FieldSpec &spec, std::string &prefix) {
  const unsigned base =
      isOneOf(spec.type, "xX") ? 16 : (isOneOf(spec.type, "bB") ? 2 : (spec.type == 'o' ? 8 : 10));
  if (spec.alternate && base != 10 && (base != 8 || magnitude != 0))
    prefix.append(1, '0').append(base == 8 ? 0 : 1, spec.type);
  std::string digits;
  do {
    digits.insert(0, 1, (spec.type == 'X' ? "0123456789ABCDEF" : "0123456789abcdef")[magnitude % base]);
  } while ((magnitude /= base) != 0);
  return digits;
}

void appendField(std::string &out, FieldSpec spec, char type, std::uint64_t bits) {
  std::string prefix;
  std::string body;
  bool isNumber = true;
  const auto setSign = [&](bool negative) {
    if (negative || isOneOf(spec.sign, "+ "))
      prefix.assign(1, negative ? '-' : spec.sign);
  };
  if (type == 'f' || type == 'd') {
    const double value =
        type == 'f' ? std::bit_cast<float>(static_cast<std::uint32_t>(bits)) : std::bit_cast<double>(bits);
    setSign(std::signbit(value));
    body = floatDigits(std::fabs(value), type == 'f', spec);
    spec.zeros &= std::isfinite(value);
  } else if (type == 't') {
    for (; bits != 0; bits >>= 8)
      body += static_cast<char>(bits);
    isNumber = false;
  } else if (spec.type == 'c' || (type == 'c' && spec.type == 0)) {
    body.assign(1, static_cast<char>(bits));
    isNumber = false;
  } else if (type == 'b' && (spec.type == 0 || spec.type == 's')) {
    body = bits != 0 ? "true" : "false";
    isNumber = false;
  } else {
    const bool negative = type == 'i' && static_cast<std::int64_t>(bits) < 0;
    setSign(negative);
    body = integerDigits(negative ? -bits : (type == 'c' ? bits & 0xff : bits), spec, prefix);
  }
  const auto width = static_cast<std::size_t>(spec.width);
  const std::size_t padding = width - std::min(width, prefix.size() + body.size());
  if (spec.zeros && spec.align == 0 && isNumber) {
    out.append(prefix).append(padding, '0').append(body);
    return;
  }
  const bool toRight = spec.align == '>' || (spec.align == 0 && isNumber);
  const std::size_t before = toRight ? padding : (spec.align == '^' ? padding / 2 : 0);
  for (std::size_t i = 0; i <= padding; ++i)
    out.append(i == before ? prefix.append(body) : spec.fill);
}

} // namespace

std::string formatMessage(std::string_view text, std::string_view types,
                          std::span<const std::uint64_t> values) {
  std::string out;
  std::size_t nextValue = 0;
  while (!text.empty()) {
    const char first = text.front();
    text.remove_prefix(1);
    if (first != '{' || takeOneOf(text, "{") != 0) {
      out += first;
      takeOneOf(text, first == '}' ? "}" : "");
      continue;
    }
    const bool isNumbered = !text.empty() && !isOneOf(text.front(), ":}");
    const std::size_t index = isNumbered ? static_cast<std::size_t>(takeNumber(text)) : nextValue++;
    takeOneOf(text, ":");
    const FieldSpec spec = takeSpec(text, values);
    takeOneOf(text, "}");
    if (index < types.size() && index < values.size())
      appendField(out, spec, types[index], values[index]);
  }
  return out;
}

} // namespace kiln::stub
