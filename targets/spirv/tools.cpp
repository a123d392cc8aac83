#include "targets/spirv/tools.hpp"

#include "codegen/diagnostic.hpp"

#include <spirv-tools/libspirv.hpp>
#include <spirv/unified1/spirv.hpp>

namespace kiln {
namespace {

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

} // namespace

detail::Version spirvVersionOf(llvm::StringRef module) {
  return module.size() < 8 ? 0 : module[6] * 100 + module[5];
}

std::string withoutDebugInstructions(llvm::StringRef module) {
  constexpr size_t headerWords = 5;
  const std::vector<std::uint32_t> words = wordsOf(module);
  std::string kept = module.take_front(headerWords * sizeof(std::uint32_t)).str();
  std::uint32_t debugSet = 0;
  for (size_t at = headerWords, count = 0; at < words.size(); at += count) {
    count = std::max(words[at] >> spv::WordCountShift, 1U);
    const std::uint32_t opcode = words[at] & spv::OpCodeMask;
    const llvm::StringRef instruction =
        module.substr(at * sizeof(std::uint32_t), count * sizeof(std::uint32_t));
    if (opcode == spv::OpExtInstImport && instruction.contains_insensitive(".debug"))
      debugSet = words[at + 1];
    else if (opcode != spv::OpExtInst || words[at + 3] != debugSet)
      kept += instruction;
  }
  return kept;
}

llvm::Error validateSpirv(llvm::StringRef module, spv_target_env environment) {
  std::string problems;
  spvtools::SpirvTools tools(environment);
  tools.SetMessageConsumer(appendTo(problems));
  if (!tools.Validate(wordsOf(module)))
    return internalError("the SPIR-V is not valid: " + problems);
  return llvm::Error::success();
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
