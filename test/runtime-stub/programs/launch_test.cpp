// Compiled kernels on every real device that is present.
#include "test/runtime-stub/programs/each_device.hpp"

#include <atomic>
#include <thread>

namespace {

template <class X, class Y>
constexpr bool axpyTakes =
    requires(X &&x, Y &&y) { sample::axpy(kiln::range{1}, 1, static_cast<X &&>(x), static_cast<Y &&>(y)); };
static_assert(axpyTakes<const Ints &, int (&)[3]> && axpyTakes<Ints, std::span<int>> &&
              axpyTakes<kiln::device_ptr<int>, kiln::buffer<int>>);
static_assert(!axpyTakes<int *, Ints &> && !axpyTakes<Ints &, const Ints &> && !axpyTakes<Ints &, Ints> &&
              !axpyTakes<std::vector<unsigned> &, Ints &> && !axpyTakes<Ints &, kiln::buffer<float>>);

template <unsigned Factor>
constexpr bool hasScale = requires(Ints data) { sample::shapes::scale<int, Factor>(kiln::range{1}, data); };
static_assert(hasScale<2> && !hasScale<4>);

} // namespace

TEST_CASE("Host functions mirror namespaces, overloads and instantiations") {
  ON_EACH_DEVICE();
  Ints ints{1, 2};
  std::vector<float> floats(1);
  sample::shapes::apply(kiln::range{2}, {10, -1}, shapes::Mode::Add, ints);
  sample::shapes::scale<int, 3>(kiln::range{1}, ints);
  sample::shapes::apply(kiln::range{1}, floats);
  sample::shapes::scale(kiln::range{1}, floats);
  CHECK(ints == Ints{-27, -8});
  CHECK(floats[0] == 2);
}

TEST_CASE("Exactly the items of a range run, and the other elements keep their values") {
  ON_EACH_DEVICE();
  for (const kiln::slice ids :
       {kiln::slice{0, 1003}, {0, 1024}, {0, 0}, {0, 1100, 2}, {3, 1000, 7}, {999, 2, -5}}) {
    Ints x(1100, 3), y(1100, 1), expected = y;
    for (auto i = ids.start; ids.step > 0 ? i < ids.stop : i > ids.stop; i += ids.step)
      expected[i] = 7;
    sample::axpy(kiln::range{ids}, 2, x, y);
    CHECK(y == expected);
  }
}

TEST_CASE("Ranges beyond the grid limits run") {
  ON_EACH_DEVICE();
  Ints marks(6);
  sample::mark(kiln::range{(1UL << 32) + 1024}, marks);
  CHECK(marks == Ints{1, 1, 1, 1, 1, 0});
  Ints column(70'001);
  sample::bump(kiln::range{1, column.size()}.group(1, 1),
               kiln::view<int, 2>{column.data(), {1, column.size()}});
  CHECK(column == Ints(70'001, 1));
}

TEST_CASE("An item sees its own writes when one array is both input and output") {
  ON_EACH_DEVICE();
  Ints data(100);
  sample::write_then_read(kiln::range{100}, data, data);
  CHECK(data == Ints(100, 6));
}

TEST_CASE("A view's padding is untouched, on the host and in a buffer") {
  ON_EACH_DEVICE();
  Ints image(8);
  sample::bump(kiln::range{3, 2}, kiln::view<int, 2>{&image[4], {3, 2}, {4, -16}});
  const kiln::buffer pixels{device, image};
  sample::bump(kiln::range{2, 2}, pixels.subspan(1).view({2, 2}, {4, 16}));
  CHECK(pixels.to_vector() == Ints{1, 2, 2, 0, 1, 2, 2, 0});
}

TEST_CASE("Dynamic local memory may exceed 48 KiB") {
  ON_EACH_DEVICE();
  // Vulkan devices have less, and no way to opt into more.
  const std::size_t bytes = device.backend() == "vulkan" ? 16'000 : 60'000;
  Ints data{1, 2, 3, 4, 5, 6, 7, 8};
  sample::reverse_groups(kiln::groups{2}.group(4).local_bytes(bytes), data);
  CHECK(data == Ints{4, 3, 2, 1, 8, 7, 6, 5});
}

TEST_CASE("Two queues keep their work on a shared buffer in order, and time it") {
  ON_EACH_DEVICE();
  const std::size_t n = 1 << 20;
  const kiln::queue first{device}, second{device, kiln::timing::on};
  const kiln::buffer<int> y{device, n, 0};
  kiln::event last;
  for (int round = 0; round < 10; ++round) {
    sample::axpy(kiln::range{n}.on(first), 1, kiln::buffer<int>{device, n, 1}, y);
    last = sample::axpy(kiln::range{n}.on(second), 1, y, y);
  }
  CHECK((y.to_vector() == Ints(n, 2046)));
  CHECK(last.seconds() > 0);
}

TEST_CASE("A launch on the host's buffers returns while its kernel runs, and later work follows it") {
  const kiln::device host{"host"};
  const kiln::buffer<int> flag{host, 1, 0}, seen{host, 1, 0}, copy{host, 1, 0};
  sample::await_flag(kiln::range{1}, flag, seen);
  // More than the backlog holds would wait.
  for (int i = 0; i < 200; ++i)
    sample::axpy(kiln::range{1}, 1, seen, copy);
  copy.copy_to(seen);
  std::atomic_ref(*static_cast<int *>(flag.native())) = 3;
  CHECK(seen.to_vector() == Ints{600});
}

TEST_CASE("A failed assertion is reported at the next wait, and the device stays usable") {
  ON_EACH_DEVICE();
  const kiln::buffer values{device, Ints{1, 1, 0}};
  const kiln::event failed = sample::expect_positive(kiln::range{3}, values);
  const std::string message = messageOfError([&] { failed.wait(); });
  CHECK_THAT(message, ContainsSubstring("kernels.cpp:") && ContainsSubstring("item (2, 0, 0)"));
  CHECK_NOTHROW(sample::expect_positive(kiln::range{2}, values).wait());
}

TEST_CASE("The host ranks first among CPUs") {
  CHECK(kiln::device{"cpu"}.backend() == "host");
  CHECK(sample::library().best_device("cpu").backend() == "host");
}

TEST_CASE("Two threads launch on their own default devices") {
  const auto usable = usableDevices();
  if (usable.size() < 2)
    SKIP("needs two devices");
  std::array<bool, 2> isRight{true, true};
  const auto alternate = [&](std::size_t thread) {
    Ints x{1}, y{0};
    for (std::size_t round = 0; round < 10; ++round) {
      kiln::set_default_device(usable[(thread + round) % 2]);
      isRight[thread] &= sample::axpy(kiln::range{1}, 1, x, y).device() == usable[(thread + round) % 2];
    }
    isRight[thread] &= y[0] == 10;
  };
  std::thread other(alternate, 1);
  alternate(0);
  other.join();
  kiln::reset_default_device();
  CHECK(isRight == std::array{true, true});
}
