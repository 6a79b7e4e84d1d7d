#include "compiler/frontends/common/port_names.hpp"

#include "schema/plan_file.hpp"
#include "support/failure.hpp"

namespace tfc {

std::vector<std::string> ragged_part_names(const std::string& whole, Int ragged_rank) {
  std::vector<std::string> names = {whole + ".values"};
  for (Int level = 0; level < ragged_rank; ++level)
    names.push_back(level == 0 ? whole + ".row_splits" : text("{}.row_splits_{}", whole, level));
  return names;
}

std::vector<std::string> sparse_part_names(const std::string& whole) {
  return {whole + ".indices", whole + ".values", whole + ".dense_shape"};
}

std::string_view whole_of(std::string_view port) {
  const std::size_t dot = port.rfind('.');
  if (dot == std::string_view::npos) return {};
  const std::string_view part = port.substr(dot + 1);
  const bool is_part = part == "values" || part == "indices" || part == "dense_shape" ||
                       part == "row_splits" || part.starts_with("row_splits_");
  return is_part ? port.substr(0, dot) : std::string_view();
}

bool names_port(std::string_view written, std::string_view port) {
  return written == port || canonical_port_name(written) == port ||
         (!written.empty() && written == whole_of(port));
}

std::string renamed(const std::string& port, const std::map<std::string, std::string>& new_names) {
  for (const std::string& written : {port, port + ":0"}) {
    if (new_names.contains(written)) return new_names.at(written);
  }
  const std::string whole(whole_of(port));
  return new_names.contains(whole) ? new_names.at(whole) + port.substr(whole.size()) : port;
}

std::string name_before(const std::string& port,
                        const std::map<std::string, std::string>& new_names) {
  std::map<std::string, std::string> old_names;
  for (const auto& [old_name, new_name] : new_names) old_names[new_name] = old_name;
  return new_names.contains(port) ? port : renamed(port, old_names);
}

}  // namespace tfc
