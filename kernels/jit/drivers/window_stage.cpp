#include "kernels/jit/drivers/window_stage.hpp"

#include <cstring>
#include <ranges>

#include "support/buffer.hpp"

namespace tfc::jit {
namespace {

/// Runs a piece with several pixels in a vector, on copies of its operands for each channel.
[[gnu::noinline]] void run_with_repeated_operands(const ChannelRow& row, const ChannelPlan& piece,
                                                  RowArguments& arguments) {
  alignas(kAlignment) std::array<std::array<std::byte, kAlignment>, kMaxOperands> copies;
  for (const auto& [i, access] : std::views::enumerate(piece.epilogue.accesses)) {
    if (access.broadcast || access.strides[2] != 0) continue;
    const Int bytes = piece.channels / piece.pixels_per_vector * access.element_bytes();
    for (Int pixel = 0; pixel < piece.pixels_per_vector; ++pixel)
      std::memcpy(copies[i].data() + pixel * bytes, arguments.operands[i], bytes);
    arguments.operands[i] = copies[i].data();
  }
  row.run(arguments);
}

/// A row of pixels that are `pitch` apart, which all hold the padding.
Vector<std::byte> padding_row_of(const WindowPlan& plan, Int pitch) {
  if (plan.padding.empty()) return {};
  const Int pixels = plan.axes[2].input;
  Vector<std::byte> row((pixels - 1) * pitch + plan.padding.size());
  for (Int pixel = 0; pixel < pixels; ++pixel)
    std::memcpy(row.data() + pixel * pitch, plan.padding.data(), plan.padding.size());
  return row;
}

}  // namespace

WindowStage::WindowStage(const Step& step, const WindowPlan& plan, const Target& target)
    : plan_(plan), input_strides_(byte_strides(step.tensors[plan.input])) {
  for (const MultiplyPlan& phase : plan.dense) dense_.emplace_back(phase, target);
  for (const ChannelPlan& phase : plan.channelwise) channelwise_.emplace_back(phase, target);
  const Tensor& image = step.tensors[plan.input];
  padding_row_ = padding_row_of(plan, input_strides_[3]);
  if (plan.filter >= 0)
    row_tap_bytes_ = plan.weights_per_row_tap * size_of(step.tensors[plan.filter].type.dtype);
  if (is_far(image, target) && image.is_plain())
    fresh_rows_ = plan.is_transposed ? 1 : plan.axes[1].stride;
  if (const WindowAxis& height = plan.axes[1]; !plan.is_transposed) {
    sliding_rows_ = {
        .begin = ceil_div(height.pad_before, height.stride) + 1,
        .end = floor_div(height.input + height.pad_before - height.reach(), height.stride) + 1};
  }
  const Ints& operands = plan.epilogue().tensors;
  for (const Int tensor : operands) operand_strides_.push_back(byte_strides(step.tensors[tensor]));
  const auto offset_of = [&](Int index, Int channel) {
    const Tensor& tensor = step.tensors[index];
    return tensor.layout.offset(tensor.type.rank() - 1, channel) * size_of(tensor.type.dtype);
  };
  input_offsets_.resize(plan.panel_count());
  operand_offsets_.resize(plan.panel_count());
  for (Int panel = 0; panel < plan.panel_count(); ++panel) {
    const auto [read, made] = plan.first_channels_of(panel);
    input_offsets_[panel] = offset_of(plan.input, read);
    for (std::size_t i = 0; i < operands.size(); ++i)
      operand_offsets_[panel][i] = offset_of(operands[i], made);
  }
  panel_bytes_ = plan.panel_bytes();
}

const std::byte* WindowStage::weights(const Call& call, Int panel) const {
  if (plan_.filter < 0) return nullptr;
  return call.tensors[plan_.filter] + panel * panel_bytes_;
}

const std::byte* WindowStage::mask_of_panel(const Call& call, Int panel) const {
  const auto& [depth, height, width] = plan_.axes;
  const Int row_bytes = plan_.dense[0].panels.width * size_of(DType::I32);
  return call.tensors[plan_.mask] + panel * depth.size * height.size * width.size * row_bytes;
}

Int WindowStage::gather_taps(const Call& call, const RowPosition& position, Int panel,
                             const Ring& input, std::span<RowTap> taps) const {
  const auto source = [is_transposed = plan_.is_transposed](const WindowAxis& axis, Int at,
                                                            Int tap) {
    if (is_transposed) [[unlikely]]
      return axis.reader(at, tap);
    const Int cell = axis.source(at, tap);
    return cell < axis.input ? cell : -1;
  };
  const auto& [depth, height, width] = plan_.axes;
  const std::byte* image = (input.data != nullptr ? input.data : call.tensors[plan_.input]) +
                           position[0] * input_strides_[0] + input_offsets_[panel];
  const std::byte* filter = weights(call, panel);
  Int count = 0;
  for (Int i = 0; i < depth.size; ++i) {
    const Int slice = source(depth, position[1], i);
    for (Int j = 0; j < height.size; ++j) {
      const Int row = source(height, position[2], j);
      const bool is_inside = slice >= 0 && row >= 0;
      if (!is_inside && padding_row_.empty()) continue;
      taps[count++] = {.input = is_inside
                                    ? image + (slice - input.first_slice) * input_strides_[1] +
                                          input.slot_of(row) * input_strides_[2]
                                    : padding_of(panel),
                       .weights = filter + (i * height.size + j) * row_tap_bytes_};
    }
  }
  return count;
}

void WindowStage::slide_taps(std::span<RowTap> taps, Int panel, const Ring& input) const {
  const Int step = plan_.axes[1].stride * input_strides_[2];
  const Int ring_bytes = input.rows * input_strides_[2];
  for (RowTap& tap : taps) {
    if (tap.input == padding_of(panel)) continue;
    const bool wraps = input.data != nullptr &&
                       tap.input - input.data + step >= ring_bytes + input_offsets_[panel];
    tap.input += wraps ? step - ring_bytes : step;
  }
}

inline void WindowStage::run_row(RowArguments& arguments, const Pointers& starts,
                                 const RowRange& range, Prefetch prefetch) const {
  const auto point_at = [&](Int column) {
    for (std::size_t i = 0; i < operand_strides_.size(); ++i)
      arguments.operands[i] = starts[i] + column * operand_strides_[i][3];
  };
  for (const auto& [row, piece] : std::views::zip(channelwise_, plan_.channelwise)) {
    point_at(piece.first_column);
    piece.pixels_per_vector > 1 ? run_with_repeated_operands(row, piece, arguments)
                                : row.run(arguments);
  }
  for (Int phase = 0; const MultiplyRow& row : dense_) {
    Interval tiles{.end = row.tiling().tiles};
    Int first_pixel = 0;
    if (range.pieces > 1) {
      tiles = share_of(tiles.end, range.pieces, range.piece);
      first_pixel = row.tiling().first_pixel(tiles.begin);
    }
    const MultiplyPlan& multiply = plan_.dense[phase];
    point_at(phase++ + first_pixel * (plan_.is_transposed ? plan_.axes[2].stride : 1));
    row.run(arguments, plan_.groups == 1 ? range.panel : range.panel % multiply.panels.count, tiles,
            prefetch, first_pixel * multiply.geometry.stride * multiply.input.pixel);
  }
}

void WindowStage::run(const Call& call, const RowRange& range, const Ring& input,
                      const Ring& output) const {
  const Ints& operands = plan_.epilogue().tensors;
  // These are left unset, since clearing them takes as long as a short row.
  std::array<RowTap, WindowPlan::kFewRowTaps> few_taps;
  const std::span<RowTap> taps = plan_.has_many_row_taps() ? range.taps : few_taps;
  Pointers starts;
  RowArguments arguments;
  arguments.taps = taps.data();
  arguments.padding = padding_of(range.panel);
  if (plan_.mask >= 0) {
    arguments.panel_weights = weights(call, range.panel);
    arguments.panel_mask = mask_of_panel(call, range.panel);
  }
  RowPosition position = range.first;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const std::array<Int, 4>& strides = operand_strides_[i];
    starts[i] = operand_offsets_[range.panel][i] +
                (i == 0 && output.data != nullptr
                     ? output.data + (position[1] - output.first_slice) * strides[1] +
                           output.slot_of(position[2]) * strides[2]
                     : call.tensors[operands[i]] + position[0] * strides[0] +
                           position[1] * strides[1] + position[2] * strides[2]);
  }
  Int rows_to_wrap = output.data != nullptr ? output.rows - output.slot_of(position[2]) : -1;
  for (Int row = 0; row < range.rows; ++row, ++position[2]) {
    if (row > 0) {
      for (std::size_t i = 0; i < operands.size(); ++i) starts[i] += operand_strides_[i][2];
      if (--rows_to_wrap == 0) starts[0] -= output.rows * operand_strides_[0][2];
    }
    if (row > 0 && sliding_rows_.contains(position[2])) {
      slide_taps(taps.first(arguments.tap_count), range.panel, input);
    } else {
      arguments.tap_count = gather_taps(call, position, range.panel, input, taps);
    }
    Prefetch prefetch = range.prefetch.part(row, range.rows);
    // With no weights to fetch, fetch the input rows that the next output row adds.
    if (prefetch.bytes == 0 && fresh_rows_ > 0 && arguments.tap_count > 0) {
      prefetch = Prefetch{.address = taps[arguments.tap_count - 1].input + input_strides_[2],
                          .bytes = fresh_rows_ * input_strides_[2]}
                     .part(range.panel, plan_.panel_count());
    }
    run_row(arguments, starts, range, prefetch);
  }
}

}  // namespace tfc::jit
