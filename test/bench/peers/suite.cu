// The suite in plain CUDA, and streaming kernels that move 16 bytes a thread. A flat kernel takes its range
// after the suite's arguments.
#include <cstdint>

using std::uint8_t;

static __device__ int itemX() { return blockIdx.x * blockDim.x + threadIdx.x; }
static __device__ int itemY() { return blockIdx.y * blockDim.y + threadIdx.y; }

extern "C" {

__global__ void saxpy(float a, const float *x, float *y, int n) {
  if (const int i = itemX(); i < n)
    y[i] += a * x[i];
}

__global__ void triad(double a, const double *x, const double *y, double *out, int n) {
  if (const int i = itemX(); i < n)
    out[i] = x[i] + a * y[i];
}

__global__ void add_bytes(const uint8_t *a, const uint8_t *b, uint8_t *out, int n) {
  if (const int i = itemX(); i < n) {
    const int sum = a[i] + b[i];
    out[i] = sum > 255 ? 255 : sum;
  }
}

__global__ void grey(const uint8_t *rgb, uint8_t *out, int n) {
  if (const int i = itemX(); i < n)
    out[i] = (77 * rgb[3 * i] + 150 * rgb[3 * i + 1] + 29 * rgb[3 * i + 2]) >> 8;
}

__global__ void blur(const uint8_t *in, uint8_t *out, int pitch, int width, int columns, int rows) {
  const int x = itemX(), y = itemY();
  if (x >= columns || y >= rows)
    return;
  unsigned sum = 0;
  for (int row = 0; row < 3; ++row)
    for (int column = 0; column < 3; ++column)
      sum += in[(y + row) * pitch + x + column];
  out[y * width + x] = sum / 9;
}

__global__ void stencil(const float *in, float *out, int pitch, int width, int columns, int rows) {
  const int x = itemX(), y = itemY();
  if (x >= columns || y >= rows)
    return;
  const int at = (y + 1) * pitch + x + 1;
  out[y * width + x] = 0.2F * (in[at] + in[at - 1] + in[at + 1] + in[at - pitch] + in[at + pitch]);
}

static __device__ float normalCdf(float d) {
  const float k = 1 / (1 + 0.2316419F * fabsf(d));
  const float series =
      k * (0.31938153F + k * (-0.35656378F + k * (1.7814779F + k * (-1.8212560F + k * 1.3302744F))));
  const float tail = 0.39894228F * expf(-0.5F * d * d) * series;
  return d > 0 ? 1 - tail : tail;
}

__global__ void black_scholes(const float *price, const float *strike, const float *years, float *call,
                              float *put, float rate, float volatility, int n) {
  const int i = itemX();
  if (i >= n)
    return;
  const float s = price[i], x = strike[i], t = years[i], spread = volatility * sqrtf(t);
  const float d = (logf(s / x) + (rate + 0.5F * volatility * volatility) * t) / spread;
  const float first = normalCdf(d), second = normalCdf(d - spread), discounted = x * expf(-rate * t);
  call[i] = s * first - discounted * second;
  put[i] = discounted * (1 - second) - s * (1 - first);
}

__global__ void spmv(const int *starts, const int *columns, const float *values, const float *x, float *y,
                     int n) {
  const int row = itemX();
  if (row >= n)
    return;
  float sum = 0;
  for (int k = starts[row]; k < starts[row + 1]; ++k)
    sum += values[k] * x[columns[k]];
  y[row] = sum;
}

__global__ void histogram(const uint8_t *in, unsigned *counts) {
  __shared__ unsigned bins[256];
  const int l = threadIdx.x;
  bins[l] = 0;
  __syncthreads();
  for (int k = 0; k < 64; ++k)
    atomicAdd(&bins[in[(static_cast<int>(blockIdx.x) * 64 + k) * 256 + l]], 1);
  __syncthreads();
  atomicAdd(&counts[l], bins[l]);
}

__global__ void transpose(const float *in, float *out, int n) {
  __shared__ float tile[16][17];
  const int x = threadIdx.x, y = threadIdx.y, left = blockIdx.x * 16, top = blockIdx.y * 16;
  tile[y][x] = in[(top + y) * n + left + x];
  __syncthreads();
  out[(left + y) * n + top + x] = tile[x][y];
}

__global__ void reduction(const float *in, float *sums) {
  __shared__ float partial[256];
  const unsigned l = threadIdx.x;
  partial[l] = in[itemX()];
  __syncthreads();
  for (unsigned distance = 128; distance > 0; distance /= 2) {
    if (l < distance)
      partial[l] += partial[l + distance];
    __syncthreads();
  }
  if (l == 0)
    sums[blockIdx.x] = partial[0];
}

__global__ void sgemm(const float *a, const float *b, float *c, int n) {
  __shared__ float left[16][16];
  __shared__ float right[16][16];
  const int x = threadIdx.x, y = threadIdx.y, column = itemX(), row = itemY();
  float sum = 0;
  for (int base = 0; base < n; base += 16) {
    left[y][x] = a[row * n + base + x];
    right[y][x] = b[(base + y) * n + column];
    __syncthreads();
    for (int k = 0; k < 16; ++k)
      sum += left[y][k] * right[k][x];
    __syncthreads();
  }
  c[row * n + column] = sum;
}

__global__ void nbody(const float4 *bodies, float4 *forces, int n, int items) {
  const int i = itemX();
  if (i >= items)
    return;
  const float4 self = bodies[i];
  float4 force{};
  for (int j = 0; j < n; ++j) {
    const float4 other = bodies[j];
    const float x = other.x - self.x, y = other.y - self.y, z = other.z - self.z;
    const float inverse = 1 / sqrtf(x * x + y * y + z * z + 0.01F);
    const float pull = other.w * inverse * inverse * inverse;
    force.x += x * pull;
    force.y += y * pull;
    force.z += z * pull;
  }
  forces[i] = force;
}

__global__ void saxpy_wide(float a, const float4 *x, float4 *y, int n) {
  if (const int i = itemX(); i < n) {
    const float4 p = x[i], q = y[i];
    y[i] = {q.x + a * p.x, q.y + a * p.y, q.z + a * p.z, q.w + a * p.w};
  }
}

__global__ void triad_wide(double a, const double2 *x, const double2 *y, double2 *out, int n) {
  if (const int i = itemX(); i < n) {
    const double2 p = x[i], q = y[i];
    out[i] = {p.x + a * q.x, p.y + a * q.y};
  }
}

__global__ void add_bytes_wide(const uint4 *a, const uint4 *b, uint4 *out, int n) {
  if (const int i = itemX(); i < n) {
    const uint4 p = a[i], q = b[i];
    out[i] = {__vaddus4(p.x, q.x), __vaddus4(p.y, q.y), __vaddus4(p.z, q.z), __vaddus4(p.w, q.w)};
  }
}

} // extern "C"
