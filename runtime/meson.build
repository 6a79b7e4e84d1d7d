public_headers = include_directories('include')

# The command and the tests use the runtime's classes directly.
runtime_core = declare_dependency(
  dependencies: fast_kernels,
  link_with: static_library(
    'runtime_core',
    files(
      'load/entry_loader.cpp',
      'load/loaded_plan.cpp',
      'load/loaded_weights.cpp',
      'load/ranged_step.cpp',
      'load/row_update.cpp',
      'load/stored_step.cpp',
      'load/upgrade.cpp',
      'load/validation.cpp',
      'load/variant_choice.cpp',
      'run/bindings.cpp',
      'run/executor.cpp',
      'run/instruction_loop.cpp',
      'run/interruption.cpp',
      'run/own_stack.cpp',
      'run/ports.cpp',
      'run/routine_cache.cpp',
      'run/size_values.cpp',
      'run/state.cpp',
      'run/string_ports.cpp',
    ),
    dependencies: kernels,
  ),
)

# A guest in any process: it brings its own C++ runtime and shows none of it. It binds its calls at
# once, so that no run has to, and stays loaded, since that runtime never frees what it starts with.
as_a_guest = ['-Wl,--gc-sections', '-Wl,-z,now', '-Wl,-z,nodelete']
only_the_api = ['-Wl,--version-script=' + meson.current_source_dir() / 'exports.map']
if not get_option('fuzzers')
  as_a_guest += cpp.get_supported_link_arguments('-static-libstdc++', '-static-libgcc')
endif
if not get_option('debug')
  # The C++ runtime's archive brings ten megabytes of it.
  as_a_guest += '-Wl,--strip-debug'
endif

# The C API. The shared library, the static archive and the plugins all have this same code inside.
inner_runtime = declare_dependency(
  include_directories: public_headers,
  link_whole: static_library(
    'runtime_api',
    files('api/context.cpp', 'api/errors.cpp', 'api/plan.cpp', 'api/state.cpp'),
    include_directories: public_headers,
    dependencies: kernels,
  ),
  dependencies: runtime_core,
)

libruntime = library(
  'runtime',
  'api/needs_glibc.cpp',
  dependencies: inner_runtime,
  link_args: as_a_guest + only_the_api,
  link_depends: 'exports.map',
  # The static archive takes its object by name.
  override_options: ['unity=off'],
  # Where it looks for the oneDNN back end.
  build_rpath: '$ORIGIN',
  install_rpath: '$ORIGIN',
  soversion: 1,
  install: true,
)
runtime = declare_dependency(include_directories: public_headers, link_with: libruntime)
meson.override_dependency('tfc-runtime', runtime)
install_headers(
  'include/tfc/runtime.h',
  'include/tfc/runtime.hpp',
  'include/tfc/string_views.hpp',
  'include/tfc/typed.hpp',
  subdir: 'tfc',
)

onednn = dependency(
  'dnnl',
  method: 'cmake',
  modules: 'DNNL::dnnl',
  version: '>=3.13',
  include_type: 'system',
  required: get_option('onednn'),
)
openmp = dependency('openmp', required: get_option('onednn'))
onednn_backend = []
if onednn.found() and openmp.found()
  onednn_backend = shared_library(
    'tfc_onednn',
    onednn_sources,
    onednn_handshake,
    dependencies: [kernels, onednn, openmp],
    link_args: as_a_guest + only_the_api,
    link_depends: 'exports.map',
    soversion: 1,
    install: true,
  )
endif

# For a program that links runtime_core, and so loads the back end itself.
finds_onednn_backend = {'build_rpath': '$ORIGIN/../runtime', 'link_depends': onednn_backend}
