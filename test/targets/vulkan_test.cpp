// What a Vulkan variant requires, and what its manifest says of its interface.
#include "test/support/workspace.hpp"

namespace kiln::test {

TEST_CASE_METHOD(Workspace, "A shader requires the optional features that it uses, and does without them") {
  const char *const without = "vulkan:gpu,int8=off,int16=off,storage8=off,storage16=off";
  const Json built = build(R"(
    [[kiln::kernel]] void words(int *y) { y[kiln::global_id(0)] %= 7; }
    [[kiln::kernel]] void narrow(const short *x, char *y) {
      [[kiln::local]] char tile[64];
      tile[kiln::local_id(0)] = x[kiln::global_id(0)] / 3;
      kiln::barrier();
      y[kiln::global_id(0)] = tile[63 - kiln::local_id(0)];
    })",
                           std::string("--target vulkan:gpu --target ") + without);
  CHECK(variantOf(built, "words", "vulkan:gpu")["requires"] == Json{{"spirv", "1.5"}});
  CHECK(
      variantOf(built, "narrow", "vulkan:gpu")["requires"] ==
      Json{{"spirv", "1.5"}, {"local_memory", 64}, {"int8", true}, {"storage8", true}, {"storage16", true}});
  CHECK(variantOf(built, "narrow", without)["requires"] == Json{{"spirv", "1.5"}, {"local_memory", 64}});
  CHECK(chosenFor("vulkan:gpu,storage8=off", "narrow") == without);
  CHECK_THAT(assembly("words", "vulkan:gpu"), !ContainsSubstring("OpSRem") && !ContainsSubstring("OpSMod"));
}

TEST_CASE_METHOD(Workspace, "The manifest lists a shader's specialization constants") {
  const Json built = build(R"(
    [[kiln::kernel]] void open(float *y) { *y = __builtin_fmaf(*kiln::dynamic_local<float>(), y[1], y[2]); }
    [[kiln::kernel, kiln::work_group_size(8, 4)]] void fixed(float *y) { *y = 1; })",
                           "--target vulkan-mali");
  CHECK(variantOf(built, "open", "vulkan-mali")["specialization"] == Json::parse(R"([
    {"id": 0, "kind": "group_size_x"}, {"id": 1, "kind": "group_size_y"}, {"id": 2, "kind": "group_size_z"},
    {"id": 3, "kind": "local_words"}, {"id": 4, "kind": "fused_fma32"}, {"id": 7, "kind": "absent_quirks"}])"));
  CHECK(variantOf(built, "fixed", "vulkan-mali")["specialization"] ==
        Json::parse(R"([{"id": 7, "kind": "absent_quirks"}])"));
  CHECK_THAT(assembly("fixed"), ContainsSubstring("LocalSize 8 4 1"));
}

TEST_CASE_METHOD(Workspace, "A barrier orders buffers only where items may share them") {
  build(R"(
    [[kiln::kernel]] void shares(int *y) {
      y[kiln::local_id(0)] = 1;
      kiln::barrier();
      y[64 + kiln::local_id(0)] = y[63 - kiln::local_id(0)];
    }
    [[kiln::kernel]] void alone(int *y) { y[kiln::global_id(0)] += 1; })",
        "--target vulkan:any");
  CHECK_THAT(assembly("shares"), ContainsSubstring("Aligned|NonPrivatePointer"));
  CHECK_THAT(assembly("alone"), !ContainsSubstring("NonPrivatePointer"));
}

TEST_CASE_METHOD(Workspace, "A barrier is as wide as the widest fence of its kernel") {
  build(R"(
    template <kiln::memory_scope Scope> void publish(int *y) {
      y[1 + kiln::global_id(0)] = 1;
      kiln::barrier();
      if (kiln::local_id(0) == 0)
        kiln::atomic_ref{*y}.fetch_add(1, kiln::memory_order::release, Scope);
    }
    [[kiln::kernel]] void wide(int *y) { publish<kiln::memory_scope::device>(y); }
    [[kiln::kernel]] void narrow(int *y) { publish<kiln::memory_scope::group>(y); })",
        "--target vulkan:any");
  CHECK_THAT(assembly("wide"), ContainsSubstring("OpControlBarrier %uint_2 %uint_5"));
  CHECK_THAT(assembly("narrow"), ContainsSubstring("OpControlBarrier %uint_2 %uint_2"));
}

TEST_CASE_METHOD(Workspace, "Local memory counts the padding between arrays") {
  const Json built = build(R"(
    [[kiln::kernel]] void k(long *y) {
      [[kiln::local]] int count;
      count = y[0];
      kiln::dynamic_local<long>()[kiln::local_id(0)] = y[1];
      kiln::barrier();
      y[2] = kiln::dynamic_local<long>()[count];
    })",
                           "--target vulkan:any");
  CHECK(variantOf(built, "k", "vulkan:any")["requires"]["local_memory"] == 8);
}

TEST_CASE_METHOD(Workspace, "A double is rounded without the instructions that lavapipe gets wrong") {
  build("[[kiln::kernel]] void k(double *y) { *y = __builtin_rint(y[0]) + __builtin_trunc(y[1]); }",
        "--target vulkan:any");
  CHECK_THAT(assembly("k"), !ContainsSubstring("RoundEven") && !ContainsSubstring("Trunc"));
}

TEST_CASE_METHOD(Workspace, "A driver that takes no SPIR-V 1.5 is refused when compiling") {
  const Run result = compile("[[kiln::kernel]] void k(int *y) { *y = 1; }", "--target vulkan:gpu,spirv=1.3");
  CHECK(result.status == 1);
  CHECK_THAT(result.output, ContainsSubstring("needs SPIR-V 1.5"));
}

} // namespace kiln::test
