// The user's macros and folders, beside Kiln's own headers and generated code.
#include "test/support/workspace.hpp"

namespace kiln::test {

TEST_CASE("no macro of the user's breaks Kiln's headers, and each is still defined after them") {
  const Workspace work;
  work.write("all.hpp",
             "#include <kiln/vulkan.h>\n#include <kiln/runtime.hpp>\n#include <kiln/kernel.hpp>\n");
  work.write("kernel.cpp",
             "#include <kiln/kernel.hpp>\n#include \"after.hpp\"\n[[kiln::kernel]] void k(int *p) { *p = "
             "kiln::group_reduce(kiln::atomic_ref{*p}.fetch_min(1)); }");
  work.succeed(R"(set -e -o pipefail
    flags="-std=c++20 -Wall -Werror )" KILN_STUB_FLAGS R"("
    # Each word of Kiln's headers becomes a macro that no code can hold.
    g++ $flags -E all.hpp | awk '/^# [0-9]/ { own = $3 ~ /\/kiln\//; next } own' | grep -oE '\b[A-Za-z]\w*' |
      grep -viE '^(kiln_|(and|or|not|xor|final|override|maybe_unused|nodiscard|noreturn)$)' | sort -u |
      sed 's/.*/#if __is_identifier(&)\n&\n#endif/' | clang++ -std=c++20 -E -P -xc++ - | grep . > words
    grep -qx Rank words
    sed 's/.*/#define & @/' words > before.hpp
    sed 's/.*/#ifndef &\n#error\n#endif\n#undef &/' words > after.hpp
    for header in $(g++ $flags -MM all.hpp | grep -o '[^ ]*/kiln/[^ ]*' | grep -v /detail/); do
      grep -h '^#include <[^/]*>' $header || true
    done > standard.hpp
    cat standard.hpp before.hpp all.hpp after.hpp > host.cpp
    g++ $flags -fsyntax-only host.cpp
    kiln compile kernel.cpp -o out --target host:cpu $(sed 's/.*/-D&=@/' words))");
}

TEST_CASE("macros reach the kernel, also with precompiled headers, and -U undoes one") {
  const Workspace work;
  work.build(R"(
#include <span>
#ifdef GONE
#error
#endif
[[kiln::kernel]] void k(std::span<T> y) { y[0] = N + LATE; })",
             "--target nvidia-sm90 -DT=int -DN=4000 -DGONE -U GONE -ULATE -DLATE=321");
  CHECK_THAT(work.assembly("k"), ContainsSubstring("4321"));
}

TEST_CASE("a folder of -isystem gives no warnings, and is otherwise the user's") {
  const Workspace work;
  work.write("third/types.hpp", R"(struct S { int x; };
inline int noisy() { 1 + 1; int narrowed{2L * kiln::target::fp64}; register int old = 1; return old; }
[[kiln::kernel]] void theirs(S *s) { [[kiln::local]] int one; one = noisy(); s->x = one; })");
  const std::string source =
      "\n#include <types.hpp>\n[[kiln::kernel]] void k() { 2 + 2; } // warning: unused";
  for (const std::string flags : {"-isystem third", "-isystemthird/", "-I third -isystem third"}) {
    const Run run = work.compile(source, "--target opencl:cpu --depfile k.d " + flags);
    checkDiagnostics(source, run.output);
    CHECK_THAT(run.output, !ContainsSubstring("types.hpp"));
    CHECK(work.manifest()["includes"] == Json{"\"types.hpp\""});
    CHECK(variantOf(work.manifest(), "theirs", "opencl:cpu")["requires"]["fp64"] == true);
    CHECK_THAT(work.read("k.d"), ContainsSubstring("types.hpp"));
  }
}

} // namespace kiln::test
