test_support = declare_dependency(
  dependencies: runner,
  link_with: static_library(
    'test_support',
    files(
      'support/guarded_memory.cpp',
      'support/interpreter.cpp',
      'support/step_trial.cpp',
      'support/test_graph.cpp',
    ),
    dependencies: kernels,
    build_by_default: false,
  ),
)

# It defines functions of libc, and so must not meet their declarations in a unity build.
interposer = static_library(
  'interposer',
  'runtime/interposer.cpp',
  include_directories: root,
  override_options: ['cpp_std=c++17', 'optimization=0'],
  build_by_default: false,
)

compiler_test_sources = files(
  'compiler/aliasing_test.cpp',
  'compiler/byte_layers_test.cpp',
  'compiler/decoder_test.cpp',
  'compiler/exact_sums_test.cpp',
  'compiler/fusion_test.cpp',
  'compiler/guards_test.cpp',
  'compiler/layout_test.cpp',
  'compiler/memory_test.cpp',
  'compiler/narrow_layers_test.cpp',
  'compiler/no_data_test.cpp',
  'compiler/onednn_choices_test.cpp',
  'compiler/paired_sums_test.cpp',
  'compiler/precision_test.cpp',
  'compiler/property_test.cpp',
  'compiler/random_graph.cpp',
  'compiler/random_ops.cpp',
  'compiler/random_signal_graph.cpp',
  'compiler/random_sized_graph.cpp',
  'compiler/rewrite_test.cpp',
  'compiler/rounding_test.cpp',
  'compiler/row_independence_test.cpp',
  'compiler/row_updates_test.cpp',
  'compiler/schedule_test.cpp',
  'compiler/stored_weights_test.cpp',
  'compiler/streams_test.cpp',
)
kernel_test_sources = files(
  'kernels/assembler_test.cpp',
  'kernels/attend_test.cpp',
  'kernels/check_finite_test.cpp',
  'kernels/contract_test.cpp',
  'kernels/dtypes_test.cpp',
  'kernels/fast_kernels.cpp',
  'kernels/formulas_test.cpp',
  'kernels/heap_watch.cpp',
  'kernels/narrow_products_test.cpp',
  'kernels/no_data_kernels_test.cpp',
  'kernels/paired_products_test.cpp',
  'kernels/parts_test.cpp',
  'kernels/portable_test.cpp',
  'kernels/products_test.cpp',
  'kernels/reduced_kernels_test.cpp',
  'kernels/rows_test.cpp',
  'kernels/sums_in_order_test.cpp',
  'kernels/threads_test.cpp',
  'kernels/topology_test.cpp',
  'kernels/windows_test.cpp',
)
runtime_test_sources = files(
  'runtime/changing_file_test.cpp',
  'runtime/loading_test.cpp',
  'runtime/routine_cache_test.cpp',
  'runtime/variants_test.cpp',
  'schema/layout_test.cpp',
  'schema/size_test.cpp',
)
api_test_sources = files(
  'runtime/allocation_test.cpp',
  'runtime/api_test.cpp',
  'runtime/float_settings_test.cpp',
  'runtime/guest_test.cpp',
  'runtime/plan_file_test.cpp',
  'runtime/sizes_test.cpp',
  'runtime/state_test.cpp',
  'runtime/threading_test.cpp',
)

if not get_option('compiler')
  subdir('aarch64')
  subdir_done()
endif

gtest = dependency('gtest_main', include_type: 'system', required: get_option('tests'))
if not gtest.found() or not onednn.found()
  subdir_done()
endif

plan_paths = [
  '-DTFC_DIGITS_PLAN="@0@"'.format(digits[0].full_path()),
  '-DTFC_RELEASED_PLANS="@0@"'.format(meson.current_source_dir() / 'compatibility'),
  '-DTFC_FIXTURE_PLANS="@0@"'.format(meson.current_source_dir() / 'compatibility/format1'),
]

