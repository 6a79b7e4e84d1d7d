// Reads and writes WAV files of 16-bit samples, on a little-endian machine.
#pragma once

#include <array>
#include <cstdint>
#include <fstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace wav {

struct Format {
  std::uint16_t coding;
  std::uint16_t channels;
  std::uint32_t sample_rate;
  std::uint32_t bytes_per_second;
  std::uint16_t block_bytes;
  std::uint16_t bits;
};

struct Sound {
  Format format;
  /// One of each channel in turn.
  std::vector<std::int16_t> samples;
};

inline Sound read(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  const auto read_into = [&](auto& value) {
    return static_cast<bool>(file.read(reinterpret_cast<char*>(&value), sizeof value));
  };
  std::array<char, 12> riff = {};
  read_into(riff);
  const bool is_wav = std::string_view(&riff[8], 4) == "WAVE";
  Sound sound = {};
  std::array<char, 4> name = {};
  for (std::uint32_t bytes = 0; is_wav && read_into(name) && read_into(bytes);) {
    const std::string_view chunk(name.data(), name.size());
    const std::streamoff next = std::streamoff(file.tellg()) + bytes + bytes % 2;
    if (chunk == "fmt ") read_into(sound.format);
    if (chunk == "data" && sound.format.bits == 16 && sound.format.channels > 0) {
      // A recorder that writes to a pipe claims more bytes than follow.
      for (std::int16_t sample = 0; sound.samples.size() < bytes / 2 && read_into(sample);)
        sound.samples.push_back(sample);
      return sound;
    }
    file.seekg(next);
  }
  throw std::runtime_error(path + " is no readable WAV file of 16-bit samples");
}

inline void write(const std::string& path, const Sound& sound) {
  std::ofstream file(path, std::ios::binary);
  const auto put = [&](const auto& value) {
    file.write(reinterpret_cast<const char*>(&value), sizeof value);
  };
  const auto bytes = static_cast<std::uint32_t>(2 * sound.samples.size());
  Format format = sound.format;
  format.coding = 1;
  file << "RIFF";
  put(std::uint32_t{bytes + 36});
  file << "WAVEfmt ";
  put(std::uint32_t{sizeof format});
  put(format);
  file << "data";
  put(bytes);
  for (const std::int16_t sample : sound.samples) put(sample);
  if (!file.flush()) throw std::runtime_error("cannot write " + path);
}

}  // namespace wav
