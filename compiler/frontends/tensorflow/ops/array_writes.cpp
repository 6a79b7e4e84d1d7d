#include "compiler/frontends/tensorflow/ops/array_writes.hpp"

namespace tfc::tf {
namespace {

ValueId content_of(const List& list) { return list.items ? list.items->id() : kNone; }

}  // namespace

List ArrayWrites::latest(List array) const {
  // Each write is followed at most once.
  for (std::size_t rest = writes_.size(); rest > 0; --rest) {
    auto next = writes_.find({array.array, content_of(array), graph_->origin().guard});
    if (next == writes_.end()) next = writes_.find({array.array, content_of(array), kNone});
    if (next == writes_.end()) break;
    array = next->second;
  }
  return array;
}

void ArrayWrites::record(const List& before, const List& after) {
  writes_.insert_or_assign({before.array, content_of(before), graph_->origin().guard}, after);
}

void ArrayWrites::forget(Int array) {
  std::erase_if(writes_, [&](const auto& write) { return std::get<0>(write.first) == array; });
}

}  // namespace tfc::tf
