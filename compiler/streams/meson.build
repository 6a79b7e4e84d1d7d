# A library of its own, since few programs need it.
streams = declare_dependency(
  link_with: static_library(
    'streams',
    files(
      'any_length/accumulation.cpp',
      'any_length/any_length.cpp',
      'any_length/attention.cpp',
      'any_length/edges.cpp',
      'any_length/excerpt.cpp',
      'any_length/item_by_item.cpp',
      'any_length/recurrence.cpp',
      'any_length/signal_sizes.cpp',
      'any_length/stream.cpp',
      'any_length/time_loop.cpp',
      'any_length/translation.cpp',
      'any_length/windows.cpp',
      'fixed_window/fixed_window.cpp',
      'fixed_window/stable_items.cpp',
      'fixed_window/window_cost.cpp',
      'frame/byte_codes.cpp',
      'frame/frame_graph.cpp',
      'frame/history.cpp',
      'frame/slide.cpp',
      'frame/time_axis.cpp',
      'streams.cpp',
    ),
    dependencies: compiler,
    # As the compiler is. The linker may take a shared template from either, for the whole program.
    override_options: get_option('compiler') ? [] : ['optimization=0'],
    build_by_default: false,
  ),
)
