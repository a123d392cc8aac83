#include "test/fuzz/checks.hpp"

#include "driver/hostcode/hostcode.hpp"
#include "runtime-stub/core/filter.hpp"
#include "runtime-stub/format/descriptor_json.hpp"
#include "runtime-stub/format/manifest/table.hpp"
#include "runtime-stub/format/presets.hpp"
#include "runtime-stub/format/tuning.hpp"
#include "runtime-stub/kiln-rt/npy.hpp"
#include "test/runtime-stub/format/manifest/full_manifest.hpp"

#include <algorithm>
#include <filesystem>
#include <stdexcept>

namespace kiln::test {
namespace {

using namespace detail;

void require(bool holds, const char *property) {
  if (!holds)
    throw std::logic_error(std::string("it does not hold that ") + property);
}

template <class T>
const T *accepted(const Result<T> &result) {
  if (const auto *problem = std::get_if<Problem>(&result))
    require(!problem->message.empty(), "a refusal gives a reason");
  return std::get_if<T>(&result);
}

template <class T>
bool holds(const Result<T> &result, const T &value) {
  return std::holds_alternative<T>(result) && std::get<T>(result) == value;
}

void checkPrintsBack(Descriptor target) {
  target.name = print(target);
  const auto again = parseTargets(target.name);
  require(accepted(again) != nullptr && accepted(again)->targets == std::vector{target},
          "a printed target parses back to itself");
}

bool checkTarget(std::string_view input) {
  // Such a text names a file, and the next check covers what files hold.
  std::error_code ignored;
  if (input.find('/') != std::string_view::npos || std::filesystem::exists(input, ignored))
    return false;
  const auto result = parseTargets(input);
  if (const auto *parsed = accepted(result))
    std::ranges::for_each(parsed->targets, checkPrintsBack);
  return accepted(result) != nullptr;
}

bool checkDescriptor(std::string_view input) {
  const auto result = parseDescriptorText(input);
  if (const auto *targets = accepted(result)) {
    std::ranges::for_each(*targets, checkPrintsBack);
    Manifest manifest;
    manifest.targets = *targets;
    require(holds(readManifest(writeManifest(manifest)), manifest), "a target reads back from a manifest");
  }
  return accepted(result) != nullptr;
}

template <auto parse>
bool checkDeviceGrammar(std::string_view input) {
  stub::Filter terms;
  if (!parse(input, terms).empty())
    return false;
  stub::Filter spaced;
  require(parse(" " + std::string(input) + " ", spaced).empty() && spaced.size() == terms.size(),
          "spaces around the text change nothing");
  for (const Backend backend : {Backend::OpenCL, Backend::Cuda, Backend::Host}) {
    Capabilities device;
    device.backend = backend;
    require(stub::isVisible(terms, device, 0) == stub::isVisible(spaced, device, 0),
            "both texts show the same devices");
  }
  return true;
}

bool checkManifestText(std::string_view input) {
  const auto result = readManifest(input);
  const Manifest *manifest = accepted(result);
  if (manifest == nullptr)
    return false;
  require(holds(readManifest(writeManifest(*manifest)), *manifest),
          "a manifest reads back as it was written");
  std::map<std::string, std::string> binaries;
  for (const Kernel &kernel : manifest->kernels)
    for (const Variant &variant : kernel.variants)
      binaries[variant.file] = "bytes";
  require(!encodeTable(*manifest, binaries).empty() && !hostHeader(*manifest).empty() &&
              !embeddedSource(*manifest, binaries).empty(),
          "the stub and `kiln merge` can use a manifest that was accepted");
  return true;
}

bool checkTuning(std::string_view input) {
  TuningReader reader(input);
  for (Tuned tuned; reader.next(tuned);) {
    const std::string printed = std::string(tuningHeader) + print(tuned);
    TuningReader again(printed);
    Tuned same;
    require(again.next(same) && print(same) == print(tuned), "a tuning line reads back as it was printed");
  }
  return reader.problem().empty();
}

bool checkNpy(std::string_view input) {
  const auto result = rt::parseNpy(input);
  const rt::NpyArray *array = accepted(result);
  if (array == nullptr)
    return false;
  std::size_t count = 1;
  for (const std::size_t extent : array->shape)
    count *= extent;
  require(array->data.size() == count * array->itemSize && !array->type().empty(),
          "the data fills the shape");
  require(holds(rt::parseNpy(rt::printNpy(*array)), *array), "an array reads back as it was written");
  return true;
}

std::vector<std::string> targetSeeds() {
  std::vector<std::string> seeds{
      "portable",
      "Vulkan:Any, int8=off ,storage16=on,spirv=none",
      "cuda:gpu,arch=sm_90a,cubin=off,math=portable,ptx=7.8,local_memory=64KiB",
      "hip:gpu,arch=gfx90a:xnack-:sramecc+",
      "host:cpu,arch=x86-64-v3",
      "intel-tgl,backend=opencl,extensions=spv_khr_b+SPV_INTEL_a,subgroup_sizes=8+16"};
  for (const Preset &preset : presets())
    seeds.push_back(print(std::get<ParsedTargets>(parseTargets(preset.name)).targets.front()));
  return seeds;
}

std::vector<std::string> npySeeds() {
  const std::string data(48, '\3');
  std::string fortran = rt::printNpy({"'>c8'", {2, 1, 3}, 8, data});
  fortran.replace(fortran.find("False"), 5, "True ");
  return {rt::printNpy({"'<f4'", {12}, 4, data}), fortran, rt::printNpy({"'|b1'", {}, 1, "\1"}),
          rt::printNpy({"[('größe', '<f8'), ('n', '<i4', (2,))]", {3}, 16, data})};
}

} // namespace

std::span<const ParserCheck> parserChecks() {
  static const ParserCheck checks[] = {
      {"target", checkTarget, targetSeeds()},
      {"descriptor",
       checkDescriptor,
       {R"({"Backend": "OpenCL", /* a */ "device_type": "gpu", "subgroup_sizes": [16, 32,], "spirv": 1.2,})",
        R"([{"name": "a", "backend": "cuda", "device_type": "gpu", "arch": "sm_90", "fp16": true, "ptx": "8.0"}, // b
            {"backend": "vulkan", "device_type": "any", "local_memory": "32KiB", "extensions": ["SPV_KHR_x"]}])"}},
      {"filter",
       checkDeviceGrammar<stub::parseFilter>,
       {"cuda:gpu:0,opencl:cpu", "gpu", "level_zero:1, host"}},
      {"selector",
       checkDeviceGrammar<stub::parseSelector>,
       {"opencl:cpu,gpu;!cuda:*", "*:0;level_zero:1", "!*:accelerator"}},
      {"manifest", checkManifestText, {writeManifest(fullManifest())}},
      {"tuning",
       checkTuning,
       {"kiln-tuning 1\n# a "
        "remark\nblas\tsaxpy\tnvidia-sm90\tH100\t4\t256\t1\t1\r\na\tb\tc\td\t1\t0\t0\t0\tmore"}},
      {"npy", checkNpy, npySeeds()}};
  return checks;
}

} // namespace kiln::test
