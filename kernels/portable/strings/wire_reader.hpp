// Reads Protocol Buffers' wire format from bytes that nothing has checked.
#pragma once

#include <cstdint>
#include <string_view>

namespace tfc::portable {

enum class WireType : std::uint8_t { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };

/// The first byte of a field whose number is below 16.
constexpr char wire_tag(int field, WireType type) {
  return static_cast<char>(field * 8 + static_cast<int>(type));
}

/// Once it has met anything malformed, it is at its end and gives only zeros and empty bytes.
class WireReader {
 public:
  explicit WireReader(std::string_view bytes) : rest_(bytes) {}

  bool is_at_end() const { return rest_.empty(); }
  bool is_malformed() const { return is_malformed_; }
  /// Whether it has read all its bytes, and they were sound.
  bool is_done() const { return is_at_end() && !is_malformed_; }
  const char* position() const { return rest_.data(); }

  /// Reads the tag if it comes next.
  bool accept(char tag) {
    if (!rest_.starts_with(tag)) return false;
    rest_.remove_prefix(1);
    return true;
  }
  void expect(char tag) {
    if (!accept(tag)) refuse();
  }
  void refuse() {
    is_malformed_ = true;
    rest_.remove_prefix(rest_.size());
  }

  std::uint64_t varint() {
    constexpr unsigned kGoesOn = 0x80;
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && !rest_.empty(); shift += 7) {
      const auto byte = static_cast<unsigned char>(rest_.front());
      rest_.remove_prefix(1);
      value |= std::uint64_t{byte % kGoesOn} << shift;
      if (byte < kGoesOn) return value;
    }
    refuse();
    return 0;
  }
  std::string_view bytes(std::uint64_t count) {
    if (count > rest_.size()) refuse();
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }
  /// A length, and then that many bytes.
  std::string_view delimited() { return bytes(varint()); }

  /// Returns the field's tag.
  std::uint32_t skip_field() {
    const auto tag = static_cast<std::uint32_t>(varint());
    switch (static_cast<WireType>(tag % 8)) {
      case WireType::kVarint: varint(); break;
      case WireType::kFixed64: bytes(sizeof(std::uint64_t)); break;
      case WireType::kDelimited: delimited(); break;
      case WireType::kFixed32: bytes(sizeof(std::uint32_t)); break;
      default: refuse();
    }
    return tag;
  }

 private:
  std::string_view rest_;
  bool is_malformed_ = false;
};

}  // namespace tfc::portable
