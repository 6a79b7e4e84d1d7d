# The folders cmake, meson, c, detector and server are projects of their own, which tests/package
# builds against the package. They are compiled here too, so that the linters see them.
add_languages('c', native: false)
as_an_application = {'dependencies': runtime, 'override_options': ['cpp_std=c++17', 'unity=off']}

digits = custom_target(
  input: 'digits/digits.pb',
  output: ['digits.plan', 'digits.hpp', 'embedded.c'],
  command: [tfc, 'compile', '@INPUT@', '-o', '@OUTPUT0@', '--header', '@OUTPUT1@', '--embed', '@OUTPUT2@'],
)
detector = custom_target(
  input: 'detector/detector.pb',
  output: ['detector.plan', 'detector.hpp', 'embedded_detector.c'],
  command: [
    tfc, 'compile', '@INPUT@', '--input', 'frame=8..480x8..640',
    '-o', '@OUTPUT0@', '--header', '@OUTPUT1@', '--embed', '@OUTPUT2@',
  ],
)
generated += [digits, detector]

static_library(
  'examples',
  files('c/classify.c', 'cmake/classify.cpp', 'detector/detect.cpp', 'meson/classify.cpp', 'server/server.cpp'),
  digits[1],
  detector[1],
  build_by_default: false,
  kwargs: as_an_application,
)
subdir('digits')
