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
  const std::uint64_t sum = checksum(data->bytes().first(type.bytes()));
  for (auto [known, end] = numbers_.equal_range(sum); known != end; ++known) {
    const Weight& weight = weights_[known->second];
    if (weight.type == type && weight.layout == layout &&
        std::memcmp(weight.data->data(), data->data(), type.bytes()) == 0)
      return weight.offset;
  }
  numbers_.emplace(sum, std::ssize(weights_));
  weights_.push_back({.type = type, .data = data, .layout = layout, .offset = bytes_});
  bytes_ += round_up(span_of(type.shape, layout) * size_of(type.dtype), kAlignment);
  return weights_.back().offset;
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
  tensor.offset = add(type, data, layout_of(tensor));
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
