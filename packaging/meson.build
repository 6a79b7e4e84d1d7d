import('pkgconfig').generate(
  libruntime,
  name: 'tfc-runtime',
  # For a program in C.
  libraries_private: ['-lstdc++', '-lm'],
  description: 'Runs the plans that tfc compiles from TensorFlow models',
  variables: {'bindir': '${prefix}' / get_option('bindir')},
)

# As --isa spells it.
architecture = host_machine.cpu_family().replace('_', '-')

cmake_dir = get_option('libdir') / 'cmake/tfc'
cmake_paths = {}
foreach folder : ['bindir', 'includedir', 'libdir', 'datadir']
  cmake_paths += {
    folder.to_upper(): fs.relative_to(get_option('prefix') / get_option(folder), get_option('prefix') / cmake_dir),
  }
endforeach
configure_file(
  input: 'tfc-config.cmake.in',
  output: 'tfc-config.cmake',
  configuration: cmake_paths + {
    'ARCHITECTURE': architecture,
    'IS_STATIC': (get_option('default_library') == 'static').to_int(),
    'HAS_COMPILER': get_option('compiler').to_int(),
  },
  format: 'cmake@',
  install_dir: cmake_dir,
  install_tag: 'devel',
)
# Meson's own version file has a name that CMake does not pair with ours, and no install tag.
configure_file(
  input: 'tfc-config-version.cmake.in',
  output: 'tfc-config-version.cmake',
  configuration: {'ARCHITECTURE': architecture, 'VERSION': meson.project_version()},
  format: 'cmake@',
  install_dir: cmake_dir,
  install_tag: 'devel',
)
install_data('tfc-add-model.cmake', 'tfc-install.cmake', install_dir: cmake_dir, install_tag: 'devel')
licence_dir = get_option('datadir') / 'licenses/tfc'
install_data('../LICENSE', install_dir: licence_dir, install_tag: 'doc')
install_subdir('licenses', install_dir: licence_dir / 'third-party', strip_directory: true, install_tag: 'doc')
