#include "compiler/frontends/keras/graph/input_layers.hpp"

#include "compiler/build/formulas/shapes.hpp"
#include "compiler/frontends/keras/files/limits.hpp"
#include "compiler/frontends/keras/layers/settings.hpp"
#include "compiler/frontends/tensorflow/ops/attribute_values.hpp"
#include "support/failure.hpp"

namespace tfc::keras {
namespace {

tf::DataType declared_dtype_of(const Layer& input) {
  std::string name = string_member(input.config, "dtype");
  if (name.empty()) name = "float32";
  return {.name = name, .dtype = dtype_named(name)};
}

}  // namespace

PartialShape declared_shape_of(const Layer& input) {
  const Json& newer = member(input.config, "batch_shape");
  const Json& stored = newer.is_null() ? member(input.config, "batch_input_shape") : newer;
  if (stored.is_null()) return std::nullopt;
  const auto is_extent = [](const Json& each) {
    return each.is_null() || (each.is_number_unsigned() && each <= kMaxSetting);
  };
  require(
      stored.is_array() && std::ssize(stored) <= kMaxRank && std::ranges::all_of(stored, is_extent),
      "the input '{}' has the shape {}", input.name, excerpt_of(stored));
  Shape shape;
  for (const Json& extent : stored) shape.push_back(extent.is_null() ? -1 : extent.get<Int>());
  return shape;
}

tf::NodeDef placeholder_for(const Layer& input, std::string name) {
  in_context([&] { return text("input '{}'", input.name); },
             [&] {
               require(!input.has("sparse") && !input.has("ragged"),
                       "it is sparse or ragged; build the model with a dense input");
               Settings(input.config, Json::object())
                   .check_all_read("batch_shape is_implied optional ragged sparse");
             });
  return {.name = std::move(name),
          .op = "Placeholder",
          .attributes = std::make_shared<tf::Attributes>(
              tf::Attributes{{"dtype", {.types = {declared_dtype_of(input)}}},
                             {"shape", tf::of_shape(declared_shape_of(input))}}),
          .is_top_level = true};
}

Expr as_input_of(const Layer& input, Expr x) {
  const PartialShape shape = declared_shape_of(input);
  if (shape && x.rank() == std::ssize(*shape) + 1 && x.shape().back().is(1)) {
    x = reshape(x, dims_of(x, 0, -1));
  } else if (shape && x.rank() == std::ssize(*shape) - 1 && shape->back() == 1) {
    x = reshape(x, joined(x.shape(), {1}));
  }
  return cast(x, declared_dtype_of(input).supported());
}

}  // namespace tfc::keras
