// The device library, compiled for this machine.
#pragma once

#include <catch2/catch_test_macros.hpp>
#include <dlfcn.h>
#include <string>
#include <vector>

namespace kiln::test {

/// One function from each build that this processor can run.
template <class Signature>
std::vector<Signature *> nativeBuilds(const std::string &name) {
  std::vector<Signature *> functions;
  const auto add = [&](const char *path) {
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    REQUIRE(library != nullptr);
    INFO(name);
    functions.push_back(reinterpret_cast<Signature *>(dlsym(library, name.c_str())));
    REQUIRE(functions.back() != nullptr);
  };
  add(NATIVE_FOLDER "/x86-64.so");
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    add(NATIVE_FOLDER "/x86-64-v3.so");
  return functions;
}

template <class Signature>
Signature *native(const std::string &name) {
  return nativeBuilds<Signature>(name).front();
}

/// libm's name for the function on T.
template <class T>
std::string libmName(const std::string &name) {
  return sizeof(T) == 4 ? name + "f" : name;
}

} // namespace kiln::test
