#include <kiln-sample-kernels.kiln.hpp>

#include <catch2/catch_test_macros.hpp>
#include <cuda_runtime_api.h>

TEST_CASE("Kiln and the CUDA runtime use each other's streams and memory") {
  int count = 0;
  if (cudaGetDeviceCount(&count) != cudaSuccess || count == 0)
    SKIP("needs an NVIDIA GPU");
  const kiln::device gpu{"cuda:0"};
  const std::size_t n = 1 << 20;
  std::vector<int> values(n, 1);
  void *memory = nullptr;
  cudaStream_t stream = nullptr;
  REQUIRE(cudaMalloc(&memory, n * sizeof(int)) == cudaSuccess);
  REQUIRE(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) == cudaSuccess);
  {
    const auto queue = kiln::queue::adopt(gpu, stream);
    const kiln::device_ptr<int> y{static_cast<int *>(memory), n};
    cudaMemcpyAsync(memory, values.data(), n * sizeof(int), cudaMemcpyHostToDevice, stream);
    sample::axpy(kiln::range{n}.on(queue), 2, y, y);
    cudaMemcpyAsync(values.data(), memory, n * sizeof(int), cudaMemcpyDeviceToHost, stream);
    CHECK(cudaStreamSynchronize(stream) == cudaSuccess);
    CHECK((values == std::vector<int>(n, 3)));
  }

  const kiln::buffer<int> ours{gpu, n, 1};
  const auto theirs = kiln::buffer<int>::adopt(gpu, memory, n);
  sample::axpy(kiln::range{n}, 2, theirs, ours);
  sample::axpy(kiln::range{n}.on(kiln::queue::adopt(gpu, nullptr)), 1, theirs, ours);
  CHECK(cudaStreamSynchronize(static_cast<cudaStream_t>(kiln::queue::current(gpu).native())) == cudaSuccess);
  CHECK(cudaMemcpy(values.data(), ours.native(), n * sizeof(int), cudaMemcpyDeviceToHost) == cudaSuccess);
  CHECK((values == std::vector<int>(n, 10)));
  CHECK(cudaStreamDestroy(stream) == cudaSuccess);
  CHECK(cudaFree(memory) == cudaSuccess);
}
