#include "driver/hostcode/spelling.hpp"

namespace kiln::detail {
namespace {

bool isDigit(char c) { return c >= '0' && c <= '9'; }

bool isWordCharacter(char c) {
  return isDigit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' ||
         static_cast<unsigned char>(c) >= 0x80;
}

std::string asIdentifier(std::string text) {
  for (char &c : text)
    c = isWordCharacter(c) ? c : '_';
  return text.empty() || isDigit(text.front()) ? "_" + text : text;
}

bool isKeyword(std::string_view word) {
  static constexpr std::array keywords{
      "void",     "bool",     "char",     "char8_t",  "char16_t", "char32_t", "wchar_t",  "short",
      "int",      "long",     "signed",   "unsigned", "float",    "double",   "__int128", "_Float16",
      "__bf16",   "_BitInt",  "_Complex", "const",    "volatile", "true",     "false",    "nullptr",
      "decltype", "noexcept", "struct",   "class",    "union",    "enum",     "sizeof",   "static_cast"};
  return named<std::size_t>(keywords, word).has_value();
}

/// The end of the word, number, literal or single character that starts at `start`.
std::size_t endOfCppToken(std::string_view text, std::size_t start) {
  std::size_t end = start + 1;
  if (text[start] == '\'' || text[start] == '"') {
    while (end < text.size() && text[end] != text[start])
      end += text[end] == '\\' ? 2 : 1;
    return std::min(end + 1, text.size());
  }
  while (isWordCharacter(text[start]) && end < text.size() &&
         (isWordCharacter(text[end]) || (isDigit(text[start]) && text[end] == '.')))
    ++end;
  return end;
}

} // namespace

std::string hostNamespace(const Manifest &manifest) {
  return manifest.cppNamespace.empty() ? asIdentifier(manifest.library) : manifest.cppNamespace;
}

std::string libraryNamespace(const Manifest &manifest) { return asIdentifier("kiln_" + manifest.library); }

std::string fromGlobalScope(std::string_view text) {
  std::string result;
  for (std::size_t start = 0, end = 0; start < text.size(); start = end) {
    end = endOfCppToken(text, start);
    const std::string_view token = text.substr(start, end - start);
    const bool isLiteralPrefix = end < text.size() && (text[end] == '\'' || text[end] == '"');
    if (isWordCharacter(token.front()) && !isDigit(token.front()) && !isKeyword(token) && !isLiteralPrefix &&
        !result.ends_with("::") && !result.ends_with('.') && !token.starts_with("__"))
      result += "::";
    result += token;
  }
  return result;
}

} // namespace kiln::detail
