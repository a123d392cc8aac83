#include "test/runtime-stub/test_library.hpp"

#include "runtime-stub/format/manifest/sha256.hpp"
#include "runtime-stub/format/manifest/table.hpp"

#include <cstring>
#include <fstream>

namespace kiln::test {
namespace {

using namespace detail;
using Id3 = std::array<std::uint64_t, 3>;
using Values = const std::uint64_t *;

/// Items, start, step and group offset in each dimension come before a kernel's own parameters.
constexpr std::size_t rangeParameters = 12;

std::pair<std::uint64_t, std::uint64_t> itemsOfDispatch(const fake::Launch &launch, std::size_t d) {
  const std::uint64_t first = launch.parameters[9 + d] * launch.groupSize[d];
  return {first,
          std::min(launch.parameters[d], first + std::uint64_t{launch.groups[d]} * launch.groupSize[d])};
}

fake::Kernel perItem(std::size_t ownParameters, void (*body)(const Id3 &, Values)) {
  return {rangeParameters + ownParameters, [body](const fake::Launch &launch) {
            const Values p = launch.parameters.data();
            for (auto [z, endZ] = itemsOfDispatch(launch, 2); z < endZ; ++z)
              for (auto [y, endY] = itemsOfDispatch(launch, 1); y < endY; ++y)
                for (auto [x, endX] = itemsOfDispatch(launch, 0); x < endX; ++x)
                  body({p[3] + x * p[6], p[4] + y * p[7], p[5] + z * p[8]}, p + rangeParameters);
          }};
}

template <class T>
T &deviceValue(std::uint64_t address) {
  static T scratch;
  auto *value = reinterpret_cast<T *>(address);
  return fake::machine().expect(fake::machine().isDeviceMemory(value, sizeof(T)),
                                "an access outside device memory")
             ? *value
             : scratch;
}

/// In closed form, so that it can take more than 2^32 items.
void countItems(const fake::Launch &launch) {
  Id3 counts{}, sums{};
  for (std::size_t d = 0; d < 3; ++d) {
    const auto [first, end] = itemsOfDispatch(launch, d);
    counts[d] = end - first;
    const auto indices = static_cast<std::uint64_t>(__uint128_t{first + end - 1} * counts[d] / 2);
    sums[d] = launch.parameters[3 + d] * counts[d] + launch.parameters[6 + d] * indices;
  }
  auto &out = deviceValue<Id3>(launch.parameters[rangeParameters]);
  out = {out[0] + counts[0] * counts[1] * counts[2], out[1] + sums[0] * counts[1] * counts[2],
         out[2] + sums[1] * counts[0] * counts[2]};
}

void reportItem(const Id3 &id, Values p) {
  auto &status = deviceValue<StatusHeader>(p[1]);
  if (id[0] < p[0]) {
    deviceValue<std::array<std::uint64_t, 2>>(p[1] + sizeof status + status.printUsed) = {0, id[0]};
    status.printUsed += 16;
  } else if (status.failure == 0) {
    status = {2, status.printUsed, status.printCapacity, 0, {id[0], id[1], id[2]}, {p[0]}};
  }
}

void defineKernels() {
  auto &kernels = fake::machine().kernels;
  kernels["axpy"] = kernels["axpy_fast"] = perItem(3, [](const Id3 &id, Values p) {
    deviceValue<int>(p[2] + 4 * id[0]) += static_cast<int>(p[0]) * deviceValue<int>(p[1] + 4 * id[0]);
  });
  kernels["bump"] =
      perItem(3, [](const Id3 &id, Values p) { ++deviceValue<int>(p[0] + id[0] * p[1] + id[1] * p[2]); });
  kernels["count"] = {rangeParameters + 1, countItems};
  kernels["report"] = perItem(2, reportItem);
  kernels["tile"] = perItem(2, [](const Id3 &, Values) {});
  kernels["spill"] = perItem(1, [](const Id3 &, Values p) {
    const auto &spilled = deviceValue<std::array<std::uint64_t, 2>>(p[0]);
    deviceValue<int>(spilled[1]) = static_cast<int>(spilled[0]);
  });
}

Argument intArgument(const char *name, ArgKind kind, Access access = Access::Read) {
  return {{kind, ElementType::I32, 4, 4, kind == ArgKind::View ? 2U : 0U, {}},
          name,
          "int",
          kind != ArgKind::Scalar && access == Access::Read,
          access};
}

Variant variantFor(const Descriptor &target, const std::string &symbol, const std::vector<Param> &own) {
  Variant variant;
  const Backend backend = target.device.backend;
  variant.target = target.name;
  variant.format = backend == Backend::Cuda   ? Format::Ptx
                   : backend == Backend::Hip  ? Format::Hsaco
                   : backend == Backend::Host ? Format::Host
                                              : Format::SpirvKernel;
  variant.file = target.name;
  variant.sha256 = detail::sha256(variant.file);
  variant.requirements.arch = target.device.arch;
  variant.general.symbol = symbol;
  auto &params = variant.general.params;
  for (const ParamKind kind : {ParamKind::Items, ParamKind::Start, ParamKind::Step, ParamKind::GroupOffset})
    for (std::uint32_t d = 0; d < 3; ++d)
      params.push_back({kind, 0, d});
  params.insert(params.end(), own.begin(), own.end());
  for (std::uint32_t i = 0; i < params.size(); ++i) {
    params[i].offset = params[i].spilled ? params[i].offset : 8 * i;
    params[i].size = 8;
  }
  variant.grouped = variant.usesDynamicLocal = symbol == "tile";
  variant.prints = symbol == "report";
  if (variant.prints)
    variant.messages = {{"item {:02}\n", "u", "", 0}, {"assertion failed: id < {}", "i", "report.cpp", 7}};
  return variant;
}

std::string binaryOf(const Variant &variant) {
  if (!variant.file.starts_with('/'))
    return variant.file;
  std::ifstream file(variant.file, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

Descriptor targetNamed(const std::string &text) {
  return std::get<ParsedTargets>(parseTargets(text)).targets.at(0);
}

} // namespace

Manifest testManifest(const std::vector<std::string> &targets) {
  Manifest manifest{"sample", "", "x86_64-linux-gnu", {}, {}, {}};
  for (const std::string &target : targets)
    manifest.targets.push_back(targetNamed(target));
  const auto add = [&](const std::string &name, const std::vector<Argument> &args,
                       const std::vector<Param> &own) {
    Kernel &kernel = manifest.kernels.emplace_back(Kernel{name, {}, name, {}, args, {}, {}});
    for (const Descriptor &target : manifest.targets)
      kernel.variants.push_back(variantFor(target, name, own));
  };
  using enum ParamKind;
  const auto output = [](const char *name) { return intArgument(name, ArgKind::Span, Access::ReadWrite); };
  add("axpy", {intArgument("a", ArgKind::Scalar), intArgument("x", ArgKind::Span), output("y")},
      {{Value, 0}, {Pointer, 1}, {Pointer, 2}});
  add("bump", {intArgument("image", ArgKind::View, Access::ReadWrite)},
      {{Pointer, 0}, {Stride, 0, 0}, {Stride, 0, 1}});
  add("count",
      {{{ArgKind::Span, ElementType::U64, 8, 8, 0, {}}, "sums", "unsigned long", false, Access::ReadWrite}},
      {{Pointer, 0}});
  add("report", {intArgument("limit", ArgKind::Scalar)}, {{Value, 0}, {Status}});
  add("tile", {output("unused")}, {{LocalMemory}, {LocalBytes}});
  add("spill", {intArgument("value", ArgKind::Scalar), output("out")},
      {{Overflow}, {Value, 0, 0, 0, 8, true}, {Pointer, 1, 0, 8, 8, true}});
  return manifest;
}

Variant &addVariant(Manifest &manifest, const std::string &target, const std::string &binary) {
  const Descriptor described = targetNamed(target);
  if (std::find(manifest.targets.begin(), manifest.targets.end(), described) == manifest.targets.end())
    manifest.targets.push_back(described);
  Variant variant = variantFor(described, "axpy",
                               {{ParamKind::Value, 0}, {ParamKind::Pointer, 1}, {ParamKind::Pointer, 2}});
  variant.file = binary;
  variant.sha256 = detail::sha256(binary);
  return manifest.kernels.front().variants.emplace_back(variant);
}

void useTestDrivers() {
  [[maybe_unused]] static const bool once = (kiln_set_driver_resolver(fake::resolve), defineKernels(), true);
}

library openLibrary(const Manifest &manifest) {
  useTestDrivers();
  std::map<std::string, std::string> binaries;
  for (const Kernel &kernel : manifest.kernels)
    for (const Variant &variant : kernel.variants)
      binaries[variant.file] = binaryOf(variant);
  auto *table = new std::string(encodeTable(manifest, binaries));
  const kiln_binary_source owner{
      nullptr, [](void *user) { delete static_cast<std::string *>(user); }, table, {}};
  kiln_library *handle = nullptr;
  check(kiln_library_open_with(table->data(), table->size(), &owner, &handle));
  const library opened{handle};
  kiln_library_release(handle);
  return opened;
}

} // namespace kiln::test
