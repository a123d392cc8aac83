#define CONFORMANCE_REAL float
#include "test/conformance/kernels/math_kernels.hpp"
