// A build that is killed, fills the disk, loses a child or races another loses nothing.
#include "test/support/workspace.hpp"

#include <catch2/generators/catch_generators.hpp>

namespace kiln::test {
namespace {

/// Makes the Nth change to a file fail, or kills the process there.
constexpr const char *sabotage = R"(
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <dlfcn.h>
#include <sys/types.h>
static bool strikes() {
  static int left = std::atoi(std::getenv("STRIKE_AT"));
  if (--left != 0) return false;
  if (std::getenv("STRIKE_KILLS")) std::raise(SIGKILL);
  errno = ENOSPC;
  return true;
}
#define NEXT(f) reinterpret_cast<decltype(&f)>(dlsym(RTLD_NEXT, #f))
extern "C" ssize_t write(int fd, const void *p, size_t n) { return fd > 2 && strikes() ? -1 : NEXT(write)(fd, p, n); }
extern "C" int rename(const char *a, const char *b) { return strikes() ? -1 : NEXT(rename)(a, b); }
extern "C" int remove(const char *a) { return std::getenv("STRIKE_KILLS") && strikes() ? -1 : NEXT(remove)(a); }
)";

constexpr const char *faultyProject = R"(set -e
  build() {
    kiln compile k.cpp -j1 --no-cache --target cuda:gpu,arch=sm_90,cubin=off,math=portable "$@"
  }
  # Each library comes with files of the user's, some named like Kiln's.
  for value in 1 2 3; do
    mkdir -p v$value/k.bin
    for name in k.bin/0123456789abcdef.ptx k.bin/notes.txt notes.kiln-0123abcd; do echo mine > v$value/$name; done
    build -o v$value -DVALUE=$value
  done
)";

void writeFaultySource(const Workspace &work) {
  work.write("k.cpp", "[[kiln::kernel]] void a(int *p) { *p = VALUE; }\n"
                      "[[kiln::kernel]] void b(int *p) { *p += VALUE; }\n");
}

} // namespace

TEST_CASE(
    "a build that is killed or fills the disk at any step leaves a whole library, which the next repairs") {
  const bool kills = GENERATE(true, false);
  CAPTURE(kills);
  const Workspace work;
  writeFaultySource(work);
  work.write("sabotage.cpp", sabotage);
  const std::string steps =
      work.succeed(faultyProject + std::string(kills ? "export STRIKE_KILLS=1" : "") + R"(
    g++ -shared -fPIC sabotage.cpp -o sabotage.so -ldl
    for ((step = 1; ; ++step)); do
      rm -rf out && cp -r v1 out
      status=0
      (STRIKE_AT=$step LD_PRELOAD=./sabotage.so build -o out -DVALUE=2 --depfile out/k.d) 2> errors || status=$?
      test $status != 0 || break
      if [[ $STRIKE_KILLS ]]; then
        test $status = 137
      else
        test $status = 1
        grep -q 'cannot write .*No space left' errors
        cmp out/k.manifest.json v1/k.manifest.json
        test $(find out -name '*.kiln-*') = out/notes.kiln-0123abcd
      fi
      kiln verify out/k.manifest.json > /dev/null
      for file in k.manifest.json k.kiln.cpp; do cmp -s {out,v1}/$file || cmp {out,v2}/$file; done
      build -o out -DVALUE=3 --depfile out/k.d
      diff -r -x k.d out v3
    done
    echo $step)");
  CHECK(std::stoi(steps) > 10);
}

TEST_CASE("a limit on the size of files is an error with the file's name") {
  const Workspace work;
  writeFaultySource(work);
  const Run run = work.run(faultyProject + std::string("ulimit -f 2; build -o v1 -DVALUE=2"));
  CHECK(run.status == 1);
  CHECK_THAT(run.output, ContainsSubstring("cannot write v1/k."));
  work.succeed("kiln verify v1/k.manifest.json");
}

