# meson setup build && ninja -C build && build/classify build/digits.plan < ../digits/samples.txt
project('classify', 'cpp', default_options: ['cpp_std=c++17'])

runtime = dependency('tfc-runtime')
isa = host_machine.cpu_family() == 'aarch64' ? 'aarch64' : 'x86-64'

digits = custom_target(
  input: '../digits/digits.pb',
  output: ['digits.plan', 'digits.hpp'],
  depfile: 'digits.d',
  command: [
    [find_program('tfc', native: true), 'compile', '@INPUT@', '--input', 'image=1x8x8x1', '--isa', isa],
    ['-o', '@OUTPUT0@', '--header', '@OUTPUT1@', '--depfile', '@DEPFILE@'],
  ],
)

executable('classify', 'classify.cpp', digits[1], dependencies: runtime)
