// Host arrays on every real device, most of which work on copies of them.
#include "test/runtime-stub/programs/each_device.hpp"

#include <algorithm>
#include <cstdint>
#include <sys/mman.h>
#include <thread>

namespace {

using Addresses = std::vector<std::uintptr_t>;

std::uintptr_t addressOf(const void *memory) { return reinterpret_cast<std::uintptr_t>(memory); }

/// A device either makes the write or refuses the launch. The host always makes it.
void checkArrivesOrIsRefused(const kiln::device &device, const std::string &parameter, const int &target,
                             const auto &launch) {
  if (const std::string message = messageOfError(launch); message.empty() || device.backend() == "host")
    CHECK(target == 7);
  else
    CHECK_THAT(message, ContainsSubstring("argument '" + parameter + "': it holds the host address"));
}

} // namespace

TEST_CASE("Threads that launch on alternate bytes of one array keep each other's writes") {
  ON_EACH_DEVICE();
  std::vector<unsigned char> bytes(4099);
  const auto countUp = [&](int first) {
    kiln::set_default_device(device);
    for (int round = 0; round < 200; ++round)
      sample::count_up(kiln::range{kiln::slice{first, bytes.size(), 2}}, bytes);
  };
  std::thread even(countUp, 0), odd(countUp, 1);
  even.join();
  odd.join();
  CHECK((bytes == std::vector<unsigned char>(bytes.size(), 200)));
}

TEST_CASE("Bytes that the kernel leaves alone are not stored to") {
  ON_EACH_DEVICE();
  constexpr std::size_t written = 5 << 20, all = 9 << 20;
  void *memory = mmap(nullptr, all, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  const std::span bytes(static_cast<unsigned char *>(memory), all);
  REQUIRE(mprotect(&bytes[written], all - written, PROT_READ) == 0);
  sample::count_up(kiln::range{written - 3}, bytes.subspan(3));
  CHECK(std::ranges::count(bytes, 1) == written - 3);
  munmap(memory, all);
}

TEST_CASE("A write through a host address arrives, or the launch is refused") {
  ON_EACH_DEVICE();
  std::vector<Link> links(3);
  Ints elsewhere(2);
  SECTION("into the array itself") {
    links[2].target = &links[0].value;
    links[0].value = 6;
    const std::string message =
        messageOfError([&] { sample::follow(kiln::range{kiln::slice{2, 3}}, links); });
    CHECK(links[0].value == (device.backend() == "host" ? 7 : 6));
    if (device.backend() != "host")
      CHECK_THAT(message, ContainsSubstring("argument 'links': it holds the host address"));
  }
  SECTION("in a pointer") {
    links[2].target = elsewhere.data();
    checkArrivesOrIsRefused(device, "links", elsewhere[0], [&] { sample::follow(kiln::range{3}, links); });
  }
  SECTION("in an array of integers") {
    checkArrivesOrIsRefused(device, "addresses", elsewhere[0], [&] {
      sample::follow_integers(kiln::range{1}, Addresses{addressOf(elsewhere.data())}, 0);
    });
  }
  SECTION("in a value") {
    checkArrivesOrIsRefused(device, "last", elsewhere[0], [&] {
      sample::follow_integers(kiln::range{kiln::slice{1, 2}}, Addresses{0}, addressOf(elsewhere.data()));
    });
  }
}

TEST_CASE("Null pointers, buffers' addresses and pointers that are not followed are taken") {
  ON_EACH_DEVICE();
  const kiln::buffer<int> memory{device, 2, 0};
  std::vector<Link> links(2), copies(2);
  links[0].label = links.data();
  const bool hasAddresses = device.backend() != "opencl";
  if (hasAddresses)
    links[1].target = static_cast<int *>(memory.native()) + 1;
  sample::follow(kiln::range{2}, links);
  CHECK(memory.to_vector() == Ints{0, hasAddresses ? 7 : 0});
  CHECK(links[0].value == 2);

  links[0].target = &links[0].value;
  sample::copy_links(kiln::range{2}, links, copies);
  CHECK(copies[0].target == &links[0].value);
}

TEST_CASE("Pointers that a kernel stores in a host array point into the host's arrays") {
  ON_EACH_DEVICE();
  Ints values(4);
  std::vector<Link> links(values.size() + 1);
  const std::string message =
      messageOfError([&] { sample::point_at(kiln::range{links.size()}, values, links); });
  if (device.filter().starts_with("opencl:gpu")) {
    CHECK_THAT(message, ContainsSubstring("argument 'links': the kernel stores addresses"));
    return;
  }
  for (std::size_t i = 0; i < links.size(); ++i)
    CHECK(links[i].target == values.data() + i);
}

TEST_CASE("a write through an address that is made from integers is copied back") {
  ON_EACH_DEVICE();
  Ints first(8), second(8);
  sample::write_through_integer(kiln::range{8}, first, second, 1);
  CHECK((first == Ints(8, 0) && second == Ints(8, 9)));
}

TEST_CASE("a pointer that an earlier launch stored may point into an argument") {
  ON_EACH_DEVICE();
  kiln::buffer<unsigned long> words{device, 512};
  kiln::buffer<int> out{device, 256};
  sample::link_words(kiln::range{256}, words);
  sample::write_behind_link(kiln::range{256}, words, out);
  CHECK(out.to_vector() == Ints(256, 7));
}
