#pragma once

#include "runtime-stub/format/manifest/manifest.hpp"

namespace kiln::detail {

/// No field has its default value.
inline Manifest fullManifest() {
  const auto target = [](const char *text) {
    return std::get<ParsedTargets>(parseTargets(text)).targets.front();
  };
  Variant variant{"nvidia-sm90",
                  Format::Cubin,
                  "a.bin/1.cubin",
                  std::string(64, 'a'),
                  Fp64Use::Emulated,
                  {{5}, "sm_90", 32, 64, 128, 102, 708, {"SPV_KHR_x"}},
                  true,
                  {8, 8, 1},
                  true,
                  16,
                  true,
                  {{"\"{}\"\n", "i", "a.cpp", 3}},
                  {{3, Specialized::LocalWords}},
                  {},
                  {}};
  variant.general = {"general", {{ParamKind::Stride, 1, 1, 8, 8, true}}, {}, {1, 1, 1}, {}};
  variant.versions = {
      {"fast", {}, {true, 2, true, true, true, 16, {4, 1, 1}, {{0, ~0UL}}, {{0, 4}}}, {4, 1, 1}, {64, 2, 1}}};
  variant.followedAddresses = {{0, 0}, {1, AddressField::anywhere}};
  variant.storedAddresses = {{1, 0}};
  const std::vector<Argument> args{
      {"n", ArgKind::Scalar, "i64", "long", false, 8, 8, 0, {}, Access::Read},
      {"v", ArgKind::View, "struct", "img::P", true, 4, 4, 2, {"x f32 0"}, Access::Write}};
  return {"a",
          "app::kernels",
          "x86_64-linux-gnu",
          {"\"p.hpp\""},
          {target("intel-tgl"), target("nvidia-sm90")},
          {{"img::k<3>", {"img"}, "k", {{false, "3"}}, args, {variant}, {{"intel-tgl", "why"}}}}};
}

} // namespace kiln::detail
