support = declare_dependency(
  include_directories: root,
  link_with: static_library(
    'support',
    files('buffer.cpp', 'checksum.cpp', 'failure.cpp', 'file.cpp', 'memory.cpp', 'platform/pages.cpp'),
    include_directories: root,
    dependencies: xxhash,
  ),
)
