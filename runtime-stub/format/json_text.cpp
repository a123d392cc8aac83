#include "runtime-stub/format/json_text.hpp"

#include "runtime-stub/format/text.hpp"

#include <nlohmann/json.hpp>

namespace kiln::detail {
namespace {

/// The index of the last character of the string or comment that starts at `start`, or else `start`.
std::size_t endOfToken(std::string_view text, std::size_t start) {
  const std::string_view rest = text.substr(start);
  if (rest.starts_with("//"))
    return std::min(text.find_first_of("\r\n", start), text.size());
  if (rest.starts_with("/*"))
    return std::min(text.find("*/", start + 2), text.size()) + 1;
  std::size_t end = start;
  if (rest.starts_with('"'))
    for (++end; end < text.size() && text[end] != '"'; ++end)
      end += text[end] == '\\' ? 1 : 0;
  return end;
}

/// The JSON library takes comments but no trailing commas. Spaces in their place keep its positions right.
std::string withoutTrailingCommas(std::string_view original) {
  std::string text(original);
  std::size_t comma = std::string::npos;
  for (std::size_t i = 0; i < text.size(); i = endOfToken(text, i) + 1) {
    const char c = text[i];
    if ((c == '}' || c == ']') && comma != std::string::npos)
      text[comma] = ' ';
    if (c != '/' && !trimmed({&c, 1}).empty())
      comma = c == ',' ? i : std::string::npos;
  }
  return text;
}

std::size_t lineAt(std::string_view text, std::size_t index) {
  return 1 + static_cast<std::size_t>(std::ranges::count(text.substr(0, index), '\n'));
}

int changeOfDepth(char c) {
  return static_cast<int>(c == '{' || c == '[') - static_cast<int>(c == '}' || c == ']');
}

/// The JSON library would spend a hundred bytes on each bracket.
std::optional<Problem> checkDepth(std::string_view text) {
  std::int64_t depth = 0;
  for (std::size_t i = 0; i < text.size(); i = endOfToken(text, i) + 1) {
    depth += changeOfDepth(text[i]);
    if (depth > deepestJson)
      return Problem{formatted("line %zu: lists and objects may nest %u deep", lineAt(text, i), deepestJson)};
  }
  return std::nullopt;
}

} // namespace

Result<nlohmann::json> parseJson(std::string_view text, JsonAuthor author) {
  if (auto problem = checkDepth(text))
    return *problem;
  try {
    if (author == JsonAuthor::Program)
      return nlohmann::json::parse(text);
    return nlohmann::json::parse(withoutTrailingCommas(text), nullptr, true, /*ignore_comments=*/true);
  } catch (const nlohmann::json::exception &error) {
    // The message quotes the last token, however long.
    constexpr std::size_t longestMessage = 300;
    const std::string_view message = error.what();
    return Problem{"not valid JSON: " + std::string(message.substr(message.find("] ") + 2, longestMessage))};
  }
}

std::size_t lineOfKey(std::string_view text, std::size_t index, std::string_view key) {
  const std::string quoted = '"' + lowerCase(key) + '"';
  std::size_t found = std::string::npos;
  std::size_t element = 0;
  int depth = 0;
  int elementDepth = 0;
  for (std::size_t i = 0; i < text.size() && element <= index; i = endOfToken(text, i) + 1) {
    const std::string_view token = text.substr(i, endOfToken(text, i) + 1 - i);
    if (depth == 0 && token == "[")
      elementDepth = 1;
    else if (depth == elementDepth && token == ",")
      ++element;
    else if (element == index && depth == elementDepth + 1 && lowerCase(token) == quoted)
      return lineAt(text, i);
    else if (element == index && depth == elementDepth && text[i] > ' ' && text[i] != '/')
      found = std::min(found, i);
    depth += changeOfDepth(text[i]);
  }
  return lineAt(text, found);
}

} // namespace kiln::detail
