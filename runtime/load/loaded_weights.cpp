#include "runtime/load/loaded_weights.hpp"

#include <algorithm>

#include "kernels/weights/narrow_weights.hpp"
#include "kernels/weights/packing.hpp"
#include "support/failure.hpp"

namespace tfc {

const std::byte* LoadedWeights::in_layout(const StoredTensor& weight, const Layout& wanted,
                                          const std::function<void()>& check_memory) {
  const Type type = type_of(weight);
  const Layout packed = layout_of(weight);
  const std::byte* data = as_stored(weight);
  if ((packed == wanted && !is_narrowed(weight)) || type.count() == 0) return data;
  const bool is_widened = is_narrowed(weight) || grows_when_packed(type, wanted);
  if (!allows_repacking_ && !is_widened) {
    fail(Cause::kNeedsRepacking,
         "this CPU and {} threads want the weights packed otherwise; compile the plan here "
         "with --threads {}, or allow repacking",
         threads_, threads_);
  }
  const Type stored = is_narrowed(weight) ? Type{weight.stored_dtype, type.shape} : type;
  for (auto [known, end] = copies_.equal_range(weight.offset); known != end; ++known) {
    const Copy& other = known->second;
    if (other.stored == stored && other.from == packed && other.to == wanted)
      return other.data.data();
  }
  const Int bytes = packed_bytes(type, wanted);
  (is_widened ? widened_bytes_ : repacked_bytes_) += bytes;
  check_memory();
  Copy made{.stored = stored,
            .from = packed,
            .to = wanted,
            .is_widened = is_widened,
            .data = Buffer(bytes)};
  const Buffer wide = is_narrowed(weight) ? widened(stored, data) : Buffer();
  repack(type, is_narrowed(weight) ? wide.data() : data, packed, wanted, made.data.bytes());
  return copies_.emplace(weight.offset, std::move(made))->second.data.data();
}

Int LoadedWeights::repacked_count() const {
  return std::ranges::count_if(copies_, [](const auto& each) { return !each.second.is_widened; });
}

}  // namespace tfc
