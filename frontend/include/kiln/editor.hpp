// What the kiln command predefines, for clangd and other tools that read a kernel source without it. Pass
// them
// `-include kiln/editor.hpp`. They then see the source as the target opencl:any does.
#pragma once

#ifndef __KILN__
#pragma GCC diagnostic ignored "-Wattributes"

#define __KILN__ 1

#define KILN_BACKEND_OPENCL 0
#define KILN_BACKEND_LEVEL_ZERO 1
#define KILN_BACKEND_VULKAN 2
#define KILN_BACKEND_CUDA 3
#define KILN_BACKEND_HIP 4
#define KILN_BACKEND_HOST 5
#define KILN_DEVICE_TYPE_ANY 0
#define KILN_DEVICE_TYPE_CPU 1
#define KILN_DEVICE_TYPE_GPU 2
#define KILN_DEVICE_TYPE_ACCELERATOR 3

#define KILN_TARGET_BACKEND 0
#define KILN_TARGET_DEVICE_TYPE 0
#define KILN_TARGET_ARCH ""
#define KILN_TARGET_FP64 1
#define KILN_TARGET_FP16 1
#define KILN_TARGET_ATOMICS64 1
#define KILN_TARGET_FLOAT_ATOMICS 1
#define KILN_TARGET_DEVICE_FENCES 1
#define KILN_TARGET_NATIVE_BARRIERS 1
#define KILN_TARGET_GENERIC_POINTERS 1
#define KILN_TARGET_SUBGROUPS 1
#define KILN_TARGET_INT8 1
#define KILN_TARGET_INT16 1
#define KILN_TARGET_STORAGE8 1
#define KILN_TARGET_STORAGE16 1
#define KILN_TARGET_SUBGROUP_SIZES 0
#define KILN_TARGET_SUBGROUP_SIZE 0
#define KILN_TARGET_MAX_GROUP_SIZE 0
#define KILN_TARGET_LOCAL_MEMORY 0
#define KILN_TARGET_SPIRV 0
#define KILN_TARGET_PTX 0
#define KILN_TARGET_EXTENSIONS ""
#endif
