// The values of flags, as people type them. A value that makes no sense throws a Failure.
#pragma once

#include <string>

#include "compiler/frontends/frontend.hpp"
#include "tools/arrays/array.hpp"

namespace tfc {

struct Assignment {
  std::string name;
  std::string value;
};

/// NAME=VALUE.
Assignment parse_assignment(const std::string& written);
/// NAME=FILE.
NamedFile parse_named_file(const std::string& written);

/// In decimal digits, so 010 is ten. A comma is refused, since its meaning depends on the country.
Int parse_whole_number(const std::string& written, Int least, Int most);
/// Likewise, of a number that is not negative and may have a point or an exponent, or be `inf`.
double parse_amount(const std::string& written);

/// 1x224x224x3, 1,224,224,3, [1, 224, 224, 3], (1, 224, 224, 3), or scalar. A dimension may also be
/// a range, such as 1..8, or the name of one of `named`.
std::vector<Dimension> parse_dimensions(const std::string& written,
                                        const std::vector<Dimension>& named);

/// SHAPE, SHAPE:DTYPE or :DTYPE.
void read_input_type(const std::string& written, const std::vector<Dimension>& named,
                     InputRequest& input);

/// A shape of only numbers.
Shape parse_shape(const std::string& written);

/// NAME=LEAST..MOST, or NAME=EXTENT.
Dimension parse_named_dimension(const std::string& written);

/// Adds N, or NODE=N.
void add_bound(const std::string& written, UserBounds& bounds);

/// Adds N, or NAME=N.
void add_string_bytes(const std::string& written, StringBytes& limits);

/// Adds OLD=NEW.
void add_new_name(const std::string& written, std::map<std::string, std::string>& new_names);

}  // namespace tfc
