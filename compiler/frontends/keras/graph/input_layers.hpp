// What an InputLayer says of a model's input.
#pragma once

#include "compiler/frontends/keras/layers/layer.hpp"
#include "compiler/frontends/tensorflow/model/model.hpp"
#include "compiler/ir/expr.hpp"

namespace tfc::keras {

PartialShape declared_shape_of(const Layer& input);
/// For an input of the whole model.
tf::NodeDef placeholder_for(const Layer& input, std::string name);
/// A nested model casts what it is given, and adds or drops a last dimension of extent 1.
Expr as_input_of(const Layer& input, Expr x);

}  // namespace tfc::keras
