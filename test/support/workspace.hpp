// A scratch folder in which a test writes sources and runs Kiln's commands, as a user would.
#pragma once

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <nlohmann/json.hpp>

#include <filesystem>

namespace kiln::test {

using Catch::Matchers::ContainsSubstring;
using Json = nlohmann::json;

struct Run {
  int status = 0;
  std::string output; ///< Standard output and standard error.
};

class Workspace {
public:
  Workspace();
  ~Workspace();
  Workspace(const Workspace &) = delete;
  Workspace &operator=(const Workspace &) = delete;

  std::string path(const std::string &name) const { return folder / name; }
  void write(const std::string &name, const std::string &text) const;
  /// An array of one dimension or more, such as ("<f4", "2, 32"). Its `bytes` start at offset 128.
  void writeNpy(const std::string &name, const std::string &type, const std::string &shape,
                const std::string &bytes) const;
  std::string read(const std::string &name) const;

  /// Runs a shell command in the folder, with Kiln's programs first on PATH.
  Run run(const std::string &command) const;
  /// The same, and the test fails unless the command succeeds.
  std::string succeed(const std::string &command) const;

  /// Compiles k.cpp into out/. The kernel header is included ahead of `source`, whose lines keep their
  /// numbers.
  Run compile(const std::string &source, const std::string &flags) const;
  /// The same, and the test fails unless it compiles. Returns the manifest.
  Json build(const std::string &source, const std::string &flags) const;

  /// Builds main.cpp and the library with the system's compiler, runs the program, and returns what it
  /// prints.
  std::string runProgram(const std::string &flags = "") const;

  Json manifest() const { return Json::parse(read("out/k.manifest.json")); }
  /// The target of the variant that the stub picks for a described device; empty if none fits.
  std::string chosenFor(const std::string &descriptor, const std::string &kernel) const;
  std::string assembly(const std::string &kernel, const std::string &target = "") const;

private:
  std::filesystem::path folder;
};

const Json &kernelOf(const Json &manifest, const std::string &name);
const Json &variantOf(const Json &manifest, const std::string &kernel, const std::string &target);
/// How many parameters the entry point was specialized for.
std::size_t countFixedValues(const Json &versions, const std::string &entry);

/// Checks each "// KIND: TEXT" in a source against a line "k.cpp:LINE:COLUMN: KIND: ...TEXT..." of the
/// output.
/// "//^" speaks of the line above. There must be no other error.
void checkDiagnostics(const std::string &source, const std::string &output);

} // namespace kiln::test
