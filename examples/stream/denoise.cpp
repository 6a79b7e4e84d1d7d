// denoise IN.wav OUT.wav: takes the hiss out of a recording, one frame at a time, as the callback
// of a sound card would.

#include <algorithm>
#include <cmath>
#include <iostream>

#include "gate.hpp"
#include "wav.hpp"

namespace {

constexpr float kFullScale = 32768;

/// Filters one channel in place. Nothing in here allocates, locks or calls the system.
void filter(Gate& gate, wav::Sound& sound, std::int64_t channel) {
  const std::int64_t channels = sound.format.channels;
  const std::int64_t length = static_cast<std::int64_t>(sound.samples.size()) / channels;
  const auto sample_at = [&](std::int64_t time) -> std::int16_t& {
    return sound.samples[time * channels + channel];
  };
  // The model looks ahead, so its output begins with some silence, which a file does without.
  std::int64_t written = -gate.delay_of_output_clean();
  const auto write_frame = [&] {
    for (const float sample : gate.output_clean()) {
      const float scaled = std::clamp(sample * kFullScale, -kFullScale, kFullScale - 1);
      if (written >= 0 && written < length)
        sample_at(written) = static_cast<std::int16_t>(std::lrint(scaled));
      ++written;
    }
  };

  gate.reset_state();
  for (std::int64_t read = 0; read < length;) {
    for (float& sample : gate.input_sound())
      sample = read < length ? static_cast<float>(sample_at(read++)) / kFullScale : 0;
    gate.run();
    write_frame();
  }
  while (gate.flush()) write_frame();
}

}  // namespace

int main(int count, char** arguments) try {
  if (count != 3) throw std::runtime_error("usage: denoise IN.wav OUT.wav");
  tfc::ContextOptions options;
  options.real_time = true;
  Gate gate(Gate::embedded_plan(), options);

  wav::Sound sound = wav::read(arguments[1]);
  for (std::int64_t channel = 0; channel < sound.format.channels; ++channel)
    filter(gate, sound, channel);
  wav::write(arguments[2], sound);
  std::cout << "frames of " << gate.input_sound().size() << " samples, with a delay of "
            << gate.delay_of_output_clean() << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
