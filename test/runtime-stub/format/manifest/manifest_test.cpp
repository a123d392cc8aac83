// The manifest, and the host code that is written from it.
#include "driver/hostcode/hostcode.hpp"
#include "driver/hostcode/spelling.hpp"
#include "test/runtime-stub/format/manifest/full_manifest.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

namespace kiln::detail {
namespace {

using Catch::Matchers::ContainsSubstring;

Result<Manifest> readEdited(const std::string &from, const std::string &to) {
  std::string text = writeManifest(fullManifest());
  return readManifest(text.replace(text.find(from), from.size(), to));
}

std::string problemAfter(const std::string &from, const std::string &to) {
  return std::get<Problem>(readEdited(from, to)).message;
}

} // namespace

TEST_CASE("A manifest reads back as it was written, and unknown keys are ignored") {
  CHECK(std::get<Manifest>(readManifest(writeManifest(fullManifest()))) == fullManifest());
  for (const std::string key : {"\"library\"", "\"backend\"", "\"sha256\""})
    CHECK(std::get<Manifest>(readEdited(key, "\"later\": {\"x\": 1}, " + key)) == fullManifest());
}

TEST_CASE("A condition or a requirement that is not known is not met") {
  const auto variantWith = [](const std::string &key) {
    const Manifest read = std::get<Manifest>(readEdited(key, "\"later\": 7, " + key));
    CHECK(std::get<Manifest>(readManifest(writeManifest(read))) == read);
    return read.kernels[0].variants[0];
  };
  CHECK(variantWith("\"plain_range\"").versions[0].when.asks(ConditionKind::Unknown));
  CHECK_THAT(refusal(Backend::OpenCL, DeviceType::Any, Format::SpirvKernel,
                     variantWith("\"subgroup_size\"").requirements, {})
                 .value_or(""),
             ContainsSubstring("only a later release"));
}

TEST_CASE("Version 1 gives its versions the variant's geometry, and its layouts become fields") {
  std::string text = writeManifest(fullManifest());
  for (const auto &[from, to] :
       {std::pair<std::string, std::string>{"\"version\": 2", "\"version\": 1"},
        {"\"fields\"", R"("layout": ["inner[2][1].flags u8:3 18", "p bits64 64"], "ignored")"}})
    text.replace(text.find(from), from.size(), to);
  const Kernel kernel = std::get<Manifest>(readManifest(text)).kernels[0];
  CHECK(kernel.variants[0].versions[0].groupSize == std::array{8U, 8U, 1U});
  CHECK(kernel.variants[0].versions[0].dynamicLocalBase == 16);
  const std::vector<DataField> leaves = leavesOf(kernel.args[1]);
  REQUIRE(leaves.size() == 2);
  CHECK(leaves[0] == leavesOf(fullManifest().kernels[0].args[1]).at(0));
  CHECK(spellLeaf(leaves[1]) == "bits64");
}

TEST_CASE("A manifest that is wrong is refused with the place and the cause") {
  CHECK_THAT(problemAfter("\"version\": 2", "\"version\": 3"), ContainsSubstring("has version 3"));
  CHECK_THAT(problemAfter("kiln-manifest", "other"), ContainsSubstring("not a Kiln manifest"));
  CHECK_THAT(problemAfter("\"rank\": 2", "\"rank\": \"2\""),
             ContainsSubstring("kernels[0].args[1].rank: expected a whole"));
  CHECK_THAT(problemAfter("\"entry\"", "\"entri\""),
             ContainsSubstring("variants[0].entry: this key is missing"));
  CHECK_THAT(problemAfter("a.bin/", "a.bin/../../"), ContainsSubstring("outside the manifest's folder"));
  CHECK_THAT(problemAfter("\"index\": 1", "\"index\": 2"), ContainsSubstring("does not exist"));
  CHECK_THAT(problemAfter("\"offset\": 8", "\"offset\": 4294967295"),
             ContainsSubstring("outside the parameter block"));
  CHECK_THAT(problemAfter("\"target\": \"nvidia", "\"target\": \"x"), ContainsSubstring("no such target"));
  CHECK_THAT(problemAfter("\"target\": \"intel", "\"target\": \"x"), ContainsSubstring("no such target"));
  const std::string text = writeManifest(fullManifest());
  CHECK_THAT(std::get<Problem>(readManifest(text.substr(0, text.size() / 2))).message,
             ContainsSubstring("not valid JSON"));
}

TEST_CASE("The host header depends on signatures alone") {
  Manifest edited = fullManifest();
  edited.kernels[0].args[1].access = Access::Read;
  edited.kernels[0].variants.clear();
  edited.targets.clear();
  CHECK(hostHeader(edited) == hostHeader(fullManifest()));
  edited.kernels[0].args[1].isConst = false;
  CHECK(hostHeader(edited) != hostHeader(fullManifest()));
}

TEST_CASE("A manifest's text never becomes more code than a name or a type") {
  const auto accepts = [](auto edit) {
    Manifest manifest = fullManifest();
    edit(manifest, manifest.kernels[0]);
    return !checkSpelling(manifest);
  };
  for (const char *include : {"\"a b/$c #d/\u00e4.hpp\"", "<span>", "\"a>b\""})
    CHECK(accepts([&](Manifest &manifest, Kernel &) { manifest.includes = {include}; }));
  for (const char *include : {"", "a.hpp", "\"a\"b\"", "\"a\nb\"", "<a> x", "<a\""})
    CHECK(!accepts([&](Manifest &manifest, Kernel &) { manifest.includes = {include}; }));
  for (const char *text : {"';'", "'\\''", "Name<3>{\"#//\"}", "gr\u00f6\u00dfe::$x"})
    CHECK(accepts([&](Manifest &, Kernel &kernel) { kernel.templateArgs[0].text = text; }));
  for (const char *text : {"", "int; int", "int // x", "int /*", "int\n#x", "'a", "'\\'", "x\\"}) {
    CHECK(!accepts([&](Manifest &, Kernel &kernel) { kernel.templateArgs[0].text = text; }));
    CHECK(!accepts([&](Manifest &, Kernel &kernel) { kernel.args[0].cppType = text; }));
  }
  for (const char *name : {"a b", "f()", "1a", "a::", "a{"}) {
    CHECK(!accepts([&](Manifest &, Kernel &kernel) { kernel.function = name; }));
    CHECK(!accepts([&](Manifest &, Kernel &kernel) { kernel.scope = {name}; }));
    CHECK(!accepts([&](Manifest &manifest, Kernel &) { manifest.cppNamespace = name; }));
  }
  Manifest manifest = fullManifest();
  manifest.kernels[0].args[0].name = "n) {} void f(";
  CHECK_THAT(hostHeader(manifest), !ContainsSubstring("void f("));
}

TEST_CASE("Users' names are looked up from the global scope") {
  CHECK(fromGlobalScope("unsigned long") == "unsigned long");
  CHECK(fromGlobalScope("std::array<img::P, 3UL>") == "::std::array<::img::P, 3UL>");
  CHECK(fromGlobalScope("::Tag<'x', L'y', (Mode)1, 1.5e3f>") == "::Tag<'x', L'y', (::Mode)1, 1.5e3f>");
}

} // namespace kiln::detail
