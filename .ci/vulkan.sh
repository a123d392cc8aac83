# Installs lavapipe and the validation layers for the tests. Sourced by ./dev after toolchain.sh.

# The layers' own manifest names their library without a folder, and their folder must stay off the library
# path, so a copy names it in full.
install_vulkan() {
  local prefix=$cache/vulkan
  ensure_environment "$root/.ci/vulkan.yml" "$prefix"
  [[ $prefix/layers/validation.json -nt $prefix/.created-from ]] && return
  mkdir -p "$prefix/layers"
  isolate_lavapipe "$prefix"
  sed "s|\"libVkLayer|\"$prefix/lib/libVkLayer|" \
    "$prefix/share/vulkan/explicit_layer.d/VkLayer_khronos_validation.json" >"$prefix/layers/validation.json"
}

# Lavapipe and PoCL each bring an LLVM. In a process that has listed the OpenCL devices, the dynamic linker binds
# one to the other, and lavapipe crashes. This makes its LLVM look in itself first, and makes its GNU_UNIQUE
# symbols weak, because those are merged by name whatever the order. It can go once both drivers use one
# release of LLVM.
isolate_lavapipe() {
  local prefix=$1 library
  "$toolchain/bin/clang" -x c - -o "$prefix/weaken" <<'C'
#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>
int main(int count, char **words) {
  int file = open(words[count - 1], O_RDWR);
  char *image = mmap(0, lseek(file, 0, SEEK_END), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  Elf64_Ehdr *header = (void *)image;
  Elf64_Shdr *section = (void *)(image + header->e_shoff);
  for (int i = 0; i < header->e_shnum; ++i, ++section) {
    for (Elf64_Dyn *entry = (void *)(image + section->sh_offset); section->sh_type == SHT_DYNAMIC && entry->d_tag; ++entry)
      if (entry->d_tag == DT_RELACOUNT) /* Only a hint, so its place is free. */
        entry->d_tag = DT_SYMBOLIC;
    for (Elf64_Sym *symbol = (void *)(image + section->sh_offset), *end = symbol + section->sh_size / sizeof *end;
         section->sh_type == SHT_DYNSYM && symbol < end; ++symbol)
      if (ELF64_ST_BIND(symbol->st_info) == STB_GNU_UNIQUE)
        symbol->st_info = ELF64_ST_INFO(STB_WEAK, ELF64_ST_TYPE(symbol->st_info));
  }
}
C
  # The installed file is a hard link into the installer's cache, so a copy takes its place.
  for library in "$prefix"/lib/libLLVM.so.*; do
    cp "$library" "$prefix/copy" && "$prefix/weaken" "$prefix/copy" && mv "$prefix/copy" "$library"
  done
}
