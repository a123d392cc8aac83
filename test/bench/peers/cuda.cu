// The peer that nvcc builds: suite.cu, and NVIDIA's own libraries for comparison.
#include "test/bench/peers/peer.hpp"
#include "test/bench/peers/suite.cu"

#include <cub/device/device_reduce.cuh>
#include <cublas_v2.h>
#include <map>
#include <string>
#include <vector>

namespace bench {
namespace {

void check(cudaError_t status, const char *call) {
  if (status != cudaSuccess)
    fail(call, cudaGetErrorString(status));
}

struct Kernel {
  const void *function;
  std::size_t itemsPerThread = 1;
};

#define PLAIN(name)                                                                                          \
  {                                                                                                          \
    #name, { reinterpret_cast<const void *>(name) }                                                          \
  }
#define WIDE(name, items)                                                                                    \
  {                                                                                                          \
    #name " vectorized by hand", { reinterpret_cast<const void *>(name##_wide), items }                      \
  }
const std::map<std::string, Kernel> kernels = {
    PLAIN(saxpy),     PLAIN(triad),     PLAIN(add_bytes),     PLAIN(grey),
    PLAIN(blur),      PLAIN(stencil),   PLAIN(black_scholes), PLAIN(spmv),
    PLAIN(histogram), PLAIN(transpose), PLAIN(reduction),     PLAIN(sgemm),
    PLAIN(nbody),     WIDE(saxpy, 4),   WIDE(triad, 2),       WIDE(add_bytes, 16)};

class CudaPeer final : public Peer {
public:
  CudaPeer() : scratch_(allocate(scratchBytes)) {}
  ~CudaPeer() override {
    if (blas_ != nullptr)
      cublasDestroy(blas_);
    release(scratch_);
  }

  const char *name() const override { return "nvcc"; }
  bool has(const char *kernel) const override { return kernels.count(kernel) + libraries.count(kernel) > 0; }
  bool wantsTuning() const override { return true; }

  void *allocate(std::size_t bytes) override {
    void *array = nullptr;
    check(cudaMalloc(&array, bytes), "cudaMalloc");
    return array;
  }
  void release(void *array) override { cudaFree(array); }
  void upload(void *array, const void *from, std::size_t bytes) override {
    check(cudaMemcpy(array, from, bytes, cudaMemcpyHostToDevice), "cudaMemcpy");
  }
  void download(void *to, void *array, std::size_t bytes) override {
    check(cudaMemcpy(to, array, bytes, cudaMemcpyDeviceToHost), "cudaMemcpy");
  }

  void run(const Dispatch &dispatch, int times) override {
    if (const auto library = libraries.find(dispatch.kernel); library != libraries.end())
      for (int i = 0; i < times; ++i)
        (this->*library->second)(dispatch.arguments);
    else
      launch(kernels.at(dispatch.kernel), dispatch, times);
    check(cudaDeviceSynchronize(), dispatch.kernel);
  }

private:
  static void launch(const Kernel &kernel, const Dispatch &dispatch, int times) {
    int range[] = {static_cast<int>(dispatch.range[0] / kernel.itemsPerThread),
                   static_cast<int>(dispatch.range[1])};
    std::vector<void *> values;
    for (const Argument *argument = dispatch.arguments; values.size() < dispatch.argumentCount; ++argument)
      values.push_back(const_cast<void *>(argument->array != nullptr ? &argument->array : argument->value));
    values.insert(values.end(), {&range[0], &range[1]});
    const dim3 block = dispatch.group[0] != 0 ? dim3(dispatch.group[0], dispatch.group[1]) : dim3(256);
    const dim3 grid((range[0] + block.x - 1) / block.x, (range[1] + block.y - 1) / block.y);
    for (int i = 0; i < times; ++i)
      check(cudaLaunchKernel(kernel.function, grid, block, values.data(), 0, nullptr), dispatch.kernel);
  }

  void copy(const Argument *arguments) {
    check(
        cudaMemcpyAsync(arguments[1].array, arguments[0].array, arguments[0].bytes, cudaMemcpyDeviceToDevice),
        "cudaMemcpyAsync");
  }

  void reduce(const Argument *arguments) {
    std::size_t bytes = scratchBytes;
    check(cub::DeviceReduce::Sum(scratch_, bytes, static_cast<const float *>(arguments[0].array),
                                 static_cast<float *>(arguments[1].array),
                                 static_cast<int>(arguments[0].count)),
          "DeviceReduce::Sum");
  }

  // cuBLAS reads columns first, so it is given the factors in the other order.
  void multiply(const Argument *arguments) {
    const int n = *static_cast<const int *>(arguments[3].value);
    const float one = 1, zero = 0;
    const auto matrix = [&](int i) { return static_cast<float *>(arguments[i].array); };
    if ((blas_ == nullptr && cublasCreate(&blas_) != CUBLAS_STATUS_SUCCESS) ||
        cublasSgemm(blas_, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, matrix(1), n, matrix(0), n, &zero,
                    matrix(2), n) != CUBLAS_STATUS_SUCCESS)
      fail("cublasSgemm", "failed");
  }

  static constexpr std::size_t scratchBytes = 1 << 20;
  static inline const std::map<std::string, void (CudaPeer::*)(const Argument *)> libraries = {
      {"copy", &CudaPeer::copy}, {"reduction CUB", &CudaPeer::reduce}, {"sgemm cuBLAS", &CudaPeer::multiply}};
  void *scratch_;
  cublasHandle_t blas_ = nullptr;
};

} // namespace
} // namespace bench

bench::Peer *kiln_bench_peer(const char *deviceName) {
  int count = 0;
  bench::check(cudaGetDeviceCount(&count), "cudaGetDeviceCount");
  for (int device = 0; device < count; ++device) {
    cudaDeviceProp properties;
    bench::check(cudaGetDeviceProperties(&properties, device), "cudaGetDeviceProperties");
    if (std::string{properties.name} == deviceName) {
      bench::check(cudaSetDevice(device), "cudaSetDevice");
      return new bench::CudaPeer;
    }
  }
  bench::fail("no CUDA device is named", deviceName);
}
