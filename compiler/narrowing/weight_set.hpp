// The weights and the tables that are worth narrowing. Each is one, however many nodes of however
// many entries read it, so that it is rounded once and stored once.
#pragma once

#include <deque>

#include "compiler/contract/options.hpp"
#include "compiler/ir/expr.hpp"
#include "compiler/narrowing/rounding.hpp"

namespace tfc {

enum class WeightUse : std::uint8_t {
  /// One matrix for all rows or pixels, which jit.narrow_matmul takes.
  kMatrix,
  /// Any other product's.
  kFilter,
  /// A gather picks rows of it, or else columns, as of a tied table.
  kRows,
  kColumns,
};

/// A node's constant float32 operand, which is large enough to gain by being narrow.
struct WeightOperand {
  WeightUse use = WeightUse::kMatrix;
  ValueId value = kNone;
  ColumnShape shape;

  static std::optional<WeightOperand> of(const Graph& graph, const Node& node);
};

struct ModelWeight {
  ColumnShape shape;
  ConstantData data;
  /// The first node that reads it.
  std::string node;
  std::set<WeightUse> uses;
  /// Whether its kernel wants it in float32, so that it is narrow only in the file.
  bool is_widened_at_load = false;
  /// Whether `--keep` names a reader, or one feeds a logarithm, a root or a divisor.
  bool is_kept = false;
  bool is_singular = false;
  /// For each channel, the mean square of what it is multiplied by. Empty if that is not known.
  std::vector<double> activations;

  std::span<const float> values() const { return data->as<float>().first(shape.count()); }
  bool is_table() const {
    return uses.contains(WeightUse::kRows) || uses.contains(WeightUse::kColumns);
  }
  bool is_only(WeightUse use) const { return uses == std::set{use}; }
};

class WeightSet {
 public:
  /// Adds those of the graph and of its loops.
  void add(const Graph& graph, const CompileOptions& options);

  std::deque<ModelWeight>& all() { return weights_; }
  /// The place in `all` of an operand of a graph that has been added, or of a copy of one.
  Int number_of(const Graph& graph, const WeightOperand& operand) const;

 private:
  ModelWeight& find_or_add(const ConstantData& data, const ColumnShape& shape);

  std::deque<ModelWeight> weights_;
  std::multimap<std::uint64_t, Int> by_checksum_;
  std::multimap<const Buffer*, Int> by_address_;
};

}  // namespace tfc
