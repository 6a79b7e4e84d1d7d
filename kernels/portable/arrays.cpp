#include "kernels/portable/arrays.hpp"

#include <algorithm>

#include "kernels/copy/copier.hpp"
#include "support/buffer.hpp"

namespace tfc::portable {
namespace {

/// A tensor that has a plain copy in the scratch.
struct PlainCopy {
  Int tensor = 0;
  Int offset = 0;
  Copier copier;
};

}  // namespace

std::span<const Int> Arrays::lengths(Int tensor, Int entries) const {
  const std::span<const Int> all = at<const Int>(tensor);
  Int rest = entries;
  for (const Int length : all) rest = length >= 0 && length <= rest ? rest - length : -1;
  if (rest == 0) return all;
  fault().report("the lengths of its rows do not add up to its {} entries", entries);
  return {};
}

Routine routine_on_arrays(Tensors tensors, Int operands, Closure<void(const Arrays&)> body,
                          Int scratch_bytes) {
  Ints counts;
  Vector<PlainCopy> copies;
  Int bytes = round_up(scratch_bytes, kAlignment);
  for (Int index = 0; index < std::ssize(tensors); ++index) {
    const Tensor& tensor = tensors[index];
    counts.push_back(tensor.type.count());
    if (counts.back() <= 1 || tensor.is_plain()) continue;
    const Walk own{.layout = tensor.layout};
    const Walk plain{.layout = plain_layout(tensor.shape())};
    const bool is_read = index < operands;
    copies.emplace_back(index, bytes,
                        Copier(tensor.shape(), size_of(tensor.type.dtype), is_read ? plain : own,
                               is_read ? own : plain));
    bytes += round_up(tensor.type.bytes(), kAlignment);
  }
  if (copies.empty()) {
    return {.run = [counts, body = std::move(body)](const Call& call) { body({call, counts}); },
            .scratch_bytes = bytes};
  }

  auto run = [=, copies = std::move(copies), body = std::move(body)](const Call& call) {
    const std::span addresses(reinterpret_cast<std::byte**>(call.scratch + bytes), counts.size());
    std::ranges::copy(call.tensors.first(counts.size()), addresses.begin());
    for (const auto& [tensor, offset, copier] : copies) {
      addresses[tensor] = call.scratch + offset;
      if (tensor < operands) copier.run(addresses[tensor], call.tensors[tensor]);
    }
    body({call.with(addresses, call.scratch), counts});
    for (const auto& [tensor, offset, copier] : copies) {
      if (tensor >= operands) copier.run(call.tensors[tensor], addresses[tensor]);
    }
  };
  return {.run = std::move(run), .scratch_bytes = bytes + std::ssize(tensors) * Int{sizeof(void*)}};
}

}  // namespace tfc::portable
