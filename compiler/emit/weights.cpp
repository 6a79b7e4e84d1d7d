#include "compiler/emit/weights.hpp"

#include <algorithm>
#include <atomic>

#include "compiler/contract/limits.hpp"
#include "compiler/ir/string_constants.hpp"
#include "kernels/threads/team.hpp"
#include "kernels/threads/topology.hpp"
#include "kernels/weights/narrow_weights.hpp"
#include "kernels/weights/packing.hpp"
#include "support/checksum.hpp"

namespace tfc {
namespace {

/// The leading dimensions that a matrix has only to match the rank of its product's rows.
Int idle_dims(const Shape& shape, const Layout& layout) {
  Int count = 0;
  while (count + 2 < std::ssize(shape) && shape[count] == 1 && layout.block_of(count) == 1 &&
         !std::ranges::contains(layout.transforms, count, &Transform::dim))
    ++count;
  return count;
}

/// `layout` with idle dimensions added or taken away.
Layout at_rank(Layout layout, Int rank) {
  const Int added = rank - std::ssize(layout.strides);
  layout.strides.erase(layout.strides.begin(), layout.strides.begin() + std::max<Int>(-added, 0));
  layout.strides.insert(layout.strides.begin(), std::max<Int>(added, 0), 0);
  for (Block& block : layout.blocks) block.dim += added;
  for (Transform& transform : layout.transforms) transform.dim += added;
  return layout;
}

}  // namespace

WeightPool::Weight& WeightPool::find_or_add(const Type& type, const ConstantData& data,
                                            bool is_plain) {
  const Bytes content = content_of(type, *data);
  const std::uint64_t sum = checksum(content);
  for (auto [known, end] = numbers_.equal_range(sum); known != end; ++known) {
    Weight& weight = weights_[known->second];
    if (weight.type == type && weight.readers.empty() == is_plain &&
        (weight.data == data || as_text(content_of(type, *weight.data)) == as_text(content)))
      return weight;
  }
  numbers_.emplace(sum, std::ssize(weights_));
  return weights_.emplace_back(type, data);
}

void WeightPool::add_reader(const ConstantData& data, StoredTensor& tensor, bool has_wish) {
  Type type = type_of(tensor);
  const Layout layout = layout_of(tensor);
  type.shape.erase(type.shape.begin(), type.shape.begin() + idle_dims(type.shape, layout));
  find_or_add(type, data, false)
      .readers.push_back(
          {.tensor = &tensor,
           .wanted = has_wish ? std::optional(at_rank(layout, type.rank())) : std::nullopt});
}

void WeightPool::place(const ConstantData& data, StoredTensor& tensor) {
  constexpr Int kFewestWorthNarrowing = 256;
  const Type type = type_of(tensor);
  if (grows_when_packed(type, layout_of(tensor)))
    tensor.layout = to_stored(plain_layout(type.shape));
  if (type.dtype == DType::F32 && type.count() >= kFewestWorthNarrowing) {
    for (const DType dtype : narrow_dtypes_) {
      std::optional<Buffer> narrow = narrowed(data->as<float>().first(type.count()), dtype);
      if (!narrow) continue;
      tensor.stored_dtype = dtype;
      tensor.layout = to_stored(plain_layout(type.shape));
      find_or_add({dtype, {type.count()}}, std::make_shared<Buffer>(std::move(*narrow)), true)
          .plain_offsets.push_back(&tensor.offset);
      return;
    }
  }
  add_reader(data, tensor, true);
}

void WeightPool::place_anyhow(const ConstantData& data, StoredTensor& tensor) {
  add_reader(data, tensor, false);
}

void WeightPool::place_initial_value(const ConstantData& data, Port& variable) {
  find_or_add(type_of(variable), data, true).plain_offsets.push_back(&variable.initial);
}

/// That of the first reader, which is of the best variant. But undoing a transform is not exact,
/// which only a kernel that rounds so itself can take.
Layout WeightPool::Weight::best_layout() const {
  const auto is_transformed = [](const Reader& reader) {
    return reader.wanted && !reader.wanted->transforms.empty();
  };
  const bool may_transform = std::ranges::all_of(readers, is_transformed);
  for (const Reader& reader : readers) {
    if (reader.wanted && (may_transform || !is_transformed(reader))) return *reader.wanted;
  }
  return plain_layout(type.shape);
}

void WeightPool::Weight::inform_readers() const {
  for (Int* const place : plain_offsets) *place = offset;
  for (const auto& [tensor, wanted] : readers) {
    tensor->offset = offset;
    tensor->layout = to_stored(at_rank(layout, std::ssize(tensor->shape)));
    tensor->is_packed_at_load |= wanted && *wanted != layout;
  }
}

Int WeightPool::Weight::stored_bytes() const {
  return type.dtype == DType::String ? data->size()
                                     : span_of(type.shape, layout) * size_of(type.dtype);
}

void WeightPool::Weight::store(std::span<std::byte> room) const {
  if (type.dtype != DType::String)
    return repack(type, data->data(), plain_layout(type.shape), layout, room);
  // Only the portable kernel reads strings, and it wants them plain.
  std::fill(std::ranges::copy(data->bytes(), room.begin()).out, room.end(), std::byte{0});
  relocate_strings(std::span(reinterpret_cast<StringRef*>(room.data()), type.count()), offset);
}

Buffer WeightPool::pack(const CompileOptions& options) {
  Int bytes = 0;
  for (Weight& weight : weights_) {
    weight.layout = weight.best_layout();
    weight.offset = bytes;
    weight.inform_readers();
    bytes += round_up(weight.stored_bytes(), kAlignment);
    if (weight.type.dtype == DType::String)
      check_limit(bytes, StringRef::kReach, "bytes of weights before its last strings");
  }
  Buffer all(bytes);
  std::atomic<std::size_t> next = 0;
  const Int threads = std::clamp<Int>(std::ssize(weights_), 1, usable_cores());
  Team(threads).run(threads, [&](Int thread) {
    for (std::size_t index = next++; index < weights_.size(); index = next++) {
      Weight& weight = weights_[index];
      if (thread == 0)
        options.progress("Packing weights",
                         static_cast<double>(weight.offset) / static_cast<double>(bytes + 1));
      const Int end = index + 1 < weights_.size() ? weights_[index + 1].offset : bytes;
      weight.store(all.bytes().subspan(weight.offset, end - weight.offset));
      weight.data.reset();
    }
  });
  return all;
}

}  // namespace tfc
