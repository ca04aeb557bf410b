# All that drrkit needs to build and to run its tests, without root:
#   conda env create -f environment.yml && conda activate drrkit
name: drrkit
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  - git
  # Tools
  - gcc_linux-64=14
  - gxx_linux-64=14
  - sysroot_linux-64=2.28  # The oldest glibc that PyTorch's wheels run on.
  - cmake>=3.25
  - ninja
  - ccache
  # Libraries
  - assimp
  - cli11
  - eigen
  - giflib
  - libdeflate
  - libhwy
  - libiconv
  - libitk-devel=5.4
  - libjpeg-turbo
  - libpng
  - libtiff
  - libwebp-base
  - nlohmann_json
  - openjpeg
  - pugixml
  - yaml-cpp
  - zlib
  # Tests and the reference
  - doxygen
  - gmock
  - gtest
