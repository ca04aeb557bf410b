# Sourced by the other scripts: moves to the repository's root, and installs what is missing.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

build_packages=(g++ cmake ninja-build ccache python3-pip libeigen3-dev libinsighttoolkit5-dev libhwy-dev
  libcli11-dev nlohmann-json3-dev libpng-dev libtiff-dev zlib1g-dev libdeflate-dev libopenjp2-7-dev
  libyaml-cpp-dev libassimp-dev libgif-dev libpugixml-dev libturbojpeg0-dev libwebp-dev)
test_packages=(git libgtest-dev libgmock-dev python3-dev python3-venv plastimatch dicom3tools)
wheel_python_packages=(numpy scikit-build-core nanobind)
docs_python_packages=(sphinx myst-parser 'breathe==5.*' furo sphinxcontrib-mermaid)
test_python_packages=(torch pytest pytest-xdist nibabel pillow pydicom scipy xraylib ray webdataset
  nanodrr einops fastcore kornia pandas SimpleITK torchio monai lightning pycocotools pyyaml matplotlib)

# The wheel's build then finds the objects of the main build, which differs only in its folder's name.
export CCACHE_BASEDIR=$PWD CCACHE_NOHASHDIR=1 CMAKE_CXX_COMPILER_LAUNCHER=ccache CMAKE_GENERATOR=Ninja
export CXX=${CXX:-g++}
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

# An active conda environment like that of environment.yml takes the place of the system's packages.
toolchain=system
if [[ -n ${CONDA_PREFIX:-} && -d $CONDA_PREFIX/include/hwy ]] && compgen -G "$CONDA_PREFIX/lib/cmake/ITK*" >/dev/null; then
  toolchain=$CONDA_PREFIX
  export CMAKE_PREFIX_PATH=$CONDA_PREFIX${CMAKE_PREFIX_PATH:+:$CMAKE_PREFIX_PATH}
fi
if [[ -f build/toolchain && $(<build/toolchain) != "$toolchain" ]]; then
  echo "build/ was made with the packages of '$(<build/toolchain)', and this shell has those of '$toolchain'." >&2
  echo "Go back to those, or start afresh: rm -r build*/ .venv" >&2
  exit 2
fi

without_root="Without root, use conda: conda env create -f environment.yml && conda activate drrkit"

install_packages() {
  [[ $toolchain == system ]] || return 0
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu, so nothing is installed. There, drrkit needs: $*" >&2
    echo "$without_root" >&2
    return
  fi
  local missing=() root=() package
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${Status}' "$package" 2>/dev/null) == *"ok installed"* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || root=(sudo)
  echo "Installing ${missing[*]}" >&2
  if ! "${root[@]}" apt-get update -qq; then
    echo "apt-get could not run. As root, this would do: apt-get install ${missing[*]}" >&2
    echo "$without_root" >&2
    return 1
  fi
  "${root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# pip_install ENVIRONMENT PACKAGE...
pip_install() {
  "$1/bin/pip" install --quiet --disable-pip-version-check --no-compile "${@:2}"
}

install_python_packages() {
  [[ -x .venv/bin/pip ]] || python3 -m venv .venv
  pip_install .venv "$@"
}

# DiffDRR also asks for VTK, timm and a torchvision that pins torch. What it renders with is in the list above.
install_test_packages() {
  install_python_packages "${test_python_packages[@]}"
  install_python_packages --no-deps diffdrr
}

# Configures build/, with any further arguments for CMake.
configure() {
  # A configuration that failed has still cached its compiler.
  [[ -f build/build.ninja || -f build/Makefile ]] || rm -f build/CMakeCache.txt
  cmake -S . -B build --log-level=WARNING -DDRRKIT_WERROR="${DRRKIT_WERROR:-OFF}" "$@"
  echo "$toolchain" >build/toolchain
}

# Configures build/ for the Python in .venv, and for its libtorch if torch is installed.
configure_with_python() {
  configure -DDRRKIT_BUILD_TESTS=ON -DDRRKIT_BUILD_PYTHON=ON -DPython_EXECUTABLE="$PWD/.venv/bin/python" \
    -DDRRKIT_TORCH="$(compgen -G "$PWD/.venv/lib/python3*/site-packages/torch" || true)" "$@"
}

# Runs a command, and says how long it took.
stage() {
  local TIMEFORMAT="== $1: %0R s, with %0U + %0S s of CPU"
  echo "== $1" >&2
  time "${@:2}"
}

# build_wheel ENVIRONMENT BUILD_FOLDER WHEEL_FOLDER [pip's arguments]
build_wheel() {
  "$1/bin/pip" wheel --quiet --disable-pip-version-check --no-deps --no-build-isolation --wheel-dir "$3" \
    --config-settings build-dir="$2" --config-settings cmake.define.DRRKIT_WERROR="${DRRKIT_WERROR:-OFF}" "${@:4}" .
}

# Builds a wheel into dist/, and installs it in .venv.
install_drrkit() {
  install_python_packages "${wheel_python_packages[@]}"
  rm -f dist/drrkit-*.whl
  build_wheel .venv build-wheel dist
  install_python_packages --no-deps --force-reinstall dist/drrkit-*.whl
}
