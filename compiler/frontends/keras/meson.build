# Meson looks for HDF5's C library only in a project that has C.
add_languages('c', native: false)

# It alone links libhdf5. Its limit on memory leaves no room for a sanitizer.
hdf5_reader = executable(
  'tfc-read-hdf5',
  'hdf5/reader.cpp',
  include_directories: root,
  dependencies: dependency('hdf5', method: 'pkg-config', language: 'c', include_type: 'system'),
  cpp_args: '-fno-sanitize=all',
  link_args: '-fno-sanitize=all',
  install: true,
  install_dir: get_option('libdir') / 'tfc',
  install_tag: 'runtime',
)
installed_reader = fs.relative_to(get_option('libdir') / 'tfc/tfc-read-hdf5', get_option('bindir'))

keras_library = static_library(
  'keras',
  files(
    'files/hdf5_file.cpp',
    'files/json_text.cpp',
    'files/model_files.cpp',
    'graph/flattening.cpp',
    'graph/input_layers.cpp',
    'graph/node_list.cpp',
    'keras.cpp',
    'layers/activations.cpp',
    'layers/attention.cpp',
    'layers/audio.cpp',
    'layers/categories.cpp',
    'layers/cells.cpp',
    'layers/convolution.cpp',
    'layers/core.cpp',
    'layers/formulas.cpp',
    'layers/images.cpp',
    'layers/layer_call.cpp',
    'layers/layer_table.cpp',
    'layers/merging.cpp',
    'layers/normalization.cpp',
    'layers/pooling.cpp',
    'layers/recurrent.cpp',
    'layers/reshaping.cpp',
    'layers/resizing.cpp',
    'layers/settings.cpp',
    'layers/traversal.cpp',
    'layers/windows.cpp',
    'model/architecture.cpp',
    'model/connections.cpp',
    'model/listed_weights.cpp',
    'model/weights_by_path.cpp',
    'operations/elementwise.cpp',
    'operations/indexing.cpp',
    'operations/network.cpp',
    'operations/operands.cpp',
    'operations/reducing.cpp',
    'operations/shaping.cpp',
  ),
  # Whatever reads Keras's files starts that program.
  link_depends: hdf5_reader,
  cpp_args: '-DTFC_INSTALLED_HDF5_READER="@0@"'.format(installed_reader),
  # It runs once for each node, so a shorter build is worth more than faster code.
  override_options: ['optimization=1'],
  dependencies: [
    kernels,
    dependency('nlohmann_json', include_type: 'system'),
    dependency('absl_strings', include_type: 'system'),
  ],
)