TEST_CASE("builds that race for one folder leave one of their libraries") {
  const Workspace work;
  writeFaultySource(work);
  work.succeed(faultyProject + std::string(R"(
    cp -r v1 out
    for round in {1..8}; do
      for n in 1 2 3; do build -o out -DVALUE=$n --depfile k.d & pids[n]=$!; done
      for n in 1 2 3; do wait ${pids[n]}; done
      diff -r out v1 > /dev/null || diff -r out v2 > /dev/null || diff -r out v3
    done)"));
}

TEST_CASE("a child that dies fails the build by name, and nothing of it is kept") {
  const Workspace work;
  writeFaultySource(work);
  work.write("cuda/bin/ptxas", "#!/bin/sh\nkill -KILL $$\n");
  const Run run = work.run(faultyProject + std::string(R"(
    chmod +x cuda/bin/ptxas && cp -r v1 out
    CUDA_PATH=cuda kiln compile k.cpp -o out -DVALUE=2 --cache-dir cache \
      --target cuda:gpu,arch=sm_90,cubin=on,math=portable)"));
  CHECK(run.status == 70);
  CHECK_THAT(run.output, ContainsSubstring("kernel 'a'") && ContainsSubstring("ptxas"));
  work.succeed("diff -r out v1 && ! ls cache/results/[0-9a-f]*");
}

TEST_CASE("a build that is killed while a child runs leaves no temporary file") {
  const Workspace work;
  writeFaultySource(work);
  work.write("cuda/bin/ptxas", "#!/bin/sh\nkill -KILL $PPID\n");
  const Run run = work.run(R"(chmod +x cuda/bin/ptxas && mkdir tmp
    TMPDIR=$PWD/tmp CUDA_PATH=cuda kiln compile k.cpp -o out -DVALUE=2 --no-cache --target nvidia-sm90; exit)");
  CHECK(run.status == 137);
  CHECK(std::filesystem::is_empty(work.path("tmp")));
}

TEST_CASE("a binary that the linker cut short is an error, though the linker reports none") {
  const Workspace work;
  writeFaultySource(work);
  work.write("cut.cpp", R"(
#include <cerrno>
#include <dlfcn.h>
#include <sys/types.h>
extern "C" ssize_t write(int fd, const void *p, size_t n) {
  if (fd == 1 && n == 1) return errno = ENOSPC, -1;
  return reinterpret_cast<decltype(&write)>(dlsym(RTLD_NEXT, "write"))(fd, p, n - (fd == 1));
})");
  work.succeed("g++ -shared -fPIC cut.cpp -o cut.so -ldl");
  for (const std::string target : {"host:cpu", "amd-gfx942"}) {
    const Run run =
        work.run("LD_PRELOAD=$PWD/cut.so kiln compile k.cpp -o out -DVALUE=1 --no-cache --target " + target);
    CHECK(run.status == 1);
    CHECK_THAT(run.output, ContainsSubstring("could not write all of its output"));
  }
}

TEST_CASE("an output never replaces an input, a link or a device") {
  const Workspace work;
  writeFaultySource(work);
  work.write("user.cpp", "#include \"k.cpp\"\n");
  work.write("broken.cpp", "#include \"k.cpp\"\n#error\n");
  work.succeed("cp k.cpp k.kiln.cpp && cp k.cpp saved && ln -s real.d link.d");
  for (const char *arguments :
       {"k.cpp -o out --depfile k.cpp", "k.cpp -o out --sarif ./k.cpp", "k.kiln.cpp -o . --name k",
        "user.cpp -o out --target host:cpu --depfile k.cpp",
        "user.cpp -o out --target host:cpu --sarif k.cpp", "broken.cpp -o out --sarif k.cpp"}) {
    const Run run = work.run(std::string("kiln compile -DVALUE=1 ") + arguments);
    CHECK(run.status == 2);
    CHECK_THAT(run.output, ContainsSubstring("would replace the input"));
  }
  // These builds end before they come to the header.
  work.write("early.cpp", "#include \"absent.hpp\"\n#include \"k.cpp\"\n");
  for (const std::string arguments : {"early.cpp", "user.cpp --dry-run", "user.cpp --target absent.json"})
    CHECK(work.run("kiln compile -o out --sarif k.cpp " + arguments).status == 2);
  CHECK_THAT(
      work.succeed("cmp k.cpp saved && cmp k.kiln.cpp saved && kiln compile k.cpp -o out -DVALUE=1 "
                   "--target host:cpu --depfile link.d --sarif >(cat > log) && test -L link.d && cat real.d"),
      ContainsSubstring("out/k.manifest.json:"));
  CHECK(work.run("kiln inspect out/k.manifest.json > /dev/full").status == 1);
}

} // namespace kiln::test
