# shellcheck shell=bash
# Installs what is missing, on Debian, Ubuntu or macOS. Sourced from the repository's root.
# It must run on the bash 3.2 that macOS ships.

tools="$PWD/.tools"
PATH="$tools/bin:$PATH"

have() { command -v "$1" >/dev/null 2>&1; }
say() { echo "subband: $*" >&2; }
die() { say "$@"; exit 1; }
on_macos() { [ "$(uname)" = Darwin ]; }

# Without an optional part the service still runs and its tests are skipped, but CI needs them all.
lacking() {
  [ -z "${CI:-}" ] || die "cannot install $1"
  say "going on without $1"
}

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else have sudo && sudo "$@"; fi
}

apt_install() {
  have apt-get || return 1
  say "installing $*"
  [ -n "${apt_updated:-}" ] || as_root apt-get update -qq || say "some package lists could not be updated"
  apt_updated=1
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "$@" >/dev/null
}

# install_package DEBIAN_NAME HOMEBREW_NAME
install_package() {
  if on_macos; then have brew && brew install "$2"; else apt_install "$1"; fi
}

# conda_install PACKAGE PROGRAM... puts a conda-forge package under .tools and links its programs.
conda_install() {
  local package=$1 prefix="$tools/conda/${1%%[=<>]*}" conda program
  shift
  conda=$(command -v micromamba || command -v mamba || command -v conda) || return 1
  say "installing $package into .tools"
  "$conda" create -q -y -p "$prefix" --override-channels -c conda-forge "$package" >/dev/null || return 1
  mkdir -p "$tools/bin"
  for program; do ln -sf "$prefix/bin/$program" "$tools/bin/"; done
}

exists() {
  local path
  for path; do [ -e "$path" ] && return; done
  return 1
}

need_compiler() {
  if on_macos; then
    xcode-select -p >/dev/null 2>&1 && return
    xcode-select --install
    die "run this again once the command line tools are installed"
  fi
  have cc && exists /usr/include/stdlib.h || have "${CC:-}" || apt_install gcc libc6-dev ||
    die "install a C compiler, then run this again"
}

need_postgres() {
  have initdb || exists /usr/lib/postgresql/*/bin/initdb {/opt/homebrew,/usr/local}/opt/postgresql*/bin/initdb ||
    install_package postgresql postgresql@17 ||
    die "install PostgreSQL, or set SUBBAND_DATABASE_URL, then run this again"
}

# macOS has Metal. Elsewhere Mesa brings drivers for AMD and Intel, and lavapipe, the software adapter.
need_vulkan() {
  on_macos && return
  exists /usr/lib{,64,/*}/libvulkan.so.1 && exists /usr/share/vulkan/icd.d/lvp_icd*.json ||
    apt_install libvulkan1 mesa-vulkan-drivers || lacking "the Vulkan loader and drivers"
}

need_libdeflate() {
  on_macos || exists /usr/lib{,64,/*}/libdeflate.so.0 || apt_install libdeflate0 || lacking libdeflate
}

need_browser() {
  have "${SUBBAND_CHROMIUM:-}" || have chromium || have chromium-browser || have google-chrome ||
    exists /Applications/{Chromium,"Google Chrome"}.app ||
    install_package chromium google-chrome || lacking Chromium
}

# Other projects' programs make the tests' inputs and read their outputs.
need_oracles() {
  have opj_compress || conda_install 'openjpeg>=2.5' opj_compress opj_decompress ||
    install_package libopenjp2-tools openjpeg || lacking OpenJPEG
  have ojph_compress || conda_install 'openjph>=0.21' ojph_compress ojph_expand ||
    install_package openjph-tools openjph || lacking OpenJPH
  have curl || install_package curl curl || lacking curl
  have jq || install_package jq jq || lacking jq
  have tiffinfo || install_package libtiff-tools libtiff || lacking libtiff
  have gdalinfo || install_package gdal-bin gdal || lacking gdalinfo
  have djpeg || install_package libjpeg-turbo-progs jpeg-turbo || lacking libjpeg-turbo
  python3 -c 'import numpy' 2>/dev/null || /usr/bin/python3 -c 'import numpy' 2>/dev/null ||
    install_package python3-numpy numpy || lacking numpy
  python3 -c 'import osgeo' 2>/dev/null || /usr/bin/python3 -c 'import osgeo' 2>/dev/null ||
    install_package python3-gdal gdal || lacking GDAL
  have dcmconv || install_package dcmtk dcmtk || lacking DCMTK
  python3 -c 'import pydicom, PIL' 2>/dev/null || /usr/bin/python3 -c 'import pydicom, PIL' 2>/dev/null ||
    apt_install python3-pydicom python3-pil || lacking "pydicom and Pillow"
  python3 -c 'import jpylyzer' 2>/dev/null || /usr/bin/python3 -c 'import jpylyzer' 2>/dev/null ||
    apt_install python3-jpylyzer || lacking jpylyzer
  python3 -c 'import tifffile' 2>/dev/null || /usr/bin/python3 -c 'import tifffile' 2>/dev/null ||
    apt_install python3-tifffile || lacking tifffile
}

need_s3() { have weed || conda_install seaweedfs weed || install_package seaweedfs seaweedfs || lacking SeaweedFS; }

have go || die "install Go from https://go.dev/dl, then run this again"
