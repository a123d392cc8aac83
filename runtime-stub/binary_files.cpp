#include "runtime-stub/binary_files.hpp"

#include "runtime-stub/core/process.hpp"
#include "runtime-stub/format/manifest/files.hpp"
#include "runtime-stub/format/text.hpp"

#include <dlfcn.h>
#include <link.h>
#include <map>
#include <memory>

namespace kiln::stub {
namespace {

struct BinaryFiles {
  std::string table;
  std::vector<std::filesystem::path> folders;
  std::map<std::string, std::string> binaries;

  /// The library's own lock keeps calls apart.
  kiln_status read(const char *file, const char *hash, const void **data, std::size_t *bytes) {
    std::string problems;
    for (auto folder = folders.begin(); !binaries.contains(file); ++folder) {
      if (folder == folders.end()) {
        problems += folders.size() > 1 ? "KILN_PATH can name its folder" : "";
        return kiln_set_error(KILN_ERROR_BAD_LIBRARY, problems.c_str());
      }
      auto content = detail::readBinaryFile(*folder / file, hash);
      if (const auto *problem = std::get_if<detail::Problem>(&content))
        problems += problem->message + (folders.size() > 1 ? "\n" : "");
      else
        binaries[file] = std::move(std::get<std::string>(content));
    }
    *data = binaries[file].c_str();
    *bytes = binaries[file].size();
    return KILN_OK;
  }
};

/// The folder of the program or shared library that holds an address.
std::filesystem::path folderOfModule(const void *address) {
  Dl_info symbol;
  link_map *module = nullptr;
  const bool isShared = dladdr1(address, &symbol, reinterpret_cast<void **>(&module), RTLD_DL_LINKMAP) != 0 &&
                        module->l_name[0] != '\0';
  std::error_code ignored;
  return std::filesystem::canonical(isShared ? module->l_name : "/proc/self/exe", ignored).parent_path();
}

std::vector<std::filesystem::path> foldersToSearch(const void *table, const char *last) {
  std::vector<std::filesystem::path> folders;
  if (const char *listed = std::getenv("KILN_PATH")) {
    detail::Fields fields(listed, ':');
    for (std::string_view folder; fields.next(folder);)
      if (!folder.empty())
        folders.emplace_back(folder);
  }
  const std::filesystem::path own = folderOfModule(table);
  folders.insert(folders.end(), {own, own.parent_path() / "share/kiln"});
  if (last != nullptr && *last != '\0')
    folders.emplace_back(last);
  return folders;
}

} // namespace

kiln_status openWithFiles(std::string table, std::vector<std::filesystem::path> folders,
                          kiln_library **library) {
  // Binaries are read later, when the working directory may be another.
  for (std::filesystem::path &folder : folders)
    folder = std::filesystem::absolute(folder.empty() ? "." : folder);
  auto *files = new BinaryFiles{std::move(table), std::move(folders), {}};
  const kiln_binary_source source{
      [](void *user, const char *file, const char *hash, const void **data, std::size_t *bytes) {
        return static_cast<BinaryFiles *>(user)->read(file, hash, data, bytes);
      },
      [](void *user) { delete static_cast<BinaryFiles *>(user); },
      files,
      {}};
  return kiln_library_open_with(files->table.data(), files->table.size(), &source, library);
}

} // namespace kiln::stub

[[gnu::visibility("default")]] kiln_status
kiln_library_open_on_disk(const void *table, size_t bytes, const char *folder, kiln_library **library) try {
  if (table == nullptr)
    return kiln_set_error(KILN_ERROR_INVALID_ARGUMENT, "kiln_library_open_on_disk: the table is NULL");
  kiln::stub::keepLoaded(table);
  return kiln::stub::openWithFiles({static_cast<const char *>(table), bytes},
                                   kiln::stub::foldersToSearch(table, folder), library);
} catch (const std::bad_alloc &) {
  return kiln_set_error(KILN_ERROR_OUT_OF_MEMORY, "out of memory");
} catch (const std::exception &error) {
  return kiln_set_error(KILN_ERROR_BAD_LIBRARY, error.what());
}
