// What the command offers to people and to tools: help, response files, completion, the terminal and SARIF.
#include "test/support/workspace.hpp"

namespace kiln::test {
namespace {

constexpr const char *plainKernel =
    "#include <kiln/kernel.hpp>\n[[kiln::kernel]] void saxpy(double *p) { *p *= 2; }";

/// What a command shows on a terminal.
std::string onTerminal(const Workspace &work, const std::string &command) {
  return work.run("export TERM=xterm; script -qc '" + command + "' /dev/null").output;
}

} // namespace

TEST_CASE("each example in the help runs") {
  const Workspace work;
  for (const char *source : {"saxpy.cpp", "blur.cpp", "solver.cpp"})
    work.write(source, plainKernel);
  work.write("laptop.json", R"({"backend": "host", "device_type": "cpu"})");
  work.write("arguments.txt", "saxpy.cpp -o out");
  const std::string count = work.succeed(R"(
    kiln compile saxpy.cpp -o shards/a --target host:cpu
    for command in '' compile inspect verify merge completion; do kiln $command --help | sed -n '/^Example/,$p'; done |
      grep '^  ' > examples.sh
    bash -e examples.sh > log 2>&1 || { cat log; exit 1; }
    wc -l < examples.sh)");
  CHECK(std::stoi(count) >= 12);
}

TEST_CASE("the version names LLVM and what makes SPIR-V") {
  CHECK_THAT(Workspace().succeed("kiln --version"),
             Catch::Matchers::Matches(R"(kiln [0-9.]+ \(LLVM [0-9.]+, .*SPIR-V.*\)\n)"));
}

TEST_CASE("a response file stands for its words, and may name another") {
  const Workspace work;
  work.write("my kernels/k.cpp", "[[kiln::kernel]] void k(int *p) { *p = VALUE; }");
  work.write("outer.rsp", "\xEF\xBB\xBF'my kernels/k.cpp'\r\n-o out @inner.rsp");
  work.write("inner.rsp", "--target nvidia-sm90 \"-DVALUE=1200 + 34\"");
  work.succeed("kiln compile @outer.rsp");
  CHECK_THAT(work.assembly("k"), ContainsSubstring("1234"));

  work.write("loop.rsp", "@loop.rsp");
  for (const std::string name : {"loop.rsp", "absent.rsp"}) {
    const Run run = work.run("kiln compile @" + name);
    CHECK(run.status == 2);
    CHECK_THAT(run.output, ContainsSubstring(name));
  }
}

TEST_CASE("bash completes commands, flags and their values") {
  const Workspace work;
  const auto offers = [&](const std::string &words) {
    return work.succeed("source <(kiln completion bash); COMP_WORDS=(kiln " + words +
                        "); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _kiln; echo -n ${COMPREPLY[@]}");
  };
  CHECK(offers("com") == "compile completion");
  CHECK(offers("compile k.cpp --cache") == "--cache-dir --cache-size");
  CHECK(offers("compile --fp64 e") == "error emulate");
  CHECK(offers("compile --fp64 = d") == "demote");
  CHECK(offers("verify --target intel-t") == "intel-tgl");
  CHECK(offers("completion ''") == "bash zsh fish");
  CHECK(offers("compile -o ''").empty());
  CHECK(work.succeed("kiln completion --words compile --unfit=s") == "--unfit=skip\n");
}

TEST_CASE("fish and zsh complete too") {
  const Workspace work;
  work.write("kernel.cpp", "");
  work.write("try.fish", "kiln completion fish | source\n"
                         "complete -C 'kiln compile --fp64 e'; complete -C 'kiln compile ker'");
  CHECK(work.succeed("HOME=$PWD fish try.fish") == "emulate\nerror\nkernel.cpp\n");
  // Zsh completes only in an interactive line, so the functions that offer words print them here.
  work.write("try.zsh",
             "compdef() { }; compadd() { print -- ${@:2} }; _files() { print files }\n"
             "source <(kiln completion zsh)\n"
             "words=(kiln compile --fp64 e) CURRENT=4; _kiln; words=(kiln compile '') CURRENT=3; _kiln");
  CHECK(work.succeed("zsh -f try.zsh") == "error emulate\nfiles\n");
}

TEST_CASE("colour is for terminals, unless NO_COLOR is set") {
  const Workspace work;
  work.write("clang.cpp", "int x = y;");
  work.write("kiln.cpp", plainKernel);
  for (const std::string source : {"clang.cpp", "kiln.cpp"}) {
    const std::string command = "kiln compile -o out --target intel-tgl " + source;
    const auto colour = ContainsSubstring("\x1b[0;1;31m");
    CHECK_THAT(onTerminal(work, "NO_COLOR= " + command), colour);
    CHECK_THAT(onTerminal(work, "NO_COLOR=1 " + command), ContainsSubstring("error") && !colour);
    CHECK_THAT(work.run("TERM=xterm " + command).output,
               ContainsSubstring("error") && !ContainsSubstring("\x1b"));
  }
}

TEST_CASE("a long build shows its progress on a terminal only, and erases it") {
  const Workspace work;
  work.write("k.cpp", plainKernel);
  work.write("cuda/bin/ptxas", "#!/bin/sh\nsleep 1; exit 1\n");
  work.succeed("chmod +x cuda/bin/ptxas");
  const std::string command =
      "CUDA_PATH=cuda kiln compile k.cpp -o out --target cuda:gpu,arch=sm_90,cubin=on,math=portable";
  CHECK_THAT(onTerminal(work, command),
             ContainsSubstring("kiln: building variants [0/1]\r\x1b[Kkiln: internal"));
  CHECK_THAT(work.run("TERM=xterm " + command).output, !ContainsSubstring("building variants"));
}

TEST_CASE("SARIF holds the diagnostics of Clang and of Kiln, with their places, notes and fixes") {
  const Workspace work;
  work.write("src/größe 1.cpp", "[[kiln::kernel]] void k(float *p) {\n"
                                "  1 + 1;\n"
                                "  /* größe */ *p = *p * 0.1;\n"
                                "}");
  const auto runFor = [&](const std::string &flags, int status, bool ranToItsEnd = true) {
    CHECK(work.run("kiln compile \"$PWD\"/src/*.cpp -o out --sarif log.sarif " + flags).status == status);
    const Json run = Json::parse(work.read("log.sarif"))["runs"][0];
    CHECK(run["invocations"][0]["exitCode"] == status);
    CHECK(run["invocations"][0]["executionSuccessful"] == ranToItsEnd);
    for (const Json &result : run["results"])
      CHECK(result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] ==
            "src/gr%C3%B6%C3%9Fe%201.cpp");
    return run["results"];
  };
  const Json results = runFor("--target intel-tgl", 1);
  REQUIRE(results.size() == 2);
  CHECK(results[0]["level"] == "warning");
  CHECK(results[0]["ruleId"] == "-Wunused-value");
  CHECK(results[1]["level"] == "error");
  const Json &place = results[1]["locations"][0]["physicalLocation"];
  CHECK(place["region"] == Json{{"startLine", 3}, {"startColumn", 25}});
  CHECK_FALSE(results[1]["relatedLocations"].empty());
  CHECK(results[1]["fixes"][0]["artifactChanges"][0]["replacements"][0]["insertedContent"]["text"] == "0.1f");

  CHECK(runFor("--target host:cpu", 0).size() == 1);
  CHECK_THAT(runFor("--target absent.json", 1, false)[0]["message"]["text"],
             ContainsSubstring("absent.json"));
}

} // namespace kiln::test
