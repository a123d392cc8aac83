#include "runtime-stub/core/driver.hpp"

#include "runtime-stub/core/api.hpp"
#include "runtime-stub/format/text.hpp"

#include <atomic>
#include <cstring>
#include <dlfcn.h>

namespace kiln::stub {
namespace {

constinit std::atomic<kiln_driver_resolver> substituteResolver;

const char *nextName(const char *name) { return name + std::strlen(name) + 1; }

Status loadFrom(const char *library, const char *names, void *functions) {
  const kiln_driver_resolver resolver = substituteResolver;
  // Never closed: drivers leave threads and exit handlers behind.
  void *handle = resolver != nullptr ? nullptr : dlopen(library, RTLD_NOW | RTLD_LOCAL);
  if (resolver == nullptr && handle == nullptr)
    return fail(KILN_ERROR_DRIVER, "%s", dlerror());
  for (const char *name = names; *name != '\0'; name = nextName(name)) {
    const char *symbol = *name == '?' ? name + 1 : name;
    void *address = resolver != nullptr ? resolver(library, symbol) : dlsym(handle, symbol);
    if (address == nullptr && symbol == name)
      return fail(KILN_ERROR_DRIVER, "%s has no function %s", library, symbol);
    std::memcpy(functions, static_cast<void *>(&address), sizeof address);
    functions = advanced(functions, sizeof address);
  }
  return KILN_OK;
}

} // namespace

void api::set_driver_resolver(kiln_driver_resolver resolver) { substituteResolver = resolver; }

Status Driver::finish(Handle queue) {
  KeptFailure failure;
  const Status status = waitOnce(queue);
  failure.keep(status);
  // The call itself may have failed, with the work still in flight.
  if (status != KILN_OK)
    waitOnce(queue);
  return failure.report();
}

Status loadDriverFunctions(const char *libraries, const char *names, void *functions) {
  // A release that the program has loaded comes first, since no other knows the program's streams.
  for (const char *library = libraries; *library != '\0'; library = nextName(library))
    if (dlopen(library, RTLD_LAZY | RTLD_NOLOAD) != nullptr)
      return loadFrom(library, names, functions);
  Status status = KILN_ERROR_DRIVER;
  for (const char *library = libraries; *library != '\0' && status != KILN_OK; library = nextName(library))
    status = loadFrom(library, names, functions);
  return status;
}

const char *nameAt(const char *names, std::size_t index) {
  for (; index > 0; --index)
    names = nextName(names);
  return *names == '?' ? names + 1 : names;
}

std::string hexadecimal(std::span<const unsigned char> bytes) {
  std::string text;
  for (const unsigned char byte : bytes)
    detail::appendFormatted(text, "%02x", byte);
  return text;
}

std::string hardwareName(std::span<const unsigned char> uuid, const std::array<std::uint32_t, 4> &pci) {
  return detail::formatted("%s %04x:%02x:%02x.%x", hexadecimal(uuid).c_str(), pci[0], pci[1], pci[2], pci[3]);
}

} // namespace kiln::stub
