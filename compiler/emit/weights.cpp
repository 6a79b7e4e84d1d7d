#include "compiler/emit/weights.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "kernels/threads/team.hpp"
#include "kernels/threads/topology.hpp"
#include "kernels/weights/narrow_weights.hpp"
#include "kernels/weights/packing.hpp"
#include "support/checksum.hpp"

namespace tfc {

Int WeightPool::add(const Type& type, const ConstantData& data, const Layout& layout) {
  return find_or_add(type, data, layout, false).offset;
}

const WeightPool::Weight& WeightPool::find_or_add(const Type& type, const ConstantData& data,
                                                  const Layout& layout, bool may_borrow) {
  // Undoing a transform is not exact, which only a kernel that rounds so itself can take.
  const auto can_become = [&](const Layout& stored) {
    return stored.transforms.empty() || !layout.transforms.empty();
  };
  const Weight* lender = nullptr;
  const std::uint64_t sum = checksum(data->bytes().first(type.bytes()));
  for (auto [known, end] = numbers_.equal_range(sum); known != end; ++known) {
    const Weight& weight = weights_[known->second];
    const bool may_lend = may_borrow && known->second < lenders_ && can_become(weight.layout);
    if (weight.type != type || (weight.layout != layout && !may_lend) ||
        (weight.data != data && std::memcmp(weight.data->data(), data->data(), type.bytes()) != 0))
      continue;
    if (weight.layout == layout) return weight;
    if (lender == nullptr || weight.layout.transforms == layout.transforms) lender = &weight;
  }
  if (lender != nullptr) return *lender;
  numbers_.emplace(sum, std::ssize(weights_));
  weights_.push_back({.type = type, .data = data, .layout = layout, .offset = bytes_});
  bytes_ += round_up(span_of(type.shape, layout) * size_of(type.dtype), kAlignment);
  return weights_.back();
}

void WeightPool::note_dtype(DType dtype) {
  if (dtype == DType::F16 || dtype == DType::BF16) narrow_dtypes_.insert(dtype);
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
      const Layout plain = plain_layout(type.shape);
      tensor.stored_dtype = dtype;
      tensor.layout = to_stored(plain);
      tensor.offset = add({dtype, type.shape}, std::make_shared<Buffer>(std::move(*narrow)), plain);
      return;
    }
  }
  const Weight& weight = find_or_add(type, data, layout_of(tensor), true);
  tensor.offset = weight.offset;
  if (weight.layout == layout_of(tensor)) return;
  tensor.layout = to_stored(weight.layout);
  tensor.is_packed_at_load = true;
}

Buffer WeightPool::pack(const CompileOptions& options) {
  Buffer all(bytes_);
  std::atomic<std::size_t> next = 0;
  const Int threads = std::clamp<Int>(std::ssize(weights_), 1, usable_cores());
  Team(threads).run(threads, [&](Int thread) {
    for (std::size_t index = next++; index < weights_.size(); index = next++) {
      auto& [type, data, layout, offset] = weights_[index];
      if (thread == 0)
        options.progress("Packing weights",
                         static_cast<double>(offset) / static_cast<double>(bytes_ + 1));
      const Int end = index + 1 < weights_.size() ? weights_[index + 1].offset : bytes_;
      repack(type, data->data(), plain_layout(type.shape), layout,
             all.bytes().subspan(offset, end - offset));
      data.reset();
    }
  });
  return all;
}

}  // namespace tfc
