// The schemas and the example workflow of docs/ci.md.
#include "test/support/workspace.hpp"

namespace kiln::test {
namespace {

/// A published schema lets later releases add keys. This one refuses every key that it does not describe.
void forbidOtherKeys(Json &schema) {
  if (schema.is_structured())
    for (Json &child : schema)
      forbidOtherKeys(child);
  if (schema.contains("properties"))
    schema["additionalProperties"] = false;
}

} // namespace

TEST_CASE("the manifest's schema describes every key that a build writes, and refuses wrong ones") {
  const Workspace work;
  Json schema = Json::parse(work.succeed("cat '" KILN_DOCS "/schemas/manifest.schema.json'"));
  forbidOtherKeys(schema);
  work.write("strict.json", schema.dump());
  work.write("types.hpp", "enum class Mode { A }; struct Big { float v[1200]; };");
  const Json manifest = work.build(R"(
#include "types.hpp"
#include <cassert>
namespace n {
template <class T, int N> [[kiln::kernel]] void copy(kiln::view<const T, 2> in, kiln::view<T, 2> out) {
  out(kiln::global_id(0), kiln::global_id(1)) = in(kiln::global_id(0), kiln::global_id(1)) * N;
}
template void copy<float, 2>(kiln::view<const float, 2>, kiln::view<float, 2>);
}
[[kiln::kernel, kiln::work_group_size(64)]] void grouped(double *p, [[kiln::specialize(4)]] int n, Big big, Mode) {
  [[kiln::local]] double tile[64];
  tile[kiln::local_id(0)] = p[n] + big.v[kiln::local_id(0)];
  kiln::barrier();
  assert(n > 0);
  kiln::print("{}\n", tile[3]);
})",
                                   "--fp64 skip --target portable --target amd-gfx942 --target vulkan-mali");
  work.succeed("check-jsonschema --schemafile strict.json out/k.manifest.json");

  int count = 0;
  for (const auto &[pointer, value] : {std::pair<const char *, Json>{"/version", 3},
                                       {"/kernels/0/args/0/size", "8"},
                                       {"/kernels/0/variants/0/file", "../k.spv"}}) {
    Json wrong = manifest;
    wrong[Json::json_pointer(pointer)] = value;
    const std::string name = "wrong" + std::to_string(++count) + ".json";
    work.write(name, wrong.dump());
    CHECK(work.run("kiln inspect " + name).status == 1);
    CHECK(work.run("check-jsonschema --schemafile '" KILN_DOCS "/schemas/manifest.schema.json' " + name)
              .status == 1);
  }
}

TEST_CASE(
    "the descriptor's schema takes the presets and this machine's devices, and refuses a misspelt key") {
  const Workspace work;
  work.write("presets.json", Json::parse(work.succeed("kiln targets --json"))["presets"].dump());
  work.write("misspelt.json", R"({"backend": "cuda", "device_type": "gpu", "fp46": true})");
  const std::string check = "check-jsonschema --schemafile '" KILN_DOCS "/schemas/descriptor.schema.json' ";
  work.succeed("kiln-rt devices --json > devices.json 2> /dev/null && " + check +
               "presets.json devices.json '" KILN_DOCS "/examples/ci/kernels/supported-devices.json'");
  CHECK_THAT(work.run(check + "misspelt.json").output, ContainsSubstring("'fp46' does not match"));
}

TEST_CASE("the example workflow's commands give the bytes of one build") {
  const Workspace work;
  const std::string output =
      work.succeed("cp -r '" KILN_DOCS "'/examples/ci/* . && cp '" KILN_DOCS "'/ci.md ."
                   R"(
    set -e
    check-jsonschema --builtin-schema vendor.github-workflows kernels.yml
    sed -n 's/^ *- run: //p' kernels.yml > steps
    grep '^kiln ' ci.md | diff - steps
    mkdir shards
    for TARGET in $(sed -n 's/^ *target: \[//p' kernels.yml | tr -d '",]'); do
      source <(head -1 steps)
      mv out shards/shard-$((++index))
      all+=" --target $TARGET"
    done
    source <(tail -n +2 steps)
    kiln compile kernels/blas.cpp -o whole --fp64 emulate $all
    diff -r whole out)");
  CHECK_THAT(output, ContainsSubstring("verified (kernels: 1, targets: 4"));
}

} // namespace kiln::test
