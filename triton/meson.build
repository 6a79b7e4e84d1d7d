# It has the runtime inside, so that it is one file wherever it is copied.
triton_backend = shared_module(
  'triton_tfc',
  files(
    'cancellation.cpp',
    'configuration.cpp',
    'entry_points.cpp',
    'first_dimension.cpp',
    'framing.cpp',
    'instance.cpp',
    'last_frame.cpp',
    'model.cpp',
    'parameters.cpp',
    'poller.cpp',
    'request.cpp',
    'sequences.cpp',
    'served_port.cpp',
    'server.cpp',
  ),
  dependencies: [inner_runtime, json],
  link_args: as_a_guest + ['-Wl,--version-script=' + meson.current_source_dir() / 'exports.map'],
  link_depends: 'exports.map',
  install: true,
  install_dir: get_option('libdir') / 'triton/tfc',
  install_tag: 'runtime',
  # Where it looks for the oneDNN back end.
  install_rpath: '$ORIGIN:$ORIGIN/../..',
)
