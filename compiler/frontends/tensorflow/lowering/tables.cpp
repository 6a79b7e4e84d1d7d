#include "compiler/frontends/tensorflow/lowering/tables.hpp"

#include <algorithm>
#include <ranges>

#include "compiler/build/formulas/arithmetic.hpp"
#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/indexing.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/formulas/strings.hpp"
#include "compiler/build/sizes/measuring.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {
namespace {

constexpr std::string_view kNeverFilled =
    "nothing in the model fills this table; compile the SavedModel";

std::array<std::string, 3> table_of(NodeContext& node) {
  const auto* handle = std::get_if<Handle>(&node.datum(0));
  if (handle == nullptr)
    fail("its first input is {}, not a table; compile the SavedModel that this graph was made from",
         describe(node.datum(0)));
  return variables_of_table(handle->variable);
}

Data lower_table(NodeContext& node) {
  const DType keys = node.dtype("key_dtype");
  require(is_signed_integer(keys) || keys == DType::String, "its keys must be integers or strings");
  const std::string name = variable_name(node.model().nodes[node.number()]);
  require(node.input_count() > 0 || node.scope().variables().is_loading(), "{}", kNeverFilled);
  for (const auto& [index, part] :
       std::views::zip(iota(node.input_count()), variables_of_table(name))) {
    const Expr initial = node.known(index);
    node.scope().variables().declare(
        part, {.type = initial.type().fixed(), .data = initial.value().constant});
  }
  return {Handle{.variable = name}};
}

Expr as_keys(Expr given) { return flattened(is_string(given) ? given : cast(given, DType::I64)); }

Shape value_shape_of(NodeContext& node) {
  const std::vector<PartialShape>& given = node.attribute("value_shape").shapes;
  return given.empty() ? Shape() : given[0].value_or(Shape());
}

/// Its two inputs are its markers, until loading has put its three variables in their place.
Data lower_dense_table(NodeContext& node) {
  if (node.input_count() != 2) return lower_table(node);
  VariableValues& variables = node.scope().variables();
  require(variables.is_loading(), "{}", kNeverFilled);
  require(node.known(0).rank() == 0 && node.known(1).rank() == 0,
          "its keys must be scalars; join or hash the parts of each into one");
  const Expr marks = concat({as_keys(node.known(0)), as_keys(node.known(1))}, 0);
  Shape no_rows = value_shape_of(node);
  no_rows.insert(no_rows.begin(), 0);
  const std::string name = variable_name(node.model().nodes[node.number()]);
  const auto [keys, values, markers] = variables_of_table(name);
  variables.assign(keys, slice_along(marks, 0, 0, 0));
  variables.assign(values, constant(node.graph(), {node.dtype("value_dtype"), no_rows}, Ints()));
  variables.assign(markers, marks);
  return {Handle{.variable = name}};
}

/// For keys that lie close together: the row of each number from one below them to one above.
std::optional<Ints> rows_of_range(const std::map<Int, Int>& rows, Int missing) {
  constexpr Int kAlwaysDense = 4096;
  const Int least = rows.begin()->first;
  const Int most = rows.rbegin()->first;
  if (least < -kMaxElements || most > kMaxElements || most - least > kAlwaysDense + 4 * missing)
    return std::nullopt;
  Ints dense(most - least + 3, missing);
  for (const auto& [key, row] : rows) dense[key - least + 1] = row;
  return dense;
}

/// Whether the constant is a vector of integers that rise by one.
bool counts_up(Expr values) {
  if (!is_integer(values.dtype()) || values.rank() != 1) return false;
  const auto skips = [](Int a, Int b) { return b != a + 1; };
  const Ints numbers = values.ints();
  return std::ranges::adjacent_find(numbers, skips) == numbers.end();
}

/// The value at each of `rows`, where one past the last stands for a missing key.
Expr values_at(Expr rows, Expr values, Expr fallback) {
  constexpr Int kSmallTable = 4096;
  const Int missing = values.shape().at(0).fixed();
  const Dims entry = dims_of(values, 1);
  if (missing == 0) return broadcast_to(fallback, joined(rows.shape(), entry));
  const bool is_numbered = missing > kSmallTable && counts_up(values);
  if (!is_numbered && fallback.is_constant() && fallback.rank() < values.rank()) {
    const Expr table = concat({values, broadcast_to(fallback, joined({1}, entry))}, 0);
    // Rows that come from a constant are replaced there, once for all runs.
    const bool are_listed = rows.as<Gather>() != nullptr && rows.operand(0).is_constant();
    return are_listed ? gather(gather(table, rows.operand(0)), rows.operand(1))
                      : gather(table, rows);
  }
  // A large vocabulary needs no table of its own numbers.
  const Expr found = is_numbered
                         ? cast(rows, values.dtype()) + reshape(slice_along(values, 0, 0, 1), {})
                         : gather(values, minimum(rows, missing - 1));
  return select(reshape(equal(rows, missing), joined(rows.shape(), Dims(entry.size(), 1))),
                fallback, found);
}

/// The row of each integer in `sought` among the constant `keys`, or their number.
Expr rows_of_integers(Expr sought, Expr keys) {
  Graph& graph = sought.graph();
  const Int missing = keys.count().fixed();
  std::map<Int, Int> rows;
  for (Int row = 0; const Int key : keys.ints()) rows[key] = row++;
  if (rows.empty()) rows[0] = missing;

  const auto numbers = [&](const Ints& all) {
    return constant(graph, {DType::I64, {std::ssize(all)}}, all);
  };
  if (const std::optional<Ints> dense = rows_of_range(rows, missing)) {
    const Int below = rows.begin()->first - 1;
    return gather(numbers(*dense), clamped(sought, below, rows.rbegin()->first + 1) - below);
  }
  const Expr sorted = numbers({std::from_range, std::views::keys(rows)});
  Ints sorted_rows(std::from_range, std::views::values(rows));
  sorted_rows.push_back(missing);
  const Expr place = minimum(reshape(search(sorted, flattened(sought), false), sought.shape()),
                             sorted.count() - 1);
  return gather(numbers(sorted_rows),
                select(equal(gather(sorted, place), sought), place, sorted.count()));
}

Expr rows_among(Expr sought, Expr keys) {
  return is_string(keys) ? places_among(sought, keys) : rows_of_integers(sought, keys);
}

Expr is_no_marker(Expr keys, Expr markers) {
  return equal(rows_among(keys, markers), markers.count());
}

/// After loading, a graph may still wait for the node that has filled its table.
Exprs lower_table_fill(NodeContext& node) {
  VariableValues& variables = node.scope().variables();
  const auto [keys, values, markers] = table_of(node);
  Expr given = as_keys(node.known(1));
  const bool is_dense = variables.has_value(markers);
  const Dims entry =
      is_dense ? dims_of(variables.read(values), 1) : dims_of(node.known(2), node.known(1).rank());
  Expr rows = reshape(node.known(2), joined(given.shape(), entry));
  if (is_dense) {
    // It is filled with all its buckets.
    const Expr used = positions_of(node.scope(), is_no_marker(given, variables.read(markers)));
    given = gather(given, used);
    rows = gather(rows, used);
    if (variables.is_loading()) variables.assign(markers, variables.read(markers));
  }
  for (const auto& [part, content] : {std::pair(keys, given), std::pair(values, rows)}) {
    if (variables.is_loading()) variables.assign(part, content);
    const Expr held = variables.read(part);
    require(held.type() == content.type() &&
                std::ranges::equal(held.value().bytes(), content.value().bytes()),
            "it changes a table after the model has loaded; save the model with the table filled");
  }
  return {};
}

Exprs lower_find(NodeContext& node) {
  VariableValues& variables = node.scope().variables();
  const auto [keys, values, markers] = table_of(node);
  const Expr known = variables.read(keys);
  const Expr sought = is_string(known) ? node.strings(1) : node.indices(1);
  if (variables.has_value(markers)) {
    check_all(is_no_marker(sought, variables.read(markers)),
              "a key is the table's empty_key or its deleted_key");
  }
  return {values_at(rows_among(sought, known), variables.read(values), node.input(2))};
}

Exprs lower_table_size(NodeContext& node) {
  const Expr keys = node.scope().variables().read(table_of(node)[0]);
  const std::set<Int> distinct(std::from_range, sort_keys_of(keys).ints());
  return {size_scalar(node.graph(), std::ssize(distinct))};
}

}  // namespace

