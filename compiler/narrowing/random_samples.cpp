#include "compiler/narrowing/random_samples.hpp"

#include <algorithm>
#include <random>
#include <ranges>

#include "compiler/precision/sample_set.hpp"
#include "kernels/portable/conversion.hpp"

namespace tfc {
namespace {

/// The fewest rows of the tables that the value indexes, as it is or once it has been moved.
std::optional<Int> rows_picked_by(const Graph& graph, ValueId value, Int depth = 0) {
  constexpr Int kDeepest = 6;
  std::optional<Int> fewest;
  for (const NodeId reader : graph.value(value).readers) {
    if (reader == kNone || depth == kDeepest) continue;
    const Node& node = graph.node(reader);
    std::optional<Int> rows;
    if (const auto* gather = node.op.as<Gather>(); gather != nullptr && node.inputs[1] == value) {
      rows = graph.value(node.inputs[0]).type.shape[gather->axis].least();
    } else if (node.op.moves_elements() || node.op.is(Function::Cast) ||
               node.op.is(Function::Select)) {
      rows = rows_picked_by(graph, node.outputs[0], depth + 1);
    }
    if (rows > 0) fewest = std::min(*rows, fewest.value_or(*rows));
  }
  return fewest;
}

/// How many values an integer input takes, from 0 on.
Int value_count_of(const Graph& graph, ValueId input) {
  constexpr Int kBytes = 256;
  const DType dtype = graph.value(input).type.dtype;
  if (dtype == DType::Bool) return 2;
  const Int fitting = size_of(dtype) < 4 ? Int{1} << (8 * size_of(dtype) - 1) : kMaxElements;
  const std::optional<Int> rows = rows_picked_by(graph, input);
  return rows ? std::min(*rows, fitting) : dtype == DType::U8 ? kBytes : 2;
}

}  // namespace

Samples random_samples(const Graph& graph, bool is_cautious) {
  constexpr Int kUsualExtent = 64;
  std::mt19937_64 generator;  // NOLINT(cert-*,*-seed): compiling is deterministic
  std::normal_distribution<double> normal;
  std::uniform_real_distribution<double> uniform;
  Samples samples{.runs = SampleSet::kLeastSamples};
  DimMap<Int> extents;
  for (const NamedValue& input : graph.inputs()) {
    if (input.is_state()) continue;
    const SymbolicType& type = graph.value(input.value).type;
    Shape shape;
    for (const Dim size : type.shape) {
      const Int wanted = is_cautious                        ? size.most()
                         : shape.empty() && type.rank() > 1 ? 1
                                                            : kUsualExtent;
      shape.push_back(
          extents.try_emplace(size, std::clamp(wanted, size.least(), size.most())).first->second);
    }
    if (type.shape.varies()) samples.shapes[std::ssize(samples.inputs)].assign(samples.runs, shape);

    const DType dtype = real_part_of(type.dtype);
    const Int count = is_cautious || is_float(dtype) ? 1 : value_count_of(graph, input.value);
    const auto data = std::make_shared<Buffer>(samples.runs * Type{type.dtype, shape}.bytes());
    const portable::Converter<double> converter(dtype);
    for (Int index = 0; index < data->size() / size_of(dtype); ++index) {
      const double value = !is_float(dtype) ? static_cast<double>(generator() % count)
                           : is_cautious    ? uniform(generator)
                                            : normal(generator);
      converter.store(data->data(), index, 1, 1, &value);
    }
    samples.inputs.push_back(data);
  }
  return samples;
}

}  // namespace tfc
