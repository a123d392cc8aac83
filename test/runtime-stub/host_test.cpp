#include "runtime-stub/host/processors.hpp"

#include <catch2/catch_test_macros.hpp>

#include <filesystem>
#include <fstream>

TEST_CASE("the host's threads keep to the tightest quota of a cgroup and its parents") {
  std::string root = std::filesystem::temp_directory_path() / "kiln-cgroup-XXXXXX";
  REQUIRE(mkdtemp(root.data()) != nullptr);
  const auto write = [&](const char *name, const char *text) {
    const std::filesystem::path file = root + name;
    std::filesystem::create_directories(file.parent_path());
    std::ofstream(file) << text;
  };
  const auto quota = [&](const char *membership) { return kiln::stub::quotaOf(membership, root.c_str()); };
  write("/a/cpu.max", "250000 100000\n");
  write("/a/b/cpu.max", "800000 100000\n");
  write("/free/cpu.max", "max 100000\n");
  write("/cpu/old/cpu.cfs_quota_us", "50000\n");
  write("/cpu/old/cpu.cfs_period_us", "100000\n");
  CHECK(quota("0::/a/b\n") == 3);
  CHECK(quota("0::/free\n") == UINT32_MAX);
  CHECK(quota("5:cpuset:/old\n") == UINT32_MAX);
  CHECK(quota("5:memory:/x\n4:cpu,cpuacct:/old\n") == 1);
  CHECK(quota("") == UINT32_MAX);
  // A container sees its own group as the root.
  write("/cpu.max", "200000 100000\n");
  CHECK(quota("0::/\n") == 2);
  std::filesystem::remove_all(root);
}
