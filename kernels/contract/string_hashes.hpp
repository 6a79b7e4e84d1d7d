// The hashes by which TensorFlow puts strings in buckets. Each gives TensorFlow's very bits.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace tfc {

/// Fingerprint64 of Pike's FarmHash.
std::uint64_t farm_hash(std::string_view text);
/// Aumasson and Bernstein's SipHash-2-4.
std::uint64_t sip_hash(std::string_view text, std::span<const std::uint64_t, 2> key);
/// Appleby's MurmurHash64A, with TensorFlow's seed.
std::uint64_t murmur_hash(std::string_view text);

}  // namespace tfc
