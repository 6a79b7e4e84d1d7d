// The operands of operations, whose dtypes follow from each other.
#pragma once

#include "compiler/frontends/keras/layers/layer_call.hpp"

namespace tfc::keras {

/// The first argument. An operation has no policy that would cast it.
inline Expr first_operand(LayerCall& call) { return call.tensor("#0 x1"); }
/// `x`, or float32 if it holds no floats.
Expr as_floats(Expr x);
/// The tensors in one dtype, as keras.ops promotes them.
Exprs promoted(Exprs tensors);
/// Two arguments in one dtype. A plain number gives way to the other's, if that can hold it.
Exprs operand_pair(LayerCall& call, std::string_view first = "#0 x1",
                   std::string_view second = "#1 y x2 b");
/// An argument of sizes, axes or indices.
Expr integer_operand(LayerCall& call, std::string_view keys);
/// The same as a scalar, with a default.
Expr integer_operand(LayerCall& call, std::string_view keys, Int otherwise);

/// NumPy's functions take the flattened tensor if they have no axis.
struct AlongAxis {
  Expr x;
  Int axis = 0;

  explicit AlongAxis(LayerCall& call, std::string_view keys = "axis");
};

}  // namespace tfc::keras
