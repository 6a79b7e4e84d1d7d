project(
  'tfc',
  'cpp',
  version: '0.2.0',
  license: 'Apache-2.0',
  meson_version: '>=1.8',
  default_options: [
    'cpp_std=c++23',
    'optimization=2',
    'debug=false',
    'warning_level=2',
    'cpp_debugstl=false',
    'b_ndebug=true',
    'pkgconfig.relocatable=true',
    # Most of a small source's time goes to its headers, which a unity build reads once for many.
    'unity=on',
    'unity_size=20',
  ],
)

add_project_arguments(
  # Designated initializers leave the other members at their defaults.
  '-Wno-missing-field-initializers',
  # Integer ops wrap and float ops round one by one, as in TensorFlow.
  '-fwrapv',
  '-ffp-contract=off',
  '-fvisibility=hidden',
  '-fvisibility-inlines-hidden',
  '-ffunction-sections',
  '-fdata-sections',
  '-DTFC_VERSION="@0@"'.format(meson.project_version()),
  language: 'cpp',
)

if host_machine.cpu_family() == 'aarch64'
  # Its systems have pages of 4, 16 or 64 kB.
  add_project_link_arguments('-Wl,-z,max-page-size=65536', language: 'cpp')
  # GCC notes where its calling convention once changed.
  add_project_arguments('-Wno-psabi', language: 'cpp')
endif

if get_option('fuzzers')
  add_project_arguments(
    '-fno-sanitize-recover=all',
    # It reads the bytes before a function, and generated code has none.
    '-fno-sanitize=function',
    '-fsanitize-ignorelist=' + meson.current_source_dir() / 'fuzz/unchecked.txt',
    '-D_GLIBCXX_ASSERTIONS',
    # These keep the layouts and the symbols that GCC gave Abseil and Protocol Buffers.
    '-DNDEBUG_SANITIZER',
    '-fclang-abi-compat=17',
    # These shorten the build.
    '-fsanitize-address-outline-instrumentation',
    '-fsanitize-address-use-after-return=never',
    language: 'cpp',
  )
endif
if get_option('fuzz_coverage')
  add_project_arguments(
    '-fsanitize=fuzzer-no-link',
    '-fsanitize-coverage-ignorelist=' + meson.current_source_dir() / 'fuzz/uncovered.txt',
    language: 'cpp',
  )
endif

fs = import('fs')
cpp = meson.get_compiler('cpp')
root = include_directories('.')
flatbuffers = dependency('flatbuffers', include_type: 'system').partial_dependency(includes: true, compile_args: true)
xbyak = dependency('xbyak', method: 'cmake', include_type: 'system', required: host_machine.cpu_family() == 'x86_64')
eigen = dependency('eigen3', include_type: 'system')
xxhash = dependency('libxxhash', include_type: 'system').partial_dependency(includes: true, compile_args: true)

generated = []
subdir('support')
subdir('schema')
subdir('kernels')
subdir('runtime')
subdir('packaging')
subdir('compiler')
subdir('tools')
if not get_option('compiler')
  if meson.is_cross_build() and not meson.is_subproject()
    subdir('python')
  endif
  if get_option('b_sanitize') == 'thread'
    subdir('tests/races')
  elif get_option('gtest_source') != ''
    subdir('tests')
  endif
  subdir_done()
endif
if meson.is_subproject()
  subdir_done()
endif

# The sanitizers' runtimes would have to be in the programs that load these two.
if not get_option('fuzzers')
  subdir('triton')
  subdir('python')
endif
if get_option('wheel')
  subdir_done()
endif

subdir('examples')
subdir('tests')
if not get_option('fuzzers')
  subdir('bench')
endif
subdir('fuzz')

alias_target('generated', generated)
