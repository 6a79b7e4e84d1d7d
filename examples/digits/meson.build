classify = executable('classify', 'classify.cpp', dependencies: runtime, override_options: ['cpp_std=c++17'])
