#define CONFORMANCE_REAL double
#include "test/conformance/kernels/math_kernels.hpp"
