#include "compiler/streams/any_length/translation.hpp"

#include <algorithm>

#include "compiler/contract/limits.hpp"

namespace tfc::streams {

Translation::Translation(const Graph& whole, const std::string& entry,
                         std::span<const StreamedInput> inputs)
    : whole_(&whole),
      sizes_(whole, inputs),
      frame_(whole, entry, inputs, sizes_.granule()),
      has_data_(whole.mark().values) {
  for (const NamedValue& input : whole.inputs()) has_data_[input.value] = true;
  for (const NodeId id : whole.ordered_nodes()) {
    const Node& node = whole.node(id);
    const bool reads_data =
        std::ranges::any_of(values_read_by(node), [&](ValueId read) { return has_data(read); });
    for (const ValueId output : node.outputs) has_data_[output] = reads_data;
  }
}

const Node* Translation::producer_of(ValueId id) const {
  const NodeId producer = whole_->value(id).producer;
  return producer == kNone ? nullptr : &whole_->node(producer);
}

void Translation::set(ValueId id, std::variant<Timeless, Stream, Unstreamable> translated) {
  if (const auto* stream = std::get_if<Stream>(&translated)) {
    check_limit(std::abs(stream->delay) + std::abs(stream->excess.value_or(0)), kMaxStreamItems,
                "items in a stream's delay");
    check_limit(stream->count().most(), kMaxStreamItems, "items in a frame");
    frame_.note_span(stream->delay, stream->rate);
  }
  values_.insert_or_assign(id, std::move(translated));
}

const Stream& Translation::stream(ValueId id) const {
  require(is_stream(id), "one of its operands has no time axis, where another has one");
  const auto& translated = values_.at(id);
  if (const auto* reason = std::get_if<Unstreamable>(&translated)) throw *reason;
  return std::get<Stream>(translated);
}

Timeless Translation::timeless(ValueId id) {
  if (!values_.contains(id)) set(id, Timeless{frame_.add_constant(whole_->value(id))});
  const auto& translated = values_.at(id);
  if (const auto* reason = std::get_if<Unstreamable>(&translated)) throw *reason;
  require(!is_stream(id), "it needs all of the signal at once");
  return std::get<Timeless>(translated);
}

Timeless Translation::known_early(ValueId id) {
  const Timeless value = timeless(id);
  if (value.summary == nullptr) return value;
  const bool is_itself = value.summary->origin.sources == frame_.graph().origin().sources;
  fail("at each step it needs what {} makes of all of time",
       is_itself ? "it" : name_of(*value.summary));
}

Stream Translation::result(ValueId id, TimeAxis time, std::optional<Int> rate) const {
  require(sizes_.time_axes(shape_of(id)) == Ints{time.axis},
          "it relates each step of the signal to every other, and is not attention over a bounded "
          "band");
  const Dim length = shape_of(id)[time.axis] / time.sequences;
  const std::optional<Int> its_rate = sizes_.rate_of(length);
  if (!its_rate || (rate && rate != its_rate))
    fail("it takes a share of the whole signal, whose length is not known in advance");
  return {.time = time, .rate = *its_rate, .excess = sizes_.excess_of(length, *its_rate)};
}

}  // namespace tfc::streams
