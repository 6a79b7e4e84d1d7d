# The folders cmake, meson, c, detector, generate, server, stream and raspberry-pi are projects of their
# own, which the tests build against the package. They are compiled here too, for the linters.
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
story = custom_target(
  input: 'generate/story/saved_model.pb',
  output: ['story.plan', 'story.hpp', 'embedded_story.c'],
  command: [
    tfc, 'compile', '@INPUT@', '--bound', '256', '--entry', 'prefill', '--input', 'tokens=1..64', '--entry', 'decode',
    '-o', '@OUTPUT0@', '--header', '@OUTPUT1@', '--embed', '@OUTPUT2@',
  ],
)
gate = custom_target(
  input: 'stream/gate.pb',
  output: ['gate.plan', 'gate.hpp', 'embedded_gate.c'],
  command: [
    tfc, 'compile', '@INPUT@', '--input', 'sound=256', '--stream', 'sound=0',
    '-o', '@OUTPUT0@', '--header', '@OUTPUT1@', '--embed', '@OUTPUT2@',
  ],
)
generated += [digits, detector, story, gate]

static_library(
  'examples',
  files(
    'c/classify.c',
    'cmake/classify.cpp',
    'detector/detect.cpp',
    'generate/generate.cpp',
    'meson/classify.cpp',
    'server/server.cpp',
    'stream/denoise.cpp',
  ),
  digits[1],
  detector[1],
  story[1],
  gate[1],
  build_by_default: false,
  kwargs: as_an_application,
)
subdir('digits')
