// Built with and without the stub. One call links all of it, since the API is one table.
#include <kiln/runtime.h>

#include <cstdio>

int main() {
  size_t count = 0;
#ifdef WITH_STUB
  kiln_device_count(&count);
#endif
  std::printf("%zu devices\n", count);
}
