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

released_plans = '-DTFC_RELEASED_PLANS="@0@"'.format(meson.current_source_dir() / '../compatibility')
# The host's tfc compiles these into the folder in which the tests run.
plan_paths = ['-DTFC_DIGITS_PLAN="digits.plan"', '-DTFC_FIXTURE_PLANS="."']

foreach name, program : {
  'compiler_tests': [compiler_test_sources, released_plans, streams],
  'kernel_tests': [kernel_test_sources, released_plans, []],
  'runtime_tests': [runtime_test_sources, plan_paths, []],
}
  executable(
    name,
    program[0],
    cpp_args: program[1],
    dependencies: [program[2], test_support, gtest],
    link_args: '-Wl,--gc-sections',
    override_options: ['optimization=0'],
    build_by_default: false,
  )
endforeach

foreach name, program : {
  'api_tests': [api_test_sources, gtest],
  'probe': [files('../runtime/probe.cpp'), dependency('threads')],
}
  executable(
    name,
    program[0],
    cpp_args: plan_paths,
    include_directories: root,
    link_whole: interposer,
    dependencies: [runtime, dependency('dl'), program[1]],
    link_args: '-Wl,-z,now',
    override_options: ['cpp_std=c++17', 'optimization=0'],
    build_by_default: false,
  )
endforeach
