// std::format's fields for numbers, on top of printf: <format> alone is larger than the whole stub.
#include "runtime-stub/core/report.hpp"
#include "targets/descriptor/text.hpp"

#include <bit>
#include <cmath>
#include <cstdlib>
#include <cstring>

namespace kiln::stub {
namespace {

/// [[fill]align][sign][#][0][width][.precision][type]
struct FieldSpec {
  char fill = ' ', align = 0, sign = 0, type = 0;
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
    number = std::min(number * 10 + (digit - '0'), 4096);
  return number;
}

FieldSpec parseSpec(std::string_view text) {
  FieldSpec spec;
  if (text.size() > 1 && isOneOf(text[1], "<>^")) {
    spec.fill = text.front();
    text.remove_prefix(1);
  }
  spec.align = takeOneOf(text, "<>^");
  spec.sign = takeOneOf(text, "+- ");
  spec.alternate = takeOneOf(text, "#") != 0;
  spec.zeros = takeOneOf(text, "0") != 0;
  spec.width = takeNumber(text);
  if (takeOneOf(text, ".") != 0)
    spec.precision = takeNumber(text);
  spec.type = text.empty() ? '\0' : text.back();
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
  const char format[]{'%', spec.alternate ? '#' : '-', '.', '*', hasType ? spec.type : 'g', '\0'};
  std::string digits = !hasType && spec.precision < 0 && std::isfinite(magnitude)
                           ? shortestDigits(magnitude, isFloat)
                           : detail::formatted(format, spec.precision, magnitude);
  if (isOneOf(spec.type, "aA") && std::isfinite(magnitude))
    digits.erase(0, 2);
  for (char &c : digits)
    c = c == ',' ? '.' : c; // printf follows the program's locale.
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
  out.append(before, spec.fill).append(prefix).append(body).append(padding - before, spec.fill);
}

} // namespace

std::string formatMessage(std::string_view text, std::string_view types,
                          std::span<const std::uint64_t> values) {
  std::string out;
  std::size_t nextValue = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool isDoubled = isOneOf(text[i], "{}") && i + 1 < text.size() && text[i + 1] == text[i];
    const std::size_t end = text[i] == '{' && !isDoubled ? text.find('}', i) : std::string_view::npos;
    if (end == std::string_view::npos) {
      out += text[i];
      i += isDoubled ? 1 : 0;
      continue;
    }
    std::string_view field = text.substr(i + 1, end - i - 1);
    const bool isNumbered = !field.empty() && field.front() != ':';
    const std::size_t index = isNumbered ? static_cast<std::size_t>(takeNumber(field)) : nextValue++;
    takeOneOf(field, ":");
    if (index < types.size() && index < values.size())
      appendField(out, parseSpec(field), types[index], values[index]);
    else
      out.append(text.substr(i, end + 1 - i));
    i = end;
  }
  return out;
}

} // namespace kiln::stub
