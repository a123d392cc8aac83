#include "driver/hostcode/spelling.hpp"

#include "runtime-stub/format/manifest/sha256.hpp"
#include "runtime-stub/format/text.hpp"

#include <algorithm>
#include <set>

namespace kiln::detail {
namespace {

bool isDigit(char c) { return c >= '0' && c <= '9'; }

bool isLetterOrDigit(char c) { return isDigit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

bool isWordCharacter(char c) {
  return isLetterOrDigit(c) || c == '_' || c == '$' || static_cast<unsigned char>(c) >= 0x80;
}

/// Other bytes become their codes, so that "a-b" and "a b" stay apart.
std::string encodedAsIdentifier(std::string_view text) {
  std::string identifier;
  for (const char c : text)
    if (isLetterOrDigit(c) || c == '_')
      identifier += c;
    else
      appendFormatted(identifier, "_%02x", static_cast<unsigned char>(c));
  return identifier;
}

bool isKeyword(std::string_view word) {
  static constexpr std::array keywords{
      "void",     "bool",     "char",      "char8_t",     "char16_t",        "char32_t", "wchar_t",
      "short",    "int",      "long",      "signed",      "unsigned",        "float",    "double",
      "__int128", "_Float16", "__bf16",    "_BitInt",     "_Complex",        "const",    "volatile",
      "true",     "false",    "nullptr",   "decltype",    "noexcept",        "struct",   "class",
      "union",    "enum",     "sizeof",    "static_cast", "ext_vector_type", "alignas",  "auto",
      "delete",   "inline",   "namespace", "requires",    "return",          "static",   "template"};
  return named<std::size_t>(keywords, word).has_value();
}

/// The end of the word, number, literal or single character that starts at `start`. For a literal that is not
/// closed, it lies past the text's.
std::size_t endOfCppToken(std::string_view text, std::size_t start) {
  std::size_t end = start + 1;
  if (text[start] == '\'' || text[start] == '"') {
    while (end < text.size() && text[end] != text[start])
      end += text[end] == '\\' ? 2 : 1;
    return end + 1;
  }
  while (isWordCharacter(text[start]) && end < text.size() &&
         (isWordCharacter(text[end]) || (isDigit(text[start]) && text[end] == '.')))
    ++end;
  return end;
}

} // namespace

std::string hostNamespace(const Manifest &manifest) {
  return manifest.cppNamespace.empty() ? libraryNamespace(manifest) : manifest.cppNamespace;
}

std::string libraryNamespace(const Manifest &manifest) {
  return "kiln_" + encodedAsIdentifier(manifest.library);
}

std::string openerName(const Manifest &manifest) {
  std::string text;
  for (const Kernel &kernel : manifest.kernels) {
    text.append(kernel.name).append("\n");
    for (const Argument &arg : kernel.args)
      appendFormatted(text, "%s %u %s\n", spelling(arg.kind), arg.rank, arg.cppType.c_str());
  }
  return "kiln_open_" + sha256(text).substr(0, 16);
}

bool isIdentifier(std::string_view text) {
  return !text.empty() && !isDigit(text.front()) && std::ranges::all_of(text, isWordCharacter);
}

bool isTypeOrValue(std::string_view text) {
  if (std::ranges::any_of(text, [](unsigned char c) { return c < ' '; }))
    return false;
  for (std::size_t start = 0, end = 0; start < text.size(); start = end) {
    end = endOfCppToken(text, start);
    const std::string_view rest = text.substr(start);
    const bool isLiteral = rest.front() == '\'' || rest.front() == '"';
    if (isLiteral ? end > text.size()
                  : rest.find_first_of(";#\\") == 0 || rest.starts_with("//") || rest.starts_with("/*"))
      return false;
  }
  return !text.empty();
}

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

std::string withoutMacros(std::string_view code) {
  std::set<std::string_view> words;
  for (std::size_t start = 0, end = 0; start < code.size(); start = end) {
    end = code.substr(start).starts_with("//") ? code.find('\n', start) : endOfCppToken(code, start);
    const std::string_view word = code.substr(start, end - start);
    const bool isReserved = word.starts_with("__") || word.starts_with("kiln_") ||
                            word.starts_with("KILN_") || word == "defined" || isKeyword(word);
    if (isIdentifier(word) && !isReserved && (start == 0 || code[start - 1] != '#'))
      words.insert(word);
  }
  std::string before;
  std::string after;
  for (const std::string_view word : words) {
    before.append("#pragma push_macro(\"").append(word).append("\")\n#undef ").append(word).append("\n");
    after.append("#pragma pop_macro(\"").append(word).append("\")\n");
  }
  return before.append("\n").append(code).append("\n").append(after);
}

bool hasValidDefault(const Argument &arg) {
  const std::string &text = arg.byDefault;
  if (text.empty() || arg.isArray())
    return text.empty() || text == noArray;
  return text.size() == std::size_t{2} * arg.size &&
         text.find_first_not_of("0123456789abcdef") == std::string::npos;
}

} // namespace kiln::detail
