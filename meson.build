project(
  'tfc',
  'cpp',
  version: '0.1.0',
  meson_version: '>=1.3',
  default_options: ['cpp_std=c++23', 'optimization=2', 'debug=false', 'warning_level=2', 'cpp_debugstl=false', 'b_ndebug=true'],
)

add_project_arguments(
  # Designated initializers leave the other members at their defaults.
  '-Wno-missing-field-initializers',
  # Integer ops wrap and float ops round one by one, as in TensorFlow.
  '-fwrapv',
  '-ffp-contract=off',
  '-fvisibility=hidden',
  '-fvisibility-inlines-hidden',
  '-ffunction-sections',
  '-DTFC_VERSION="@0@"'.format(meson.project_version()),
  language: 'cpp',
)

root = include_directories('.')
flatbuffers = dependency('flatbuffers', include_type: 'system').partial_dependency(includes: true, compile_args: true)
onednn = dependency('dnnl', method: 'cmake', modules: 'DNNL::dnnl', version: '>=3.13', include_type: 'system')
xbyak = dependency('xbyak', method: 'cmake', include_type: 'system')
eigen = dependency('eigen3', include_type: 'system')
xxhash = dependency('libxxhash', include_type: 'system').partial_dependency(includes: true, compile_args: true)
openmp = dependency('openmp')

generated = []
subdir('support')
subdir('schema')
subdir('kernels')
subdir('runtime')
subdir('compiler')
subdir('tools')
subdir('examples/digits')
subdir('tests')
subdir('bench')

alias_target('generated', generated)
