#include "targets/backend.hpp"

#include "targets/cuda/cuda.hpp"
#include "targets/hip/hip.hpp"
#include "targets/host/host.hpp"
#include "targets/level_zero/level_zero.hpp"
#include "targets/opencl/opencl.hpp"
#include "targets/vulkan/vulkan.hpp"

namespace kiln {

llvm::Expected<const Backend &> backendFor(detail::Backend kind) {
  static const std::pair<detail::Backend, const Backend &> table[] = {
      {detail::Backend::OpenCL, openclBackend()}, {detail::Backend::LevelZero, levelZeroBackend()},
      {detail::Backend::Vulkan, vulkanBackend()}, {detail::Backend::Cuda, cudaBackend()},
      {detail::Backend::Hip, hipBackend()},       {detail::Backend::Host, hostBackend()},
  };
  std::string choices;
  for (const auto &[key, backend] : table) {
    if (key == kind)
      return backend;
    choices += (choices.empty() ? "" : ", ") + std::string(name(key));
  }
  return inputError("this compiler has no " + llvm::Twine(name(kind)) + " back end. The choices are " +
                    choices);
}

} // namespace kiln
