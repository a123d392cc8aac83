#include "runtime-stub/format/text.hpp"

#include <algorithm>
#include <array>
#include <cstdio>

namespace kiln::detail {
namespace {

char lowerLetter(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

/// Counts insertions, deletions, changes and swaps of neighbours, without regard to case. The cut keeps
/// absurd input cheap.
std::size_t editDistance(std::string_view a, std::string_view b) {
  constexpr std::size_t longest = 127;
  a = a.substr(0, longest);
  b = b.substr(0, longest);
  std::array<std::array<std::size_t, longest + 1>, 3> rows{};
  const auto same = [&](std::size_t i, std::size_t j) {
    return lowerLetter(a[i - 1]) == lowerLetter(b[j - 1]);
  };
  for (std::size_t i = 0; i <= a.size(); ++i) {
    auto &row = rows[i % 3];
    const auto &above = rows[(i + 2) % 3];
    for (std::size_t j = 0; j <= b.size(); ++j) {
      row[j] = i == 0 || j == 0
                   ? i + j
                   : std::min(above[j - 1] + (same(i, j) ? 0 : 1), std::min(above[j], row[j - 1]) + 1);
      if (i > 1 && j > 1 && same(i, j - 1) && same(i - 1, j))
        row[j] = std::min(row[j], rows[(i + 1) % 3][j - 2] + 1);
    }
  }
  return rows[a.size() % 3][b.size()];
}

} // namespace

void appendFormattedList(std::string &text, const char *format, va_list values) {
  va_list again;
  va_copy(again, values);
  const auto length = static_cast<std::size_t>(std::max(0, std::vsnprintf(nullptr, 0, format, again)));
  va_end(again);
  const std::size_t start = text.size();
  text.resize(start + length);
  std::vsnprintf(text.data() + start, length + 1, format, values);
}

void appendFormatted(std::string &text, const char *format, ...) {
  va_list values;
  va_start(values, format);
  appendFormattedList(text, format, values);
  va_end(values);
}

std::string formatted(const char *format, ...) {
  std::string text;
  va_list values;
  va_start(values, format);
  appendFormattedList(text, format, values);
  va_end(values);
  return text;
}

std::string lowerCase(std::string_view text) {
  std::string result(text);
  for (char &c : result)
    c = lowerLetter(c);
  return result;
}

std::string_view trimmed(std::string_view text) {
  const auto isSpace = [](char c) { return c == ' ' || (c >= '\t' && c <= '\r'); };
  while (!text.empty() && isSpace(text.front()))
    text.remove_prefix(1);
  while (!text.empty() && isSpace(text.back()))
    text.remove_suffix(1);
  return text;
}

std::optional<std::uint32_t> parseNumber(std::string_view text) {
  std::uint64_t value = 0;
  for (const char c : text) {
    value = value * 10 + static_cast<std::uint64_t>(c - '0');
    if (c < '0' || c > '9' || value > UINT32_MAX)
      return std::nullopt;
  }
  if (text.empty())
    return std::nullopt;
  return static_cast<std::uint32_t>(value);
}

bool Fields::next(std::string_view &field) {
  if (done)
    return false;
  const std::size_t end = rest.find(separator);
  field = trimmed(rest.substr(0, end));
  done = end == std::string_view::npos;
  if (!done)
    rest.remove_prefix(end + 1);
  return true;
}

void NearestName::consider(std::string_view candidate) {
  // A name cut short ("mirror" for "mirror<float>") is as near as one wrong letter.
  const bool isPrefix = !wrong.empty() && candidate.starts_with(wrong);
  const std::size_t distance = isPrefix ? 1 : editDistance(wrong, candidate);
  if (distance < bestDistance) {
    bestDistance = distance;
    best = candidate;
  }
}

std::string NearestName::suggestion() const {
  return best.empty() ? std::string() : formatted("; did you mean '%s'?", std::string(best).c_str());
}

} // namespace kiln::detail
