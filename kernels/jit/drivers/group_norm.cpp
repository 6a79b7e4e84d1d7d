// Group and instance norm: one pass for each channel's moments, and an elementwise substep that
// centres, scales and finishes.

#include <cmath>

#include "kernels/contract/parallel.hpp"
#include "kernels/jit/drivers/planned_kernel.hpp"
#include "kernels/jit/drivers/substep.hpp"
#include "kernels/jit/kernels.hpp"
#include "support/buffer.hpp"
#include "support/platform/floats.hpp"

namespace tfc::jit {
namespace {

/// Threads share whole blocks, so that their number changes no sum of floats.
constexpr Int kPixelsPerBlock = 64;

struct Moments {
  double sum = 0;
  double squares = 0;
};

/// Adds a block of pixels to the moments of kWidth channels. In float they are taken about the
/// first pixel, so that a large mean cancels only in double.
template <Int kWidth>
TFC_VECTOR_CODE void add_block(const float* first, Int pixels, Int pitch, Moments* moments) {
  std::array<float, kWidth> sums{};
  std::array<float, kWidth> squares{};
  for (const float* pixel = first; pixel != first + (pixels - 1) * pitch;) {
    pixel += pitch;
#pragma GCC unroll 16
    for (Int c = 0; c < kWidth; ++c) {
      const float offset = pixel[c] - first[c];
      sums[c] += offset;
      squares[c] += offset * offset;
    }
  }
  for (Int c = 0; c < kWidth; ++c) {
    const double origin = first[c];
    const double total = origin * static_cast<double>(pixels);
    moments[c].sum += total + sums[c];
    moments[c].squares += squares[c] + origin * (2.0 * sums[c] + total);
  }
}

void add_moments(const float* image, Interval pixels, Int pitch, std::span<Moments> moments) {
  const Int channels = std::ssize(moments);
  for (Int pixel = pixels.begin; pixel < pixels.end; pixel += kPixelsPerBlock) {
    const Int count = std::min(kPixelsPerBlock, pixels.end - pixel);
    const float* first = image + pixel * pitch;
    Int c = 0;
    for (; c + 16 <= channels; c += 16) add_block<16>(first + c, count, pitch, &moments[c]);
    for (; c + 4 <= channels; c += 4) add_block<4>(first + c, count, pitch, &moments[c]);
    for (; c < channels; ++c) add_block<1>(first + c, count, pitch, &moments[c]);
  }
}

struct GroupNormPlan {
  Normalize op;
  Int input;
  /// The operand as images of evenly spaced pixels.
  Shape shape;
  Ints strides;
  /// Tensors of the substep alone, with a value for each image and channel.
  Int means;
  Int factors;
  Substep finish;

  static std::optional<GroupNormPlan> of(const Step& step, const Isa& isa) {
    const Stages stages(step);
    const Stage* stage = stages.only<Normalize>();
    if (stage == nullptr || !is_float32(step, *stage->anchor)) return std::nullopt;
    const Normalize& op = *stage->anchor->op.as<Normalize>();
    const Tensor& image = step.input(*stage->anchor, 0);
    if (op.groups == 0 || image.layout.is_blocked()) return std::nullopt;
    Shape per_channel(image.shape().size(), 1);
    per_channel.front() = image.shape().front();
    per_channel.back() = image.shape().back();
    const Shape shape = {per_channel.front(), image.type.count() / product(per_channel),
                         per_channel.back()};
    const std::optional<Layout> layout = reshaped_layout(image.layout, image.shape(), shape);
    if (!layout || layout->strides[2] > 1 || shape[1] == 1) return std::nullopt;

    Vector<Tensor> tensors = step.tensors;
    const Int input = stage->anchor->inputs[0];
    const Int means = add_tensor(tensors, {DType::F32, per_channel});
    const Int factors = add_tensor(tensors, {DType::F32, per_channel});
    const Int centred = add_tensor(tensors, image.type);
    Vector<Operation> ops = {
        {Elementwise{.function = Function::Sub}, {input, means}, {centred}},
        {Elementwise{.function = Function::Mul}, {centred, factors}, stage->anchor->outputs}};
    ops.append_range(stage->epilogue);
    Substep finish(kElementwise, std::move(tensors), ops);
    if (!finish.terms(isa)) return std::nullopt;
    return GroupNormPlan{op, input, shape, layout->strides, means, factors, std::move(finish)};
  }

