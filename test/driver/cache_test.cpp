#include "test/support/workspace.hpp"

namespace kiln::test {
namespace {

constexpr const char *cachedSource = R"(#include <kiln/kernel.hpp>
[[kiln::kernel]] void first(float *p, float a) { p[kiln::global_id(0)] = p[kiln::global_id(0)] * a + VALUE; }
[[kiln::kernel ATTRIBUTES]] void second(double *p, [[PARAMETER]] int n) { *p *= n; }
)";

constexpr const char *cachedBuild = R"(set -e
  export KILN_CACHE_DIR=cache
  build() { kiln compile k.cpp --target opencl:cpu --target nvidia-sm90 -DVALUE=1 -DATTRIBUTES= -DPARAMETER= "$@"; }
  # An entry that is stored again is a new file.
  entries() { stat -c '%i %n' cache/results/[0-9a-f]*; }
)";

std::string inCachedProject(const std::string &script) {
  const Workspace work;
  work.write("k.cpp", cachedSource);
  return work.succeed(cachedBuild + script);
}

} // namespace

TEST_CASE("the cache serves the same kernel in another folder, with its remarks") {
  inCachedProject(R"(
    build -o cold --remarks 2> cold.txt
    entries > before
    test $(wc -l < before) = 4
    grep -q remark cold.txt
    mkdir moved && cp k.cpp moved
    (cd moved && build -o ../warm --remarks --cache-dir ../cache 2> ../warm.txt)
    entries | diff before -
    diff -r cold warm
    diff cold.txt warm.txt
    build -o other -DVALUE=2 2> /dev/null
    test $(entries | wc -l) = 6)");
}

TEST_CASE("whatever changes the output changes the cache's key") {
  inCachedProject(R"(
    printf 'kiln-tuning 1\nk\tfirst\tnvidia-sm90\tany\t2\t64\t1\t1\n' > k.tuning
    build -o plain --target host:cpu
    for flag in -O0 -g --fast-math --fp-contract=off --coarsen=off --checked --tuning=k.tuning \
                '-DATTRIBUTES=,kiln::work_group_size(32)' '-DPARAMETER=kiln::specialize(4)'; do
      build -o cached --target host:cpu "$flag"
      build -o fresh --target host:cpu "$flag" --no-cache
      diff -r cached fresh
      if diff -r cached plain > /dev/null; then echo "$flag changes nothing"; exit 1; fi
    done)");
}

TEST_CASE("a damaged entry is built again") {
  inCachedProject(R"(
    build -o good
    cp -r cache/results intact
    set -- cache/results/[0-9a-f]*
    truncate -s -1 $1
    printf X | dd of=$2 bs=1 seek=$(( $(stat -c %s $2) - 40 )) conv=notrunc status=none
    cp intact/$(basename $1) $3
    : > $4
    build -o again
    diff -r good again && diff -r -x total-size intact cache/results)");
}

TEST_CASE("the cache stays within its size, and drops what was used longest ago") {
  inCachedProject(R"(
    export KILN_CACHE_SIZE=120K
    mkdir -p cache/results && echo mine > cache/results/notes.txt
    build -o out
    entries > favourite
    for value in {2..14}; do
      build -o other -DVALUE=$value 2> /dev/null
      build -o out
      test $(cat cache/results/[0-9a-f]* | wc -c) -le $((120 * 1024))
    done
    test $(entries | wc -l) -lt 30
    test $(entries | grep -cFf favourite) = 4
    build -o out --cache-size 0
    test $(ls cache/results | paste -sd,) = notes.txt,total-size
    if build -o out --cache-size lots; then exit 1; fi)");
}

TEST_CASE("builds that share a cache and trim it give the right output") {
  inCachedProject(R"(
    sed -i '1i #include <cstdint>' k.cpp
    build -o alone --no-cache
    for round in 1 2; do
      for n in 1 2 3 4; do build -o out$n --cache-size $((n % 2))G & pids[n]=$!; done
      for n in 1 2 3 4; do wait ${pids[n]}; diff -r alone out$n; done
    done
    touch blocked && build -o out --cache-dir blocked && diff -r alone out)");
}

} // namespace kiln::test
