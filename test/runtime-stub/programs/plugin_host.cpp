// usage: kiln-plugin-host PLUGIN DEVICE-FILTER
// Shares a buffer and the default device with a plugin, closes the plugin with work in flight, and exits with
// work in flight. That work fails, so standard error shows whether the exit waited for it.
#include <kiln-sample-kernels.kiln.hpp>

#include <cstdio>
#include <dlfcn.h>

int main(int, char **argv) {
  kiln_device *found = nullptr;
  if (const kiln_status status = kiln_device_find(argv[2], sample::library().handle(), &found);
      status != KILN_OK) {
    std::puts(kiln_last_error());
    return status == KILN_ERROR_NO_DEVICE ? 77 : 1;
  }
  const kiln::device device{argv[2]};
  kiln::set_default_device(device);
  const kiln::buffer<int> data{device, 1'000'000, 1};
  for (int round = 0; round < 2; ++round) {
    void *plugin = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
    if (plugin == nullptr ||
        reinterpret_cast<kiln_device *(*)()>(dlsym(plugin, "plugin_device"))() != device.handle())
      return 1;
    reinterpret_cast<void (*)(const kiln::buffer<int> &)>(dlsym(plugin, "double_all"))(data);
    dlclose(plugin);
  }
  if (data.to_vector() != std::vector<int>(data.size(), 4))
    return 1;
  sample::axpy(kiln::range{data.size()}, -1, data, data);
  sample::expect_positive(kiln::range{data.size()}, data);
}
