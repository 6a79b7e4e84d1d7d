#include "compiler/frontends/tensorflow/files/assets.hpp"

#include <absl/strings/numbers.h>

#include <algorithm>
#include <ranges>

#include "compiler/build/scope/constant.hpp"
#include "compiler/frontends/tensorflow/ops/op_facts.hpp"
#include "compiler/ir/expr.hpp"
#include "compiler/ir/string_constants.hpp"
#include "support/failure.hpp"
#include "support/file.hpp"

namespace tfc::tf {
namespace {

constexpr Int kWholeLine = -2;
constexpr Int kLineNumber = -1;

Int integer_of(const NodeDef& node, std::string_view name, Int otherwise) {
  const Attribute* found = node.find(name);
  return found != nullptr && !found->ints.empty() ? found->ints[0] : otherwise;
}

/// The files' names, by the nodes that are fed their paths.
std::map<Int, std::string> assets_of(const Model& model, const proto::MetaGraphDef& graph) {
  std::vector<proto::AssetFileDef> all(std::from_range, graph.asset_file_def());
  for (const auto& collection : graph.collection_def()) {
    if (collection.key() != "saved_model_assets") continue;
    for (const auto& item : collection.value().binary_any_list().value())
      require(all.emplace_back().ParseFromString(item.value()),
              "its list of assets is damaged; save the model again");
  }
  std::map<Int, std::string> names;
  for (const proto::AssetFileDef& asset : all)
    names[model.find_written(asset.tensor_info().name()).node] =
        std::filesystem::path(asset.filename()).filename();
  return names;
}

/// TensorFlow 2 passes a path through a variable, which it assigns just before.
Int path_source(const Model& model, TensorRef path) {
  const Int source = model.source_of(path).node;
  for (const Int control : model.nodes[source].control_inputs) {
    const NodeDef& assignment = model.nodes[control];
    if (assignment.op == "AssignVariableOp" && assignment.inputs.size() == 2)
      return model.source_of(assignment.inputs[1]).node;
  }
  return source;
}

std::vector<std::string_view> split(std::string_view all, char delimiter) {
  std::vector<std::string_view> parts;
  for (const auto part : std::views::split(all, delimiter)) parts.emplace_back(part);
  return parts;
}

/// Each line's cell in `column`, or the whole line for a negative one.
std::vector<std::string_view> cells_in(const NodeDef& filler, std::string_view content,
                                       Int column) {
  std::vector<std::string_view> lines = split(content, '\n');
  if (!lines.empty() && lines.back().empty()) lines.pop_back();
  const Int wanted = integer_of(filler, "vocab_size", -1);
  require(wanted <= std::ssize(lines), "it has {} lines, not {}", lines.size(), wanted);
  if (wanted >= 0) lines.resize(wanted);
  const std::string delimiter = filler.string("delimiter") + '\t';
  for (const auto& [index, line] : std::views::enumerate(lines)) {
    require(!line.empty(), "line {} is empty", index + 1);
    if (column < 0) continue;
    const std::vector<std::string_view> cells = split(line, delimiter[0]);
    require(column < std::ssize(cells), "line {} has no column {}", index + 1, column);
    line = cells[column];
  }
  return lines;
}

template <class T>
std::vector<T> numbers_in(const NodeDef& filler, std::span<const std::string_view> cells,
                          Int column, DType dtype) {
  // TensorFlow adds it to a column of int32, but not to one of int64.
  const bool is_offset = column == kLineNumber || dtype == DType::I32;
  const auto offset = static_cast<std::uint64_t>(is_offset ? integer_of(filler, "offset", 0) : 0);
  std::vector<T> numbers(cells.size());
  for (const auto& [index, number] : std::views::enumerate(numbers)) {
    bool is_number = column == kLineNumber;
    if constexpr (std::is_integral_v<T>) {
      is_number = is_number || absl::SimpleAtoi(cells[index], &number);
      number = static_cast<T>((column == kLineNumber ? index : number) + offset);
    } else {
      is_number = absl::SimpleAtod(cells[index], &number);
    }
    require(is_number, "line {} has no number where the table needs one", index + 1);
  }
  return numbers;
}

Constant column_in(const NodeDef& filler, std::string content, Int column, DType dtype) {
  // TensorFlow drops these wherever they stand.
  std::erase(content, '\r');
  const std::vector<std::string_view> cells = cells_in(filler, content, column);
  const Type type{dtype, {std::ssize(cells)}};
  if (dtype == DType::String) return {.type = type, .data = packed_strings(cells)};
  Graph scratch;
  const Expr made = is_float(dtype)
                        ? constant(scratch, type, numbers_in<double>(filler, cells, column, dtype))
                        : constant(scratch, type, numbers_in<Int>(filler, cells, column, dtype));
  return {.type = type, .data = made.value().constant};
}

Constant column_of(const NodeDef& filler, const std::string& path, Int column, DType dtype) {
  const Buffer file = read_whole_file(path);
  return in_context(
      [&] { return path; },
      [&] { return column_in(filler, std::string(as_text(file.bytes())), column, dtype); });
}

}  // namespace

void read_assets(Model& model, const proto::MetaGraphDef& graph,
                 const std::filesystem::path& folder) {
  const std::map<Int, std::string> assets = assets_of(model, graph);
  for (const Int number : iota(std::ssize(model.nodes))) {
    const NodeDef filler = model.nodes[number];
    if (!has_role(filler, kReadsTextFile) || filler.inputs.size() != 2) continue;
    const auto asset = assets.find(path_source(model, filler.inputs[1]));
    if (asset == assets.end()) {
      model.nodes[number].fault =
          "its file is not among the model's assets; save the model with the file as a "
          "tf.saved_model.Asset";
      continue;
    }
    const std::string path = folder / asset->second;
    if (std::filesystem::exists(path)) model.files.push_back(path);
    std::vector inputs = {model.source_of(filler.inputs[0])};
    for (const std::string part : {"key", "value"}) {
      const Attribute* declared = model.nodes[inputs[0].node].find(part + "_dtype");
      const DataType dtype = declared != nullptr && !declared->types.empty()
                                 ? declared->types[0]
                                 : DataType{.name = "none"};
      const Int column = integer_of(filler, part + "_index", kWholeLine);
      inputs.push_back({.node = model.add_constant(text("{}/{}s", filler.name, part), [=] {
        return column_of(filler, path, column, dtype.supported());
      })});
    }
    // What it waited for only passes the path.
    model.nodes[number] = {.name = filler.name, .op = "InitializeTableV2", .inputs = inputs};
  }
}

}  // namespace tfc::tf