OpFamily table_ops() {
  std::vector<OpRow> rows = {
      {{"HashTable", "HashTableV2", "MutableHashTableV2", "MutableHashTableOfTensorsV2"},
       lower_table,
       {.ignored = "container shared_name use_node_name_sharing value_dtype value_shape",
        .roles = kTable,
        .note = "keys of integers or strings, filled as the model loads"}},
      {{"MutableDenseHashTableV2"},
       lower_dense_table,
       {.ignored = "container initial_num_buckets key_dtype max_load_factor shared_name "
                   "use_node_name_sharing value_dtype value_shape",
        .roles = kTable,
        .note = "scalar keys"}},
      {{"InitializeTable", "InitializeTableV2", "LookupTableImportV2"},
       lower_table_fill,
       {.ignored = "Tin Tkey Tout Tval", .roles = kFillsTable}},
      {{"InitializeTableFromTextFileV2"},
       OpFacts{.roles = kFillsTable | kReadsTextFile, .note = "from an asset"}},
      {{"LookupTableFind"}, lower_find, {.ignored = "Tin Tout", .input_dtypes = "- Tin"}},
      {{"LookupTableFindV2"},
       lower_find,
       {.ignored = "Tin Tout", .input_dtypes = "- Tin", .roles = kOnlyReads}},
      {{"LookupTableSize"}, lower_table_size},
      {{"LookupTableSizeV2"}, lower_table_size, {.roles = kOnlyReads}},
  };
  return {.title = "Lookup tables", .rows = all_following_sizes(std::move(rows))};
}

}  // namespace tfc::tf
