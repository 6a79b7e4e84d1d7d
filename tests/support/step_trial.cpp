#include "tests/support/step_trial.hpp"

#include <algorithm>
#include <cstring>

#include "compiler/fusion/bound_step.hpp"
#include "kernels/copy/copier.hpp"
#include "kernels/weights/packing.hpp"

namespace tfc::test {

Step step_of(const Build& build) {
  TestGraph g;
  g.add_outputs(build(g));
  NodeIds nodes = g.graph().ordered_nodes();
  std::erase_if(nodes, [&](NodeId id) { return g.graph().node(id).op.is_view(); });
  // The order in which they were made is the one that the case means.
  std::ranges::sort(nodes);
  BoundStep bound(g.graph(), nodes);
  for (const Int index : bound.step.with_role(Role::kInput)) {
    const Expr value(g.graph(), bound.values[index]);
    if (const auto* view = value.as<Transpose>()) {
      bound.step.tensors[index].layout =
          transposed_layout(plain_layout(value.operand(0).shape()), view->order);
    }
  }
  return bound.step.fixed();
}

StepTrial::StepTrial(const Step& step, const Choice& choice, const Target& target, ThreadPool pool,
                     const Contents& contents)
    : StepTrial(step, choice.offer,
                prepare_step(*choice.kernel, step, choice.offer, target,
                             *std::pmr::new_delete_resource()),
                pool, contents) {}

StepTrial::StepTrial(const Step& step, const Offer& offer, const Routine& routine, ThreadPool pool,
                     const Contents& contents)
    : step_(step),
      scratch_(round_up(routine.scratch_bytes, kAlignment)),
      routine_(routine, scratch_.data(), pool) {
  for (Int index = 0; index < std::ssize(step.tensors); ++index) {
    const Tensor& tensor = step.tensors[index];
    const Layout& layout =
        tensor.role == Role::kConstant ? offer.layout_of(step, index) : tensor.layout;
    const Int bytes = tensor.role == Role::kInternal ? 0 : packed_bytes(tensor.type, layout);
    const std::span memory(addresses_.emplace_back(memory_.emplace_back(bytes).data()), bytes);
    if (tensor.role == Role::kInput || tensor.role == Role::kConstant) {
      std::mt19937 generator(index);
      repack(tensor.type, contents(tensor.type, generator).data.data(),
             plain_layout(tensor.shape()), layout, memory);
    }
    before_.emplace_back(memory.begin(), memory.end());
  }
}

void StepTrial::overwrite(Int input) {
  std::ranges::copy(before_[input], addresses_[step_.result()]);
  addresses_[input] = addresses_[step_.result()];
}

Array StepTrial::output(Int tensor) const {
  Array array(step_.tensors[tensor].type);
  repack(array.type, addresses_[tensor], step_.tensors[tensor].layout,
         plain_layout(array.type.shape), array.data.bytes());
  return array;
}

bool StepTrial::stayed_in_bounds() const {
  for (Int index = 0; index < std::ssize(step_.tensors); ++index) {
    std::vector<std::byte> expected = before_[index];
    if (const Tensor& tensor = step_.tensors[index]; tensor.role == Role::kOutput) {
      const Walk walk{.layout = tensor.layout};
      Copier(tensor.shape(), size_of(tensor.type.dtype), walk, walk)
          .run(expected.data(), addresses_[index]);
      const std::array<std::byte, sizeof(double)> zero{};
      for (const Copier& filler : padding_fillers(tensor.type, tensor.layout))
        filler.run(expected.data(), zero.data());
    }
    if (!memory_[index].has_canaries() ||
        !std::equal(expected.begin(), expected.end(), addresses_[index]))
      return false;
  }
  return scratch_.has_canaries();
}

}  // namespace tfc::test
