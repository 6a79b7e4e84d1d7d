arrays = declare_dependency(
  dependencies: kernels,
  link_with: static_library(
    'arrays',
    files('arrays/array.cpp', 'arrays/inputs.cpp', 'arrays/interned_string.cpp', 'arrays/npy.cpp', 'arrays/signals.cpp'),
    dependencies: kernels,
    build_by_default: false,
  ),
)

# The tests and the benchmarks run plans as the command does.
runner = declare_dependency(
  dependencies: [arrays, compiler, runtime_core],
  link_with: static_library('runner', 'arrays/runner.cpp', dependencies: kernels, build_by_default: false),
)

# A build of the runtime alone may lack these, and then has no tfc-run.
cli11 = dependency('CLI11', include_type: 'system', required: get_option('compiler'))
json = dependency('nlohmann_json', include_type: 'system', required: get_option('compiler'))
if not cli11.found() or not json.found()
  subdir_done()
endif

# All of tfc-run, which tfc shares. It reaches plans through the C API alone.
running = declare_dependency(
  dependencies: [arrays, cli11, json],
  link_with: static_library(
    'running',
    files(
      'command_line/exit_status.cpp',
      'command_line/flag_values.cpp',
      'command_line/flags.cpp',
      'command_line/run_flags.cpp',
      'command_line/runner_line.cpp',
      'commands/bound_context.cpp',
      'commands/destinations.cpp',
      'commands/run.cpp',
      'commands/run_arguments.cpp',
      'messages/messages.cpp',
      'messages/refusal.cpp',
      'reports/table.cpp',
      'reports/timing.cpp',
    ),
    include_directories: public_headers,
    dependencies: [kernels, cli11, json],
    # It runs once for each flag or port, so a shorter build is worth more than faster code.
    override_options: ['optimization=1'],
  ),
)

to_libdir = fs.relative_to(get_option('libdir'), get_option('bindir'))
tfc_run = executable(
  'tfc-run',
  'runner_main.cpp',
  dependencies: [running, runtime],
  link_args: as_a_guest,
  install: true,
  install_rpath: '$ORIGIN' / to_libdir,
)

if not get_option('compiler')
  subdir_done()
endif

subdir('reports/html')

to_includedir = fs.relative_to(get_option('includedir'), get_option('bindir'))

tfc = executable(
  'tfc',
  files(
    'arrays/samples.cpp',
    'command_line/command_line.cpp',
    'command_line/compile_flags.cpp',
    'command_line/help.cpp',
    'commands/bench.cpp',
    'commands/compile.cpp',
    'commands/compile_arguments.cpp',
    'commands/inspect.cpp',
    'commands/inspect_model.cpp',
    'commands/inspect_plan.cpp',
    'commands/loading.cpp',
    'commands/ops.cpp',
    'commands/targets.cpp',
    'commands/verify.cpp',
    'commands/verify_stream.cpp',
    'commands/where.cpp',
    'headers/build_files.cpp',
    'headers/cpp_text.cpp',
    'headers/header.cpp',
    'main.cpp',
    'messages/progress_line.cpp',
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
    'reports/variants.cpp',
  ),
  cpp_args: ['-DTFC_INCLUDE_FOLDER="@0@"'.format(to_includedir), '-DTFC_LIBRARY_FOLDER="@0@"'.format(to_libdir)],
  dependencies: [streams, runner, running, inner_runtime, dependency('indicators', include_type: 'system')],
  install: true,
  install_rpath: '$ORIGIN' / to_libdir,
  kwargs: finds_onednn_backend,
)
meson.override_find_program('tfc', tfc)
