// A shared object with a copy of the stub and of a release's sample library.
#include <sample.kiln.hpp>

#include <array>
#include <vector>

extern "C" kiln_buffer *make_ones() {
  const kiln::buffer<int> ones{app::sample::library().current_device(), 8, 1};
  kiln_buffer_retain(ones.handle());
  return ones.handle();
}

/// Takes a buffer of eight ints that any copy of the stub has made. Returns twice their sum, or -1.
extern "C" int twice_the_sum(kiln_buffer *numbers) {
  int total = 0;
  std::array args{kiln_value_arg("i32", sizeof(int), nullptr), kiln_value_arg("i32", sizeof(int), nullptr),
                  kiln_value_arg("i32", sizeof(int), &total)};
  const int factor = 2;
  args[0].kind = KILN_ARG_BUFFER;
  args[0].buffer = numbers;
  args[0].count = 8;
  args[1].data = &factor;
  args[2].kind = KILN_ARG_HOST;
  args[2].count = 1;
  kiln_launch_config config{};
  config.rank = 1;
  config.extent[0].stop = 8;
  kiln_library *library = app::sample::library().handle();
  std::size_t sum = 0;
  if (kiln_library_find_kernel(library, "sum", &sum) != KILN_OK ||
      kiln_launch(library, sum, &config, args.data(), args.size(), nullptr) != KILN_OK)
    return -1;
  std::vector<float> values{0, 1, 2};
  app::sample::apply(kiln::range{3}, Line{2, 1}, values);
  return values == std::vector<float>{1, 3, 5} ? total : -1;
}
