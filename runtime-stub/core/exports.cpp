// The functions of kiln/runtime.h.
//
// Each shared object that links the stub has its own copy, and the dynamic linker does not merge them when
// they are opened locally. Yet they must share devices, buffers and each thread's defaults. So every copy
// advertises its functions in an ELF note, and all forward to the first one in load order.
#include "runtime-stub/core/api.hpp"
#include "runtime-stub/core/status.hpp"

#include <atomic>
#include <cstring>
#include <dlfcn.h>
#include <exception>
#include <link.h>

namespace kiln::stub {

struct ApiTable {
  std::size_t bytes;
#define KILN_FIELD(Result, name, parameters, arguments) Result(*name) parameters;
  KILN_API(KILN_FIELD)
};

#define KILN_ADDRESS(Result, name, parameters, arguments) api::name,
extern "C" [[gnu::used, gnu::visibility("hidden")]] const ApiTable kiln_api_table{sizeof(ApiTable),
                                                                                  KILN_API(KILN_ADDRESS)};

// The note holds the distance to the table, which needs no relocation at load time.
asm(".pushsection .note.kiln, \"a\", @note\n"
    ".balign 4\n"
    ".long 4, 4, 1\n"
    ".ascii \"Kil\\0\"\n"
    ".long kiln_api_table - .\n"
    ".popsection");

namespace {

struct ApiNote {
  ElfW(Nhdr) header;
  char owner[4];
  std::int32_t distance;
};

struct StubCopy {
  const ApiTable *table = &kiln_api_table;
  const char *file = "";
};

const ApiTable *tableInNotes(const char *notes, const ElfW(Phdr) & segment) {
  const auto padded = [&](std::size_t bytes) {
    return segment.p_align == 8 ? (bytes + 7) & ~7UL : (bytes + 3) & ~3UL;
  };
  for (std::size_t at = 0; at + sizeof(ApiNote) <= segment.p_memsz;) {
    const auto &note = *reinterpret_cast<const ApiNote *>(notes + at);
    if (note.header.n_namesz == 4 && note.header.n_type == 1 && std::memcmp(note.owner, "Kil", 4) == 0)
      return reinterpret_cast<const ApiTable *>(reinterpret_cast<const char *>(&note.distance) +
                                                note.distance);
    at += padded(sizeof note.header + note.header.n_namesz) + padded(note.header.n_descsz);
  }
  return nullptr;
}

int findFirstCopy(dl_phdr_info *object, std::size_t, void *found) {
  for (int i = 0; i < object->dlpi_phnum; ++i) {
    const auto &segment = object->dlpi_phdr[i];
    if (segment.p_type != PT_NOTE)
      continue;
    const ApiTable *table =
        tableInNotes(reinterpret_cast<const char *>(object->dlpi_addr + segment.p_vaddr), segment);
    // An older copy may lack functions that this one needs.
    if (table != nullptr && table->bytes >= sizeof(ApiTable)) {
      *static_cast<StubCopy *>(found) = {table, object->dlpi_name};
      return 1;
    }
  }
  return 0;
}

constinit std::atomic<const ApiTable *> leadingTable;

/// Threads that race here reach the same answer.
[[gnu::noinline]] const ApiTable &leader() {
  if (const ApiTable *known = leadingTable.load(std::memory_order_acquire))
    return *known;
  StubCopy first;
  dl_iterate_phdr(findFirstCopy, &first);
  // It now holds the process's state, so it must survive dlclose. The program itself has no name here.
  if (first.file[0] != '\0')
    dlopen(first.file, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
  leadingTable.store(first.table, std::memory_order_release);
  return *first.table;
}

/// The stub itself throws only when the host's memory runs out.
template <class Result>
Result afterException() {
  if constexpr (std::is_same_v<Result, kiln_status>) {
    try {
      // Short enough to need no allocation.
      return leader().set_error(KILN_ERROR_OUT_OF_MEMORY, "out of memory");
    } catch (const std::exception &) {
      return KILN_ERROR_OUT_OF_MEMORY;
    }
  }
  return Result();
}

} // namespace
} // namespace kiln::stub

#define KILN_EXPORT(Result, name, parameters, arguments)                                                     \
  [[gnu::visibility("default")]] Result kiln_##name parameters try {                                         \
    return kiln::stub::leader().name arguments;                                                              \
  } catch (const std::exception &) {                                                                         \
    return kiln::stub::afterException<Result>();                                                             \
  }
extern "C" {
KILN_API(KILN_EXPORT)
}
