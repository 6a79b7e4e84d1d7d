#include "kernels/onednn/primitive.hpp"

#include "kernels/cost.hpp"

namespace tfc::onednn {
namespace {

/// What oneDNN spends on each execution before it computes.
constexpr double kDispatchCycles = 8000;

/// The objects that hold a run's addresses, so each context needs its own.
struct Bindings {
  dnnl::stream stream{engine()};
  std::vector<dnnl::memory> memories;
  std::vector<dnnl_exec_arg_t> arguments;
};

Descriptor argument_descriptor(const dnnl::primitive_desc_base& descriptor, int argument) {
  return descriptor.query_md(dnnl::query::exec_arg_md, argument);
}

}  // namespace

const dnnl::engine& engine() {
  static const dnnl::engine kCpu(dnnl::engine::kind::cpu, 0);
  return kCpu;
}

dnnl::primitive_attr thread_safe_attributes() {
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  // The application may have lowered the default precision for its own use of oneDNN.
  attributes.set_fpmath_mode(dnnl::fpmath_mode::strict);
  return attributes;
}

void Primitive::bind_weights(int argument, const Step& step, Int tensor, const Ints& order) {
  arguments[argument] = tensor;
  packing[tensor] =
      chosen_layout(argument_descriptor(descriptor, argument), step.tensors[tensor], order);
}

double product_cycles(const Step& step, Int channels, const Target& target) {
  constexpr double kShareOfPeak = 0.8;
  // For each vector of the result: loading and storing, and each post-op.
  double finish = 8;
  for (const Operation& operation : std::span(step.ops).subspan(1)) {
    const bool is_cheap = operation.inputs.size() > 1 || operation.op.is(Function::Relu) ||
                          operation.op.is(Function::Relu6);
    finish += is_cheap ? 2 : 24;
  }
  const auto results = static_cast<double>(step.tensors[step.result()].type.count());
  const double vectors_per_channel =
      static_cast<double>(ceil_div(channels, target.lanes())) / static_cast<double>(channels);
  return fma_cycles(step.flops() / 2 / kShareOfPeak + finish * results, target) *
         vectors_per_channel;
}

std::optional<Offer> offer(Describe describe, const Step& step, const Target& target) {
  if (step.has_empty_tensor()) return std::nullopt;
  try {
    Primitive primitive = describe(step, target);
    const std::string detail = primitive.descriptor.impl_info_str();
    // oneDNN falls back silently to reference code that is up to 100 times slower.
    if (detail.contains("ref")) return std::nullopt;
    const double slowdown = detail.contains("gemm:jit") ? 2 : 1;
    const double cycles =
        slowdown * primitive.cycles + activation_cycles(step, target) + weight_cycles(step);
    return Offer{.cost = kDispatchCycles + step_cost(cycles, target),
                 .packing = std::move(primitive.packing),
                 .detail = detail};
  } catch (const Unsupported&) {
    return std::nullopt;
  } catch (const dnnl::error&) {
    return std::nullopt;
  }
}

Routine prepare(Describe describe, const Step& step, const Target& target) {
  constexpr Int kScratch = -1;
  Primitive primitive = describe(step, target);
  const auto scratch_bytes = static_cast<Int>(primitive.descriptor.scratchpad_desc().get_size());
  if (scratch_bytes > 0) primitive.arguments[DNNL_ARG_SCRATCHPAD] = kScratch;

  const auto make_local = [primitive] {
    auto bindings = std::make_shared<Bindings>();
    for (const auto& [argument, tensor] : primitive.arguments) {
      const dnnl::memory& memory = bindings->memories.emplace_back(
          argument_descriptor(primitive.descriptor, argument), engine(), nullptr);
      bindings->arguments.push_back({.arg = argument, .memory = memory.get()});
    }
    return bindings;
  };
  const auto run = [arguments = primitive.arguments,
                    executable = dnnl::primitive(primitive.descriptor.get())](const Call& call) {
    const auto& bindings = *static_cast<const Bindings*>(call.local);
    auto memory = bindings.memories.begin();
    for (const auto& [argument, tensor] : arguments) {
      (memory++)->set_data_handle(tensor == kScratch ? call.scratch : call.tensors[tensor]);
    }
    dnnl::error::wrap_c_api(dnnl_primitive_execute(executable.get(), bindings.stream.get(),
                                                   static_cast<int>(bindings.arguments.size()),
                                                   bindings.arguments.data()),
                            "oneDNN could not run a primitive");
  };
  return {.run = run,
          .threads = target.threads,
          .runs_onednn = true,
          .scratch_bytes = scratch_bytes,
          .make_local = make_local};
}

}  // namespace tfc::onednn
