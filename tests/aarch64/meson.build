# The C++ tests, cross-compiled. `./dev check aarch64` runs them under qemu.

gtest_source = get_option('gtest_source')
gtest = declare_dependency(
  # As the last dependency of a target, this comes ahead of the x86 toolchain's own GoogleTest.
  compile_args: '-isystem' + gtest_source / 'include',
  dependencies: dependency('threads'),
  link_with: static_library(
    'gtest',
    [gtest_source / 'src/gtest-all.cc', gtest_source / 'src/gtest_main.cc'],
    include_directories: include_directories(gtest_source, gtest_source / 'include'),
    override_options: ['cpp_std=c++17', 'optimization=0', 'werror=false'],
    build_by_default: false,
  ),
)

foreach name, sources : {'kernel_tests': kernel_test_sources, 'compiler_tests': compiler_test_sources}
  executable(
    name,
    sources,
    cpp_args: '-DTFC_RELEASED_PLANS="@0@"'.format(meson.current_source_dir() / '../compatibility'),
    dependencies: [test_support, gtest],
    link_args: '-Wl,--gc-sections',
    override_options: ['optimization=0'],
    build_by_default: false,
  )
endforeach
