#include "compiler/build/scope/string_extents.hpp"

#include <algorithm>
#include <cmath>

#include "compiler/ir/string_constants.hpp"
#include "kernels/contract/regex_program.hpp"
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

/// The most bytes of a number's text, before it is padded.
double longest_number(const FormatNumbers& op, DType dtype) {
  // A sign, a point, and a float's exponent or the zeros before its first digit.
  constexpr double kMarks = 8;
  constexpr Int kUsualPrecision = 6;
  // An integer has fewer than three digits for each byte.
  if (!is_float(dtype)) return 3 * static_cast<double>(size_of(dtype)) + 2;
  const int whole_digits = 1 + (dtype == DType::F64 ? std::numeric_limits<double>::max_exponent10
                                                    : std::numeric_limits<float>::max_exponent10);
  return kMarks + static_cast<double>(op.precision < 0 ? kUsualPrecision : op.precision) +
         (op.notation == Notation::Fixed ? whole_digits : 0);
}

/// Of the result `x` of a Regex.
StringExtent after_replacing(Expr x, StringExtent given, double longest_rewrite) {
  const Expr rewrite = x.operand(2);
  // What each match becomes: so many bytes, and so many copies of a part of itself.
  double bytes = longest_rewrite;
  double copies = std::floor(bytes / 2);
  if (rewrite.is_constant()) {
    bytes = copies = 0;
    regex::for_each_piece(
        unpacked_strings(*rewrite.value().constant, 1)[0],
        [&](std::string_view piece) { bytes += static_cast<double>(piece.size()); },
        [&](int /*group*/) { ++copies; });
  }
  if (x.as<Regex>()->use == RegexUse::ReplaceFirst)
    return grown(given, x, std::max(copies, 1.0), bytes);
  const std::int32_t shortest =
      reinterpret_cast<const regex::Header*>(x.operand(1).value().bytes().data())->shortest_match;
  // An empty match may come before each byte, and at the end.
  if (shortest == 0) return grown(given, x, std::max(copies, 1.0) + bytes, bytes);
  return grown(given, x, std::max(copies + bytes / shortest, 1.0));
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
    const auto longest = std::min<double>({extent.longest, extent.total, StringRef::kMostBytes});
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
  // The most bytes that one can become in another case.
  constexpr double kCaseGrowth = 3;
  const Op& op = x.producer()->op;
  if (op.is<Repeat>()) return {static_cast<double>(graph_->string_limits().greatest()), kInfinity};
  if (op.is<MapStrings>()) return of_mapped(x);
  if (op.is<NGrams>()) return of_n_grams(x);
  if (op.is<MapCase>()) return grown(known(x.operand(0)), x, kCaseGrowth);
  if (const auto* encode = op.as<EncodeStrings>()) {
    const double bytes = encode->encoding == Encoding::Latin1 ? 1 : 4;
    const Expr lengths = x.operand(1);
    const bool transcodes = lengths.as<DecodeStrings>() != nullptr;
    return {transcodes ? bytes * known(lengths.operand(0)).longest : kInfinity,
            bytes * most_elements(x.operand(0))};
  }
  if (op.is<JoinStrings>()) {
    return {kInfinity,
            known(x.operand(0)).total + most_elements(x.operand(0)) * known(x.operand(2)).longest};
  }
  if (op.is<Regex>()) return after_replacing(x, known(x.operand(0)), known(x.operand(2)).longest);
  if (const auto* format = op.as<FormatNumbers>()) {
    const Expr given = x.operand(0);
    const auto width = static_cast<double>(std::max<Int>(format->width, 0));
    if (given.dtype() == DType::String) return grown(known(given), x, 1, width);
    return {std::max(longest_number(*format, given.dtype()), width), kInfinity};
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
  // A negative length takes all the rest.
  if (function == StringFunction::Substring && x.operand(2).scalar().value_or(-1) >= 0)
    sum.longest = std::min(sum.longest, x.operand(2).scalar().value_or(0));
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
