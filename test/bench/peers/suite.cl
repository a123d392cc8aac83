// The suite in OpenCL C. Every range is a multiple of the group sizes that are tried, so none checks bounds.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define GROUP(x, y) __attribute__((reqd_work_group_size(x, y, 1)))

kernel void saxpy(float a, global const float *x, global float *y) {
  const size_t i = get_global_id(0);
  y[i] += a * x[i];
}

kernel void triad(double a, global const double *x, global const double *y, global double *out) {
  const size_t i = get_global_id(0);
  out[i] = x[i] + a * y[i];
}

kernel void add_bytes(global const uchar *a, global const uchar *b, global uchar *out) {
  const size_t i = get_global_id(0);
  const int sum = a[i] + b[i];
  out[i] = sum > 255 ? 255 : sum;
}

kernel void grey(global const uchar *rgb, global uchar *out) {
  const size_t i = get_global_id(0);
  out[i] = (77 * rgb[3 * i] + 150 * rgb[3 * i + 1] + 29 * rgb[3 * i + 2]) >> 8;
}

kernel void blur(global const uchar *in, global uchar *out, int pitch, int width) {
  const size_t x = get_global_id(0), y = get_global_id(1);
  uint sum = 0;
  for (int row = 0; row < 3; ++row)
    for (int column = 0; column < 3; ++column)
      sum += in[(y + row) * pitch + x + column];
  out[y * width + x] = sum / 9;
}

kernel void stencil(global const float *in, global float *out, int pitch, int width) {
  const size_t x = get_global_id(0), y = get_global_id(1);
  const size_t at = (y + 1) * pitch + x + 1;
  out[y * width + x] = 0.2F * (in[at] + in[at - 1] + in[at + 1] + in[at - pitch] + in[at + pitch]);
}

static float normalCdf(float d) {
  const float k = 1 / (1 + 0.2316419F * fabs(d));
  const float series =
      k * (0.31938153F + k * (-0.35656378F + k * (1.7814779F + k * (-1.8212560F + k * 1.3302744F))));
  const float tail = 0.39894228F * exp(-0.5F * d * d) * series;
  return d > 0 ? 1 - tail : tail;
}

kernel void black_scholes(global const float *price, global const float *strike, global const float *years,
                          global float *call, global float *put, float rate, float volatility) {
  const size_t i = get_global_id(0);
  const float s = price[i], x = strike[i], t = years[i], spread = volatility * sqrt(t);
  const float d = (log(s / x) + (rate + 0.5F * volatility * volatility) * t) / spread;
  const float first = normalCdf(d), second = normalCdf(d - spread), discounted = x * exp(-rate * t);
  call[i] = s * first - discounted * second;
  put[i] = discounted * (1 - second) - s * (1 - first);
}

kernel void spmv(global const int *starts, global const int *columns, global const float *values,
                 global const float *x, global float *y) {
  const size_t row = get_global_id(0);
  float sum = 0;
  for (int k = starts[row]; k < starts[row + 1]; ++k)
    sum += values[k] * x[columns[k]];
  y[row] = sum;
}

kernel GROUP(256, 1) void histogram(global const uchar *in, global uint *counts) {
  local uint bins[256];
  const size_t l = get_local_id(0);
  bins[l] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int k = 0; k < 64; ++k)
    atomic_add(&bins[in[(get_group_id(0) * 64 + k) * 256 + l]], 1);
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_add(&counts[l], bins[l]);
}

kernel GROUP(16, 16) void transpose(global const float *in, global float *out, int n) {
  local float tile[16][17];
  const size_t x = get_local_id(0), y = get_local_id(1);
  const size_t left = get_group_id(0) * 16, top = get_group_id(1) * 16;
  tile[y][x] = in[(top + y) * n + left + x];
  barrier(CLK_LOCAL_MEM_FENCE);
  out[(left + y) * n + top + x] = tile[x][y];
}

kernel GROUP(256, 1) void reduction(global const float *in, global float *sums) {
  local float partial[256];
  const size_t l = get_local_id(0);
  partial[l] = in[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint distance = 128; distance > 0; distance /= 2) {
    if (l < distance)
      partial[l] += partial[l + distance];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (l == 0)
    sums[get_group_id(0)] = partial[0];
}

kernel GROUP(16, 16) void sgemm(global const float *a, global const float *b, global float *c, int n) {
  local float left[16][16];
  local float right[16][16];
  const size_t x = get_local_id(0), y = get_local_id(1);
  const size_t column = get_global_id(0), row = get_global_id(1);
  float sum = 0;
  for (int base = 0; base < n; base += 16) {
    left[y][x] = a[row * n + base + x];
    right[y][x] = b[(base + y) * n + column];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < 16; ++k)
      sum += left[y][k] * right[k][x];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  c[row * n + column] = sum;
}

kernel void nbody(global const float4 *bodies, global float4 *forces, int n) {
  const float4 self = bodies[get_global_id(0)];
  float sumX = 0, sumY = 0, sumZ = 0;
  for (int j = 0; j < n; ++j) {
    const float4 other = bodies[j];
    const float x = other.x - self.x, y = other.y - self.y, z = other.z - self.z;
    const float inverse = 1 / sqrt(x * x + y * y + z * z + 0.01F);
    const float pull = other.w * inverse * inverse * inverse;
    sumX += x * pull;
    sumY += y * pull;
    sumZ += z * pull;
  }
  forces[get_global_id(0)] = (float4)(sumX, sumY, sumZ, 0);
}
