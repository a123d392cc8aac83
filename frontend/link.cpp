#include "codegen/extract.hpp"
#include "codegen/ir.hpp"
#include "frontend/frontend.hpp"

#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/Linker/Linker.h>

#include <map>

namespace kiln {
namespace {

Location definitionOf(const llvm::GlobalValue &value) {
  const auto *function = llvm::dyn_cast<llvm::Function>(&value);
  const llvm::DISubprogram *scope = function ? function->getSubprogram() : nullptr;
  return scope ? Location{scope->getFilename().str(), scope->getLine(), 1} : Location{};
}

llvm::Error redefinition(const std::string &what, const Location &second, const Location &first) {
  Diagnostic diagnostic(second, what + " is defined in two sources");
  diagnostic.notes.push_back({first, "the other definition is here"});
  return inputError(diagnostic);
}

llvm::Error linkInto(llvm::Module &whole, std::unique_ptr<llvm::Module> part) {
  const auto isStrong = [](const llvm::GlobalValue *value) {
    return value && value->hasExternalLinkage() && !value->isDeclaration();
  };
  for (const llvm::GlobalValue &value : part->global_values())
    if (const llvm::GlobalValue *other = whole.getNamedValue(value.getName());
        isStrong(&value) && isStrong(other))
      return redefinition("'" + llvm::demangle(value.getName()) + "'", definitionOf(value),
                          definitionOf(*other));
  if (llvm::Linker::linkModules(whole, std::move(part)))
    return internalError("cannot link the sources");
  return llvm::Error::success();
}

} // namespace

llvm::Expected<std::vector<SourceKernel>> linkKernels(llvm::ArrayRef<const ParsedSource *> sources) {
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> whole;
  std::vector<SourceKernel> kernels;
  std::map<std::string, const ParsedSource::Kernel *> known;
  const auto entryName = [](size_t index) { return (entrySymbol + "." + llvm::Twine(index)).str(); };

  for (const ParsedSource *source : sources) {
    std::unique_ptr<llvm::Module> module;
    if (llvm::Error error = fromBitcode(source->bitcode, context).moveInto(module))
      return error;
    for (const ParsedSource::Kernel &kernel : source->kernels) {
      const std::string &name = kernel.source.signature.name;
      const auto [first, isNew] = known.try_emplace(name + kernel.source.parameterList, &kernel);
      llvm::Function *entry = module->getFunction(kernel.entry);
      if (isNew) {
        entry->setName(entryName(kernels.size()));
        kernels.push_back(kernel.source);
      } else if (!kernel.sharedSymbol.empty() && kernel.sharedSymbol == first->second->sharedSymbol) {
        entry->eraseFromParent();
      } else {
        return redefinition("kernel '" + name + "'", kernel.source.location, first->second->source.location);
      }
    }
    if (!whole)
      whole = std::move(module);
    else if (llvm::Error error = linkInto(*whole, std::move(module)))
      return error;
  }

  for (const auto &[index, kernel] : llvm::enumerate(kernels))
    kernel.bitcode = toBitcode(*extractKernel(*whole->getFunction(entryName(index))));
  return kernels;
}

} // namespace kiln
