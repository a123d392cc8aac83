# Installs lavapipe and the validation layers for the tests. Sourced by ./dev after toolchain.sh.

# The layers' own manifest names their library without a folder, and their folder must stay off the library
# path, so a copy names it in full.
install_vulkan() {
  local prefix=$cache/lavapipe
  ensure_environment "$root/.ci/vulkan.yml" "$prefix"
  [[ $prefix/layers/validation.json -nt $prefix/.created-from ]] && return
  mkdir -p "$prefix/layers"
  sed "s|\"libVkLayer|\"$prefix/lib/libVkLayer|" \
    "$prefix/share/vulkan/explicit_layer.d/VkLayer_khronos_validation.json" >"$prefix/layers/validation.json"
}
