#include "targets/spirv/tools.hpp"

#include "codegen/base/diagnostic.hpp"
#include "targets/entry_symbols.hpp"

#include <llvm/ADT/StringSet.h>
#include <spirv-tools/libspirv.hpp>

namespace kiln {
using detail::Feature;
namespace {

constexpr size_t headerWords = 5;

std::vector<std::uint32_t> wordsOf(llvm::StringRef module) {
  std::vector<std::uint32_t> words(module.size() / sizeof(std::uint32_t));
  std::memcpy(words.data(), module.data(), words.size() * sizeof(std::uint32_t));
  return words;
}

spvtools::MessageConsumer appendTo(std::string &text) {
  return [&text](spv_message_level_t, const char *, const spv_position_t &, const char *message) {
    text += message;
  };
}

/// Calls `visit` with each instruction's opcode, its words and its bytes.
void forEachInstruction(llvm::StringRef module,
                        llvm::function_ref<void(spv::Op, const std::uint32_t *, llvm::StringRef)> visit) {
  const std::vector<std::uint32_t> words = wordsOf(module);
  for (size_t at = headerWords, count = 0; at < words.size(); at += count) {
    count = std::max(words[at] >> spv::WordCountShift, 1U);
    visit(static_cast<spv::Op>(words[at] & spv::OpCodeMask), &words[at],
          module.substr(at * sizeof(std::uint32_t), count * sizeof(std::uint32_t)));
  }
}

spv_target_env environmentOf(const detail::Variant &variant) {
  if (variant.format == detail::Format::SpirvShader)
    return SPV_ENV_VULKAN_1_2;
  // The validator's OpenCL rules end at SPIR-V 1.2, and know nothing of the optional 64-bit and float
  // atomics.
  const detail::FeatureSet features = variant.requirements.features;
  const bool isCore = variant.requirements.spirv <= 102 && !features.has(Feature::Atomics64) &&
                      !features.has(Feature::FloatAtomics) && !features.has(Feature::Fp16);
  return isCore ? SPV_ENV_OPENCL_2_2 : SPV_ENV_UNIVERSAL_1_3;
}

} // namespace

detail::Version spirvVersionOf(llvm::StringRef module) {
  return module.size() < 8 ? 0 : module[6] * 100 + module[5];
}

std::string withoutDebugInstructions(llvm::StringRef module) {
  std::string kept = module.take_front(headerWords * sizeof(std::uint32_t)).str();
  std::uint32_t debugSet = 0;
  forEachInstruction(module, [&](spv::Op opcode, const std::uint32_t *words, llvm::StringRef bytes) {
    const bool isWhole = bytes.size() >= 4 * sizeof(std::uint32_t);
    if (opcode == spv::OpExtInstImport && bytes.contains_insensitive(".debug"))
      debugSet = words[1];
    else if (opcode != spv::OpExtInst || !isWhole || words[3] != debugSet)
      kept += bytes;
  });
  return kept;
}

std::optional<Feature> featureFor(spv::Capability capability, detail::Format format) {
  constexpr std::pair<spv::Capability, Feature> table[] = {
      {spv::CapabilityFloat64, Feature::Fp64},
      {spv::CapabilityFloat16, Feature::Fp16},
      {spv::CapabilityInt64Atomics, Feature::Atomics64},
      {spv::CapabilityAtomicFloat32AddEXT, Feature::FloatAtomics},
      {spv::CapabilityGenericPointer, Feature::GenericPointers},
      {spv::CapabilityGroupNonUniformBallot, Feature::Subgroups},
      {spv::CapabilityGroupNonUniformShuffle, Feature::Subgroups},
      {spv::CapabilityInt8, Feature::Int8},
      {spv::CapabilityInt16, Feature::Int16},
      {spv::CapabilityStorageBuffer8BitAccess, Feature::Storage8},
      {spv::CapabilityStorageBuffer16BitAccess, Feature::Storage16},
  };
  for (const auto &[optional, feature] : table)
    if (optional == capability &&
        (format == detail::Format::SpirvShader || (feature != Feature::Int8 && feature != Feature::Int16)))
      return feature;
  return std::nullopt;
}

std::optional<std::string> findSpirvFlaw(const detail::Variant &variant, llvm::StringRef module) {
  const detail::Requirements &needs = variant.requirements;
  if (module.size() % sizeof(std::uint32_t) != 0 || !module.starts_with("\x03\x02\x23\x07"))
    return "is no SPIR-V module";
  if (spirvVersionOf(module) > needs.spirv)
    return "is SPIR-V " + detail::printVersion(spirvVersionOf(module)) + ", which its requirements lack";
  std::string problems;
  spvtools::SpirvTools tools(environmentOf(variant));
  tools.SetMessageConsumer(appendTo(problems));
  if (!tools.Validate(wordsOf(module)))
    return "is not valid SPIR-V: " + problems;

  std::optional<std::string> flaw;
  llvm::StringSet<> defined;
  forEachInstruction(module, [&](spv::Op opcode, const std::uint32_t *words, llvm::StringRef bytes) {
    if (opcode == spv::OpEntryPoint)
      defined.insert(bytes.drop_front(3 * sizeof(std::uint32_t)).split('\0').first);
    else if (opcode == spv::OpCapability)
      if (const auto feature = featureFor(static_cast<spv::Capability>(words[1]), variant.format);
          feature && !needs.features.has(*feature))
        flaw = "uses " + std::string(name(*feature)) + ", which its requirements lack";
  });
  return flaw ? flaw : findMissingEntry(variant, defined);
}

llvm::Expected<std::string> disassembleSpirv(llvm::StringRef module) {
  std::string problems;
  spvtools::SpirvTools tools(SPV_ENV_UNIVERSAL_1_6);
  tools.SetMessageConsumer(appendTo(problems));
  std::string text;
  if (!tools.Disassemble(wordsOf(module), &text,
                         SPV_BINARY_TO_TEXT_OPTION_INDENT | SPV_BINARY_TO_TEXT_OPTION_FRIENDLY_NAMES))
    return inputError("this is no SPIR-V module: " + problems);
  return text;
}

} // namespace kiln
