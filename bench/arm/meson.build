# qemu has the functions that the plugin calls.
shared_module('recorder', 'recorder/recorder.cpp', include_directories: root, dependencies: json)
