#include "compiler/streams/streams.hpp"

#include "compiler/ir/verifier.hpp"
#include "compiler/rewrite/rules.hpp"
#include "compiler/streams/any_length/any_length.hpp"
#include "compiler/streams/fixed_window/fixed_window.hpp"
#include "compiler/streams/frame/frame_graph.hpp"
#include "support/failure.hpp"

namespace tfc {
namespace {

bool has_any_length(const Graph& graph, const StreamedInput& input) {
  return streams::length_of(graph, input).varies();
}

void check_together(const Graph& graph, std::span<const StreamedInput> inputs) {
  const StreamedInput& first = inputs[0];
  for (const StreamedInput& other : inputs) {
    require(has_any_length(graph, other) == has_any_length(graph, first),
            "of the inputs '{}' and '{}', one has a fixed window and the other any length; give "
            "that one a window too, with --window NAME=N",
            first.name, other.name);
    const bool are_fixed =
        first.least_frame == first.most_frame && other.least_frame == other.most_frame;
    require(are_fixed ||
                (first.least_frame == other.least_frame && first.most_frame == other.most_frame),
            "the frames of '{}' and '{}' differ; where a frame is a range, give every streamed "
            "input the same one",
            first.name, other.name);
  }
}

}  // namespace

std::vector<std::string> make_stream(NamedGraph& entry, std::span<const StreamedInput> inputs) {
  check_together(entry.graph, inputs);
  // As exporters spell these, they shuffle time into other dimensions.
  apply_rules(entry.graph, {recognise_dilation, spell_out_overlap_add, spell_out_repetition});
  const std::vector<std::string> notes = has_any_length(entry.graph, inputs[0])
                                             ? streams::stream_any_length(entry, inputs)
                                             : streams::stream_fixed_window(entry, inputs);
  in_context([] { return "a fault in tfc's rewrite for streams; please report it"; },
             [&] { verify(entry.graph); });
  return notes;
}

}  // namespace tfc
