#include "compiler/schedule/families.hpp"

#include <algorithm>

#include "compiler/layout/forms.hpp"
#include "support/failure.hpp"

namespace tfc {
namespace {

struct Nesting {
  Int part;
  Int whole;
  Slice where;
};

/// Of a Slice or a Concat.
std::vector<Nesting> nestings_of(const Schedule& schedule, const View& view) {
  if (const auto* slice = view.op.as<Slice>()) return {{view.result, view.operands[0], *slice}};
  const Int axis = view.op.as<Concat>()->axis;
  const Int rank = schedule.slots[view.result].type.rank();
  std::vector<Nesting> nestings;
  Slice where{.start = Dims(rank), .step = Dims(rank, 1)};
  for (std::size_t i = 0; i < view.operands.size(); ++i) {
    where.shape = view.shapes[i];
    if (view.operands[i] != kNone) nestings.push_back({view.operands[i], view.result, where});
    where.start[axis] += where.shape[axis];
  }
  return nestings;
}

bool lies_within(const Slot& part, const Slot& whole, const Slice& where) {
  const std::optional region =
      sliced_layout(whole.layout, whole.type.shape, where.start, where.step, where.shape);
  return region && part.type.shape == where.shape && part.storage == whole.storage &&
         part.layout == region->layout &&
         part.offset == whole.offset + region->offset * size_of(whole.type.dtype);
}

bool lie_alike(const Op& view, const Slot& operand, const Slot& result) {
  return operand.storage == result.storage && operand.offset == result.offset &&
         (viewed_layout(view, operand.type.shape, operand.layout) == result.layout ||
          unviewed_layout(view, operand.type.shape, result.layout) == operand.layout);
}

/// Where following `next` ends for each slot. A slot at which it ends is its own next.
Ints ends_of(Ints next) {
  for (Int slot = 0; slot < std::ssize(next); ++slot) {
    Ints path;
    Int end = slot;
    for (; next[end] != end; end = next[end]) {
      require(path.size() < next.size(), "slot {} is a view of itself", end);
      path.push_back(end);
    }
    for (const Int passed : path) next[passed] = end;
  }
  return next;
}

}  // namespace

Families::Families(const Schedule& schedule) : views_(schedule.slots.size()) {
  const std::vector<Slot>& slots = schedule.slots;
  Ints outer = iota(std::ssize(slots));
  std::vector<Nesting> nestings;
  for (const View& view : schedule.views) {
    require(std::exchange(views_[view.result], &view) == nullptr,
            "slot {} is the result of two views", view.result);
    if (!view.op.is_view()) {
      nestings.append_range(nestings_of(schedule, view));
      continue;
    }
    require(slots[view.result].type.count().is(0) ||
                lie_alike(view.op, slots[view.operands[0]], slots[view.result]),
            "slot {} does not lie where its {} puts it", view.result, view.op.name());
    outer[view.result] = view.operands[0];
  }

  // A part takes its reshapes and transposes with it.
  const Ints unviewed = ends_of(outer);
  for (const auto& [part, whole, where] : nestings) {
    if (slots[part].type.count().is(0)) continue;
    require(lies_within(slots[part], slots[whole], where),
            "slot {} does not lie in its part of slot {}", part, whole);
    require(std::exchange(outer[unviewed[part]], whole) == unviewed[part],
            "slot {} lies in two places", part);
  }
  roots_ = ends_of(std::move(outer));
}

}  // namespace tfc
