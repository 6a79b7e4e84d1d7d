#include "runtime/load/loaded_weights.hpp"

#include <algorithm>
#include <utility>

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
  const bool is_foreseen = is_widened || weight.is_packed_at_load;
  if (!allows_repacking_ && !is_foreseen) {
    fail(Cause::kNeedsRepacking,
         "this CPU and {} threads want the weights packed otherwise; compile the plan here "
         "with --isa native --threads {}, or allow repacking",
         threads_, threads_);
  }
  const Type stored = is_narrowed(weight) ? Type{weight.stored_dtype, type.shape} : type;
  for (auto [known, end] = copies_.equal_range(weight.offset); known != end; ++known) {
    const Copy& other = known->second;
    if (other.stored == stored && other.from == packed && other.to == wanted) return other.data;
  }
  const Int bytes = packed_bytes(type, wanted);
  (is_widened ? widened_bytes_ : repacked_bytes_) += bytes;
  check_memory();
  const std::span<std::byte> room = room_for(bytes);
  const Buffer wide = is_narrowed(weight) ? widened(stored, data) : Buffer();
  repack(type, is_narrowed(weight) ? wide.data() : data, packed, wanted, room);
  copies_.emplace(weight.offset, Copy{.stored = stored,
                                      .from = packed,
                                      .to = wanted,
                                      .is_foreseen = is_foreseen,
                                      .data = room.data()});
  return room.data();
}

std::span<std::byte> LoadedWeights::room_for(Int bytes) {
  constexpr Int kSlabBytes = Int{16} << 20;
  const Int taken = round_up(bytes, kAlignment);
  if (taken >= kSlabBytes / 2) return slabs_.emplace_back(bytes).bytes();
  if (taken > std::ssize(free_)) {
    // Slabs grow with the copies so far, so that a plan with few wastes little.
    const Int wanted = std::min(2 * (repacked_bytes_ + widened_bytes_), kSlabBytes);
    free_ = slabs_.emplace_back(std::max(wanted, taken)).bytes();
  }
  return std::exchange(free_, free_.subspan(taken)).first(bytes);
}

Int LoadedWeights::repacked_count() const {
  return std::ranges::count_if(copies_, [](const auto& each) { return !each.second.is_foreseen; });
}

}  // namespace tfc
