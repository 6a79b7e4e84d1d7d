// The names of ports: of the parts of a ragged or a sparse tensor, and after `--rename`.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "support/integers.hpp"

namespace tfc {

/// `whole`.values, `whole`.row_splits, and for each further ragged dimension inwards
/// `whole`.row_splits_1 and so on.
std::vector<std::string> ragged_part_names(const std::string& whole, Int ragged_rank);
/// `whole`.indices, `whole`.values and `whole`.dense_shape.
std::vector<std::string> sparse_part_names(const std::string& whole);
/// The name without such an ending. Empty if it has none.
std::string_view whole_of(std::string_view port);

/// Whether a flag's name means the port: its own name, also with ":0", or that of its whole.
bool names_port(std::string_view written, std::string_view port);

/// The port's name after `--rename`. The new name of a whole goes to all its parts.
std::string renamed(const std::string& port, const std::map<std::string, std::string>& new_names);
/// The reverse, for a name that is new. Any other stays.
std::string name_before(const std::string& port,
                        const std::map<std::string, std::string>& new_names);

}  // namespace tfc
