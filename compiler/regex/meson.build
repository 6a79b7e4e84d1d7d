re2 = dependency('re2', include_type: 'system')

regex_library = static_library(
  'regex',
  files('analysis.cpp', 'classes.cpp', 'instructions.cpp', 'program.cpp', 'syntax.cpp', 'table.cpp'),
  dependencies: [schema, re2],
  override_options: ['optimization=1'],
)
