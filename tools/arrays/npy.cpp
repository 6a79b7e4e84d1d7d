#include <algorithm>
#include <bit>
#include <cstring>
#include <optional>
#include <ranges>
#include <regex>
#include <utility>

#include "kernels/copy/copier.hpp"
#include "support/failure.hpp"
#include "support/file.hpp"
#include "tools/arrays/array.hpp"

namespace tfc {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr std::size_t kLongestHeader = 4096;
constexpr std::string_view kNotPlain =
    "the file does not hold a plain array; save one with numpy.save";

/// NumPy has no bfloat16 of its own, and saves ml_dtypes' as two raw bytes.
std::string code_of(DType dtype) {
  const char kind = dtype == DType::Bool       ? 'b'
                    : dtype == DType::BF16     ? 'V'
                    : dtype == DType::C64      ? 'c'
                    : is_float(dtype)          ? 'f'
                    : is_signed_integer(dtype) ? 'i'
                                               : 'u';
  return text("{}{}", kind, size_of(dtype));
}

/// What a file's header says of each element.
struct Element {
  DType dtype = DType::F32;
  Int bytes = 0;
  /// Of each number or character in it.
  Int unit_bytes = 1;
  bool is_big_endian = false;
  /// Whether a string's size follows it.
  bool has_size = false;
};

Element element_of(const std::string& code) {
  require(code != "O",
          "the array holds Python objects, which NumPy saves as a pickle; convert bytes with "
          "astype('S'), and text with numpy.array(array.tolist(), 'U')");
  if (std::regex_match(code, std::regex(R"([SU][1-9]\d{0,8})"))) {
    const Int unit_bytes = code[0] == 'U' ? sizeof(char32_t) : 1;
    return {DType::String, unit_bytes * std::stoll(code.substr(1)), unit_bytes};
  }
  for (const DType dtype : schema::EnumValuesDType()) {
    if (dtype != DType::String && code_of(dtype) == code)
      return {dtype, size_of(dtype), size_of(real_part_of(dtype))};
  }
  fail("NumPy's dtype '{}' is not supported; convert the array with astype", code);
}

Element element_in(const std::string& header) {
  std::smatch match;
  const std::regex record(R"('descr': *\[\('bytes', '\|S(\d{1,9})'\), \('size', '<i8'\)\])");
  if (std::regex_search(header, match, record)) {
    return {.dtype = DType::String,
            .bytes = std::stoll(match.str(1)) + Int{sizeof(Int)},
            .has_size = true};
  }
  require(std::regex_search(header, match, std::regex(R"('descr': *'([<>|=])(\w+)')")), "{}",
          kNotPlain);
  Element element = element_of(match.str(2));
  element.is_big_endian = match.str(1) == ">";
  return element;
}

std::string utf8_of(std::string_view code_points, bool is_big_endian) {
  constexpr std::array<char32_t, 4> kLeadingBits = {0x00, 0xC0, 0xE0, 0xF0};
  std::string bytes;
  for (std::size_t at = 0; at < code_points.size(); at += sizeof(char32_t)) {
    std::uint32_t point = 0;
    std::memcpy(&point, &code_points[at], sizeof point);
    if (is_big_endian) point = std::byteswap(point);
    require(point < 0xD800 || (point > 0xDFFF && point <= 0x10FFFF),
            "a string holds U+{:04X}, which UTF-8 cannot; encode the strings, and save them with "
            "dtype S",
            point);
    const unsigned following = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
    bytes += static_cast<char>(kLeadingBits[following] | (point >> (6 * following)));
    for (unsigned rest = following; rest-- > 0;)
      bytes += static_cast<char>(0x80U | ((point >> (6 * rest)) & 0x3FU));
  }
  return bytes;
}

std::string string_in(std::string_view stored, const Element& element) {
  if (element.has_size) {
    const std::size_t room = stored.size() - sizeof(Int);
    Int size = 0;
    std::memcpy(&size, &stored[room], sizeof size);
    require(size >= 0 && std::cmp_less_equal(size, room),
            "a string has the size {}, but its field 'bytes' holds only {}; widen that", size,
            room);
    return std::string(stored.substr(0, size));
  }
  std::string bytes =
      element.unit_bytes > 1 ? utf8_of(stored, element.is_big_endian) : std::string(stored);
  bytes.resize(bytes.find_last_not_of('\0') + 1);
  return bytes;
}

/// In the file's order.
Array stored_strings(std::string_view data, const Type& type, const Element& element) {
  Array array(type);
  for (InternedString& string : array.strings()) {
    string = InternedString(string_in(data.substr(0, element.bytes), element));
    data.remove_prefix(element.bytes);
  }
  return array;
}

void write_file(const std::string& path, const std::string& code, const Shape& shape, Bytes data) {
  constexpr Int kPrefixBytes = kMagic.size() + 4;
  std::string extents;
  for (const Int extent : shape) extents += text("{},", extent);
  std::string header =
      text("{{'descr': '{}', 'fortran_order': False, 'shape': ({})}}", code, extents);
  header.resize(round_up(kPrefixBytes + std::ssize(header) + 1, kAlignment) - kPrefixBytes, ' ');
  header.back() = '\n';
  header.insert(0, std::string(kMagic) + std::string{1, 0, static_cast<char>(header.size() % 256),
                                                     static_cast<char>(header.size() / 256)});
  write_atomically(path, std::array<Bytes, 2>{std::as_bytes(std::span(header)), data});
}

Array parse(std::string_view file) {
  constexpr std::size_t kLengthOffset = kMagic.size() + 2;
  require(!file.starts_with("PK"), "this is a .npz archive; write each array with numpy.save");
  require(file.starts_with(kMagic) && file.size() >= kLengthOffset + 4,
          "this is not a .npy file; write one with numpy.save");
  const int version = static_cast<unsigned char>(file[kMagic.size()]);
  require(version >= 1 && version <= 3,
          "version {} of the .npy format is unknown; save the array with numpy.save", version);
  const std::size_t length_bytes = version == 1 ? 2 : 4;
  std::size_t length = 0;
  std::memcpy(&length, &file[kLengthOffset], length_bytes);
  file.remove_prefix(kLengthOffset + length_bytes);
  require(length <= file.size(), "the file is truncated; save it again");
  require(length <= kLongestHeader, "{}", kNotPlain);
  const std::string header(file.substr(0, length));
  file.remove_prefix(length);

  const auto field = [&](const std::string& pattern) {
    std::smatch match;
    require(std::regex_search(header, match, std::regex(pattern)), "{}", kNotPlain);
    return match.str(1);
  };
  const Element element = element_in(header);
  Type type{element.dtype, {}};
  const std::string extents = field(R"('shape': *\(([\d, L]*)\))");
  const std::regex number(R"(\d{1,18})");
  for (std::sregex_iterator match(extents.begin(), extents.end(), number), end; match != end;
       ++match)
    type.shape.push_back(std::stoll(match->str()));
  check_type(type);
  require(type.count() <= INT64_MAX / element.bytes, "{}", kNotPlain);
  const Int bytes = type.count() * element.bytes;
  require(std::ssize(file) == bytes,
          "the file has {} bytes of data, but {} takes {}; save it again", file.size(),
          to_string(type), bytes);
  std::optional<Array> strings;
  if (type.dtype == DType::String)
    file = as_text(strings.emplace(stored_strings(file, type, element)).bytes());

  Ints order = iota(type.rank());
  if (field("'fortran_order': *(True|False)") == "True") std::ranges::reverse(order);
  Array array(type);
  Copier(type.shape, size_of(type.dtype), {.layout = plain_layout(type.shape)},
         {.layout = dense_layout(type.shape, order)})
      .run(array.data.data(), reinterpret_cast<const std::byte*>(file.data()));
  if (element.is_big_endian && !strings) {
    std::ranges::for_each(array.data.bytes() | std::views::chunk(element.unit_bytes),
                          std::ranges::reverse);
  }
  return array;
}

}  // namespace

Array read_npy(const std::string& path) {
  const Buffer file = read_whole_file(path);
  return in_context([&] { return path; }, [&] { return parse(as_text(file.bytes())); });
}

void write_npy(const std::string& path, const Array& array) {
  if (array.type.dtype != DType::String)
    return write_file(path, '<' + code_of(array.type.dtype), array.type.shape, array.bytes());
  std::size_t width = 1;
  for (const InternedString string : array.strings()) width = std::max(width, string.view().size());
  std::string padded;
  for (const InternedString string : array.strings())
    padded.append(string.view()).append(width - string.view().size(), '\0');
  write_file(path, text("|S{}", width), array.type.shape, std::as_bytes(std::span(padded)));
}

}  // namespace tfc
