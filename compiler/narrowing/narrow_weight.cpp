#include "compiler/narrowing/narrow_weight.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>
#include <ranges>

#include "kernels/portable/conversion.hpp"
#include "kernels/weights/narrow_weights.hpp"
#include "schema/integer_weights.hpp"

namespace tfc {
namespace {

/// With fewer steps in a row, its rounding could add as much error as that of the weights.
constexpr Int kLeastRowLimit = 1024;
/// An int4 table has each code as it is, and each offset with this added.
constexpr Int kOffsetBias = 128;

template <class T>
ConstantData data_of(const std::vector<T>& values) {
  const auto data = std::make_shared<Buffer>(std::ssize(values) * Int{sizeof(T)});
  std::ranges::copy(values, data->template as<T>().begin());
  return data;
}

Expr constant_for(Expr reader, DType dtype, const Shape& shape, const ConstantData& data) {
  return {reader.graph(), reader.graph().add_constant({dtype, shape}, data)};
}

/// The largest for which no sum can leave int32.
Int row_limit_for(Int largest_sum) {
  return std::min(kMostRowLimit,
                  std::numeric_limits<std::int32_t>::max() / std::max<Int>(largest_sum, 1));
}

/// Other inputs may be loud in a channel that the samples leave quiet, so each counts for
/// something.
std::vector<float> importance_of(const ModelWeight& weight) {
  constexpr double kFloor = 0.25;
  constexpr double kCeiling = 1e6;
  std::vector<double> sorted = weight.activations;
  std::erase(sorted, 0);
  std::ranges::sort(sorted);
  std::vector<float> importance(weight.shape.depth(), 1);
  for (std::size_t channel = 0; !sorted.empty() && channel < importance.size(); ++channel) {
    const double relative = weight.activations[channel] / sorted[sorted.size() / 2];
    importance[channel] = static_cast<float>(std::min(relative + kFloor, kCeiling));
  }
  return importance;
}

/// A channel whose weights are all tiny may stand for a large input, as in a table of raw features.
/// One scale for a column would round it away, so it gets a gain, which its input then loses.
std::vector<float> gains_of(const ModelWeight& weight) {
  constexpr float kFarBelow = 32;
  constexpr float kRaisedTo = 4;
  constexpr float kLargestGain = 0x1p30F;
  const Int columns = weight.shape.columns;
  std::vector<float> gains(weight.shape.depth(), 1);
  if (!weight.is_only(WeightUse::kMatrix)) return gains;
  std::vector<float> reaches;
  for (const auto channel : weight.values() | std::views::chunk(columns)) {
    const auto [least, most] = std::ranges::minmax(channel);
    reaches.push_back(std::max(-least, most));
  }
  const float widest = std::ranges::max(reaches);
  const auto is_far_below = [&](float reach) { return reach > 0 && kFarBelow * reach < widest; };
  if (std::ranges::none_of(reaches, is_far_below)) return gains;
  for (const auto& [gain, reach] : std::views::zip(gains, reaches)) {
    if (reach > 0)
      gain = std::clamp(std::exp2(std::floor(std::log2(widest / kRaisedTo / reach))), 1.0F,
                        kLargestGain);
  }
  return gains;
}

}  // namespace

bool NarrowWeight::suits_int4(const ModelWeight& weight) {
  // A deeper matrix would need multipliers so small that they cost more error than they save.
  constexpr Int kDeepest = Int{1} << 15;
  const Int depth = weight.shape.depth();
  if (weight.is_only(WeightUse::kRows)) return depth >= int4::kGroupChannels;
  return weight.is_only(WeightUse::kMatrix) && depth <= kDeepest &&
         int4::rows_for(depth) * size_of(int4::kDType) < depth;
}

std::optional<NarrowWeight> NarrowWeight::of(const ModelWeight& weight, WeightFormat format) {
  NarrowWeight narrow(weight, format);
  if (format < WeightFormat::kInt8)
    return narrow.make_floats(weight) ? std::optional(std::move(narrow)) : std::nullopt;

  // Far from the ends of float32's range, a scale and the sums of the codes stay normal numbers.
  constexpr float kLeastSize = 1e-25F;
  constexpr float kGreatestSize = 1e25F;
  const auto is_within = [&](float most) {
    return std::ranges::all_of(weight.values(),
                               [&](float value) { return std::abs(value) <= most; });
  };
  if (!is_within(kGreatestSize) || (is_within(kLeastSize) && !is_within(0))) return std::nullopt;
  RoundingTask task{weight.shape, weight.values(), importance_of(weight), gains_of(weight)};
  if (std::ranges::max(task.gains) > 1) {
    std::vector<float> losses;
    for (const auto& [importance, gain] : std::views::zip(task.importance, task.gains)) {
      losses.push_back(1 / gain);
      // Random inputs cannot tell whether the channel's real ones are large.
      importance = std::max(importance / (gain * gain), std::min(importance, 1.0F));
    }
    narrow.input_scales_ = data_of(losses);
  }
  if (format == WeightFormat::kInt8) {
    narrow.make_int8(rounded_to_int8(task));
  } else if (weight.is_table()) {
    narrow.make_int4_table(task);
  } else {
    // Smaller integers leave a deep sum more steps for its rows.
    constexpr Int kDepthTimesMultiplier = Int{1} << 19;
    const Int largest = std::min<Int>(255, kDepthTimesMultiplier / weight.shape.depth());
    narrow.make_int4_matrix(rounded_to_int4(task, Int4Grouping::kEveryOther, largest));
  }
  return narrow;
}

std::optional<NarrowWeight> NarrowWeight::exact_in_int8(const ModelWeight& weight,
                                                        bool may_round_rows) {
  return exactly_in_int8(weight.shape, weight.values()).transform([&](const Int8Weights& exact) {
    NarrowWeight narrow(weight, WeightFormat::kInt8);
    narrow.make_int8(exact);
    if (!may_round_rows) narrow.row_limit_ = 0;
    return narrow;
  });
}

std::optional<NarrowWeight> NarrowWeight::kept_in_int4(const ModelWeight& weight) {
  if (weight.is_table() || !suits_int4(weight)) return std::nullopt;
  return regrouped_int4(weight.shape, weight.values()).transform([&](const Int4Weights& kept) {
    NarrowWeight narrow(weight, WeightFormat::kInt4);
    narrow.make_int4_matrix(kept);
    narrow.interleaves_rows_ = true;
    return narrow;
  });
}

bool NarrowWeight::make_floats(const ModelWeight& weight) {
  dtype_ = format_ == WeightFormat::kFloat16 ? DType::F16 : DType::BF16;
  const Type type{dtype_, {shape_.count()}};
  const auto codes = std::make_shared<Buffer>(type.bytes());
  portable::Converter<float>(dtype_).store(codes->data(), 0, 1, type.count(),
                                           weight.values().data());
  codes_ = codes;
  const Buffer rounded = widened(type, codes->data());
  double noise = 0;
  double signal = 0;
  for (const auto [got, wanted] : std::views::zip(rounded.as<float>(), weight.values())) {
    if (got != wanted) noise += (double{got} - wanted) * (double{got} - wanted);
    if (std::isfinite(wanted)) signal += double{wanted} * wanted;
  }
  error_ = noise == 0 ? 0 : std::sqrt(noise / signal);
  // More than bfloat16's rounding means that some have left the dtype's range.
  return error_ <= 0x1p-8;
}

void NarrowWeight::make_int8(const Int8Weights& rounded) {
  dtype_ = DType::I8;
  codes_ = data_of(rounded.codes);
  scales_ = data_of(rounded.scales);
  error_ = rounded.error;
  const Int limit = row_limit_for(rounded.largest_sum);
  row_limit_ = limit >= kLeastRowLimit ? limit : 0;
}

void NarrowWeight::make_int4_matrix(const Int4Weights& rounded) {
  const Int columns = shape_.columns;
  std::vector<std::uint32_t> matrix(int4::rows_for(shape_.depth()) * columns);
  for (Int column = 0; column < columns; ++column) {
    for (Int group = 0; group < rounded.groups; ++group) {
      const Int index = column * rounded.groups + group;
      const std::uint32_t factors =
          rounded.multipliers[index] + 256U * static_cast<std::uint8_t>(rounded.offsets[index]);
      matrix[group / 2 * int4::kBlockRows * columns + column] |=
          group % 2 == 0 ? factors : factors << 16U;
      for (Int member = 0; member < int4::kGroupChannels; ++member) {
        const auto [row, shift] = int4::place_of(rounded.channel_of(group, member));
        matrix[row * columns + column] |=
            std::uint32_t{rounded.codes[index * int4::kGroupChannels + member]}
            << static_cast<unsigned>(shift);
      }
    }
  }
  dtype_ = int4::kDType;
  codes_ = data_of(matrix);
  scales_ = data_of(rounded.scales);
  error_ = rounded.error;
  row_limit_ = row_limit_for(rounded.largest_sum);
}

/// A group's first 16 codes are the lower halves of its bytes, and its others the upper ones.
void NarrowWeight::make_int4_table(const RoundingTask& task) {
  constexpr Int kGroupBytes = int4::kGroupChannels / 2;
  const Int4Weights rounded = rounded_to_int4(task, Int4Grouping::kAdjacent, 255);
  std::vector<std::uint8_t> bytes;
  for (const auto group : rounded.codes | std::views::chunk(int4::kGroupChannels)) {
    for (Int i = 0; i < kGroupBytes; ++i)
      bytes.push_back(group[i] + (int4::kLargestCode + 1) * group[kGroupBytes + i]);
  }
  std::vector<std::uint8_t> factors;
  for (Int first = 0; first < std::ssize(rounded.offsets); first += rounded.groups) {
    factors.append_range(std::span(rounded.multipliers).subspan(first, rounded.groups));
    for (const std::int8_t offset : std::span(rounded.offsets).subspan(first, rounded.groups))
      factors.push_back(offset + kOffsetBias);
  }
  dtype_ = DType::U8;
  codes_ = data_of(bytes);
  factors_ = data_of(factors);
  scales_ = data_of(rounded.scales);
  error_ = rounded.error;
}

Int NarrowWeight::bytes() const {
  Int total = 0;
  for (const ConstantData& data : {codes_, scales_, factors_, input_scales_})
    total += data ? data->size() : 0;
  return total;
}

Expr NarrowWeight::read(Expr result, WeightUse use) const {
  if (use == WeightUse::kMatrix) return times_matrix(result);
  if (use == WeightUse::kFilter) return times_filter(result);
  return factors_ ? gathered_int4(result) : gathered(result, use);
}

Expr NarrowWeight::times_matrix(Expr product) const {
  Expr x = product.operand(0);
  if (input_scales_) x = x * constant_for(x, DType::F32, {shape_.depth()}, input_scales_);
  if (interleaves_rows_) {
    const Expr halves = reshape(x, {x.count() / int4::kBlockChannels, 2, int4::kGroupChannels});
    x = reshape(transpose(halves, {0, 2, 1}), x.shape());
  }
  Shape matrix(x.rank() - 2, 1);
  matrix.push_back(dtype_ == int4::kDType ? int4::rows_for(shape_.depth()) : shape_.depth());
  matrix.push_back(shape_.columns);
  const Expr sums =
      make(MatMul{.row_limit = row_limit_}, {x, constant_for(x, dtype_, matrix, codes_)});
  return scales_ ? sums * constant_for(x, DType::F32, {shape_.columns}, scales_) : sums;
}

Expr NarrowWeight::times_filter(Expr product) const {
  const Expr x = product.operand(0);
  Shape shape = product.operand(1).shape().fixed();
  const Expr codes = constant_for(x, dtype_, shape, codes_);
  const Expr sums =
      make(product.producer()->op, {x, is_widened_at_load_ ? cast(codes, DType::F32) : codes});
  if (!scales_) return sums;
  if (product.as<MatMul>() != nullptr) {
    shape.end()[-2] = 1;
  } else {
    shape = {shape_.columns};
  }
  return sums * constant_for(x, DType::F32, shape, scales_);
}

Expr NarrowWeight::gathered(Expr picked, WeightUse use) const {
  const Op op = picked.producer()->op;
  const Expr indices = picked.operand(1);
  Shape shape = picked.operand(0).shape().fixed();
  const Expr values =
      cast(make(op, {constant_for(picked, dtype_, shape, codes_), indices}), DType::F32);
  if (!scales_) return values;
  shape.end()[use == WeightUse::kRows ? -1 : -2] = 1;
  return values * make(op, {constant_for(picked, DType::F32, shape, scales_), indices});
}

Expr NarrowWeight::gathered_int4(Expr picked) const {
  constexpr Int kGroupBytes = int4::kGroupChannels / 2;
  Graph& graph = picked.graph();
  const Int groups = ceil_div(shape_.depth(), int4::kGroupChannels);
  const Dim rows = picked.count() / shape_.depth();
  const Int entries = picked.operand(0).shape()[0].fixed();
  const auto rows_of = [&](DType dtype, const ConstantData& data, const Shape& row) {
    const Expr table =
        constant_for(picked, dtype, {entries, data->size() / size_of(dtype) / entries}, data);
    Dims shape = row;
    shape.insert(shape.begin(), rows);
    return reshape(make(Gather{}, {table, picked.operand(1)}), shape);
  };
  const Expr bytes = rows_of(DType::U8, codes_, {groups, 1, kGroupBytes});
  const Expr factors = cast(rows_of(DType::U8, factors_, {2 * groups, 1, 1}), DType::F32);
  const Expr masks = constant(graph, {DType::U8, {2, 1}}, Ints{0x0F, 0xF0});
  const Expr shifts = constant(graph, {DType::F32, {2, 1}}, std::array{1.0, 1.0 / 16});
  const Expr codes = cast(binary(Function::BitAnd, bytes, masks), DType::F32) * shifts;
  const Expr integers = codes * slice_along(factors, 1, 0, groups) +
                        (slice_along(factors, 1, groups, groups) - kOffsetBias) * int4::kOffsetUnit;
  const Expr values = reshape(integers * rows_of(DType::F32, scales_, {1, 1, 1}),
                              {rows, groups * int4::kGroupChannels});
  return reshape(slice_along(values, 1, 0, shape_.depth()), picked.shape());
}

}  // namespace tfc
