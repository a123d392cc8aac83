// The suite in GLSL, compiled once for each kernel with its name defined. Every range is a multiple of the
// group sizes that are tried, so none checks bounds. Division, sqrt, exp and log are GLSL's own, which are less
// exact than Kiln's.
#version 460
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types_int8 : require

layout(local_size_x_id = 0, local_size_y_id = 1) in;

#define ARRAYS(In, Out, T, bytes)                                                                             \
  layout(buffer_reference, std430, buffer_reference_align = bytes) restrict readonly buffer In { T at[]; };   \
  layout(buffer_reference, std430, buffer_reference_align = bytes) restrict buffer Out { T at[]; }
ARRAYS(InFloats, Floats, float, 4);
ARRAYS(InDoubles, Doubles, double, 8);
ARRAYS(InBytes, Bytes, uint8_t, 1);
ARRAYS(InInts, Ints, int, 4);
ARRAYS(InBodies, Bodies, vec4, 16);
#define PARAMETERS layout(push_constant) uniform Parameters

#if defined KERNEL_saxpy
PARAMETERS { float a; InFloats x; Floats y; };
void main() {
  const uint i = gl_GlobalInvocationID.x;
  y.at[i] += a * x.at[i];
}

#elif defined KERNEL_triad
PARAMETERS { double a; InDoubles x, y; Doubles result; };
void main() {
  const uint i = gl_GlobalInvocationID.x;
  result.at[i] = x.at[i] + a * y.at[i];
}

#elif defined KERNEL_add_bytes
PARAMETERS { InBytes a, b; Bytes result; };
void main() {
  const uint i = gl_GlobalInvocationID.x;
  result.at[i] = uint8_t(min(uint(a.at[i]) + uint(b.at[i]), 255u));
}

#elif defined KERNEL_grey
PARAMETERS { InBytes rgb; Bytes result; };
void main() {
  const uint i = gl_GlobalInvocationID.x;
  result.at[i] = uint8_t((77 * uint(rgb.at[3 * i]) + 150 * uint(rgb.at[3 * i + 1]) + 29 * uint(rgb.at[3 * i + 2])) >> 8);
}

#elif defined KERNEL_blur
PARAMETERS { InBytes image; Bytes result; uint pitch, width; };
void main() {
  const uint x = gl_GlobalInvocationID.x, y = gl_GlobalInvocationID.y;
  uint sum = 0;
  for (uint row = 0; row < 3; ++row)
    for (uint column = 0; column < 3; ++column)
      sum += uint(image.at[(y + row) * pitch + x + column]);
  result.at[y * width + x] = uint8_t(sum / 9);
}

#elif defined KERNEL_stencil
PARAMETERS { InFloats grid; Floats result; uint pitch, width; };
void main() {
  const uint x = gl_GlobalInvocationID.x, y = gl_GlobalInvocationID.y;
  const uint i = (y + 1) * pitch + x + 1;
  result.at[y * width + x] = 0.2 * (grid.at[i] + grid.at[i - 1] + grid.at[i + 1] + grid.at[i - pitch] + grid.at[i + pitch]);
}

#elif defined KERNEL_black_scholes
PARAMETERS { InFloats price, strike, years; Floats call, put; float rate, volatility; };
float normalCdf(float d) {
  const float k = 1 / (1 + 0.2316419 * abs(d));
  const float series = k * (0.31938153 + k * (-0.35656378 + k * (1.7814779 + k * (-1.8212560 + k * 1.3302744))));
  const float tail = 0.39894228 * exp(-0.5 * d * d) * series;
  return d > 0 ? 1 - tail : tail;
}
void main() {
  const uint i = gl_GlobalInvocationID.x;
  const float s = price.at[i], x = strike.at[i], t = years.at[i], spread = volatility * sqrt(t);
  const float d = (log(s / x) + (rate + 0.5 * volatility * volatility) * t) / spread;
  const float first = normalCdf(d), second = normalCdf(d - spread), discounted = x * exp(-rate * t);
  call.at[i] = s * first - discounted * second;
  put.at[i] = discounted * (1 - second) - s * (1 - first);
}

#elif defined KERNEL_spmv
PARAMETERS { InInts starts, columns; InFloats values, x; Floats y; };
void main() {
  const uint row = gl_GlobalInvocationID.x;
  float sum = 0;
  for (int k = starts.at[row], end = starts.at[row + 1]; k < end; ++k)
    sum += values.at[k] * x.at[columns.at[k]];
  y.at[row] = sum;
}

#elif defined KERNEL_histogram
PARAMETERS { InBytes data; Ints counts; };
shared int bins[256];
void main() {
  const uint l = gl_LocalInvocationID.x;
  bins[l] = 0;
  barrier();
  for (uint k = 0; k < 64; ++k)
    atomicAdd(bins[uint(data.at[(gl_WorkGroupID.x * 64 + k) * 256 + l])], 1);
  barrier();
  atomicAdd(counts.at[l], bins[l]);
}

#elif defined KERNEL_transpose
PARAMETERS { InFloats matrix; Floats result; uint n; };
shared float tile[16][17];
void main() {
  const uint x = gl_LocalInvocationID.x, y = gl_LocalInvocationID.y;
  const uint left = gl_WorkGroupID.x * 16, top = gl_WorkGroupID.y * 16;
  tile[y][x] = matrix.at[(top + y) * n + left + x];
  barrier();
  result.at[(left + y) * n + top + x] = tile[x][y];
}

#elif defined KERNEL_reduction
PARAMETERS { InFloats data; Floats sums; };
shared float partial[256];
void main() {
  const uint l = gl_LocalInvocationID.x;
  partial[l] = data.at[gl_GlobalInvocationID.x];
  barrier();
  for (uint reach = 128; reach > 0; reach /= 2) {
    if (l < reach)
      partial[l] += partial[l + reach];
    barrier();
  }
  if (l == 0)
    sums.at[gl_WorkGroupID.x] = partial[0];
}

#elif defined KERNEL_sgemm
PARAMETERS { InFloats a, b; Floats c; uint n; };
shared float left[16][16], right[16][16];
void main() {
  const uint x = gl_LocalInvocationID.x, y = gl_LocalInvocationID.y;
  const uint column = gl_GlobalInvocationID.x, row = gl_GlobalInvocationID.y;
  float sum = 0;
  for (uint base = 0; base < n; base += 16) {
    left[y][x] = a.at[row * n + base + x];
    right[y][x] = b.at[(base + y) * n + column];
    barrier();
    for (uint k = 0; k < 16; ++k)
      sum += left[y][k] * right[k][x];
    barrier();
  }
  c.at[row * n + column] = sum;
}

#elif defined KERNEL_nbody
PARAMETERS { InBodies bodies; Bodies forces; int n; };
void main() {
  const vec3 self = bodies.at[gl_GlobalInvocationID.x].xyz;
  vec3 force = vec3(0);
  for (int j = 0; j < n; ++j) {
    const vec4 other = bodies.at[j];
    const vec3 d = other.xyz - self;
    const float reciprocal = inversesqrt(d.x * d.x + d.y * d.y + d.z * d.z + 0.01);
    force += d * (other.w * reciprocal * reciprocal * reciprocal);
  }
  forces.at[gl_GlobalInvocationID.x] = vec4(force, 0);
}
#endif
