#include "test/support/workspace.hpp"

namespace kiln::test {

TEST_CASE("odd names and paths stay plain text in the generated C++") {
  const Workspace work;
  work.write("a $b #c/ä */it's.hpp", "#pragma once\nstruct Maß { int x; };");
  work.write("k.cpp", R"(#include "a $b #c/ä */it's.hpp"
namespace größe {
template <char C> [[kiln::kernel]] void füll$(Maß *kiln_items, int ü$) { kiln_items->x = C + ü$; }
template void füll$<'"'>(Maß *, int);
template void füll$<'\n'>(Maß *, int);
template void füll$<'\\'>(Maß *, int);
template void füll$<';'>(Maß *, int);
})");
  work.write("main.cpp", R"(#include "a-b.kiln.hpp"
#include "a b – #$.kiln.hpp"
#include <cstdio>
int main() {
  std::vector<Maß> out(1);
  one::größe::füll$<'"'>(kiln::range{1}, out, 100);
  std::printf("%d ", out[0].x);
  two::größe::füll$<'\n'>(kiln::range{1}, out, 100);
  std::printf("%d", out[0].x);
})");
  work.succeed("kiln compile k.cpp -o out --target host:cpu --name a-b --namespace one");
  work.succeed("kiln compile k.cpp -o out --target host:cpu --name 'a b – #$' --namespace two");
  work.write("out/k.kiln.cpp", "#include \"a-b.kiln.cpp\"\n#include \"a b – #$.kiln.cpp\"\n");
  CHECK(work.runProgram() == "134 110");
}

TEST_CASE("a header whose path no #include can hold is refused") {
  const Workspace work;
  work.write("a\"b/types.hpp", "struct S { int x; };");
  work.write("a\"b/k.cpp", "#include \"types.hpp\"\n[[kiln::kernel]] void k(S *s) { s->x = 1; }");
  const Run run = work.run("kiln compile 'a\"b/k.cpp' -o out --target host:cpu");
  CHECK(run.status == 1);
  CHECK_THAT(run.output, ContainsSubstring("name its folder with -I"));
  work.succeed("kiln compile 'a\"b/k.cpp' -o out --target host:cpu -I 'a\"b'");
  CHECK(work.manifest()["includes"] == Json{"\"types.hpp\""});
}

TEST_CASE("a header that is a link is named by the link's path") {
  const Workspace work;
  work.write("store/0123", "struct S { int x; };");
  work.succeed("mkdir -p include/lib && ln -s ../../store/0123 include/lib/types.hpp");
  const Json manifest = work.build("#include <lib/types.hpp>\n[[kiln::kernel]] void k(S *s) { s->x = 1; }",
                                   "--target host:cpu -I include/");
  CHECK(manifest["includes"] == Json{"\"lib/types.hpp\""});
}

TEST_CASE("names that are macros in the host's compiler stay names") {
  const Workspace work;
  work.write("k.cpp", R"(namespace linux {
[[kiln::kernel]] void errno(int *y, int unix, int linux, int typeof, int EOF) { *y = unix + linux + typeof + EOF; }
}
template <class U> [[kiln::kernel]] void plain(U *N) { *N *= 2; }
template void plain(int *);)");
  work.write("main.cpp", R"(#include <cerrno>
#include <cstdio>
#include <k.kiln.hpp>
static_assert(linux + unix + N == 6 && EOF < 0);
int lastError() { return errno; }
#undef unix
#undef linux
#undef errno
int main() {
  std::vector<T> y(1);
  unix::linux::errno(kiln::range{1}, y, 1, 2, 3, 4);
  unix::plain(kiln::range{1}, y);
  std::printf("%d", y[0]);
})");
  work.succeed("kiln compile k.cpp -o out --target host:cpu --namespace unix");
  CHECK(work.runProgram("-std=gnu++20 -DT=int -DN=4 -Dtable=0 -Downer=0") == "20");
}

