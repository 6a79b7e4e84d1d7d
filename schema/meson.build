schema_headers = custom_target(
  input: ['ops.fbs', 'plan.fbs'],
  output: ['ops_generated.h', 'plan_generated.h'],
  command: [find_program('python3'), files('generate.py'), find_program('flatc'), '@OUTDIR@', '@INPUT@'],
)
generated += schema_headers

schema = declare_dependency(
  sources: schema_headers,
  dependencies: [support, flatbuffers],
  link_with: static_library(
    'schema',
    schema_headers,
    files(
      'functions.cpp',
      'layout.cpp',
      'ops.cpp',
      'plan_file.cpp',
      'rules/arithmetic.cpp',
      'rules/control.cpp',
      'rules/examples.cpp',
      'rules/matrix_products.cpp',
      'rules/movement.cpp',
      'rules/rules.cpp',
      'rules/segments.cpp',
      'rules/strings.cpp',
      'rules/windows.cpp',
      'sizes/dim.cpp',
      'sizes/polynomial.cpp',
      'sizes/range_search.cpp',
      'sizes/size_table.cpp',
      'sizes/spelling.cpp',
      'types.cpp',
      'window.cpp',
    ),
    dependencies: [support, flatbuffers],
  ),
)
