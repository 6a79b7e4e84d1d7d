#include "compiler/build/scope/string_extents.hpp"

#include <algorithm>
#include <cmath>

#include "compiler/ir/string_constants.hpp"
#include "schema/features.hpp"

namespace tfc {
namespace {

double most_elements(Expr x) { return static_cast<double>(x.count().most()); }

StringExtent extent_of_constant(Expr x) {
  StringExtent extent;
  for (const std::string_view string : unpacked_strings(*x.value().constant, x.count().fixed())) {
    extent.longest = std::max(extent.longest, static_cast<double>(string.size()));
    extent.total += static_cast<double>(string.size());
  }
  return extent;
}

/// Each string becomes one of at most `factor` times its bytes and `more`.
StringExtent grown(StringExtent extent, Expr result, double factor, double more = 0) {
  return {extent.longest * factor + more, extent.total * factor + most_elements(result) * more};
}

/// Whether the result of an op that moves strings has each of this operand's at most once.
bool takes_each_once(Expr result, Int operand) {
  if (const auto* slice = result.as<Slice>())
    return std::ranges::none_of(slice->step, [](Dim step) { return may_equal(step, 0); });
  if (result.is(Function::Select)) return result.operand(operand).shape() == result.shape();
  if (const auto* pad = result.as<Pad>()) return pad->mode == PadMode::Constant && operand == 0;
  if (result.as<SegmentScatter>() != nullptr) return operand == 0;
  return result.producer()->op.is_view() || result.as<Copy>() != nullptr ||
         result.as<Concat>() != nullptr || result.as<Scatter>() != nullptr;
}

/// Whether the op's strings are parts of its first operand's.
bool only_cuts(const Op& op) {
  using enum StringFunction;
  if (const auto* map = op.as<MapStrings>())
    return map->function == Strip || map->function == Substring ||
           map->function == CharacterSubstring;
  return op.is<SplitStrings>() || op.is<FindFeatures>() || op.is<DenseFeature>() ||
         op.is<RaggedFeature>() || op.is<FeatureSteps>();
}

bool writes_strings(const Graph& graph, const Node& node) {
  return node.op.traits().feature == kStrings && !only_cuts(node.op) &&
         graph.value(node.outputs[0]).type.dtype == DType::String;
}

bool writes_strings_in_a_loop(const Node& loop) {
  bool writes = false;
  visit_with_bodies(*loop.body, [&](const Graph& body) {
    for (const NodeId id : body.ordered_nodes()) writes |= writes_strings(body, body.node(id));
  });
  return writes;
}

}  // namespace

StringExtent StringExtents::of(Expr strings) {
  // A value comes after its operands, so this needs no recursion.
  for (; next_ <= strings.id(); ++next_) {
    const Expr x(*graph_, next_);
    if (x.dtype() != DType::String) continue;
    const StringExtent extent = x.is_constant()           ? extent_of_constant(x)
                                : x.producer() == nullptr ? of_input(x)
                                                          : of_result(x);
    const double longest = std::min<double>({extent.longest, extent.total, StringRef::kMostBytes});
    extents_[next_] = {longest, std::min(extent.total, longest * most_elements(x))};
  }
  return known(strings);
}

StringExtent StringExtents::of_input(Expr x) const {
  if (const std::optional<Expr> outside = captures_->operand_for(x)) return outer_->of(*outside);
  const StringLimits& limits = graph_->string_limits();
  const auto input = std::ranges::find(graph_->inputs(), x.id(), &NamedValue::value);
  const bool is_named = input != graph_->inputs().end() && limits.of_inputs.contains(input->name);
  return {static_cast<double>(is_named ? limits.of_inputs.at(input->name) : limits.greatest()),
          kInfinity};
}

StringExtent StringExtents::of_result(Expr x) const {
  // These are the most that one byte or one number can become.
  constexpr double kCaseGrowth = 3;
  constexpr double kBytesPerCodePoint = 4;
  constexpr double kLongestFloat = 320;
  constexpr double kLongestInteger = 24;
  const Op& op = x.producer()->op;
  if (op.is<Repeat>()) return {static_cast<double>(graph_->string_limits().greatest()), kInfinity};
  if (op.is<MapStrings>()) return of_mapped(x);
  if (op.is<NGrams>()) return of_n_grams(x);
  if (op.is<MapCase>()) return grown(known(x.operand(0)), x, kCaseGrowth);
  if (op.is<EncodeStrings>()) return {kInfinity, kBytesPerCodePoint * most_elements(x.operand(0))};
  if (op.is<JoinStrings>()) {
    return {kInfinity,
            known(x.operand(0)).total + most_elements(x.operand(0)) * known(x.operand(2)).longest};
  }
  if (op.is<Regex>()) {
    // A match may be empty at each place, and the rewrite may name a group every two bytes.
    const double rewrite = known(x.operand(2)).longest;
    return grown(known(x.operand(0)), x, 1 + rewrite, rewrite);
  }
  if (const auto* format = op.as<FormatNumbers>()) {
    const Expr given = x.operand(0);
    const double own = given.dtype() == DType::String ? known(given).longest
                       : is_integer(given.dtype())    ? kLongestInteger
                                                      : 2 * kLongestFloat;
    return {own + static_cast<double>(std::max<Int>(format->width + 2 * format->precision + 3, 0)),
            kInfinity};
  }
  if (op.is<DenseFeature>()) {
    const double fallback = known(x.operand(1)).longest;
    return {std::max(known(x.operand(0)).longest, fallback),
            known(x.operand(0)).total + fallback * most_elements(x)};
  }
  return only_cuts(op) ? known(x.operand(0)) : of_moved(x);
}

StringExtent StringExtents::of_moved(Expr x) const {
  StringExtent extent;
  for (Int index = 0; const Expr operand : x.operands()) {
    const bool is_once = takes_each_once(x, index++);
    if (operand.dtype() != DType::String) continue;
    const StringExtent own = known(operand);
    extent.longest = std::max(extent.longest, own.longest);
    extent.total += is_once ? own.total : own.longest * most_elements(x);
  }
  return extent;
}

StringExtent StringExtents::of_mapped(Expr x) const {
  StringExtent sum;
  for (const Expr operand : x.operands()) {
    if (operand.dtype() != DType::String) continue;
    const StringExtent own = known(operand);
    sum.longest += own.longest;
    sum.total += operand.shape() == x.shape() ? own.total : own.longest * most_elements(x);
  }
  const StringFunction function = x.as<MapStrings>()->function;
  const bool encodes =
      function == StringFunction::EncodeBase64 || function == StringFunction::EncodePaddedBase64;
  return encodes ? grown(sum, x, 4.0 / 3, 4) : sum;
}

StringExtent StringExtents::of_n_grams(Expr x) const {
  const NGrams& op = *x.as<NGrams>();
  const StringExtent tokens = known(x.operand(0));
  const StringExtent marks = known(x.operand(2));
  // A short row's one n-gram is narrower than the others would be.
  const auto widest = static_cast<double>(op.widths.empty() ? 0 : std::ranges::max(op.widths));
  const auto shares = static_cast<double>(std::ranges::fold_left(op.widths, Int{1}, std::plus()));
  if (op.widths.empty()) {
    const double pads = 2 * static_cast<double>(op.pad_width + 1) * most_elements(x.operand(1));
    return {kInfinity, tokens.total + (most_elements(x.operand(0)) + pads) * marks.total};
  }
  return {widest * (tokens.longest + marks.total),
          shares * tokens.total + most_elements(x) * widest * marks.total};
}

Int StringExtents::heap_bytes() {
  // Bounds that multiply soon pass anything that a run needs, and a loop has none.
  constexpr double kAmpleStrings = 1 << 14;
  constexpr double kAmpleGrowth = 64;
  double given = 0;
  for (const NamedValue& input : graph_->inputs()) {
    const Expr value(*graph_, input.value);
    if (value.dtype() == DType::String) given += of(value).total;
  }
  double needed = given;
  for (const NodeId id : graph_->ordered_nodes()) {
    const Node& node = graph_->node(id);
    if (node.body && writes_strings_in_a_loop(node)) needed = kInfinity;
    if (writes_strings(*graph_, node)) needed += of({*graph_, node.outputs[0]}).total;
  }
  const double ample = std::max(kAmpleStrings * static_cast<double>(graph_->string_limits().usual),
                                kAmpleGrowth * given);
  return static_cast<Int>(std::ceil(std::min<double>({needed, ample, StringRef::kReach})));
}

}  // namespace tfc
