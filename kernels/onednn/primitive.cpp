#include "kernels/onednn/primitive.hpp"

#include "kernels/contract/cost.hpp"
#include "kernels/onednn/openmp.hpp"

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

bool has_byte_dot_products(std::string_view implementation) {
  return implementation.contains("vnni") || implementation.contains("amx") ||
         implementation.contains("avx10") || implementation.contains("bf16");
}

Primitive describe_fast(Describe describe, const Step& step, const Target& target) {
  expect(!step.has_empty_tensor() && !step.has_narrow_weights());
  Primitive primitive = describe(step, target);
  // oneDNN falls back silently to reference code that is up to 100 times slower.
  expect(!std::string_view(primitive.descriptor.impl_info_str()).contains("ref"));
  return primitive;
}

/// How much faster the step's multiply-adds are than float32's. For AMX, half of Intel's peak.
double speedup_of(const Step& step, std::string_view implementation) {
  const Operation& product = step.ops[0];
  if (product.op.sums() == Sums::Alike) return 1;
  const bool has_bytes = step.input(product, 0).type.dtype == DType::U8;
  if (implementation.contains("amx")) return has_bytes ? 16 : 8;
  // "jit_bf16:avx512_core" only emulates the instruction, which "avx512_core_bf16" has.
  if (!has_bytes)
    return implementation.contains("core_bf16") || implementation.contains("avx10") ? 2 : 0.2;
  if (has_byte_dot_products(implementation)) return 4;
  return implementation.contains("avx512") ? 1.3 : 2;
}

Terms terms_of(const Primitive& primitive) {
  return {.packing = primitive.packing, .detail = primitive.descriptor.impl_info_str()};
}

std::shared_ptr<void> bindings_for(const Primitive& primitive) noexcept {
  try {
    auto bindings = std::make_shared<Bindings>();
    for (const auto& [argument, tensor] : primitive.arguments) {
      const dnnl::memory& memory = bindings->memories.emplace_back(
          argument_descriptor(primitive.descriptor, argument), engine(), nullptr);
      bindings->arguments.push_back({.arg = argument, .memory = memory.get()});
    }
    return bindings;
  } catch (const std::exception&) {
    return nullptr;
  }
}

Routine routine_of(Primitive primitive, Int threads) {
  constexpr Int kScratch = -1;
  const auto scratch_bytes = static_cast<Int>(primitive.descriptor.scratchpad_desc().get_size());
  if (scratch_bytes > 0) primitive.arguments[DNNL_ARG_SCRATCHPAD] = kScratch;
  const auto run = [threads, arguments = primitive.arguments,
                    executable = dnnl::primitive(primitive.descriptor.get())](const Call& call) {
    const OpenMpScope scope(threads);
    if (scope.threads() < threads) {
      return call.fault->report("OpenMP now grants {} of {} threads; load the plan again",
                                scope.threads(), threads);
    }
    const auto& bindings = *static_cast<const Bindings*>(call.local);
    auto memory = bindings.memories.begin();
    for (const auto& [argument, tensor] : arguments) {
      dnnl_memory_set_data_handle((memory++)->get(),
                                  tensor == kScratch ? call.scratch : call.tensors[tensor]);
    }
    const dnnl_status_t status = dnnl_primitive_execute(executable.get(), bindings.stream.get(),
                                                        static_cast<int>(bindings.arguments.size()),
                                                        bindings.arguments.data());
    if (status != dnnl_success) call.fault->report("oneDNN failed with status {}", status);
  };
  return {
      .run = run, .threads = threads, .scratch_bytes = scratch_bytes, .make_local = [primitive] {
        return bindings_for(primitive);
      }};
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

double product_cycles(const Step& step, Int channels, const dnnl::primitive_desc_base& descriptor,
                      const Target& target) {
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
  return fma_cycles(step.flops() / 2 / kShareOfPeak / speedup_of(step, descriptor.impl_info_str()) +
                        finish * results,
                    target) *
         vectors_per_channel;
}

void expect_right_sums(const Step& step, const dnnl::primitive_desc_base& descriptor) {
  const Operation& product = step.ops[0];
  const auto* convolution = product.op.as<Convolution>();
  expect(convolution == nullptr || convolution->padding.empty());
  if (step.input(product, 0).type.dtype != DType::U8) return;
  // Without byte dot products, oneDNN adds pairs of products in 16 bits. Where it turns a
  // convolution into a matrix product, those are other pairs than the op has promised to be small.
  const std::string_view implementation = descriptor.impl_info_str();
  expect(has_byte_dot_products(implementation) ||
         (product.op.sums() == Sums::SmallPairs &&
          (convolution == nullptr || !implementation.contains("gemm:"))));
}

Primitive of_one_operand(const dnnl::primitive_desc_base& descriptor, const Step& step,
                         const Target& target) {
  constexpr double kCyclesPerVector = 20;
  return {.descriptor = descriptor,
          .arguments = {{DNNL_ARG_SRC, step.ops[0].inputs[0]}, {DNNL_ARG_DST, step.result()}},
          .cycles = kCyclesPerVector * step.flops() / static_cast<double>(target.lanes())};
}

Vector<Offer> offers(Describe describe, const Step& step, const Target& target) noexcept {
  if (target.isa.architecture != Architecture::kX86) return {};
  try {
    const OpenMpScope scope(target.threads);
    const Primitive primitive = describe_fast(describe, step, target);
    // One thread or all: a team of another size would make OpenMP rebuild its pool.
    Offer offer{terms_of(primitive), Config{.most_threads = kMaxThreads}};
    const double slowdown = offer.detail.contains("gemm:jit") ? 2 : 1;
    const double cycles =
        slowdown * primitive.cycles + activation_cycles(step, target) + weight_cycles(step);
    offer.cost = kDispatchCycles + step_cost(cycles, target);
    return {offer};
  } catch (const std::exception&) {
    return {};
  }
}

std::optional<Terms> terms(Describe describe, const Step& step, const Target& target) noexcept {
  try {
    const OpenMpScope scope(target.threads);
    return terms_of(describe_fast(describe, step, target));
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

Routine prepare(Describe describe, const Step& step, const Target& target) noexcept {
  try {
    const OpenMpScope scope(target.threads);
    return routine_of(describe(step, target), scope.threads());
  } catch (const std::exception&) {
    return {};
  }
}

}  // namespace tfc::onednn
