test_support = declare_dependency(
  dependencies: runner,
  link_with: static_library(
    'test_support',
    files('support/guarded_memory.cpp', 'support/step_trial.cpp', 'support/test_graph.cpp'),
    dependencies: kernels,
    build_by_default: false,
  ),
)

gtest = dependency('gtest_main', include_type: 'system', required: get_option('tests'))
if not gtest.found()
  subdir_done()
endif

unit_tests = executable(
  'unit_tests',
  files(
    'compiler/layout_test.cpp',
    'compiler/memory_test.cpp',
    'compiler/property_test.cpp',
    'compiler/random_graph.cpp',
    'compiler/rewrite_test.cpp',
    'kernels/kernels_test.cpp',
    'kernels/threads_test.cpp',
    'runtime/loading_test.cpp',
    'schema/layout_test.cpp',
  ),
  cpp_pch: precompiled_header,
  dependencies: [test_support, gtest],
  override_options: ['optimization=0'],
)
# Some tests use more threads than there are cores, where spinning would waste their time.
patient = {'OMP_WAIT_POLICY': 'passive'}
test('unit', unit_tests, args: '--gtest_brief=1', env: patient, protocol: 'gtest', timeout: 1800)

digits_plan = custom_target(
  input: '../examples/digits/digits.pb',
  output: 'digits.plan',
  command: [tfc, 'compile', '@INPUT@', '-o', '@OUTPUT@'],
)
api_tests = executable(
  'api_tests',
  'runtime/api_test.cpp',
  cpp_args: '-DTFC_DIGITS_PLAN="@0@"'.format(digits_plan.full_path()),
  dependencies: [runtime, gtest, openmp],
  override_options: ['cpp_std=c++17', 'optimization=0'],
)
test('api', api_tests, args: '--gtest_brief=1', depends: digits_plan, protocol: 'gtest')

pytest = find_program('pytest', required: get_option('tests'))
if pytest.found()
  test(
    'command',
    pytest,
    args: ['--quiet', meson.current_source_dir() / 'command'],
    env: patient + {'TFC_BUILD': meson.project_build_root(), 'PYTHONDONTWRITEBYTECODE': '1'},
    depends: [tfc, classify],
    timeout: 600,
  )
endif
