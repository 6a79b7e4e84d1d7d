#include "tools/reports/dataflow.hpp"

#include <algorithm>
#include <ranges>

#include "tools/reports/sized_step.hpp"

namespace tfc {
namespace {

using Steps = std::vector<std::unique_ptr<StoredStep>>;

struct Access {
  Space space = Space::Arena;
  Int port = 0;
  Footprint footprint;

  bool meets(const Access& other) const {
    return space == other.space && port == other.port && !are_disjoint(footprint, other.footprint);
  }
};

class Tracer {
 public:
  Tracer(const StoredPlan& plan, const Entry& entry)
      : plan_(&plan), entry_(&entry), sizes_(greatest_sizes(entry)) {
    add_ports(Space::Input, entry.inputs);
    add_steps(entry.steps, 0, false);
    add_ports(Space::Output, entry.outputs);
    std::erase_if(flow_.ranges, [](const auto& range) { return range.writers.empty(); });
  }

  Dataflow result() && { return std::move(flow_); }

 private:
  /// A write that nothing has replaced.
  struct Write {
    Access access;
    Int range = 0;
    /// Made in an `if` and not read yet, so the other branch's write stands beside it.
    bool awaits_merge = false;
  };

  Int now() const { return std::ssize(flow_.events) - 1; }

  static Access access_of(const StoredTensor& place, const Type& type, const Layout& layout) {
    return {place.space, place.port, Footprint{type, layout, place.offset}};
  }

  Access access_of(Space space, Int number, const Port& port) {
    Shape shape = port.shape;
    for (Int& extent : shape) extent = std::max<Int>(sizes_(extent), 0);
    return {space, number, Footprint{Type{port.dtype, shape}, plain_layout(shape), 0}};
  }

  void add_ports(Space space, const std::vector<std::unique_ptr<Port>>& ports) {
    for (const auto& [number, port] : std::views::enumerate(ports)) {
      flow_.events.push_back({.port = port.get(), .port_space = space});
      if (space == Space::Output) {
        read(access_of(space, number, *port));
      } else {
        write(access_of(space, number, *port), false);
      }
    }
  }

  void add_steps(const Steps& steps, Int depth, bool is_branch) {
    for (const auto& stored : steps) {
      flow_.events.push_back({.step = stored.get(), .depth = depth});
      if (stored->control == Control::Kernel) {
        const std::vector<const StoredTensor*> places = UnpackedStep(*entry_, *stored).places;
        const Step step = step_at(*entry_, *stored, sizes_);
        const auto access = [&](Int tensor) {
          if (places[tensor]->space == Space::State)
            flow_.events.back().state.insert(plan_->state[places[tensor]->port]->name);
          return access_of(*places[tensor], step.tensors[tensor].type, step.tensors[tensor].layout);
        };
        for (const Int input : step.with_role(Role::kInput)) read(access(input));
        for (const Int output : step.with_role(Role::kOutput)) write(access(output), is_branch);
        continue;
      }
      const Int start = now();
      const StoredTensor& condition = *entry_->tensors[stored->condition];
      read(access_of(condition, type_of(condition), layout_of(condition)));
      add_steps(stored->body, depth + 1, stored->control == Control::If);
      if (stored->control == Control::Loop) keep_through_loop(start);
    }
  }

  /// A value from before a loop is needed again in its next iteration.
  void keep_through_loop(Int start) {
    for (Dataflow::LiveRange& range : flow_.ranges) {
      if (range.first < start && range.last >= start) range.last = now();
    }
  }

  void write(const Access& access, bool is_branch) {
    const auto& [type, layout, offset] = access.footprint;
    if (type.count() == 0) return;
    std::erase_if(writes_,
                  [&](const Write& old) { return !old.awaits_merge && old.access.meets(access); });
    writes_.push_back({access, std::ssize(flow_.ranges), is_branch});
    flow_.ranges.push_back({.space = access.space,
                            .offset = offset,
                            .end = offset + span_of(type.shape, layout) * size_of(type.dtype),
                            .first = now(),
                            .last = now(),
                            .writers = {now()},
                            .layout = layout_name(type.shape, layout)});
  }

  void read(const Access& access) {
    if (access.footprint.type.count() == 0) return;
    std::optional<Int> whole;
    for (Write& piece : writes_) {
      if (!piece.access.meets(access)) continue;
      piece.awaits_merge = false;
      if (!whole) whole = piece.range;
      if (piece.range != *whole) merge(piece.range, *whole);
    }
    if (!whole) return;
    flow_.ranges[*whole].readers.push_back(now());
    flow_.ranges[*whole].last = now();
  }

  void merge(Int from, Int into) {
    const Dataflow::LiveRange piece = std::exchange(flow_.ranges[from], {});
    Dataflow::LiveRange& whole = flow_.ranges[into];
    whole.offset = std::min(whole.offset, piece.offset);
    whole.end = std::max(whole.end, piece.end);
    whole.first = std::min(whole.first, piece.first);
    whole.writers.append_range(piece.writers);
    whole.readers.append_range(piece.readers);
    for (Write& each : writes_) {
      if (each.range == from) each.range = into;
    }
  }

  const StoredPlan* plan_;
  const Entry* entry_;
  SizeValues sizes_;
  Dataflow flow_;
  std::vector<Write> writes_;
};

}  // namespace

Dataflow dataflow_of(const StoredPlan& plan, const Entry& entry) {
  return Tracer(plan, entry).result();
}

}  // namespace tfc
