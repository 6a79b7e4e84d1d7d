// What all oneDNN kernels share. Each one only says how its step becomes a `Primitive`.
#pragma once

#include "kernels/kernel.hpp"
#include "kernels/onednn/descriptors.hpp"

namespace tfc::onednn {

const dnnl::engine& engine();

/// Attributes with a scratchpad of the caller's, since only then may threads share a primitive.
dnnl::primitive_attr thread_safe_attributes();

struct Primitive {
  dnnl::primitive_desc_base descriptor;
  /// The step's tensor for each of oneDNN's arguments.
  std::map<int, Int> arguments;
  std::map<Int, Layout> packing;
  /// Cycles of arithmetic on one core.
  double cycles = 0;

  /// Binds a weight whose layout the primitive chose.
  void bind_weights(int argument, const Step& step, Int tensor, const Ints& order);
};

/// A stage's epilogue as a bias and post-ops.
struct PostOps {
  Descriptor bias;
  dnnl::primitive_attr attributes = thread_safe_attributes();
  std::map<int, Int> arguments;

  PostOps(const Step& step, const Stage& stage, Descriptor (*describe)(const Tensor&));
};

/// Cycles for a convolution or a matrix product whose vectors run along `channels`.
double product_cycles(const Step& step, Int channels, const Target& target);

using Describe = Primitive (*)(const Step&, const Target&);
std::optional<Offer> offer(Describe describe, const Step& step, const Target& target);
Routine prepare(Describe describe, const Step& step, const Target& target);

template <Describe kDescribe>
constexpr Kernel make_kernel(std::string_view name) noexcept {
  return {.name = name,
          .offer = [](const Step& step,
                      const Target& target) { return offer(kDescribe, step, target); },
          .prepare = [](const Step& step,
                        const Target& target) { return prepare(kDescribe, step, target); }};
}

}  // namespace tfc::onednn