TEST_CASE("host functions keep their kernels' default arguments, also after a merge") {
  const Workspace work;
  work.write("types.hpp", R"(#include <utility>
enum class Mode : short { A, B = -7 };
struct Base { char tag = 2; };
struct Options : Base { unsigned bits : 3 = 5; int sign : 4 = -2; double weights[3] = {0.5}; std::pair<int, bool> pair{9, true}; };)");
  work.write("k.cpp", R"(#include "types.hpp"
#include <kiln/kernel.hpp>
#include <span>
constexpr int hidden = 40;
int late();
[[kiln::kernel]] void values(double *y, int n = hidden + 2, float x = -0.25F, Mode mode = Mode::B, Options o = {}) {
  const double all[] = {1. * n, x, 1. * short(mode), 1. * o.tag, 1. * o.bits, 1. * o.sign, o.weights[0], 1. * o.pair.first};
  y[kiln::global_id(0)] = all[kiln::global_id(0)];
}
[[kiln::kernel]] void arrays(double *y, const void *p = nullptr, std::span<int> s = {}, kiln::view<float, 2> v = {}) {
  y[8] = !p + s.empty() + (v.size() == 0);
}
template <class T> [[kiln::kernel]] void typed(double *y, T step = T(3) / 2) { y[9] += step; }
template void typed(double *, float);
template <class T> [[kiln::kernel]] void unusable(T = T::absent) {}
template void unusable(int);
[[kiln::kernel]] void twice(double *y) { y[10] = 1; }
[[kiln::kernel]] void twice(double *y, int n = 2) { y[10] = n; }
[[kiln::kernel]] void others(int a = late(), int b = int(kiln::target::backend)) {})");
  work.write("main.cpp", R"(#include <cstdio>
#include <k.kiln.hpp>
int main() {
  const kiln::device_scope scope{k::library().best_device("host")};
  std::vector<double> y(11);
  k::values(kiln::range{8}, y);
  k::arrays(kiln::range{1}, y);
  k::typed<float>(kiln::range{1}, y);
  k::twice(kiln::range{1}, y);
  for (const double each : y) std::printf("%g ", each);
})");
  CHECK_THAT(work.succeed(R"(set -e
    kiln compile k.cpp -I. -o whole --target host:cpu --target opencl:cpu
    kiln compile k.cpp -I. -o a --target host:cpu
    kiln compile k.cpp -I. -o b --target opencl:cpu
    kiln merge {a,b}/k.manifest.json -o out
    diff -r whole out)"),
             ContainsSubstring("k.cpp:19:34: warning: the host function has no default for 'a'"));
  CHECK_FALSE(kernelOf(work.manifest(), "others")["args"][1].contains("default"));
  CHECK(work.runProgram("-I.") == "42 -0.25 -7 2 5 -2 0.5 9 3 1.5 1 ");

  work.succeed(R"(sed -i 's/"2a000000"/"2a}}; 00"/' a/k.manifest.json)");
  CHECK_THAT(work.run("kiln merge a/k.manifest.json -o c").output, ContainsSubstring("not plain C++"));
}

TEST_CASE("a vector type is a parameter like a struct") {
  const Workspace work;
  work.write("types.hpp", "using Floats = float __attribute__((vector_size(16)));");
  work.build(
      "#include \"types.hpp\"\n"
      "[[kiln::kernel]] void k(const Floats *x, Floats *y, Floats a = Floats{1, 2, 3, 4}) { *y = *x * a; }",
      "--target host:cpu");
  work.write("main.cpp", R"(#include "types.hpp"
#include <cstdio>
#include <k.kiln.hpp>
int main() {
  Floats x[1] = {{5, 6, 7, 8}}, y[1];
  k::k(kiln::range{1}, x, y);
  std::printf("%g %g", y[0][0], y[0][3]);
})");
  CHECK(work.runProgram() == "5 32");
}

} // namespace kiln::test
