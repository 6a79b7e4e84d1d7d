# The toolchain that ./dev creates in .toolchain/.
name: tfc
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Build
  - gxx_linux-64=15.3
  # The oldest glibc that the package runs on.
  - sysroot_linux-64=2.28
  - meson=1.12
  - ninja=1.13
  - cmake=4.4
  - pkg-config=0.29
  - ccache=4.14
  - patchelf=0.19
  # Runtime
  - onednn 3.13.* omp*
  - xbyak=7.37
  - flatbuffers=25.12
  - xxhash=0.8
  - eigen=5.0
  # Compiler and command
  - libprotobuf=7.35
  - cli11=2.7
  - nlohmann_json=3.12
  - indicators=2.3
  - leveldb=1.23
  - hdf5 2.2.* nompi*
  - miniz=3.1
  - re2=2025.11
  # The wheel
  - meson-python=0.20
  - python-build=1.6
  - wheel=0.48
  # Tests and benchmarks
  - gtest=1.18
  - benchmark=1.9
  - python=3.12
  - numpy=2.5
  - pytest=9.1
  - pytest-xdist=3.8
  - nginx=1.31
  # Linters and fuzzers
  - clang=22.1
  - clang-tools=22.1
  - compiler-rt=22.1
  - ruff=0.16
  - mypy=1.20
