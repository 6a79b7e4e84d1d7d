python = import('python').find_installation(pure: false, required: get_option('wheel'))
if not python.found()
  subdir_done()
endif
numpy = dependency('numpy', include_type: 'system', required: get_option('wheel'))
if not numpy.found()
  subdir_done()
endif

# The tests use it as a user does, from the wheel. A cross build gives the wheel for AArch64 its
# module, and any other build has it only for the linters.
native = python.extension_module(
  '_native',
  files(
    'native/array_context.cpp',
    'native/arrays.cpp',
    'native/module.cpp',
    'native/objects.cpp',
    'native/plan.cpp',
    'native/strings.cpp',
    'native/without_gil.cpp',
  ),
  cpp_args: [
    '-DPY_SSIZE_T_CLEAN',
    '-DNPY_NO_DEPRECATED_API=NPY_1_7_API_VERSION',
    '-DNPY_TARGET_VERSION=NPY_1_23_API_VERSION', # the oldest that pyproject.toml allows
  ],
  dependencies: [inner_runtime, numpy, python.dependency(include_type: 'system')],
  limited_api: '3.10',
  link_args: as_a_guest + [
    '-Wl,--version-script=' + meson.current_source_dir() / 'native/exports.map',
    '-Wl,--wrap=__gxx_personality_v0', # see without_gil.cpp
  ],
  link_depends: 'native/exports.map',
)
if get_option('wheel')
  subdir('tfc')
endif
