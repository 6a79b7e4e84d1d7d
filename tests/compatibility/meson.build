# Programs of released manuals, which every later release must build and run unchanged.
first_program = executable('first_program', 'format1/program.c', dependencies: runtime)
test('first_program', first_program, args: files('format1/resource_variables.plan'))

programs = 'format1_227c43a/programs'
generated_anew = []
foreach model : [
  ['lookup', 'lookup.pbtxt', ['--input=ids=1..4x3', '--class=tables::Lookup']],
  ['totals', 'totals/saved_model.pbtxt', []],
]
  generated_anew += custom_target(
    input: programs / model[1],
    output: [model[0] + '.plan', model[0] + '.hpp'],
    command: [tfc, 'compile', '@INPUT@', '--output=y', model[2], '-o', '@OUTPUT0@', '--header', '@OUTPUT1@'],
  )
endforeach
generated += generated_anew

# With the release's own headers, a program stands for a binary that was built back then.
builds = {
  'c': ['program.c', runtime],
  'cpp': ['program.cpp', runtime],
  'generated': ['generated.cpp', declare_dependency(sources: generated_anew, dependencies: runtime)],
  'kept_classes': [
    'generated.cpp',
    declare_dependency(include_directories: include_directories(programs / 'classes'), dependencies: runtime),
  ],
}
released_headers = declare_dependency(
  include_directories: include_directories(programs / 'include', programs / 'classes'),
  link_with: libruntime,
)
builds += {
  'c_binary': ['program.c', released_headers],
  'cpp_binary': ['program.cpp', released_headers],
  'generated_binary': ['generated.cpp', released_headers],
}
foreach name, build : builds
  program = executable(
    'released_' + name,
    programs / build[0],
    dependencies: build[1],
    implicit_include_directories: name == 'generated',
    override_options: ['cpp_std=c++17', 'optimization=0', 'unity=off'],
  )
  test('released_' + name, program, workdir: meson.current_source_dir() / programs)
endforeach
