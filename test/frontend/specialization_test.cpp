// One source, specialized for each target.
#include "test/support/workspace.hpp"

#include <set>
#include <sstream>

namespace kiln::test {

TEST_CASE("each descriptor gets the variant with or without fp64") {
  const Workspace work;
  const Json manifest = work.build(R"(
template <class T> struct Wide { using type = kiln::real; };
inline float third(float x) { return Wide<int>::type(x) / 3 + Wide<int>::type(1e-9f); }
[[kiln::kernel]] void precise(float *p) { *p = third(*p); }
[[kiln::kernel]] void asks(int *p) { *p = kiln::target::fp64; }
[[kiln::kernel]] void plain(float *p) { *p *= 2; }
)",
                                   "--target opencl:gpu --target opencl:gpu,fp64=off");
  for (const char *kernel : {"precise", "asks"}) {
    CHECK(work.chosenFor("opencl:gpu", kernel) == "opencl:gpu");
    CHECK(work.chosenFor("opencl:gpu,fp64=off", kernel) == "opencl:gpu,fp64=off");
    CHECK(work.chosenFor("cuda:gpu", kernel).empty());
  }
  CHECK(variantOf(manifest, "precise", "opencl:gpu")["fp64"] == "native");
  CHECK(variantOf(manifest, "precise", "opencl:gpu,fp64=off")["fp64"] == "none");
  // A kernel that never asks loads either way, and its two equal binaries are one file.
  CHECK(work.chosenFor("opencl:gpu,fp64=off", "plain") == "opencl:gpu");
  CHECK(variantOf(manifest, "plain", "opencl:gpu")["file"] ==
        variantOf(manifest, "plain", "opencl:gpu,fp64=off")["file"]);
}

TEST_CASE("a constant counts when it is read in another source or in a destructor") {
  const Workspace work;
  work.write("helper.cpp", "#include <kiln/kernel.hpp>\nint width() { return kiln::target::subgroup_size; }");
  const Json manifest = work.build(R"(
int width();
struct Guard { int *p; Guard(int *p) : p(p) {} ~Guard(); };
Guard::~Guard() { *p = kiln::target::max_group_size; }
[[kiln::kernel]] void calls(int *p) { *p = width(); }
[[kiln::kernel]] void ends(int *p) { Guard guard(p); }
[[kiln::kernel]] void neither(int *p) { *p = kiln::target::ptx; }
)",
                                   "helper.cpp --target intel-tgl");
  CHECK(variantOf(manifest, "calls", "intel-tgl")["requires"]["subgroup_size"] == 32);
  CHECK(variantOf(manifest, "ends", "intel-tgl")["requires"]["group_size"] == 512);
  CHECK(variantOf(manifest, "neither", "intel-tgl")["requires"].size() == 1);
}

TEST_CASE("a macro tested anywhere counts for all of a source's kernels") {
  const Workspace work;
  work.build("#if KILN_TARGET_FP64\n#endif\n[[kiln::kernel]] void plain(float *p) { *p *= 2; }",
             "--target opencl:gpu");
  CHECK(work.chosenFor("opencl:gpu,fp64=off", "plain").empty());
}

TEST_CASE("a kernel that branches on the back end and the device type has a binary for each") {
  const Workspace work;
  const Json manifest = work.build(
      R"(
[[kiln::kernel]] void k(int *p) {
  if constexpr (kiln::target::backend == kiln::backend::cuda)
    *p = 1111;
#if KILN_TARGET_DEVICE_TYPE == KILN_DEVICE_TYPE_CPU
  else *p = 2222;
#else
  else *p = kiln::target::backend == kiln::backend::opencl ? 3333 : 4444;
#endif
}
)",
      "--target opencl:cpu --target opencl:gpu --target level_zero:gpu --target cuda:gpu,cubin=off");
  std::set<std::string> hashes;
  for (const Json &variant : manifest["kernels"][0]["variants"])
    hashes.insert(variant["sha256"]);
  CHECK(hashes.size() == 4);
  CHECK_THAT(work.assembly("k", "cuda:gpu,cubin=off"), ContainsSubstring("1111"));
  CHECK_THAT(work.assembly("k", "opencl:cpu"), ContainsSubstring("2222"));
  CHECK_THAT(work.assembly("k", "opencl:gpu"), ContainsSubstring("3333"));
  CHECK_THAT(work.assembly("k", "level_zero:gpu"), ContainsSubstring("4444"));
}

