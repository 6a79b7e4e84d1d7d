// What all oneDNN kernels share. Each one only says how its step becomes a `Primitive`.
#pragma once

#include "kernels/contract/kernel.hpp"
#include "kernels/onednn/descriptors.hpp"

namespace tfc::onednn {

const dnnl::engine& engine();

/// Attributes with a scratchpad of the caller's, since only then may threads share a primitive.
dnnl::primitive_attr thread_safe_attributes();

struct Primitive {
  dnnl::primitive_desc_base descriptor;
  /// The step's tensor for each of oneDNN's arguments.
  std::map<int, Int> arguments;
  Map<Int, Layout> packing;
  /// Cycles of arithmetic on one core.
  double cycles = 0;

  /// Binds a weight whose layout the primitive chose.
  void bind_weights(int argument, const Step& step, Int tensor, const Ints& order);
};

struct Activation {
  dnnl::algorithm algorithm;
  float alpha = 0;
  float beta = 0;

  static Activation of(const Elementwise& op);
};

/// A stage's epilogue as post-ops, and as a bias where its anchor is a product.
struct PostOps {
  Descriptor bias;
  dnnl::primitive_attr attributes = thread_safe_attributes();
  std::map<int, Int> arguments;

  PostOps(const Step& step, const Stage& stage, Descriptor (*describe)(const Tensor&));
};

/// Beyond these, oneDNN's sums in float drift too far.
inline constexpr Int kMostTerms = Int{1} << 14;

/// A primitive that makes the step's result from its first operand.
Primitive of_one_operand(const dnnl::primitive_desc_base& descriptor, const Step& step,
                         const Target& target);

/// Cycles for a convolution or a matrix product whose vectors run along `channels`.
double product_cycles(const Step& step, Int channels, const dnnl::primitive_desc_base& descriptor,
                      const Target& target);

/// Refuses the step unless oneDNN's product gives the sums that the op defines.
void expect_right_sums(const Step& step, const dnnl::primitive_desc_base& descriptor);

using Describe = Primitive (*)(const Step&, const Target&);

// The functions of a Kernel. They let no exception out of the library.
Vector<Offer> offers(Describe describe, const Step& step, const Target& target) noexcept;
std::optional<Terms> terms(Describe describe, const Step& step, const Target& target) noexcept;
Routine prepare(Describe describe, const Step& step, const Target& target) noexcept;

template <Describe kDescribe>
constexpr Kernel make_kernel(std::string_view name) noexcept {
  return {.name = name,
          .is_onednn = true,
          .offers = [](const Step& step,
                       const Target& target) { return offers(kDescribe, step, target); },
          .terms =
              [](const Step& step, const Ints& settings, const Isa& isa, Int threads) {
                return settings.empty() ? terms(kDescribe, step, {.isa = isa, .threads = threads})
                                        : std::nullopt;
              },
          .prepare = [](const Step& step, const Ints& /*settings*/,
                        const Target& target) { return prepare(kDescribe, step, target); }};
}

}  // namespace tfc::onednn
