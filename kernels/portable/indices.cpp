#include "kernels/portable/indices.hpp"

#include "kernels/contract/cost.hpp"
#include "kernels/contract/parallel.hpp"
#include "support/buffer.hpp"

namespace tfc::portable {

Indices::Indices(const Tensor& tensor, Int extent, Int threads, bool allows_negative, Int scale)
    : converter_(tensor.type.dtype),
      count_(tensor.type.count()),
      extent_(extent),
      scale_(scale),
      threads_(std::min(threads, Work{static_cast<double>(count_)}.most_threads())),
      allows_negative_(allows_negative),
      values_bytes_(round_up(count_ * Int{sizeof(Int)}, kAlignment)) {
  if (tensor.is_plain()) return;
  to_plain_.emplace(tensor.shape(), size_of(tensor.type.dtype),
                    Walk{.layout = plain_layout(tensor.shape())}, Walk{.layout = tensor.layout});
  plain_bytes_ = round_up(tensor.type.bytes(), kAlignment);
}

bool Indices::convert(const std::byte* plain, Interval range, Int* values) const {
  constexpr Int kPiece = 1024;
  const Int scale = scale_;
  const Int extent = extent_;
  for (Int first = range.begin; first < range.end; first += kPiece) {
    const Int count = std::min(kPiece, range.end - first);
    const Int* indices = converter_.read(plain, first, 1, count, values + first);
#pragma GCC unroll 4
    for (Int i = 0; i < count; ++i) {
      const Int index = indices[i];
      if ((index < 0 || index >= extent) && !is_good(index)) return false;
      values[first + i] = index * scale;
    }
  }
  return true;
}

bool Indices::read(const Call& call, const std::byte* data) const {
  if (to_plain_) {
    to_plain_->run(call.scratch + values_bytes_, data);
    data = call.scratch + values_bytes_;
  }
  std::atomic<bool> are_good = true;
  parallel_for(call, threads_, count_, [&](Interval share, Int /*thread*/) {
    if (!convert(data, share, values(call))) are_good.store(false, std::memory_order_relaxed);
  });
  if (are_good.load(std::memory_order_relaxed)) return true;

  Int index = 0;
  for (Int i = 0; i < count_; ++i) {
    converter_.load(data, i, 1, 1, &index);
    if (!is_good(index)) break;
  }
  call.fault->report("index {} is not in [0, {})", index, extent_);
  return false;
}

}  // namespace tfc::portable