TEST_CASE("group and subgroup sizes may depend on the target and on template parameters") {
  const Workspace work;
  const Json manifest = work.build(R"(
template <int Rows>
[[kiln::kernel, kiln::work_group_size(kiln::target::max_group_size / 8, Rows), kiln::subgroup_size(kiln::target::subgroup_size)]]
void k(int *p) { p[kiln::local_id(0)] = kiln::local_size(0) * 1000 + kiln::subgroup_lane(); }
template void k<2>(int *);
)",
                                   "--target intel-tgl --target nvidia-sm80,cubin=off");
  const Json &intel = variantOf(manifest, "k<2>", "intel-tgl");
  CHECK(intel["group_size"] == Json{64, 2, 1});
  CHECK(intel["requires"]["subgroup_size"] == 32);
  CHECK_THAT(work.assembly("k<2>", "intel-tgl"), ContainsSubstring("LocalSize 64 2 1") &&
                                                     ContainsSubstring("SubgroupSize 32") &&
                                                     ContainsSubstring("64000"));
  CHECK_THAT(work.assembly("k<2>", "nvidia-sm80,cubin=off"),
             ContainsSubstring(".maxntid 128, 2, 1") && ContainsSubstring("128000"));
}

TEST_CASE("an attribute's first argument may be a single name") {
  const Workspace work;
  const Json manifest = work.build(R"(
constexpr unsigned wide = 64;
enum { Eight = 8 };
[[kiln::kernel, kiln::work_group_size(wide), kiln::subgroup_size(Eight)]] void plain(int *p) { *p = kiln::subgroup_lane(); }
template <int N> [[kiln::kernel, kiln::work_group_size(N, 2)]] void sized([[kiln::specialize(N)]] int n, int *p) { *p = n; }
template void sized<16>(int, int *);
)",
                                   "--target opencl:gpu");
  CHECK(variantOf(manifest, "plain", "opencl:gpu")["group_size"] == Json{64, 1, 1});
  CHECK(variantOf(manifest, "plain", "opencl:gpu")["requires"]["subgroup_size"] == 8);
  CHECK(variantOf(manifest, "sized<16>", "opencl:gpu")["group_size"] == Json{16, 2, 1});
  CHECK(variantOf(manifest, "sized<16>", "opencl:gpu")["versions"][0]["when"]["values"][0]["bits"] == 16);
}

TEST_CASE("a launch that disagrees with the group size is refused with both sizes") {
  const Workspace work;
  work.build("[[kiln::kernel, kiln::work_group_size(64)]] void k() { kiln::barrier(); }",
             "--target opencl:cpu");
  const Run run = work.run("kiln-rt run out/k.manifest.json k --range 128 --group 32 --out result");
  CHECK(run.status == 1);
  CHECK_THAT(run.output, ContainsSubstring("64") && ContainsSubstring("32"));
}

