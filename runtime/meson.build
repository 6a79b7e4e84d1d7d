public_headers = include_directories('include')

# The command and the tests use the runtime's classes directly.
runtime_core = declare_dependency(
  dependencies: kernels,
  link_with: static_library(
    'runtime_core',
    files('executor.cpp', 'loaded_plan.cpp', 'state.cpp', 'stored_step.cpp', 'validation.cpp'),
    dependencies: kernels,
  ),
)

libruntime = library(
  'runtime',
  'c_api.cpp',
  include_directories: public_headers,
  dependencies: runtime_core,
  link_args: ['-Wl,--gc-sections', '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map'],
  link_depends: 'exports.map',
  soversion: 1,
  install: true,
)
runtime = declare_dependency(include_directories: public_headers, link_with: libruntime)
meson.override_dependency('tfc-runtime', runtime)
install_headers('include/tfc/runtime.h', 'include/tfc/runtime.hpp', 'include/tfc/typed.hpp', subdir: 'tfc')
