// Small text helpers for parsers and messages, light enough for the runtime stub.
#pragma once

#include <cstdarg>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace kiln::detail {

[[gnu::format(printf, 1, 2)]] std::string formatted(const char *format, ...);
[[gnu::format(printf, 2, 3)]] void appendFormatted(std::string &text, const char *format, ...);
[[gnu::format(printf, 2, 0)]] void appendFormattedList(std::string &text, const char *format, va_list values);

std::string lowerCase(std::string_view text);
std::string_view trimmed(std::string_view text);

/// A decimal number with no sign and nothing around it.
std::optional<std::uint32_t> parseNumber(std::string_view text);

/// Walks over the trimmed fields of a text. An empty text has one empty field.
class Fields {
public:
  Fields(std::string_view text, char separator) : rest(text), separator(separator) {}
  bool next(std::string_view &field);

private:
  std::string_view rest;
  char separator;
  bool done = false;
};

/// Finds the valid name that is closest to a misspelt one. The candidates must outlive it.
class NearestName {
public:
  explicit NearestName(std::string_view wrong) : wrong(wrong) {}
  void consider(std::string_view candidate);
  /// "; did you mean 'NAME'?", or nothing if there was no candidate.
  std::string suggestion() const;

private:
  std::string_view wrong;
  std::string_view best;
  std::size_t bestDistance = SIZE_MAX;
};

/// "unknown WHAT 'WRONG'; did you mean 'NAME'? The choices are A, B, C".
template <class Names>
std::string unknownName(const char *what, std::string_view wrong, const Names &names) {
  NearestName nearest(wrong);
  std::string choices;
  for (const auto &name : names) {
    nearest.consider(name);
    choices.append(choices.empty() ? "" : ", ").append(name);
  }
  return formatted("unknown %s '%s'%s The choices are %s", what, std::string(wrong).c_str(),
                   nearest.suggestion().c_str(), choices.c_str());
}

} // namespace kiln::detail
