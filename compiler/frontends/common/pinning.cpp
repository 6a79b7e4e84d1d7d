#include "compiler/frontends/common/pinning.hpp"

#include <algorithm>
#include <charconv>

#include "compiler/build/formulas/strings.hpp"
#include "support/failure.hpp"

namespace tfc {
namespace {

template <class T>
Expr parsed(Graph& graph, DType dtype, std::string_view written) {
  T value{};
  const auto [end, error] = std::from_chars(written.data(), written.data() + written.size(), value);
  const std::string problem = text("'{}' is not a value of dtype {}", written, name_of(dtype));
  require(error == std::errc() && end == written.data() + written.size(), "{}", problem);
  const Expr result = constant(graph, {dtype, {}}, std::span<const T>(&value, 1));
  if constexpr (std::is_integral_v<T>) require(result.ints()[0] == value, "{}", problem);
  return result;
}

class ListReader {
 public:
  ListReader(Graph& graph, DType dtype, std::string_view written)
      : graph_(&graph), dtype_(dtype), rest_(written) {}

  Expr whole() {
    const Expr first = item(0);
    const Expr all = skip(',') ? stacked(items({first}, 0)) : first;
    require(rest_.empty(), "its list does not end before '{}'", rest_);
    return all;
  }

 private:
  bool skip(char mark) {
    const bool is_there = rest_.starts_with(mark);
    if (is_there) rest_.remove_prefix(1);
    return is_there;
  }

  Exprs items(Exprs all, Int depth) {
    for (bool has_more = true; has_more && !rest_.empty() && !rest_.starts_with(']');
         has_more = skip(','))
      all.push_back(item(depth));
    return all;
  }

  Expr stacked(Exprs all) const {
    for (Expr& each : all) each = with_rank(each, each.rank() + 1);
    return all.empty() ? constant(*graph_, {dtype_, {0}}, Ints()) : concat(all, 0);
  }

  Expr item(Int depth) {
    if (depth < kMaxRank && skip('[')) {
      const Exprs all = items({}, depth + 1);
      require(skip(']'), "its list lacks a ]");
      return stacked(all);
    }
    std::string_view word = rest_.substr(0, rest_.find_first_of(",]"));
    rest_.remove_prefix(word.size());
    if (word == "true" || word == "false") word = word == "true" ? "1" : "0";
    return is_float(dtype_) ? parsed<double>(*graph_, dtype_, word)
                            : parsed<Int>(*graph_, dtype_, word);
  }

  Graph* graph_;
  DType dtype_;
  std::string_view rest_;
};

/// In lower case, with square brackets, and with no spaces around its marks.
std::string plainly(const std::string& written) {
  constexpr std::string_view kMarks = ",[]";
  std::string plain;
  for (const unsigned char typed : written) {
    const char letter = typed == '('   ? '['
                        : typed == ')' ? ']'
                                       : static_cast<char>(std::tolower(typed));
    if (letter == ' ' && (plain.empty() || kMarks.contains(plain.back()))) continue;
    while (kMarks.contains(letter) && plain.ends_with(' ')) plain.pop_back();
    plain += letter;
  }
  return plain;
}

}  // namespace

Expr pinned_value(Graph& graph, DType dtype, const std::variant<std::string, Constant>& given) {
  if (const auto* written = std::get_if<std::string>(&given)) {
    return dtype == DType::String ? string_scalar(graph, *written)
                                  : ListReader(graph, dtype, plainly(*written)).whole();
  }
  const auto& [type, data, is_expanded] = std::get<Constant>(given);
  require((dtype == DType::String) == (type.dtype == DType::String),
          "it is {}, but its file holds {}", name_of(dtype), name_of(type.dtype));
  graph.count_stored(data->size());
  const Expr array(graph, graph.add_constant(type, data));
  const Expr value = cast(array, dtype);
  require(value == array || (is_float(dtype) && is_float(type.dtype)) ||
              value.doubles() == array.doubles(),
          "its file holds {} that {} cannot", name_of(type.dtype), name_of(dtype));
  return value;
}

}  // namespace tfc
