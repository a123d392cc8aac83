// kiln-pass FILE: runs the passes that the file's first line names ("; PASSES: a b") on its IR, and prints
// the result for FileCheck.
#include "codegen/base/ir.hpp"
#include "codegen/pass_table.hpp"
#include "targets/vulkan/vulkan.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/AsmParser/Parser.h>
#include <llvm/Support/SourceMgr.h>

namespace {

llvm::Error runFile(llvm::StringRef text) {
  llvm::LLVMContext context;
  llvm::SMDiagnostic problem;
  const auto module = llvm::parseAssemblyString(
      ("target datalayout = \"e-i64:64-i128:128-f80:128-n8:16:32:64\"\n" + text).str(), problem, context);
  if (!module)
    return kiln::internalError("line " + llvm::Twine(problem.getLineNo() - 1) + ": " + problem.getMessage());

  kiln::SourceKernel source;
  source.signature.name = "test";
  source.signature.args.resize(8);
  const kiln::Options options;
  const kiln::detail::Descriptor target;
  kiln::detail::Variant variant;
  kiln::Unit unit{*module, source, options, target, variant};
  std::vector<kiln::Pass> passes = kiln::sharedPasses();
  llvm::append_range(passes, kiln::vulkan::pipeline());
  for (const llvm::StringRef name : llvm::split(text.split('\n').first.split("PASSES: ").second, ' ')) {
    const auto pass = llvm::find_if(passes, [&](const kiln::Pass &each) { return each.name == name; });
    if (pass == passes.end())
      return kiln::internalError("no pass is named '" + name + "'");
    if (llvm::Error error = pass->run(unit))
      return error;
    if (llvm::Error error = kiln::verify(*module, name))
      return error;
  }
  llvm::outs() << *module;
  for (const std::string &remark : unit.remarks)
    llvm::outs() << "; remark: " << remark << "\n";
  return llvm::Error::success();
}

} // namespace

int main(int argc, char **argv) {
  const llvm::ExitOnError check("kiln-pass: ");
  check(runFile(
      check(llvm::errorOrToExpected(llvm::MemoryBuffer::getFile(argc == 2 ? argv[1] : "")))->getBuffer()));
}
