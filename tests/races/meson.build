# For the build of `./dev check races`, which has no compiler and so takes little time. Any other
# build only shows it to the linters.
executable(
  'race_tests',
  files('../kernels/threads_test.cpp', 'races_test.cpp'),
  cpp_args: '-DTFC_RELEASED_PLANS="@0@"'.format(meson.current_source_dir() / '../compatibility'),
  dependencies: [runtime_core, dependency('gtest_main', include_type: 'system')],
  build_by_default: false,
)
