#include "compiler/frontends/tensorflow/analysis/parsed_features.hpp"

#include <algorithm>
#include <ranges>

#include "compiler/frontends/common/port_names.hpp"
#include "compiler/ir/string_constants.hpp"
#include "support/failure.hpp"

namespace tfc::tf {
namespace {

/// The prefixes of the attributes for the features of an example, and for a sequence's two maps.
constexpr std::string_view kPlainMap;
constexpr std::string_view kContextMap = "context_";
constexpr std::string_view kListMap = "feature_list_";

/// In the order in which a parser has their keys and their results.
enum class FeatureKind : std::uint8_t { kSparse, kDense, kRagged };

std::vector<std::string> constant_strings(const Model& model, TensorRef tensor) {
  const NodeDef& node = model.nodes[model.source_of(model.resolved(tensor)).node];
  const Attribute* value = node.op == "Const" ? node.find("value") : nullptr;
  if (value == nullptr || !value->tensor) return {};
  try {
    const Constant constant = value->tensor();
    if (constant.type.dtype != DType::String) return {};
    return {std::from_range, unpacked_strings(*constant.data, constant.type.count()) |
                                 std::views::transform([](auto key) { return std::string(key); })};
  } catch (const Failure&) {
    // A model may be cut after a parser that cannot be compiled.
    return {};
  }
}

class FeatureLister {
 public:
  FeatureLister(const Model& model, const NodeDef& parser) : model_(&model), parser_(&parser) {
    if (!parser.op.starts_with("ParseSingle")) batch_ = batch_of_examples();
    for (const std::string_view map : parser.op.contains("Sequence")
                                          ? std::vector{kContextMap, kListMap}
                                          : std::vector{kPlainMap}) {
      add_sparse(map);
      add_dense(map);
      add_ragged(map);
    }
  }

  std::vector<ParsedFeature> results;

 private:
  const Attribute& attribute(std::string_view name) const {
    static const Attribute kAbsent;
    const Attribute* found = parser_->find(name);
    return found != nullptr ? *found : kAbsent;
  }

  /// The later versions also take one example as a scalar.
  PartialShape batch_of_examples() const {
    if (!parser_->op.ends_with("V2")) return Shape{-1};
    if (parser_->inputs.empty()) return std::nullopt;
    const TensorRef examples = model_->source_of(model_->resolved(parser_->inputs[0]));
    const Attribute* shapes = model_->nodes[examples.node].find("shape");
    return shapes != nullptr && !shapes->shapes.empty() ? shapes->shapes[0] : std::nullopt;
  }

  /// To be called for each kind in turn, since keys that are inputs follow each other.
  std::vector<std::string> next_keys(std::string_view map, FeatureKind kind, std::size_t count) {
    std::vector<std::string> keys;
    const auto take_input = [&] {
      if (next_input_ < parser_->inputs.size())
        keys.append_range(constant_strings(*model_, parser_->inputs[next_input_++]));
    };
    if (parser_->op.ends_with("V2")) {
      take_input();
    } else if (parser_->op == "ParseSingleExample" || parser_->op == "ParseSequenceExample") {
      keys = attribute(text("{}{}_keys", map, kind == FeatureKind::kSparse ? "sparse" : "dense"))
                 .strings;
    } else {
      for (std::size_t rest = count; rest > 0; --rest) take_input();
    }
    return keys.size() == count ? keys : std::vector<std::string>(count);
  }

  void add(const std::string& key, const std::string& name, const DataType& dtype,
           const PartialShape& shape) {
    results.push_back({key.empty() ? "" : name, dtype, shape});
  }

  void add_sparse(std::string_view map) {
    const std::vector<DataType>& dtypes = attribute(text("{}sparse_types", map)).types;
    const std::vector<std::string> keys = next_keys(map, FeatureKind::kSparse, dtypes.size());
    const Int rank = batch_ ? std::ssize(*batch_) + (map == kListMap ? 2 : 1) : -1;
    const std::array<Shape, 3> shapes = {{{-1, rank}, {-1}, {rank}}};
    for (const auto& [part, shape] : std::views::enumerate(shapes)) {
      for (const auto& [key, dtype] : std::views::zip(keys, dtypes))
        add(key, sparse_part_names(key)[part], part == 1 ? dtype : int64_, shape);
    }
  }

  void add_dense(std::string_view map) {
    const std::vector<DataType>& dtypes =
        attribute(map == kPlainMap     ? "Tdense"
                  : map == kContextMap ? "Tcontext_dense"
                                       : "feature_list_dense_types")
            .types;
    const std::vector<std::string> keys = next_keys(map, FeatureKind::kDense, dtypes.size());
    std::vector<PartialShape> items = attribute(text("{}dense_shapes", map)).shapes;
    items.resize(dtypes.size());
    for (const auto& [key, dtype, item] : std::views::zip(keys, dtypes, items)) {
      PartialShape shape = item ? batch_ : std::nullopt;
      if (shape && map == kListMap) shape->push_back(-1);
      if (shape && item) shape->append_range(*item);
      add(key, key, dtype, shape);
    }
    if (map != kListMap || parser_->op.starts_with("ParseSingle")) return;
    for (const std::string& key : keys) add(key, key + ".lengths", int64_, batch_);
  }

  void add_ragged(std::string_view map) {
    const std::vector<DataType>& dtypes = attribute(text("{}ragged_value_types", map)).types;
    const std::vector<DataType>& splits = attribute(text("{}ragged_split_types", map)).types;
    const std::vector<std::string> keys = next_keys(map, FeatureKind::kRagged, dtypes.size());
    const Int ragged_rank = map == kListMap ? 2 : 1;
    for (Int part = 0; part <= ragged_rank; ++part) {
      for (const auto& [key, dtype] : std::views::zip(keys, part == 0 ? dtypes : splits))
        add(key, ragged_part_names(key, ragged_rank)[part], dtype, Shape{-1});
    }
  }

  const Model* model_;
  const NodeDef* parser_;
  DataType int64_{.name = "DT_INT64", .dtype = DType::I64};
  /// The shape of the examples.
  PartialShape batch_ = Shape();
  /// The first two inputs are no keys.
  std::size_t next_input_ = 2;
};

}  // namespace

bool parses_examples(const NodeDef& node) {
  constexpr std::array<std::string_view, 6> kParsers = {
      "ParseExample",         "ParseExampleV2",         "ParseSingleExample",
      "ParseSequenceExample", "ParseSequenceExampleV2", "ParseSingleSequenceExample"};
  return std::ranges::contains(kParsers, node.op);
}

std::vector<ParsedFeature> parsed_features(const Model& model, const NodeDef& parser) {
  return FeatureLister(model, parser).results;
}

}  // namespace tfc::tf