TEST_CASE("listed values get versions of their own, and others the general one") {
  const Workspace work;
  const Json manifest = work.build(R"(
[[kiln::kernel]] void k([[kiln::specialize(3, -5)]] int n, [[kiln::specialize(0.5)]] float x) { kiln::print("{} {}\n", n * 1001, x); }
)",
                                   "--target opencl:cpu");
  CHECK_THAT(work.assembly("k"), ContainsSubstring("3003"));
  work.write("main.cpp", R"(#include <k.kiln.hpp>
#include <cstdio>
int main() {
  for (const auto &[n, x] : {std::pair{-5, 0.5F}, {3, 2.0F}, {4, 0.5F}, {5, 2.0F}}) {
    const kiln::event done = k::k(kiln::range{1}, n, x);
    done.wait();
    std::puts(std::string(done.entry()).c_str());
  }
})");
  std::istringstream printed(work.runProgram());
  const Json &versions = manifest["kernels"][0]["variants"][0]["versions"];
  for (const auto &[expected, listed] :
       {std::pair{"-5005 0.5", 2U}, {"3003 2", 1U}, {"4004 0.5", 1U}, {"5005 2", 0U}}) {
    std::string values, entry;
    std::getline(printed, values);
    std::getline(printed, entry);
    CHECK(values == expected);
    CHECK_THAT(entry, Catch::Matchers::StartsWith("kiln_k"));
    CHECK(countFixedValues(versions, entry) == listed);
  }
  const Json &first = manifest["kernels"][0]["variants"][0]["versions"][0];
  CHECK(first["when"]["values"].size() == 2);
  CHECK(std::ranges::none_of(first["params"], [](const Json &param) { return param["kind"] == "value"; }));
}

TEST_CASE("an instantiation's parameters may not depend on the target, but the list of instantiations may") {
  const Workspace work;
  const std::string pattern = "\ntemplate <class T> [[kiln::kernel]] void k(T *p) { *p = 1; }";
  const std::string targets = "--target intel-pvc --target intel-tgl";
  const std::string source = pattern + " // error: differs between targets\ntemplate void k(kiln::real *);";
  checkDiagnostics(source, work.compile(source, targets).output);
  work.build(pattern + R"(
#if KILN_TARGET_FP64
#define ALL template void k(double *); template void k(float *);
#else
#define ALL template void k(float *);
#endif
ALL)",
             targets);
}

TEST_CASE("only the kernel that does not fit a target is reported") {
  const Workspace work;
  const std::string source = R"(
[[kiln::kernel, kiln::subgroup_size(16)]] void fits(int *p) { *p = kiln::subgroup_lane(); }
[[kiln::kernel, kiln::subgroup_size(8)]] void narrow(int *p) {} // error: subgroups of 8, and the target has subgroups of 16 or 32
[[kiln::kernel, kiln::work_group_size(64, 32)]] void large() {} // error: groups of 2048 items, and the target allows 1024
[[kiln::kernel]] void hungry(int *p) {
  [[kiln::local]] int table[40000]; // error: 160000 bytes of local memory, and the target has 131072
  *p = table[*p];
}
[[kiln::kernel]] void half(_Float16 *p) { p[0] += p[1]; } // error: fp16=off
[[kiln::kernel]] void wide(long *p) { kiln::atomic_ref{*p}.fetch_add(1); } // error: atomics64=off
)";
  const std::string target = "--target intel-pvc,fp16=off,atomics64=off";
  const Run run = work.compile(source, target);
  CHECK(run.status == 1);
  checkDiagnostics(source, run.output);

  const Json manifest = work.build(source, target + " --unfit skip");
  CHECK(kernelOf(manifest, "fits")["variants"].size() == 1);
  CHECK_THAT(kernelOf(manifest, "narrow")["skipped"][0]["reason"], ContainsSubstring("k.cpp:3: "));
}

TEST_CASE("targets that the source cannot tell apart share their work") {
  const Workspace work;
  work.build("[[kiln::kernel]] void k(float *p) { *p *= 2; }",
             "--target intel-tgl --target intel-pvc --target nvidia-sm75,cubin=off --target "
             "nvidia-sm90,cubin=off --keep-intermediates steps");
  CHECK(work.succeed("ls steps/*.inline-everything.ll | wc -l") == "1\n");
  CHECK(work.succeed("ls steps/*.optimize.ll | wc -l") == "2\n");
}

} // namespace kiln::test
