tflite_schemas = custom_target(
  input: ['file/schema.fbs', 'packaging/metadata.fbs'],
  output: ['schema_generated.h', 'metadata_generated.h'],
  command: [find_program('flatc'), '--cpp', '--cpp-std', 'c++17', '--scoped-enums', '-o', '@OUTDIR@', '@INPUT@'],
)
generated += tflite_schemas

tflite_library = static_library(
  'tflite',
  tflite_schemas,
  files(
    'file/constants.cpp',
    'file/file.cpp',
    'file/options.cpp',
    'graph/quantized_parts.cpp',
    'graph/subgraph_copy.cpp',
    'graph/tables.cpp',
    'graph/translation.cpp',
    'lowering/detection.cpp',
    'lowering/elementwise.cpp',
    'lowering/integer_layers.cpp',
    'lowering/mediapipe.cpp',
    'lowering/movement.cpp',
    'lowering/products.cpp',
    'lowering/recurrent.cpp',
    'lowering/reductions.cpp',
    'lowering/sequences.cpp',
    'lowering/stablehlo.cpp',
    'lowering/structure.cpp',
    'lowering/tables.cpp',
    'ops/op_table.cpp',
    'ops/operator_context.cpp',
    'ops/quantized_values.cpp',
    'packaging/bundle.cpp',
    'packaging/metadata.cpp',
    'tflite.cpp',
  ),
  cpp_args: [
    # No text is read as a number here, so the headers need not link FlatBuffers' library for a locale.
    '-DFLATBUFFERS_LOCALE_INDEPENDENT=0',
    # GCC 15 reports this of std::vector's own code, depending on what it inlines.
    cpp.get_supported_arguments('-Wno-free-nonheap-object'),
  ],
  # It runs once for each node, so a shorter build is worth more than faster code.
  override_options: ['optimization=1'],
  dependencies: kernels,
)
