// What a binary requires, what a device offers, and the one function that holds them against each other.
// The compiler and the runtime stub both use this file, so it depends on nothing but the standard library.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kiln::detail {

// The values of these enums are stored in embedded libraries: add at the end only.
enum class Backend : std::uint8_t { OpenCL, LevelZero, Vulkan, Cuda, Hip, Host };
enum class DeviceType : std::uint8_t { Any, Cpu, Gpu, Accelerator };

/// An optional ability of a device. The comment gives its descriptor key.
enum class Feature : std::uint8_t {
  Fp64,            // fp64
  Fp16,            // fp16
  Atomics64,       // atomics64: atomics on 64-bit values
  FloatAtomics,    // float_atomics: an instruction for atomic addition of floats
  GenericPointers, // generic_pointers
  Subgroups,       // subgroups: subgroup ids, shuffle and ballot
  Int8,            // int8: 8-bit arithmetic (optional only in Vulkan)
  Int16,           // int16: 16-bit arithmetic (optional only in Vulkan)
  Storage8,        // storage8: 8-bit accesses to buffers (optional only in Vulkan)
  Storage16,       // storage16: 16-bit accesses to buffers (optional only in Vulkan)
};

struct FeatureSet {
  std::uint32_t bits = 0;

  constexpr bool has(Feature feature) const { return ((bits >> static_cast<unsigned>(feature)) & 1U) != 0; }
  constexpr void add(Feature feature) { bits |= 1U << static_cast<unsigned>(feature); }
  constexpr void remove(Feature feature) { bits &= ~(1U << static_cast<unsigned>(feature)); }
  bool operator==(const FeatureSet &) const = default;
};

/// A version as major * 100 + minor, so that versions compare as numbers: SPIR-V 1.2 is 102.
using Version = std::uint32_t;

/// What is known of a device, live or described. A fact that is not stated rules nothing out, except that
/// an extension must be listed.
struct Capabilities {
  Backend backend = Backend::OpenCL;
  DeviceType deviceType = DeviceType::Any;
  FeatureSet present;                       ///< Stated as on.
  FeatureSet absent;                        ///< Stated as off.
  std::string arch;                         ///< "sm_90", "gfx942", "x86-64-v3"; empty if not stated.
  std::vector<std::uint32_t> subgroupSizes; ///< Ascending; empty if not stated.
  std::optional<std::uint32_t> maxGroupSize;
  std::optional<std::uint32_t> localMemory; ///< In bytes.
  std::optional<Version> spirv;             ///< The newest that the driver takes; 0 if it takes none.
  std::optional<Version> ptx;               ///< The newest that the driver takes.
  std::vector<std::string> extensions;      ///< SPIR-V extensions, sorted.

  bool allows(Feature feature) const { return !absent.has(feature); }
  bool operator==(const Capabilities &) const = default;
};

/// What one binary needs of a device, beside its target's back end and device type. Zero or empty: nothing.
struct Requirements {
  FeatureSet features;
  std::string arch;
  std::uint32_t subgroupSize = 0;
  std::uint32_t groupSize = 0;   ///< Items in a group of the fixed size.
  std::uint32_t localMemory = 0; ///< Bytes of the kernel's local variables.
  Version spirv = 0;
  Version ptx = 0;
  std::vector<std::string> extensions;

  bool operator==(const Requirements &) const = default;
};

enum class Format : std::uint8_t { SpirvKernel, SpirvShader, Ptx, Cubin, Hsaco, Host };

/// Why a binary cannot run on `device`, or nothing if it can.
std::optional<std::string> refusal(Backend backend, DeviceType deviceType, Format format,
                                   const Requirements &requirements, const Capabilities &device);

/// The spellings in targets, filters and manifests.
std::string_view name(Backend backend);
std::string_view name(DeviceType type);
std::string_view name(Feature feature);
std::string_view name(Format format);

} // namespace kiln::detail
