# Any build knows these targets, so that clang-tidy does; only the sanitizer build makes them.
fuzz_dependencies = [test_support, protobuf, crc32c, leveldb, json, re2]
fuzz_support = static_library(
  'fuzz_support',
  files(
    'guarded_run.cpp',
    'message_mutation.cpp',
    'model_trial.cpp',
    'op_trial.cpp',
    'plan_mutation.cpp',
    'target.cpp',
    'tflite_mutation.cpp',
  ),
  tflite_schemas,
  protos[0],
  protos[1],
  dependencies: fuzz_dependencies,
  build_by_default: false,
)

foreach name : ['example', 'graph', 'keras', 'npy', 'plan', 'saved_model', 'strings', 'tflite']
  fuzzer = executable(
    name + '_fuzzer',
    name + '_fuzzer.cpp',
    protos[0],
    protos[1],
    link_with: fuzz_support,
    link_args: '-fsanitize=fuzzer',
    dependencies: fuzz_dependencies,
    build_by_default: get_option('fuzzers'),
    kwargs: finds_onednn_backend,
  )
  findings = meson.current_source_dir() / 'findings' / name
  if get_option('fuzzers') and fs.is_dir(findings)
    test(name + '_findings', fuzzer, args: ['-runs=0', '-timeout=60', findings], timeout: 300)
  endif
endforeach
