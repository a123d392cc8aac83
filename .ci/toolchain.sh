# Creates and enters the toolchain. Sourced by ./dev, which sets $root and $build.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/kiln-dev
toolchain=$cache/toolchain

find_installer() {
  command -v micromamba || command -v mamba || command -v conda || {
    echo "dev: needs micromamba, mamba or conda; get one from https://mamba.readthedocs.io" >&2
    return 1
  }
}

# ensure_environment FILE PREFIX: creates the environment, or brings it up to date with FILE.
ensure_environment() {
  local file=$1 prefix=$2 installer verb=create packages
  cmp -s "$file" "$prefix/.created-from" && return
  installer=$(find_installer)
  echo "dev: installing $(basename "$file") into $prefix" >&2
  mkdir -p "$cache"
  mapfile -t packages < <(sed -n '/^dependencies:/,$s/^ *- *//p' "$file")
  (
    flock 9
    [[ -d $prefix/conda-meta ]] && verb=install
    "$installer" "$verb" -y -q -p "$prefix" --override-channels -c conda-forge "${packages[@]}" >&2
    cp "$file" "$prefix/.created-from"
  ) 9>"$cache/lock"
}

enter_toolchain() {
  ensure_environment "$root/environment.yml" "$toolchain"
  export PATH=$build/bin:$toolchain/bin:$toolchain/libexec/llvm:$PATH
  export CCACHE_DIR=${CCACHE_DIR:-$cache/ccache} CCACHE_BASEDIR=$root CCACHE_NOHASHDIR=1
  export CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
}

# Makes the test drivers visible. Intel's CPU runtime finds its libraries only through the library path.
show_drivers() {
  export OCL_ICD_VENDORS=$toolchain/etc/OpenCL/vendors
  export LD_LIBRARY_PATH=$toolchain/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
}
