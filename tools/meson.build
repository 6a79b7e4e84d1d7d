# The tests and the benchmarks run plans as the command does.
runner = declare_dependency(
  dependencies: [compiler, runtime_core],
  link_with: static_library(
    'runner',
    files('arrays/array.cpp', 'arrays/npy.cpp', 'arrays/runner.cpp'),
    dependencies: kernels,
    build_by_default: false,
  ),
)

if not get_option('compiler')
  subdir_done()
endif

subdir('reports/html')

json = dependency('nlohmann_json', include_type: 'system')
to_includedir = fs.relative_to(get_option('includedir'), get_option('bindir'))
to_libdir = fs.relative_to(get_option('libdir'), get_option('bindir'))

tfc = executable(
  'tfc',
  files(
    'arrays/samples.cpp',
    'command_line/command_line.cpp',
    'command_line/compile_flags.cpp',
    'command_line/flag_values.cpp',
    'command_line/flags.cpp',
    'command_line/help.cpp',
    'commands/bench.cpp',
    'commands/compile.cpp',
    'commands/compile_arguments.cpp',
    'commands/destinations.cpp',
    'commands/inspect.cpp',
    'commands/inspect_model.cpp',
    'commands/inspect_plan.cpp',
    'commands/ops.cpp',
    'commands/run.cpp',
    'commands/run_arguments.cpp',
    'commands/targets.cpp',
    'commands/verify.cpp',
    'commands/where.cpp',
    'headers/build_files.cpp',
    'headers/cpp_text.cpp',
    'headers/header.cpp',
    'main.cpp',
    'messages/messages.cpp',
    'messages/progress_line.cpp',
    'messages/refusal.cpp',
    'reports/dataflow.cpp',
    'reports/html/report.cpp',
    'reports/layer_names.cpp',
    'reports/listing.cpp',
    'reports/metadata.cpp',
    'reports/onednn_usage.cpp',
    'reports/precision.cpp',
    'reports/profile.cpp',
    'reports/sized_step.cpp',
    'reports/slow_steps.cpp',
    'reports/step_text.cpp',
    'reports/summary.cpp',
    'reports/table.cpp',
    'reports/variants.cpp',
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
