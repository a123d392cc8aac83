#include "driver/faults.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/JSON.h>
#include <llvm/Support/SourceMgr.h>

#include <filesystem>
#include <map>
#include <set>

namespace kiln {
using namespace llvm;
namespace {

json::Object message(StringRef text) {
  return json::Object{{"text", json::isUTF8(text) ? text.str() : json::fixUTF8(text)}};
}

std::string percentEncoded(StringRef path) {
  std::string encoded;
  for (const char letter : path)
    encoded += isAlnum(letter) || StringRef("/-._~").contains(letter) ? std::string(1, letter)
                                                                      : "%" + toHex(StringRef(&letter, 1));
  return encoded;
}

/// A file below the working folder is named from there, which is how code hosts find it in a repository.
json::Object artifact(const std::string &file) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  const fs::path absolute = fs::absolute(file, ignored).lexically_normal();
  const std::string relative = absolute.lexically_relative(fs::current_path(ignored));
  return json::Object{{"uri", relative.empty() || relative.starts_with("../")
                                  ? "file://" + percentEncoded(absolute.string())
                                  : percentEncoded(relative)}};
}

/// Turns Clang's columns, which count bytes, into SARIF's, which count characters.
class Columns {
public:
  unsigned of(const Location &place, unsigned bytesFurther = 0) {
    const auto [buffer, isNew] = buffers.try_emplace(place.file, 0);
    if (isNew)
      if (auto text = MemoryBuffer::getFile(place.file))
        buffer->second = sources.AddNewSourceBuffer(std::move(*text), {});
    const unsigned column = std::max(place.column, 1U) + bytesFurther;
    const SMLoc position =
        buffer->second == 0 ? SMLoc() : sources.FindLocForLineAndColumn(buffer->second, place.line, column);
    if (!position.isValid())
      return column;
    StringRef before(position.getPointer() - (column - 1), column - 1);
    before.consume_front("\xEF\xBB\xBF");
    if (!json::isUTF8(before))
      return column;
    return 1 + count_if(before, [](unsigned char byte) { return (byte & 0xC0) != 0x80; });
  }

private:
  SourceMgr sources;
  std::map<std::string, unsigned> buffers;
};

json::Object regionOf(const Location &place, Columns &columns) {
  return json::Object{{"startLine", std::max(place.line, 1U)}, {"startColumn", columns.of(place)}};
}

json::Object locationOf(const Location &place, Columns &columns) {
  if (place.file.empty())
    return {};
  return json::Object{{"physicalLocation", json::Object{{"artifactLocation", artifact(place.file)},
                                                        {"region", regionOf(place, columns)}}}};
}

json::Object fixOf(const Location &place, const Diagnostic::FixIt &fixIt, Columns &columns) {
  json::Object deleted = regionOf(place, columns);
  deleted["endColumn"] = columns.of(place, fixIt.length);
  json::Object replacement{{"deletedRegion", std::move(deleted)},
                           {"insertedContent", message(fixIt.replacement)}};
  json::Object change{{"artifactLocation", artifact(place.file)},
                      {"replacements", json::Array{std::move(replacement)}}};
  return json::Object{{"artifactChanges", json::Array{std::move(change)}}};
}

const char *levelOf(const Diagnostic &diagnostic) { return diagnostic.isWarning ? "warning" : "error"; }

std::string ruleOf(const Diagnostic &diagnostic) {
  return diagnostic.flag.empty() ? levelOf(diagnostic) : diagnostic.flag;
}

json::Object resultOf(const Diagnostic &diagnostic, const std::string &source, Columns &columns) {
  json::Object result{
      {"ruleId", ruleOf(diagnostic)}, {"level", levelOf(diagnostic)}, {"message", message(diagnostic.text)}};
  const Location place = diagnostic.location.file.empty() ? Location{source, 1, 1} : diagnostic.location;
  result["locations"] = json::Array{locationOf(place, columns)};
  if (diagnostic.fixIt)
    result["fixes"] = json::Array{fixOf(place, *diagnostic.fixIt, columns)};
  json::Array related;
  for (const Diagnostic::Note &note : diagnostic.notes) {
    json::Object location = locationOf(note.location, columns);
    location["id"] = related.size();
    location["message"] = message(note.text);
    related.push_back(std::move(location));
  }
  if (!related.empty())
    result["relatedLocations"] = std::move(related);
  return result;
}

/// To find errors in the sources is to succeed. Code hosts set aside the results of a run that did not.
bool ranToItsEnd(const Report &report, int exitCode) {
  return exitCode <= InputAtFault && all_of(report.diagnostics, [](const Diagnostic &diagnostic) {
           return diagnostic.isWarning || !diagnostic.location.file.empty();
         });
}

} // namespace

std::string toSarif(const Report &report, int exitCode, const std::string &source) {
  Columns columns;
  json::Array results;
  json::Array rules;
  std::set<std::string> known;
  for (const Diagnostic &diagnostic : report.diagnostics) {
    results.push_back(resultOf(diagnostic, source, columns));
    if (known.insert(ruleOf(diagnostic)).second)
      rules.push_back(json::Object{{"id", ruleOf(diagnostic)}});
  }
  json::Object tool{{"name", "kiln"}, {"semanticVersion", KILN_VERSION}, {"rules", std::move(rules)}};
  json::Object run{
      {"tool", json::Object{{"driver", std::move(tool)}}},
      {"invocations", json::Array{json::Object{{"executionSuccessful", ranToItsEnd(report, exitCode)},
                                               {"exitCode", exitCode}}}},
      {"columnKind", "unicodeCodePoints"},
      {"results", std::move(results)}};
  return formatv("{0:2}\n",
                 json::Value(json::Object{{"version", "2.1.0"}, {"runs", json::Array{std::move(run)}}}));
}

} // namespace kiln
