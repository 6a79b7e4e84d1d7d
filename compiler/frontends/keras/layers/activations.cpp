#include "compiler/frontends/keras/layers/activations.hpp"

#include <algorithm>

#include "compiler/build/formulas/arithmetic.hpp"
#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/indexing.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/frontends/keras/layers/layer_table.hpp"

namespace tfc::keras {
namespace {

using Formula = std::function<Expr(Expr, Settings&)>;

Formula plain(Function function) {
  return [function](Expr x, Settings&) { return apply(function, {x}); };
}

Expr leaky(Expr x, double slope) {
  return apply({.function = Function::LeakyRelu, .alpha = static_cast<float>(slope)}, {x});
}

Expr general_relu(Expr x, Settings& settings) {
  const double slope = settings.real("negative_slope alpha", 0);
  const double threshold = settings.real("threshold", 0);
  const double most = settings.real("max_value", kInfinity);
  if (slope != 0 && threshold == 0 && most == kInfinity) return leaky(x, slope);
  const bool is_six = threshold == 0 && most == 6;
  Expr y = threshold != 0 ? select(less(threshold, x), x, 0)
                          : apply(is_six ? Function::Relu6 : Function::Relu, {x});
  if (most != kInfinity && !is_six) y = threshold < 0 ? clamped(y, 0, most) : minimum(y, most);
  return slope != 0 ? y - slope * apply(Function::Relu, {threshold - x}) : y;
}

Expr scaled_elu(Expr x, Settings& settings) {
  const double alpha = settings.real("alpha", 1);
  const Expr y = apply(Function::Elu, {x});
  return alpha == 1 ? y : select(less(0, x), y, alpha * y);
}

Expr continuous_elu(Expr x, Settings& settings) {
  const double alpha = settings.real("alpha", 1);
  return maximum(x, 0) + alpha * apply(Function::Expm1, {minimum(x, 0) / alpha});
}

Expr gated_linear_unit(Expr x, Settings& settings) {
  const Int axis = dimension_of(settings.integer("axis", -1), x.rank());
  const Dim half = x.shape()[axis] / 2;
  require(x.shape()[axis].is_multiple_of(2), "glu needs an even number of features");
  return slice_along(x, axis, 0, half) *
         apply(Function::Sigmoid, {slice_along(x, axis, half, half)});
}

/// The nearest point to `x` whose elements are not negative and sum to 1.
Expr sparsemax(Expr x, Settings& settings) {
  const Int axis = dimension_of(settings.integer("axis", -1), x.rank());
  const Expr rows = swapped(x, axis, -1);
  const Dim length = rows.shape().back();
  const Expr sorted = gather_last(rows, make(Sort{.count = length}, {rows}));
  const Expr places = cast(counting(x.graph(), length) + 1, x.dtype());
  const Expr totals = make(Scan{.reduction = Reduction::Sum}, {sorted});
  const Expr is_kept = less((totals - 1) / places, sorted);
  const auto sum = [](Expr terms) { return reduce(terms, Reduction::Sum, {terms.rank() - 1}); };
  const Expr level = (sum(select(is_kept, sorted, 0)) - 1) / sum(cast(is_kept, x.dtype()));
  return swapped(maximum(rows - level, 0), axis, -1);
}

Formula softmax_formula(bool gives_logarithm) {
  return [gives_logarithm](Expr x, Settings& settings) {
    return softmax_along(x, settings.axes("axis dim", x.rank(), -1), gives_logarithm);
  };
}

Formula shrinking(bool is_soft) {
  return [is_soft](Expr x, Settings& settings) {
    const double bound = settings.real("threshold", 0.5);
    if (is_soft) return x - clamped(x, -bound, bound);
    return select(less(bound, apply(Function::Abs, {x})), x, 0);
  };
}

struct ActivationRow {
  /// What an `activation` calls it, and then the layers and the operations that apply it.
  std::string_view functions;
  std::string_view layers;
  std::string_view operations;
  Formula formula;
};

const std::vector<ActivationRow>& activation_rows() {
  using enum Function;
  static const std::vector<ActivationRow> kRows = {
      {"linear", "", "", [](Expr x, Settings&) { return x; }},
      {"relu", "ReLU", "ops.Relu ops.ReLU tf.nn.relu tf.keras.activations.relu", general_relu},
      {"relu6", "", "ops.Relu6 tf.nn.relu6", plain(Relu6)},
      {"", "LeakyReLU", "",
       [](Expr x, Settings& given) { return leaky(x, given.real("negative_slope alpha", 0.3)); }},
      {"leaky_relu", "", "ops.LeakyRelu tf.nn.leaky_relu",
       [](Expr x, Settings& given) { return leaky(x, given.real("negative_slope alpha", 0.2)); }},
      {"", "ThresholdedReLU", "",
       [](Expr x, Settings& given) { return select(less(given.real("theta", 1), x), x, 0); }},
      {"", "", "ops.Threshold",
       [](Expr x, Settings& given) {
         return select(less(given.real("threshold"), x), x, given.real("default_value"));
       }},
      {"elu", "ELU", "ops.Elu tf.nn.elu", scaled_elu},
      {"celu", "", "ops.Celu", continuous_elu},
      {"selu", "", "ops.Selu tf.nn.selu", plain(Selu)},
      {"gelu", "", "ops.Gelu tf.nn.gelu",
       [](Expr x, Settings& given) {
         return apply(given.flag("approximate") ? GeluTanh : Gelu, {x});
       }},
      {"silu swish", "", "ops.Silu tf.nn.silu tf.nn.swish",
       [](Expr x, Settings& given) {
         const double beta = given.real("beta", 1);
         return beta == 1 ? apply(Swish, {x}) : x * apply(Sigmoid, {beta * x});
       }},
      {"hard_silu hard_swish", "", "ops.HardSilu", plain(HardSwish)},
      {"mish", "", "ops.Mish",
       [](Expr x, Settings&) { return x * apply(Tanh, {apply(Softplus, {x})}); }},
      {"sigmoid", "", "ops.Sigmoid tf.sigmoid", plain(Sigmoid)},
      {"hard_sigmoid", "", "ops.HardSigmoid",
       [](Expr x, Settings&) { return apply(Relu6, {x + 3}) / 6; }},
      {"sparse_sigmoid", "", "ops.SparseSigmoid",
       [](Expr x, Settings&) { return clamped(0.5 * (x + 1), 0, 1); }},
      {"log_sigmoid", "", "ops.LogSigmoid tf.log_sigmoid",
       [](Expr x, Settings&) { return -apply(Softplus, {-x}); }},
      {"tanh", "", "", plain(Tanh)},
      {"hard_tanh", "", "ops.HardTanh", [](Expr x, Settings&) { return clamped(x, -1, 1); }},
      {"tanh_shrink", "", "ops.TanhShrink", [](Expr x, Settings&) { return x - apply(Tanh, {x}); }},
      {"soft_shrink", "", "ops.SoftShrink", shrinking(/*is_soft=*/true)},
      {"hard_shrink", "", "ops.HardShrink", shrinking(/*is_soft=*/false)},
      {"softplus", "", "ops.Softplus tf.softplus tf.nn.softplus", plain(Softplus)},
      {"softsign", "", "ops.Softsign tf.nn.softsign", plain(Softsign)},
      {"sparse_plus", "", "ops.SparsePlus",
       [](Expr x, Settings&) {
         return select(less(x, 1), apply(Square, {maximum(x + 1, 0)}) / 4, x);
       }},
      {"squareplus", "", "ops.Squareplus",
       [](Expr x, Settings& given) { return (x + apply(Sqrt, {x * x + given.real("b", 4)})) / 2; }},
      {"exponential", "", "", plain(Exp)},
      {"glu", "", "ops.Glu", gated_linear_unit},
      {"softmax softmax_v2 Softmax", "", "ops.Softmax tf.nn.softmax", softmax_formula(false)},
      {"log_softmax log_softmax_v2", "", "ops.LogSoftmax tf.nn.log_softmax", softmax_formula(true)},
      {"sparsemax", "", "ops.Sparsemax", sparsemax},
  };
  return kRows;
}

/// An activation that is more than a name is a function of Keras's or TensorFlow's, or a layer.
std::string name_of_activation(const Json& stored) {
  if (stored.is_string()) return stored.get<std::string>();
  std::string kind = string_member(stored, "class_name");
  if (kind != "function") return kind;
  const std::string module = string_member(stored, "module");
  const bool is_known = module.starts_with("keras.") || module.starts_with("tf_keras.") ||
                        module.starts_with("tensorflow.");
  const std::string name = string_member(stored, "config");
  // As a function of keras.ops, gelu is the approximation by default.
  if (is_known && name == "gelu" && module.contains(".ops") && module.starts_with("keras."))
    return "ops.gelu";
  // Keras 2 records no module for TensorFlow's softmaxes.
  return is_known || name.ends_with("softmax_v2") ? name : text("{}.{}", module, name);
}

Exprs lower_activation(LayerCall& call) { return {activation_of(call)(call.input())}; }

Exprs lower_prelu(LayerCall& call) {
  const Expr x = call.float_input();
  Dims shape = x.shape();
  for (const Int axis : call.integers("shared_axes", Ints()))
    shape[dimension_of(axis, x.rank())] = 1;
  shape.erase(shape.begin());
  return {select(less(x, 0), call.weight(shape) * x, x)};
}

Exprs lower_softmax_layer(LayerCall& call) {
  const Expr x = call.input();
  return {masked_softmax(x, call.mask(), call.axes("axis", x.rank(), -1), call.release(),
                         call.flag("robust_masking"))};
}

}  // namespace

Activation activation_of(LayerCall& call, std::string_view key, std::string_view otherwise) {
  const Json& stored = call.value(key);
  const bool is_absent = !call.layer().config.contains(key);
  const std::string name =
      stored.is_null() ? std::string(is_absent ? otherwise : "linear") : name_of_activation(stored);
  if (name == "hard_sigmoid" && !call.release().is_keras_3())
    return [](Expr x) { return clamped(0.2 * x + 0.5, 0, 1); };
  if (name == "ops.gelu") return [](Expr x) { return apply(Function::GeluTanh, {x}); };
  const auto row = std::ranges::find_if(activation_rows(), [&](const ActivationRow& each) {
    return std::ranges::contains(tf::words_in(each.functions), name) ||
           (!name.empty() && each.layers == name);
  });
  require(row != activation_rows().end(), "its {} '{}' is not one of Keras's own. {}", key, name,
          kExportRemedy);
  return [row, &stored](Expr x) {
    static const Json kNothing = Json::object();
    const Json& config = member(stored, "config");
    Settings settings(config.is_object() ? config : kNothing, kNothing);
    const Expr y = row->formula(x, settings);
    settings.check_all_read("robust_masking");
    return y;
  };
}

Expr softmax_along(Expr x, const Ints& axes, bool gives_logarithm) {
  Ints order = iota(x.rank());
  std::erase_if(order, [&](Int dim) { return std::ranges::contains(axes, dim); });
  const Int kept = std::ssize(order);
  order.append_range(axes);
  const Expr moved = transpose(x, order);
  const Dims shape = dims_of(moved, 0);
  const Expr rows =
      reshape(moved, joined(dims_of(moved, 0, kept), {product(dims_of(moved, kept))}));
  return transpose(reshape(make(Softmax{.log = gives_logarithm}, {rows}), shape),
                   inverse_permutation(order));
}

Expr masked_softmax(Expr x, std::optional<Expr> mask, const Ints& axes, Release release,
                    bool replaces) {
  if (!mask) return softmax_along(x, axes);
  require(mask->rank() <= x.rank(), "its mask has more dimensions than its input");
  const double very_low = x.dtype() == DType::F16 ? -3e4 : -1e9;
  const Expr lowered =
      replaces ? select(*mask, x, very_low) : x + select(*mask, scalar_like(x, 0), very_low);
  const Expr y = softmax_along(lowered, axes);
  return release.zeroes_masked_softmax() ? select(*mask, y, 0) : y;
}

LayerFamily activation_layers() {
  std::vector<LayerRow> rows = {
      {.names = "Activation", .lower = lower_activation, .masks = MaskRule::kKeeps},
      {.names = "PReLU",
       .lower = lower_prelu,
       .weights = [](const Layer&) { return WeightCounts{.trainable = 1}; },
       .masks = MaskRule::kKeeps},
      {.names = "Softmax",
       .lower = lower_softmax_layer,
       .masks = MaskRule::kKeeps,
       .reads_masks = true}};
  for (const ActivationRow& row : activation_rows()) {
    const Formula& formula = row.formula;
    rows.push_back(
        {.names = row.layers,
         .lower = [formula](LayerCall& call) { return Exprs{formula(call.input(), call)}; },
         .masks = MaskRule::kKeeps});
    rows.push_back({.names = row.operations, .lower = [formula](LayerCall& call) {
                      return Exprs{formula(call.tensor("#0"), call)};
                    }});
  }
  return {.title = "Activations", .rows = std::move(rows)};
}

}  // namespace tfc::keras
