// What the generated host code and the manifest tell the linker and the stub.
#include "test/support/workspace.hpp"

namespace kiln::test {
namespace {

/// A library `k` in `folder`, and a function of the folder's name that returns what its `fill` stores.
void writeUser(const Workspace &work, const std::string &folder, int value, const std::string &more = "") {
  work.write(folder + "/k.cpp",
             more + "[[kiln::kernel]] void fill(int *out) { *out = " + std::to_string(value) + "; }");
  work.write(folder + "/user.cpp", "#include \"k.kiln.hpp\"\nint " + folder + R"(() {
  std::vector<int> named(1), called(1);
  k::library().launch("fill", kiln::range{1}, named);
  k::fill(kiln::range{1}, called);
  return 10 * named[0] + called[0];
})");
  work.succeed("cd " + folder +
               " && kiln compile k.cpp -o . --namespace k --target host:cpu,arch=x86-64 && "
               "g++ -std=c++20 -Wall -Werror -fPIC -c " KILN_STUB_FLAGS " user.cpp k.kiln.cpp");
}

} // namespace

TEST_CASE("libraries of one name each run their own kernels") {
  const Workspace work;
  writeUser(work, "one", 1);
  writeUser(work, "two", 2);
  writeUser(work, "three", 3, "[[kiln::kernel]] void clear(int *out) { *out = 0; }\n");
  work.write("main.cpp", R"(#include <cstdio>
int one(), two(), three();
int main() { std::printf("%d %d %d", one(), two(), three()); })");
  const auto share = [&](const std::string &name, const std::string &objects) {
    work.succeed("g++ -shared " + objects + " " KILN_STUB_LIBRARIES " -o lib" + name + ".so");
  };
  const auto outputWith = [&](const std::string &inputs) {
    return work.succeed("g++ main.cpp -L. -Wl,-rpath,. " + inputs +
                        " " KILN_STUB_LIBRARIES " -ldl -pthread && ./a.out");
  };
  for (const std::string name : {"one", "two", "three"})
    share(name, name + "/*.o");
  CHECK(outputWith("-lone -ltwo -lthree") == "11 22 33");
  CHECK(outputWith("-lone two/*.o -lthree") == "11 22 33");
  // Within one link, only their signatures can tell them apart.
  work.succeed("ar rc one.a one/*.o && ar rc three.a three/*.o");
  CHECK(outputWith("one.a three.a -ltwo") == "11 22 33");
  // A shared object may also hold the kernels for others.
  share("kernels", "one/k.kiln.o");
  CHECK(outputWith("one/user.o -lkernels -ltwo -lthree") == "11 22 33");
}

TEST_CASE("the manifest says which fields hold the addresses that a kernel follows and stores") {
  const Workspace work;
  work.write("types.hpp",
             "struct Node { long value; Node *next; void *label; };\nstruct Span { long size, start; };");
  const Json manifest = work.build(R"(
#include "types.hpp"
[[kiln::kernel]] void chase(Node *nodes) {
  for (Node *at = nodes[kiln::global_id(0)].next; at; at = at->next) at->label = nodes->label;
}
[[kiln::kernel]] void cast(Span span, const long *indices) { reinterpret_cast<int *>(span.start)[*indices] = span.size; }
[[kiln::kernel]] void viaCopy(const Node *nodes, int which) {
  Node own[4];
  for (int i = 0; i < 4; ++i) own[i] = nodes[i];
  own[which].next->value = 1;
}
[[kiln::kernel]] void copy(const Node *from, Node *to) { to[kiln::global_id(0)] = from[kiln::global_id(0)]; }
[[kiln::kernel]] void chain(Node *nodes, long *distance) {
  nodes[kiln::global_id(0)].next = nodes;
  *distance = reinterpret_cast<char *>(nodes + kiln::global_id(0)) - reinterpret_cast<char *>(nodes);
})",
                                   "--target host:cpu,arch=x86-64");
  const auto fields = [&](const char *kernel, const char *key) {
    return kernelOf(manifest, kernel)["variants"][0].value(key, Json::array()).dump();
  };
  CHECK(fields("cast", "followed_addresses") == R"([{"arg":0,"offset":8}])");
  CHECK(fields("viaCopy", "followed_addresses") == R"([{"arg":0}])");
  CHECK_THAT(fields("chase", "followed_addresses"), ContainsSubstring(R"({"arg":0,"offset":8})"));
  CHECK(fields("copy", "followed_addresses") == "[]");
  CHECK(fields("copy", "stored_addresses") == "[]");
  CHECK(fields("chain", "stored_addresses") == R"([{"arg":0,"offset":8}])");
}

} // namespace kiln::test
