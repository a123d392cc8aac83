#include "test/support/workspace.hpp"

#include <fstream>
#include <sstream>

#include <sys/wait.h>

namespace kiln::test {
namespace {

std::vector<std::string> linesOf(const std::string &text) {
  std::vector<std::string> lines;
  std::istringstream in(text);
  for (std::string line; std::getline(in, line);)
    lines.push_back(line);
  return lines;
}

const Json &findBy(const Json &list, const char *key, const std::string &value) {
  const auto found = std::ranges::find_if(list, [&](const Json &each) { return each.at(key) == value; });
  INFO("looking for " << value << " in " << list.dump());
  REQUIRE(found != list.end());
  return *found;
}

} // namespace

Workspace::Workspace() {
  std::string model = std::filesystem::temp_directory_path() / "kiln-test-XXXXXX";
  REQUIRE(mkdtemp(model.data()) != nullptr);
  folder = model;
}

Workspace::~Workspace() { std::filesystem::remove_all(folder); }

void Workspace::write(const std::string &name, const std::string &text) const {
  std::filesystem::create_directories((folder / name).parent_path());
  std::ofstream(folder / name, std::ios::binary) << text;
}

void Workspace::writeNpy(const std::string &name, const std::string &type, const std::string &shape,
                         const std::string &bytes) const {
  std::string header = "{'descr': '" + type + "', 'fortran_order': False, 'shape': (" + shape + ")}";
  header.resize(117, ' ');
  write(name, std::string("\x93NUMPY\1\0\x76\0", 10) + header + "\n" + bytes);
}

std::string Workspace::read(const std::string &name) const {
  std::ostringstream text;
  text << std::ifstream(folder / name, std::ios::binary).rdbuf();
  return text.str();
}

Run Workspace::run(const std::string &command) const {
  write(".command",
        "export PATH='" KILN_BIN "':$PATH KILN_CACHE_DIR='" KILN_BIN "/../test-cache'\n" + command);
  const int status = std::system(("cd '" + folder.string() + "' && bash .command > .output 2>&1").c_str());
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, read(".output")};
}

std::string Workspace::succeed(const std::string &command) const {
  const Run result = run(command);
  INFO(command << "\n" << result.output);
  REQUIRE(result.status == 0);
  return result.output;
}

Run Workspace::compile(const std::string &source, const std::string &flags) const {
  write("k.cpp",
        (source.starts_with('\n') ? "#include <kiln/kernel.hpp>" : "#include <kiln/kernel.hpp>\n#line 1\n") +
            source);
  return run("kiln compile k.cpp -o out " + flags);
}

Json Workspace::build(const std::string &source, const std::string &flags) const {
  const Run result = compile(source, flags);
  INFO(result.output);
  REQUIRE(result.status == 0);
  return manifest();
}

std::string Workspace::runProgram(const std::string &flags) const {
  return succeed("g++ -std=c++20 -Wall -Werror -Iout " + flags +
                 " " KILN_STUB_FLAGS " main.cpp out/k.kiln.cpp " KILN_STUB_LIBRARIES
                 " -ldl -pthread -o app && ./app");
}

std::string Workspace::chosenFor(const std::string &descriptor, const std::string &kernel) const {
  const Json answer = Json::parse(
      run("kiln-rt select out/k.manifest.json --json --descriptor " + descriptor + " 2>/dev/null").output);
  const Json &chosen = kernelOf(answer, kernel).at("chosen");
  return chosen.is_null() ? "" : chosen.at("target");
}

std::string Workspace::assembly(const std::string &kernel, const std::string &target) const {
  return succeed("kiln inspect out/k.manifest.json --assembly '" + kernel + "'" +
                 (target.empty() ? "" : " --target " + target));
}

const Json &kernelOf(const Json &manifest, const std::string &name) {
  return findBy(manifest.at("kernels"), "name", name);
}

const Json &variantOf(const Json &manifest, const std::string &kernel, const std::string &target) {
  return findBy(kernelOf(manifest, kernel).at("variants"), "target", target);
}

std::size_t countFixedValues(const Json &versions, const std::string &entry) {
  for (const Json &version : versions)
    if (version["entry"] == entry)
      return version["when"].value("values", Json::array()).size();
  return 0;
}

void checkDiagnostics(const std::string &source, const std::string &output) {
  INFO(source << "\n" << output);
  const std::vector<std::string> printed = linesOf(output);
  const auto countPrinted = [&](const std::string &start, const std::string &kind, const std::string &text) {
    return std::ranges::count_if(printed, [&](const std::string &line) {
      return line.starts_with(start) && line.find(": " + kind + ": ") != std::string::npos &&
             line.find(text) != std::string::npos;
    });
  };
  std::ptrdiff_t errors = 0;
  unsigned number = 0;
  unsigned subject = 0;
  for (const std::string &line : linesOf(source)) {
    ++number;
    subject = line.find("//^") == std::string::npos ? number : subject;
    for (const std::string kind : {"error", "warning", "note"})
      if (const size_t at = line.find(" " + kind + ": "); at != std::string::npos) {
        errors += kind == "error" ? 1 : 0;
        INFO("expected on line " << subject << ":" << line.substr(at));
        CHECK(countPrinted("k.cpp:" + std::to_string(subject) + ":", kind,
                           line.substr(at + kind.size() + 3)) > 0);
      }
  }
  CHECK(countPrinted("", "error", "") == errors);
}

} // namespace kiln::test
