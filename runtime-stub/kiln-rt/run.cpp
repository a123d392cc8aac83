// `kiln-rt run`.
#include "runtime-stub/kiln-rt/call.hpp"

#include <filesystem>

namespace kiln::rt {

int runKernel(const RunOptions &options) {
  const Call call(options);
  call.launch().wait();

  std::error_code error;
  if (std::filesystem::create_directories(options.out, error); error)
    throw InputError("cannot create " + options.out + ": " + error.message());
  for (std::size_t i = 0; i < call.values.size(); ++i) {
    if (!call.mayWrite(i))
      continue;
    const std::string &name = call.kernel().args[i].name;
    if (name.find('/') != std::string::npos)
      throw InputError("the argument's name '" + name + "' cannot be a file's");
    replaceFile(std::filesystem::path(options.out) / (name + ".npy"), printNpy(call.values[i].array()));
  }
  return 0;
}

} // namespace kiln::rt
