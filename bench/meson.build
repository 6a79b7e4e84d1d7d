executable('many_cores', 'many_cores.cpp', dependencies: runner, kwargs: finds_onednn_backend)
executable('decoding', 'decoding.cpp', dependencies: [runtime, dependency('threads')])
executable('framing', 'framing.cpp', dependencies: runtime)

benchmark = dependency('benchmark', include_type: 'system', required: get_option('benchmarks'))
if benchmark.found()
  executable('microbenchmarks', 'microbenchmarks.cpp', dependencies: [test_support, benchmark], kwargs: finds_onednn_backend)
endif

subdir('arm')
