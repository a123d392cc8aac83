# Installs the vendors' headers and Level Zero's loader, which the stub's tests are held against.
# Sourced by ./dev after toolchain.sh.

# conda-forge has no headers for Level Zero or HIP. Debian's packages are only unpacked, which needs no root.
unpack_debian_apis() {
  local into=$1 work=$1.download deb
  local apt=(apt-get -qq -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work/cache" -o APT::Sandbox::User="$(id -un)")
  [[ -d $into ]] && return
  rm -rf "$work" && mkdir -p "$work/lists/partial" "$work/cache"
  "${apt[@]}" update >&2 && (cd "$work" && "${apt[@]}" download libze-dev libze1 libamdhip64-dev >&2) || return
  for deb in "$work"/*.deb; do dpkg-deb -x "$deb" "$work/tree" || return; done
  mv "$work/tree/usr" "$into" && rm -rf "$work"
}

install_device_apis() {
  ensure_environment "$root/.ci/device-apis.yml" "$cache/cuda-api"
  if command -v apt-get >/dev/null; then
    (flock 9 && unpack_debian_apis "$cache/debian-apis") 9>"$cache/lock"
  else
    echo "dev: no apt-get, so the stub's driver tests need the system's Level Zero and HIP headers" >&2
  fi
}
