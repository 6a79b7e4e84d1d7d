#include <algorithm>
#include <cstring>
#include <ranges>
#include <regex>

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

DType dtype_of(const std::string& code) {
  for (const DType dtype : schema::EnumValuesDType()) {
    if (code_of(dtype) == code) return dtype;
  }
  fail("NumPy's dtype '{}' is not supported; convert the array with astype", code);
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
  const std::string code = field(R"('descr': *'([<>|=]\w+)')");
  Type type{dtype_of(code.substr(1)), {}};
  const std::string extents = field(R"('shape': *\(([\d, L]*)\))");
  const std::regex number(R"(\d{1,18})");
  for (std::sregex_iterator match(extents.begin(), extents.end(), number), end; match != end;
       ++match)
    type.shape.push_back(std::stoll(match->str()));
  check_type(type);
  require(std::ssize(file) == type.bytes(),
          "the file has {} bytes of data, but {} takes {}; save it again", file.size(),
          to_string(type), type.bytes());

  Ints order = iota(type.rank());
  if (field("'fortran_order': *(True|False)") == "True") std::ranges::reverse(order);
  Array array(type);
  Copier(type.shape, size_of(type.dtype), {.layout = plain_layout(type.shape)},
         {.layout = dense_layout(type.shape, order)})
      .run(array.data.data(), reinterpret_cast<const std::byte*>(file.data()));
  if (code[0] == '>') {
    const Int number_bytes = size_of(real_part_of(type.dtype));
    std::ranges::for_each(array.data.bytes() | std::views::chunk(number_bytes),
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
  constexpr Int kPrefixBytes = kMagic.size() + 4;
  std::string extents;
  for (const Int extent : array.type.shape) extents += text("{},", extent);
  std::string header = text("{{'descr': '<{}', 'fortran_order': False, 'shape': ({})}}",
                            code_of(array.type.dtype), extents);
  header.resize(round_up(kPrefixBytes + std::ssize(header) + 1, kAlignment) - kPrefixBytes, ' ');
  header.back() = '\n';
  header.insert(0, std::string(kMagic) + std::string{1, 0, static_cast<char>(header.size() % 256),
                                                     static_cast<char>(header.size() / 256)});
  write_atomically(path, std::array<Bytes, 2>{std::as_bytes(std::span(header)), array.bytes()});
}

}  // namespace tfc