unit_tests = executable(
  'unit_tests',
  files('compatibility/coverage_test.cpp', 'kernels/arm64_encoder_test.cpp'),
  arm64_encoder,
  compiler_test_sources,
  kernel_test_sources,
  runtime_test_sources,
  cpp_args: plan_paths,
  dependencies: [streams, test_support, gtest],
  override_options: ['optimization=0'],
  kwargs: finds_onednn_backend,
)
# Some tests use more threads than there are cores, where spinning would waste their time.
patient = {'OMP_WAIT_POLICY': 'passive'}
shards = 6
foreach shard : range(shards)
  test(
    f'unit_@shard@',
    unit_tests,
    args: '--gtest_brief=1',
    env: patient + {'GTEST_TOTAL_SHARDS': f'@shards@', 'GTEST_SHARD_INDEX': f'@shard@'},
    protocol: 'gtest',
    suite: 'unit',
    timeout: 900,
  )
endforeach

strings = custom_target(
  input: 'runtime/strings.pbtxt',
  output: ['strings.plan', 'strings.hpp'],
  command: [
    tfc, 'compile', '@INPUT@', '--input', 'text=1..3', '--string-bytes', '16',
    '--output', 'twice', '--output', 'words', '--output', 'labels',
    '-o', '@OUTPUT0@', '--header', '@OUTPUT1@',
  ],
)

regex_tests = executable(
  'regex_tests',
  files('compiler/regex_test.cpp'),
  link_with: regex_library,
  dependencies: [kernels, re2, gtest],
  override_options: ['optimization=0'],
)
test('regex', regex_tests, args: '--gtest_brief=1', protocol: 'gtest', suite: 'unit', timeout: 300)

api_tests = executable(
  'api_tests',
  api_test_sources,
  files('runtime/strings_test.cpp', 'runtime/x86_test.cpp'),
  strings[1],
  cpp_args: plan_paths + ['-DTFC_STRINGS_PLAN="@0@"'.format(strings[0].full_path())],
  include_directories: root,
  link_whole: interposer,
  dependencies: [runtime, gtest, openmp, dependency('dl')],
  override_options: ['cpp_std=c++17', 'optimization=0'],
  kwargs: finds_onednn_backend,
)
test('api', api_tests, args: '--gtest_brief=1', env: patient, depends: digits, protocol: 'gtest', timeout: 600)

probe = executable(
  'probe',
  'runtime/probe.cpp',
  link_whole: interposer,
  cpp_args: plan_paths,
  include_directories: root,
  dependencies: [runtime, dependency('dl'), dependency('threads')],
  link_args: '-Wl,-z,now',
  override_options: ['cpp_std=c++17', 'optimization=0'],
  kwargs: finds_onednn_backend,
)

# The Python tests compile these themselves. They are here so that the linters see them.
static_library(
  'counted_allocations',
  files('aarch64/large_pages.c', 'helpers/counted_malloc.c', 'package/new_sizes.c'),
  c_args: ['-DCOUNTER=""', '-DLIBRARY=""'],
  dependencies: runtime,
  override_options: ['unity=off'],
  build_by_default: false,
)

subdir('compatibility')
subdir('races')

pytest = find_program('pytest', required: get_option('tests'))
if pytest.found()
  foreach suite, paths : {
    'command': ['command', 'compatibility', 'scripts'],
    'package': ['package/test_deploying.py', 'package/test_examples.py', 'package/test_header.py'],
    'slow': ['package/test_source_builds.py'],
  }
    test(
      suite,
      pytest,
      args: ['--quiet', '--numprocesses=logical', '--dist=worksteal', paths],
      env: patient + {'TFC_BUILD': meson.project_build_root(), 'PYTHONDONTWRITEBYTECODE': '1'},
      workdir: meson.current_source_dir(),
      depends: [tfc, tfc_run, libruntime, classify, probe, get_variable('triton_backend', [])],
      is_parallel: false,
      suite: suite,
      timeout: 3600,
    )
  endforeach
endif

add_test_setup('quick', exclude_suites: 'slow', is_default: true)
add_test_setup(
  'sanitized',
  exclude_suites: ['package', 'slow'],
  env: {'TFC_RANDOM_GRAPHS': '64', 'TFC_SANITIZED': '1'},
  timeout_multiplier: 3,
)
