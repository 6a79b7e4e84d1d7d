python.install_sources(
  '__init__.py',
  '__main__.py',
  '_arrays.py',
  '_compiling/__init__.py',
  '_compiling/command.py',
  '_compiling/compiler.py',
  '_compiling/exporting.py',
  '_compiling/flags.py',
  '_compiling/npy.py',
  '_compiling/samples.py',
  '_context.py',
  '_errors.py',
  '_folders.py',
  '_native.pyi',
  '_plan.py',
  '_ports.py',
  'py.typed',
  subdir: 'tfc',
  preserve_path: true,
)

toolchain = fs.parent(fs.parent(find_program('flatc').full_path()))
assert(
  fs.is_dir(toolchain / 'conda-meta'),
  'the wheel bundles the libraries of environment.yml; build it with ./dev within pip install ...',
)
custom_target(
  input: native,
  output: ['_native.abi3.so', 'prefix'],
  command: [python, files('../../scripts/stage_wheel.py'), toolchain, meson.project_build_root(), '@INPUT@', '@OUTPUT@'],
  depends: [tfc, tfc_run, libruntime, onednn_backend, triton_backend],
  build_always_stale: true,
  install: true,
  install_dir: python.get_install_dir() / 'tfc',
  install_tag: 'python-runtime',
)
