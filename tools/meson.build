# The tests and the benchmarks run plans as the command does.
runner = declare_dependency(
  dependencies: [compiler, runtime_core],
  link_with: static_library('runner', files('arrays/array.cpp', 'arrays/npy.cpp', 'arrays/runner.cpp'), dependencies: kernels),
)

subdir('html')

json = dependency('nlohmann_json', include_type: 'system')
to_includedir = fs.relative_to(get_option('includedir'), get_option('bindir'))
to_libdir = fs.relative_to(get_option('libdir'), get_option('bindir'))

tfc = executable(
  'tfc',
  files(
    'bench.cpp',
    'build_files.cpp',
    'compile.cpp',
    'cpp_text.cpp',
    'dataflow.cpp',
    'flag_values.cpp',
    'header.cpp',
    'html_report.cpp',
    'inspect.cpp',
    'inspect_model.cpp',
    'inspect_plan.cpp',
    'main.cpp',
    'onednn_usage.cpp',
    'paths.cpp',
    'precision_report.cpp',
    'profile.cpp',
    'report.cpp',
    'run.cpp',
    'samples.cpp',
    'sized_step.cpp',
    'slow_steps.cpp',
    'usage.cpp',
    'verify.cpp',
    'where.cpp',
  ),
  cpp_args: ['-DTFC_INCLUDE_FOLDER="@0@"'.format(to_includedir), '-DTFC_LIBRARY_FOLDER="@0@"'.format(to_libdir)],
  dependencies: [
    runner,
    dependency('CLI11', include_type: 'system'),
    dependency('indicators', include_type: 'system'),
    json,
  ],
  install: true,
  install_rpath: '$ORIGIN' / to_libdir,
  kwargs: finds_onednn_backend,
)
meson.override_find_program('tfc', tfc)
