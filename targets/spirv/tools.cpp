#include "targets/spirv/tools.hpp"

#include "codegen/diagnostic.hpp"

#include <spirv-tools/libspirv.hpp>

namespace kiln {
namespace {

std::vector<std::uint32_t> wordsOf(llvm::StringRef module) {
  std::vector<std::uint32_t> words(module.size() / sizeof(std::uint32_t));
  std::memcpy(words.data(), module.data(), words.size() * sizeof(std::uint32_t));
  return words;
}

spvtools::MessageConsumer appendTo(std::string &text) {
  return [&text](spv_message_level_t, const char *, const spv_position_t &, const char *message) { text += message; };
}

} // namespace

detail::Version spirvVersionOf(llvm::StringRef module) { return module.size() < 8 ? 0 : module[6] * 100 + module[5]; }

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
  if (!tools.Disassemble(wordsOf(module), &text, SPV_BINARY_TO_TEXT_OPTION_INDENT | SPV_BINARY_TO_TEXT_OPTION_FRIENDLY_NAMES))
    return inputError("this is no SPIR-V module: " + problems);
  return text;
}

} // namespace kiln