  static Terms terms(const Step& step) { return {.in_place = step.with_role(Role::kInput)}; }

  Work work(const Step& step, const Target& target) const {
    constexpr double kElementsPerCycle = 4;
    return {.cycles = static_cast<double>(product(shape)) / kElementsPerCycle +
                      finish.cycles(target) + activation_cycles(step, target)};
  }

  /// Writes one image's means and factors, from the moments that each thread has taken of its
  /// channels.
  void write_statistics(std::span<const Moments> moments, Int thread_pitch, float* mean,
                        float* factor) const {
    const Int size = shape[2] / op.groups;
    const auto count = static_cast<double>(shape[1] * size);
    for (Int first = 0; first < shape[2]; first += size) {
      Moments group;
      for (Int start = first; start < std::ssize(moments); start += thread_pitch) {
        for (const Moments& channel : moments.subspan(start, size))
          group = {.sum = group.sum + channel.sum, .squares = group.squares + channel.squares};
      }
      const double centre = group.sum / count;
      const double variance = std::max(group.squares / count - centre * centre, 0.0);
      std::fill_n(mean + first, size, centre);
      std::fill_n(factor + first, size, 1 / std::sqrt(variance + op.epsilon));
    }
  }

  Routine routine(const Step& /*step*/, const Target& target) const {
    const Int threads = target.threads;
    const Int channels = shape[2];
    const Int tensor_count = std::ssize(finish.step.tensors);
    // The scratch holds the addresses, the means, the factors, and each thread's moments.
    const Int statistic_bytes = round_up(shape[0] * channels * Int{sizeof(float)}, kAlignment);
    const Int thread_pitch = round_up(channels, kAlignment / Int{sizeof(Moments)});
    const Int moments_offset = address_bytes(tensor_count) + 2 * statistic_bytes;
    auto run = [=, plan = *this, substep = finish.prepare(target, threads)](const Call& call) {
      const std::span addresses = addresses_at(call.scratch, tensor_count);
      std::ranges::copy(call.tensors, addresses.begin());
      addresses[plan.means] = call.scratch + address_bytes(tensor_count);
      addresses[plan.factors] = addresses[plan.means] + statistic_bytes;
      const Call inner = call.with(addresses, nullptr);
      const std::span moments(reinterpret_cast<Moments*>(call.scratch + moments_offset),
                              threads * thread_pitch);
      for (Int image = 0; image < plan.shape[0]; ++image) {
        const Int count = ceil_div(plan.shape[1], kPixelsPerBlock);
        std::ranges::fill(moments, Moments());
        parallel_for(call, threads, count, [&](Interval blocks, Int thread) {
          const Interval pixels{.begin = blocks.begin * kPixelsPerBlock,
                                .end = std::min(blocks.end * kPixelsPerBlock, plan.shape[1])};
          const std::span own = moments.subspan(thread * thread_pitch, channels);
          add_moments(call.floats(plan.input) + image * plan.strides[0], pixels, plan.strides[1],
                      own);
        });
        plan.write_statistics(moments, thread_pitch, inner.floats(plan.means) + image * channels,
                              inner.floats(plan.factors) + image * channels);
      }
      substep.run(inner);
    };
    return {.run = std::move(run),
            .threads = threads,
            .scratch_bytes = moments_offset + threads * thread_pitch * Int{sizeof(Moments)}};
  }
};

}  // namespace

const Kernel kGroupNorm = planned_kernel<GroupNormPlan>("jit.group_norm");

}  // namespace tfc::jit
