#include "compiler/build/formulas/strings.hpp"

#include <algorithm>
#include <ranges>

#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/ir/sizes.hpp"
#include "compiler/ir/string_constants.hpp"
#include "kernels/contract/string_table.hpp"
#include "support/failure.hpp"

namespace tfc {
namespace {

/// The integers that `x` spells in plain decimal, if it does.
std::optional<Expr> integers_behind(Expr x) {
  const Expr spelled = x.as<Reshape>() != nullptr ? x.operand(0) : x;
  const auto* format = spelled.as<FormatNumbers>();
  const Expr numbers = format != nullptr ? reshape(spelled.operand(0), x.shape()) : x;
  const bool is_plain = format == nullptr || (format->width <= 0 && format->fill == 0);
  if (!is_plain || !is_integer(numbers.dtype()) || numbers.dtype() == DType::U64)
    return std::nullopt;
  return cast(numbers, DType::I64);
}

}  // namespace

Expr string_constant(Graph& graph, const Shape& shape, std::span<const std::string_view> strings) {
  const ConstantData data = packed_strings(strings);
  graph.count_folded(data->size());
  return {graph, graph.add_constant({DType::String, shape}, data)};
}

std::vector<std::string_view> strings_in(Expr constant) {
  require(is_string(constant), "expected strings, not {}", name_of(constant.dtype()));
  return unpacked_strings(*constant.value().constant, constant.count().fixed());
}

Expr map_strings(const MapStrings& op, Exprs operands) {
  require(!operands.empty(), "it has no inputs");
  const Int rank = std::ranges::max(operands | std::views::transform(&Expr::rank));
  for (Expr& operand : operands) operand = with_rank(operand, rank);
  operands = agreeing(Elementwise{}, operands);
  Dims shape = operands[0].shape();
  for (const Expr operand : operands) shape = broadcast_shapes(shape, operand.shape());
  for (Expr& operand : operands)
    operand = operand.count().is(1) ? operand : broadcast_to(operand, shape);
  return make(op, operands);
}

Expr hashes_of(Expr x, const HashStrings& op) {
  const std::optional<Expr> numbers = integers_behind(x);
  if (!numbers || op.hash == StringHash::Murmur) {
    const FormatNumbers decimal{.width = -1, .precision = -1};
    return make(op, {is_string(x) ? x : make(decimal, {x})});
  }
  // This needs no room for the digits.
  const Expr hashes = make(HashDigits{.key = op.key}, {*numbers});
  if (op.buckets == 0) return hashes;
  return cast(binary(Function::Mod, hashes, word(x.graph(), op.buckets)), DType::I64);
}

Expr table_slots(Expr keys) {
  // Half of them stay empty, which keeps searches short.
  const Int count = 2 * keys.count().fixed() + 1;
  check_table_size(count / 2);
  const auto data = std::make_shared<Buffer>(count * size_of(DType::I32));
  const std::span<std::int32_t> slots = data->as<std::int32_t>();
  std::ranges::fill(slots, 0);
  const StringMemory strings(keys.value().bytes(), {});
  const StringTable table{keys.value().elements<StringRef>(), slots, &strings};
  for (std::int32_t number = 0; const StringRef key : table.keys)
    slots[table.slot_for(strings[key])] = ++number;
  keys.graph().count_folded(data->size());
  return {keys.graph(), keys.graph().add_constant({DType::I32, {count}}, data)};
}

Expr sort_keys_of(Expr x) {
  if (is_string(x)) return make(RankStrings{}, {x});
  return x.dtype() == DType::Bool ? cast(x, DType::U8) : x;
}

}  // namespace tfc
