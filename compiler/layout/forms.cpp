#include "compiler/layout/forms.hpp"

#include <algorithm>
#include <ranges>

namespace tfc {
namespace {

constexpr std::size_t kMostForms = 6;

bool is_in_memory(const SymbolicTensor& tensor) {
  return tensor.role == Role::kInput || tensor.role == Role::kOutput;
}

bool has_layouts(const Op& op, std::initializer_list<Layouts> kinds) {
  return std::ranges::contains(kinds, op.traits().layouts);
}

Form channel_blocked_form(Int rank, Int block) {
  Form form{.order = iota(rank), .blocks = {{.dim = rank - 1, .size = block}}};
  std::rotate(form.order.begin() + 1, form.order.end() - 1, form.order.end());
  return form;
}

Form transposed(Form form, const Ints& order) {
  const Ints inverse = inverse_permutation(order);
  for (Int& dim : form.order) dim = inverse[dim];
  for (Block& block : form.blocks) block.dim = inverse[block.dim];
  return form;
}

class Propagation {
 public:
  explicit Propagation(const Graph& graph) : graph_(&graph), forms_(graph.mark().values) {
    for (ValueId id = 0; id < std::ssize(forms_); ++id)
      forms_[id] = {{.order = iota(graph.value(id).type.rank())}};
  }

  void offer(ValueId value, const Form& form) {
    const Dims& shape = graph_->value(value).type.shape;
    std::vector<Form>& forms = forms_[value];
    if (form.order.size() != shape.size() || forms.size() >= kMostForms) return;
    if (std::ranges::contains(forms, form.layout_for(shape),
                              [&](const Form& known) { return known.layout_for(shape); }))
      return;
    forms.push_back(form);
    has_changed_ = true;
  }

  std::vector<std::vector<Form>> run(const std::vector<BoundStep>& steps) {
    do {
      for (const BoundStep& step : steps) spread(step);
      for (const BoundStep& step : std::views::reverse(steps)) spread(step);
    } while (std::exchange(has_changed_, false));
    return std::move(forms_);
  }

 private:
  void spread(const BoundStep& bound) {
    const SymbolicStep& step = bound.step;
    if (bound.is_view())
      return spread_through_view(step.ops[0].op, bound.values[0], bound.values[1]);
    std::vector<Ints> groups = linked_tensors(step);
    if (step.ops.size() == 1 &&
        has_layouts(step.ops[0].op, {Layouts::kAllAlike, Layouts::kResultLikeOperands}))
      groups = {std::views::join(groups) | std::ranges::to<Ints>()};
    for (const Ints& group : groups) {
      std::vector<Form> all;
      for (const Int tensor : group)
        all.append_range(forms_[bound.values[tensor]] | std::views::drop(1));
      for (const auto [tensor, form] : std::views::cartesian_product(group, all))
        offer(bound.values[tensor], form);
    }
  }

  void spread_through_view(const Op& view, ValueId operand, ValueId result) {
    for (const auto& [from, to] : {std::pair(operand, result), std::pair(result, operand)}) {
      const Dims& shape = graph_->value(from).type.shape;
      for (const Form& form : forms_[from]) {
        if (const auto* op = view.as<Transpose>()) {
          offer(to, transposed(form, from == operand ? op->order : inverse_permutation(op->order)));
        } else if (const auto layout = reshaped_layout(form.layout_for(shape), shape,
                                                       graph_->value(to).type.shape)) {
          offer(to, {.order = memory_order(*layout), .blocks = layout->blocks});
        }
      }
    }
  }

  const Graph* graph_;
  std::vector<std::vector<Form>> forms_;
  bool has_changed_ = false;
};

}  // namespace

SymbolicLayout Form::layout_for(const Dims& shape) const {
  if (blocks.empty()) return dense_layout(shape, order);
  const Int dim = blocks[0].dim;
  const bool has_inner = std::any_of(std::ranges::find(order, dim) + 1, order.end(),
                                     [&](Int inner) { return !is_fixed_within(shape[inner], 1); });
  return dense_layout(shape, order,
                      shape[dim].as_fixed() > 1 && has_inner ? blocks : Vector<Block>());
}

std::vector<Ints> linked_tensors(const SymbolicStep& step) {
  Ints group_of = iota(std::ssize(step.tensors));
  const auto link = [&](const Ints& tensors) {
    for (const Int tensor : tensors)
      std::ranges::replace(group_of, Int{group_of[tensor]}, Int{group_of[tensors[0]]});
  };
  for (const auto& [op, inputs, outputs] : step.ops) {
    const auto rank_of = [&](Int tensor) { return step.tensors[tensor].type.rank(); };
    if (!outputs.empty() && rank_of(outputs.front()) == rank_of(outputs.back())) link(outputs);
    if (has_layouts(op, {Layouts::kAllAlike, Layouts::kImagesAlike, Layouts::kOperandsAlike}))
      link(inputs);
    if (op.is<Elementwise>()) link({inputs[0], outputs[0]});
  }
  std::map<Int, Ints> groups;
  for (Int tensor = 0; tensor < std::ssize(step.tensors); ++tensor) {
    if (is_in_memory(step.tensors[tensor])) groups[group_of[tensor]].push_back(tensor);
  }
  return std::views::values(groups) | std::ranges::to<std::vector>();
}

Ints window_images(const SymbolicStep& step) {
  Ints images;
  for (const Stage& stage : Stages(step.ops).stages) {
    const Operation& anchor = *stage.anchor;
    if (!has_layouts(anchor.op, {Layouts::kImages, Layouts::kImagesAlike})) continue;
    images.push_back(anchor.inputs[0]);
    images.push_back(anchor.op.is<ConvolutionFilterGradient>() ? anchor.inputs[1] : stage.result());
  }
  std::erase_if(images, [&](Int tensor) {
    return !is_in_memory(step.tensors[tensor]) || step.tensors[tensor].type.rank() < 4;
  });
  return images;
}

std::optional<SymbolicLayout> viewed_layout(const Op& view, const Dims& operand,
                                            const SymbolicLayout& layout) {
  if (const auto* op = view.as<Transpose>()) return transposed_layout(layout, op->order);
  return reshaped_layout(layout, operand, view.as<Reshape>()->shape);
}

std::optional<SymbolicLayout> unviewed_layout(const Op& view, const Dims& operand,
                                              const SymbolicLayout& layout) {
  if (const auto* op = view.as<Transpose>())
    return transposed_layout(layout, inverse_permutation(op->order));
  return reshaped_layout(layout, view.as<Reshape>()->shape, operand);
}

std::vector<std::vector<Form>> candidate_forms(const Graph& graph,
                                               const std::vector<BoundStep>& steps,
                                               const CompileOptions& options) {
  Propagation propagation(graph);
  if (!options.optimizes) return propagation.run({});
  for (const BoundStep& bound : steps) {
    for (const Int image :
         options.layout == LayoutPolicy::kNhwc ? Ints{} : window_images(bound.step)) {
      propagation.offer(
          bound.values[image],
          channel_blocked_form(bound.step.tensors[image].type.rank(), options.target.lanes()));
    }
  }
  return propagation.run(steps);
}

}  // namespace tfc
