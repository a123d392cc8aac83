// OpenCL. An array is a cl_mem and an offset, since only that works on every driver, and each optional
// feature has a query of its own.
#pragma once

#include "runtime-stub/core/driver.hpp"
#include "runtime-stub/opencl/api.hpp"

namespace kiln::stub::cl {

extern Api api;

Status checked(const char *call, Int code);
#define KILN_CL(name, ...) ::kiln::stub::cl::checked(#name, ::kiln::stub::cl::api.name(__VA_ARGS__))

Status describeDevice(Object device, DeviceFacts &facts);

/// The device's version of OpenCL.
detail::Version deviceVersion(Object device);
Object platformOf(Object device);

} // namespace kiln::stub::cl
