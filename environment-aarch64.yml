# What ./dev adds in .toolchain/aarch64, to build for AArch64 and to run the result on x86.
name: tfc-aarch64
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gxx_linux-aarch64=15.2
  # The oldest glibc that the package runs on.
  - sysroot_linux-aarch64=2.28
  # Unlike Debian's, this qemu takes plugins, and follows a program into those that it starts.
  - qemu-execve-aarch64=10.2
  # llvm-mc checks the encoder of instructions, and llvm-mca models cycles.
  - llvm-tools=22.1
