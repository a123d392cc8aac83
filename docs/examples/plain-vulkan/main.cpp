// Launches a kernel from plain Vulkan. All that it knows of the kernel comes from the manifest.
#include "engine.hpp"

#include <algorithm>
#include <bit>
#include <cstdio>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <span>

namespace {

constexpr std::uint32_t items = 1000;
constexpr std::uint32_t groupSize = 64;
constexpr std::uint32_t groups = (items + groupSize - 1) / groupSize;

/// `arguments` holds each scalar's bits and each array's address.
engine::PushConstants fillParameters(const nlohmann::json &variant,
                                     std::span<const std::uint64_t> arguments) {
  engine::PushConstants block{};
  for (const nlohmann::json &param : variant["params"]) {
    const std::string kind = param["kind"];
    const bool isFirstDimension = param.value("index", 0) == 0;
    std::uint64_t value = 0;
    if (kind == "value" || kind == "pointer")
      value = arguments[param.value("arg", 0U)];
    else if (kind == "items")
      value = isFirstDimension ? items : 1;
    else if (kind == "step")
      value = 1;
    else if (kind != "start" && kind != "group_offset")
      throw std::runtime_error("this example passes no parameter of the kind " + kind);
    std::memcpy(&block.at(param["offset"]), &value, param["size"]);
  }
  return block;
}

bool runFade(const std::filesystem::path &path) {
  const nlohmann::json manifest = nlohmann::json::parse(std::ifstream(path));
  const nlohmann::json &variant = manifest["kernels"][0]["variants"][0];
  // The other constants keep their defaults, which are right on every device.
  std::map<std::uint32_t, std::uint32_t> constants;
  for (const nlohmann::json &constant : variant["specialization"])
    if (constant["kind"] == "group_size_x")
      constants[constant["id"]] = groupSize;

  engine::Device device;
  VkPipeline pipeline = device.createPipeline(path.parent_path() / variant["file"].get<std::string>(),
                                              variant["entry"], constants);
  const engine::Buffer buffer = device.createBuffer(sizeof(float) * (items + 1), true);
  const std::span samples(static_cast<float *>(buffer.mapped), items + 1);
  std::ranges::fill(samples, 1.0F);
  const std::uint64_t arguments[] = {std::bit_cast<std::uint32_t>(0.5F), buffer.address};
  device.dispatch(pipeline, fillParameters(variant, arguments), {groups, 1, 1});

  bool isRight = samples[items] == 1;
  for (std::uint32_t i = 0; i < items; ++i)
    isRight &= samples[i] == 0.5F * static_cast<float>(i) + 1;
  std::printf("%s result on %s\n", isRight ? "right" : "wrong", device.properties.deviceName);
  device.destroy(buffer);
  return isRight;
}

} // namespace

int main(int count, char **words) {
  try {
    if (count != 2)
      throw std::runtime_error("usage: plain-vulkan fade.manifest.json");
    return runFade(words[1]) ? 0 : 1;
  } catch (const std::exception &error) {
    std::puts(error.what());
    return 1;
  }
}
