#include "schema/ops.hpp"

#include <bit>

namespace tfc {
namespace {

/// Calls `visit` with each attribute that may be a size which varies.
template <class Attributes, class Visit>
void for_each_size(Attributes& op, const Visit& visit) {
  using Kind = std::remove_const_t<Attributes>;
  const auto visit_all = [&](auto&... lists) { (std::ranges::for_each(lists, visit), ...); };
  if constexpr (std::is_same_v<Kind, Reshape>) visit_all(op.shape);
  if constexpr (std::is_same_v<Kind, Slice>) visit_all(op.start, op.step, op.shape);
  if constexpr (std::is_same_v<Kind, Pad>) visit_all(op.before, op.after);
  if constexpr (std::is_same_v<Kind, Sizes>) visit_all(op.sizes);
  if constexpr (std::is_same_v<Kind, Sort> || std::is_same_v<Kind, Suppress>) visit(op.count);
  if constexpr (std::is_same_v<Kind, Measure>) visit(op.size);
  if constexpr (std::is_same_v<Kind, Resize>) {
    visit(op.height);
    visit(op.width);
  }
  if constexpr (requires { op.window; }) {
    for (auto& axis : op.window) {
      visit(axis.input);
      visit(axis.pad_before);
      visit(axis.pad_after);
    }
  }
}

}  // namespace

Op::Op(schema::OpUnion stored) : kind_(stored.type) {
  const auto owner = make_shared_object<schema::OpUnion>(std::move(stored));
  attributes_ = {owner, owner->value};
}

schema::OpUnion Op::stored() const {
  schema::OpUnion result;
  visit_op(*this, [&](auto attributes) { result.Set(std::move(attributes)); });
  return result;
}

bool Op::is_known() const {
  return kind() != OpKind::NONE && kind() <= OpKind::MAX && attributes_ != nullptr;
}

Ints Op::tags() const {
  Ints tags;
  visit_op(*this, [&](const auto& attributes) {
    for_each_size(attributes, [&](Int size) {
      if (is_tag(size)) tags.push_back(size);
    });
  });
  return tags;
}

Op Op::resolved(const Closure<Int(Int)>& value_of) const {
  return visit_op(*this, [&](auto attributes) {
    for_each_size(attributes, [&](Int& size) { size = is_tag(size) ? value_of(size) : size; });
    return Op(std::move(attributes));
  });
}

std::string Op::name() const {
  if (const auto* elementwise = as<Elementwise>()) return EnumNameFunction(elementwise->function);
  if (const auto* pool = as<Pool>()) return EnumNamePoolKind(pool->kind) + std::string("Pool");
  if (const auto* reduce = as<Reduce>()) {
    return std::string("Reduce") + EnumNameReduction(reduce->reduction);
  }
  return EnumNameOp(kind());
}

Sums Op::sums() const {
  return visit_op(*this, [](const auto& attributes) {
    if constexpr (requires { attributes.sums; }) return attributes.sums;
    return Sums::Alike;
  });
}

bool Op::only_moves_data() const {
  return is_view() || is<Copy>() || is<Slice>() || is<Concat>() || is<Pad>() || is<Gather>() ||
         is<Bitcast>() || (is<Scatter>() && as<Scatter>()->update == Update::Replace);
}

bool Op::can_fail(DType dtype) const {
  using enum Function;
  const bool divides = is(Div) || is(FloorDiv) || is(Mod) || is(FloorMod) || is(Pow);
  return is<Check>() || is<Measure>() || is<Gather>() || is<Scatter>() || is<Repeat>() ||
         is<LinearAlgebra>() || is(CheckFinite) || (divides && is_integer(dtype));
}

bool Op::operator==(const Op& other) const {
  return kind_ == other.kind_ && visit_op(*this, [&]<class Attributes>(const Attributes& own) {
           return own == *other.as<Attributes>();
         });
}

double flops_of(const Op& op, std::span<const Type> operands, std::span<const Type> results) {
  const auto convolution = [](const Type& image, const Type& filter) {
    const Int pixels = product(std::span(image.shape).first(image.rank() - 1));
    return 2.0 * static_cast<double>(pixels) * static_cast<double>(filter.count());
  };
  const auto per_result = [&](Int operations) {
    return static_cast<double>(results[0].count()) * static_cast<double>(operations);
  };
  switch (op.kind()) {
    case OpKind::Convolution: return convolution(results[0], operands[1]);
    case OpKind::ConvolutionInputGradient: return convolution(operands[0], operands[1]);
    case OpKind::ConvolutionFilterGradient: return convolution(operands[1], results[0]);
    case OpKind::MatMul: return per_result(2 * operands[0].shape.back());
    case OpKind::Pool: {
      const auto [depth, height, width] = as_3d(op.as<Pool>()->window);
      return per_result(depth.size * height.size * width.size);
    }
    case OpKind::Reduce: return static_cast<double>(operands[0].count());
    case OpKind::LinearAlgebra:
      return static_cast<double>(operands[0].count() + results[0].count()) *
             static_cast<double>(operands[0].shape[1]);
    case OpKind::Search:
      return per_result(std::bit_width(static_cast<std::uint64_t>(operands[0].shape.back())));
    case OpKind::Philox:
    case OpKind::HashDigits: return per_result(10);
    case OpKind::Elementwise:
    case OpKind::PoolGradient:
    case OpKind::Lrn:
    case OpKind::LrnGradient:
    case OpKind::Softmax:
    case OpKind::Normalize:
    case OpKind::Scan:
    case OpKind::Resize: return per_result(1);
    case OpKind::Resample: {
      const Resample& resample = *op.as<Resample>();
      return per_result(2 * ceil_div(std::ssize(resample.taps), results[0].shape[1]));
    }
    case OpKind::Fourier:
      return per_result(
          3 * Int{std::bit_width(static_cast<std::uint64_t>(results[0].shape.end()[-2]))});
    default: return 0;
  }
}

}  // namespace tfc
