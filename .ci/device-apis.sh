# Installs the vendors' headers and Level Zero's loader, which the stub's tests are held against.
# Sourced by ./dev after toolchain.sh.

# conda-forge has no headers for Level Zero or HIP.
unpack_debian_apis() {
  local into=$1 tree=$1.tree
  [[ -d $into ]] && return
  rm -rf "$tree"
  unpack_debian "$tree" download libze-dev libze1 libamdhip64-dev && mv "$tree/usr" "$into" && rm -r "$tree"
}

install_device_apis() {
  ensure_environment "$root/.ci/device-apis.yml" "$cache/cuda-api"
  if command -v apt-get >/dev/null; then
    (flock 9 && unpack_debian_apis "$cache/debian-apis") 9>"$cache/lock"
  else
    echo "dev: no apt-get, so the stub's driver tests need the system's Level Zero and HIP headers" >&2
  fi
}
