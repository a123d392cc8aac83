// Shares a buffer and the default device with a plugin, closes the plugin with work in flight, and exits with
// work in flight. Takes the plugin's path.
#include <kiln-sample-kernels.kiln.hpp>

#include <dlfcn.h>

int main(int, char **argv) {
  const kiln::device device = sample::library().best_device("opencl");
  kiln::set_default_device(device);
  const kiln::buffer<int> data{device, 1000, 1};
  for (int round = 0; round < 2; ++round) {
    void *plugin = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
    if (plugin == nullptr ||
        reinterpret_cast<kiln_device *(*)()>(dlsym(plugin, "plugin_device"))() != device.handle())
      return 1;
    reinterpret_cast<void (*)(const kiln::buffer<int> &)>(dlsym(plugin, "double_all"))(data);
    dlclose(plugin);
  }
  const bool isRight = data.to_vector() == std::vector<int>(1000, 4);
  sample::write_then_read(kiln::range{1000}, data, data);
  return isRight ? 0 : 1;
}
