#include "tools/flag_values.hpp"

#include <charconv>

#include "support/failure.hpp"

namespace tfc {
namespace {

void skip_spaces(std::string_view& rest) {
  while (rest.starts_with(' ')) rest.remove_prefix(1);
}

/// Takes `word`, and the spaces around it, off the front if it is there.
bool skip(std::string_view& rest, std::string_view word) {
  skip_spaces(rest);
  if (!rest.starts_with(word)) return false;
  rest.remove_prefix(word.size());
  skip_spaces(rest);
  return true;
}

}  // namespace

Assignment parse_assignment(const std::string& written) {
  const std::size_t equals = written.find('=');
  require(equals != 0 && equals != std::string::npos && equals + 1 < written.size(),
          "'{}' is not of the form NAME=VALUE", written);
  return {.name = written.substr(0, equals), .value = written.substr(equals + 1)};
}

Shape parse_shape(const std::string& written) {
  const auto expect = [&](bool is_so) {
    require(is_so,
            "'{}' is not a shape; give a number for each dimension, as in 1x224x224x3, "
            "1,224,224,3 or, in quotes, [1, 224, 224, 3], or else scalar",
            written);
  };
  Shape shape;
  if (written == "scalar") return shape;
  std::string_view rest = written;
  const std::string_view closer = skip(rest, "[") ? "]" : skip(rest, "(") ? ")" : "";
  // Python writes a tuple of one as (3,).
  for (bool has_more = true; has_more && (closer.empty() || !rest.starts_with(closer));) {
    const auto [end, error] =
        std::from_chars(rest.data(), rest.data() + rest.size(), shape.emplace_back());
    expect(error == std::errc() && shape.back() >= 0);
    rest.remove_prefix(end - rest.data());
    has_more = skip(rest, ",") || skip(rest, "x") || skip(rest, "X") || skip(rest, "\u00d7");
  }
  expect(skip(rest, closer) && rest.empty());
  return shape;
}

}  // namespace tfc
