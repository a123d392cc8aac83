// A shared object with its own copy of the stub.
#include <kiln-sample-kernels.kiln.hpp>

extern "C" void double_all(const kiln::buffer<int> &data) {
  sample::axpy(kiln::range{data.size()}, 1, data, data);
}

extern "C" kiln_device *plugin_device() { return kiln::current_device().handle(); }
