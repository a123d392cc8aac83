#include <kiln-sample-kernels.kiln.hpp>

#include <catch2/catch_test_macros.hpp>

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>

// Looked up at run time, so that this program also starts where there is no OpenCL.
#define CL(name) reinterpret_cast<decltype(&name)>(dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), #name))

TEST_CASE("A caller's OpenCL queue and buffer are adopted, in the caller's own context") {
  bool ran = false;
  for (const kiln::device &device : kiln::devices()) {
    if (device.backend() != "opencl" || !sample::library().explain("axpy", device).front().chosen())
      continue;
    ran = true;
    std::vector<int> values{1, 2};
    auto *id = static_cast<cl_device_id>(device.native());
    cl_context context = CL(clCreateContext)(nullptr, 1, &id, nullptr, nullptr, nullptr);
    cl_command_queue theirQueue = CL(clCreateCommandQueue)(context, id, 0, nullptr);
    cl_mem memory = CL(clCreateBuffer)(context, CL_MEM_COPY_HOST_PTR, 8, values.data(), nullptr);
    {
      const auto queue = kiln::queue::adopt(device, theirQueue);
      CHECK(queue.device() == device);
      CHECK(queue.device().native_context() == context);
      CHECK_THROWS(kiln::buffer<int>::adopt(device, memory, 2));
      CHECK_THROWS(kiln::buffer<int>::adopt(queue.device(), memory, 3));
      const auto y = kiln::buffer<int>::adopt(queue.device(), memory, 2);
      sample::axpy(kiln::range{2}.on(queue), 2, y, y);
      CHECK(CL(clEnqueueReadBuffer)(theirQueue, memory, CL_TRUE, 0, 8, values.data(), 0, nullptr, nullptr) ==
            CL_SUCCESS);
      CHECK(values == std::vector{3, 6});
    }
    CHECK(CL(clReleaseMemObject)(memory) == CL_SUCCESS);
    CL(clReleaseCommandQueue)(theirQueue);
    CL(clReleaseContext)(context);

    const kiln::buffer<int> ours{device, 2, 9};
    CL(clEnqueueReadBuffer)(static_cast<cl_command_queue>(kiln::queue::current(device).native()),
                            static_cast<cl_mem>(ours.native()), CL_TRUE, 0, 8, values.data(), 0, nullptr,
                            nullptr);
    CHECK(values == std::vector{9, 9});
  }
  if (!ran)
    SKIP("needs an OpenCL device that takes SPIR-V");
}
