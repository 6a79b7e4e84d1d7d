# Each architecture has a leaf in platform/.
platform_leaves = {
  'aarch64': files('platform/arm64/control_word.cpp', 'platform/arm64/cpu.cpp'),
  'x86_64': files('platform/x86/control_word.cpp', 'platform/x86/cpu.cpp'),
}

support = declare_dependency(
  include_directories: root,
  link_with: static_library(
    'support',
    files('block_allocator.cpp', 'buffer.cpp', 'checksum.cpp', 'difference.cpp', 'failure.cpp'),
    files('file.cpp', 'memory.cpp'),
    files('platform/anonymous_pages.cpp', 'platform/pages.cpp'),
    platform_leaves[host_machine.cpu_family()],
    include_directories: root,
    dependencies: xxhash,
  ),
)
