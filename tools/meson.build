# The tests and the benchmarks run plans as the command does.
runner = declare_dependency(
  dependencies: [compiler, runtime_core],
  link_with: static_library('runner', files('array.cpp', 'npy.cpp', 'runner.cpp'), dependencies: kernels),
)

tfc = executable(
  'tfc',
  files('bench.cpp', 'compile.cpp', 'inspect.cpp', 'main.cpp', 'report.cpp', 'run.cpp', 'verify.cpp'),
  dependencies: [
    runner,
    dependency('CLI11', include_type: 'system'),
    dependency('indicators', include_type: 'system'),
    dependency('nlohmann_json', include_type: 'system'),
  ],
  install: true,
)
