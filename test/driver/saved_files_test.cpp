// Sources, descriptors and paths as people save them.
#include "test/support/workspace.hpp"

#include <catch2/generators/catch_generators.hpp>

namespace kiln::test {
namespace {

constexpr const char *cleanSource = R"(#include <cassert>
#include <kiln/kernel.hpp>
#include "point.hpp"
#define SCALED(x) \
  ((x) * 2.5f) // cafe
[[kiln::kernel]] void größe(Point *p) { assert(p->x > 0); p->x = SCALED(p->x); }
template <char C> [[kiln::kernel]] void letter(int *p) { *p = C; }
template void letter<'"'>(int *);
template void letter<'\\'>(int *);
)";

void writeSavedProject(const Workspace &work, const std::string &folder) {
  work.write(folder + "/k.cpp", cleanSource);
  work.write(folder + "/include/point.hpp", "struct Point { float x; }; // cafe\n");
  work.write(folder + "/device.json", "{\"backend\": \"host\", // cafe\n \"device_type\": \"cpu\"}\n");
  work.write(folder + "/k.tuning", "kiln-tuning 1\n# cafe\nk\tgröße\tnvidia-sm90\tany\t1\t64\t1\t1\n");
}

constexpr const char *savedBuild = R"(set -e
  build() {
    mkdir -p "$1/tmp"
    TMPDIR=$PWD/$1/tmp kiln compile "$1/k.cpp" -I "$1/include" -o "$1/out" --tuning "$1/k.tuning" \
      --target "$1/device.json" --target nvidia-sm90 --target opencl:gpu --target vulkan:gpu --target amd-gfx942 \
      --cache-dir "$1/cache" --depfile "$1/k.d" "${@:2}"
  }
)";

} // namespace

TEST_CASE("a byte-order mark, CRLF, Latin-1 comments and no last newline change nothing") {
  const Workspace work;
  writeSavedProject(work, "clean");
  writeSavedProject(work, "saved");
  work.succeed(savedBuild + std::string(R"(
    for file in saved/{k.cpp,include/point.hpp,device.json,k.tuning}; do
      LC_ALL=C sed -i '1s/^/\xef\xbb\xbf/; s/cafe/caf\xe9/; s/$/\r/' $file
      truncate -s -2 $file
    done
    build clean -g
    build saved -g
    diff -r clean/out saved/out)"));
}

TEST_CASE("odd letters in a path change nothing, and Make and Ninja read the depfile") {
  const Workspace work;
  writeSavedProject(work, "clean");
  writeSavedProject(work, "a b $HOME #1: größe");
  writeSavedProject(work, "100%d `ls` \"q\";x");
  work.write("build.ninja",
             "rule run\n  command = cp a*/k.d k.d && touch a*/out/k.manifest.json\n  depfile = k.d\n"
             "build a$ b$ $$HOME$ #1$:$ größe/out/k.manifest.json: run\n");
  work.write("Makefile",
             "include k.d\n%.json: ; @touch \"$$(echo a*)\"/out/k.manifest.json && echo rebuilt\n");
  work.succeed(savedBuild + std::string(R"(
    for folder in clean 100* a*; do build "$folder"; diff -r clean/out "$folder/out"; done
    ninja > /dev/null
    ninja | grep -q 'no work to do'
    make -q
    for file in k.cpp include/point.hpp device.json k.tuning; do
      touch -d '+1 hour' "$folder/$file"
      ninja -n | grep -qv 'no work to do'
      if make -q 2> /dev/null; then exit 1; fi
      touch -d '-1 hour' "$folder/$file"
    done)"));
}

TEST_CASE("a source's own name stays plain text in binaries, JSON and generated code") {
  const std::string name = GENERATE("a b$#é", "q\"\\x*", "caf\xe9");
  CAPTURE(name);
  const Workspace work;
  writeSavedProject(work, ".");
  work.write("src/" + name + ".cpp", cleanSource);
  work.write("main.cpp", R"(#include <k.kiln.hpp>
    #include <cstdio>
    int main() {
      std::array<int, 1> letter{};
      k::letter<'"'>(kiln::range{1}, letter);
      std::array<Point, 1> point{};
      try { k::größe(kiln::range{1}, point); } catch (const kiln::error &e) { std::printf("%c %s", letter[0], e.what()); }
    })");
  work.succeed(
      "cp include/point.hpp src && kiln compile src/*.cpp -o out --name k -g --target host:cpu "
      "--target nvidia-sm90 --target opencl:gpu --target amd-gfx942 && kiln verify out/k.manifest.json");
  // JSON is UTF-8, so another byte becomes the replacement character there.
  const std::string inJson = name.ends_with('\xe9') ? "caf\uFFFD" : name;
  CHECK(variantOf(work.manifest(), "größe", "host:cpu")["messages"][0]["file"] == inJson + ".cpp");
  const std::string printed = work.runProgram();
  CHECK(printed.starts_with("\" "));
  CHECK_THAT(printed, ContainsSubstring(inJson + ".cpp:6"));
}

} // namespace kiln::test
