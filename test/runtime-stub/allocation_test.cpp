#include "test/runtime-stub/fixture.hpp"

#include <sanitizer/allocator_interface.h>

namespace kiln::test {

DRIVER_TEST("A warm launch on buffers allocates nothing") {
  static thread_local int allocations = 0;
  REQUIRE(__sanitizer_install_malloc_and_free_hooks(
      [](const volatile void *, std::size_t) { allocations += fake::Call::isRunning() ? 0 : 1; },
      [](const volatile void *) {}));
  const library sample = openLibrary();
  const device gpu{"cuda"};
  const buffer<int> y{gpu, 1, 0};
  const int factor = 1;
  const kiln_arg args[]{detail::value_arg(factor), array_arg<int>(y).get(), array_arg<int>(y).get()};
  const auto allocationsOfLaunch = [&] {
    allocations = 0;
    detail::launch_kernel(sample.handle(), 0, range{1}, {args[0], args[1], args[2]});
    return allocations;
  };
  fake::currentCudaContext() = gpu.native_context(); // The test driver allocates when a context is pushed.
  CHECK(allocationsOfLaunch() > 0);
  CHECK(allocationsOfLaunch() == 0);
  fake::currentCudaContext() = nullptr;
}

} // namespace kiln::test
