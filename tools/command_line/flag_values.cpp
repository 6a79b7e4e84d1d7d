#include "tools/command_line/flag_values.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "schema/plan_file.hpp"
#include "schema/string_ref.hpp"
#include "support/failure.hpp"

namespace tfc {
namespace {

void skip_spaces(std::string_view& rest) {
  while (rest.starts_with(' ')) rest.remove_prefix(1);
}

/// Takes `word`, and the spaces around it, off the front of `rest` if it is there.
bool skip(std::string_view& rest, std::string_view word) {
  skip_spaces(rest);
  if (!rest.starts_with(word)) return false;
  rest.remove_prefix(word.size());
  skip_spaces(rest);
  return true;
}

/// Nothing unless all of the text is one number, in decimal.
template <class Number>
std::optional<Number> plain_number(std::string_view rest) {
  skip(rest, "+");
  Number number = 0;
  const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), number);
  rest.remove_prefix(end - rest.data());
  skip_spaces(rest);
  return error == std::errc() && rest.empty() ? std::optional(number) : std::nullopt;
}

std::optional<Int> take_extent(std::string_view& rest) {
  Int extent = 0;
  const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), extent);
  if (error != std::errc() || extent < 0) return std::nullopt;
  rest.remove_prefix(end - rest.data());
  return extent;
}

std::optional<Dimension> take_range(std::string_view& rest) {
  const std::optional<Int> least = take_extent(rest);
  const std::optional<Int> most = least && skip(rest, "..") ? take_extent(rest) : least;
  if (!least || !most) return std::nullopt;
  require(*least <= *most, "the range {0}..{1} is empty; write {1}..{0}", *least, *most);
  require(*least == *most || *most <= kMaxElements, "a range may reach at most {}", kMaxElements);
  return Dimension{.least = *least, .most = *most};
}

/// The longest name that fits, since an x may be part of a name or follow one.
std::optional<Dimension> take_name(std::string_view& rest, const std::vector<Dimension>& named) {
  std::optional<Dimension> found;
  for (const Dimension& dimension : named) {
    if (rest.starts_with(dimension.name) && (!found || dimension.name.size() > found->name.size()))
      found = dimension;
  }
  if (found) rest.remove_prefix(found->name.size());
  return found;
}

}  // namespace

Int parse_whole_number(const std::string& written, Int least, Int most) {
  const std::optional<Int> number = plain_number<Int>(written);
  require(number.has_value(), "'{}' is not a whole number; write only digits, as in 1000", written);
  require(least <= number && number <= most, "{} is not from {} to {}", written, least, most);
  return number.value();
}

double parse_amount(const std::string& written) {
  const std::optional<double> number = plain_number<double>(written);
  require(number >= 0.0, "'{}' is not a number from 0 up; write it with a point, as in 0.05",
          written);
  return number.value();
}

Assignment parse_assignment(const std::string& written) {
  const std::size_t equals = written.find('=');
  require(equals != 0 && equals != std::string::npos && equals + 1 < written.size(),
          "'{}' is not of the form NAME=VALUE", written);
  return {.name = written.substr(0, equals), .value = written.substr(equals + 1)};
}

NamedFile parse_named_file(const std::string& written) {
  const auto [name, path] = parse_assignment(written);
  return {.name = name, .path = path};
}

std::vector<Dimension> parse_dimensions(const std::string& written,
                                        const std::vector<Dimension>& named) {
  const auto expect = [&](bool is_so) {
    require(is_so,
            "'{}' is not a shape; give a number for each dimension, as in 1x224x224x3, "
            "1,224,224,3 or, in quotes, [1, 224, 224, 3], or else scalar. For a size that varies, "
            "give a range, as in 1..8x128, or a name that --dim n=1..8 declares",
            written);
  };
  std::vector<Dimension> shape;
  if (written == "scalar") return shape;
  std::string_view rest = written;
  const std::string_view closer = skip(rest, "[") ? "]" : skip(rest, "(") ? ")" : "";
  // Python writes a tuple of one as (3,).
  for (bool has_more = true; has_more && (closer.empty() || !rest.starts_with(closer));) {
    std::optional<Dimension> dimension = take_name(rest, named);
    if (!dimension) dimension = take_range(rest);
    expect(dimension.has_value());
    shape.push_back(dimension.value());
    has_more = skip(rest, ",") || skip(rest, "x") || skip(rest, "X") || skip(rest, "\u00d7");
  }
  expect(skip(rest, closer) && rest.empty());
  return shape;
}

void read_input_type(const std::string& written, const std::vector<Dimension>& named,
                     InputRequest& input) {
  const std::size_t colon = written.find(':');
  if (colon > 0) input.shape = parse_dimensions(written.substr(0, colon), named);
  if (colon == std::string::npos) return;
  std::vector<std::string_view> names;
  for (const DType dtype : schema::EnumValuesDType()) {
    if (names.emplace_back(name_of(dtype)) == written.substr(colon + 1)) input.dtype = dtype;
  }
  require(input.dtype.has_value(), "'{}' is not a dtype; use one of: {}", written.substr(colon + 1),
          join(names));
}

Shape parse_shape(const std::string& written) {
  Shape shape;
  for (const Dimension& dimension : parse_dimensions(written, {})) {
    require(dimension.least == dimension.most, "'{}' has a range; give one size", written);
    shape.push_back(dimension.most);
  }
  return shape;
}

Dimension parse_named_dimension(const std::string& written) {
  const auto [name, value] = parse_assignment(written);
  const auto is_letter = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_';
  };
  require(std::ranges::all_of(name, is_letter) &&
              std::isdigit(static_cast<unsigned char>(name[0])) == 0,
          "'{}' is not a name such as n or max_length", name);
  std::string_view rest = value;
  skip_spaces(rest);
  const std::optional<Dimension> range = take_range(rest);
  require(range && skip(rest, "") && rest.empty(), "'{}' is not a range such as 1..512", value);
  return {.least = range.value().least, .most = range.value().most, .name = name};
}

void add_bound(const std::string& written, UserBounds& bounds) {
  const auto [node, value] =
      written.contains('=') ? parse_assignment(written) : Assignment{.value = written};
  std::string_view rest = value;
  const Int bound = take_extent(rest).value_or(0);
  require(rest.empty() && 0 < bound && bound <= kMaxElements,
          "'{}' is not a positive number, or NODE=NUMBER", written);
  if (node.empty()) {
    bounds.general = bound;
  } else {
    bounds.by_node[std::string(canonical_port_name(node))] = bound;
  }
}

void add_string_bytes(const std::string& written, StringBytes& limits) {
  const auto [name, value] =
      written.contains('=') ? parse_assignment(written) : Assignment{.value = written};
  const Int bytes = parse_whole_number(value, 1, StringRef::kMostBytes);
  if (name.empty()) {
    limits.general = bytes;
  } else {
    limits.by_input[name] = bytes;
  }
}

void add_new_name(const std::string& written, std::map<std::string, std::string>& new_names) {
  const auto [old_name, new_name] = parse_assignment(written);
  require(!new_name.contains('='), "no flag could name a port '{}'; leave out the =", new_name);
  require(new_names.emplace(old_name, new_name).second, "'{}' is given twice", old_name);
}

}  // namespace tfc
