#include "schema/rules/rules.hpp"

#include <algorithm>

#include "support/failure.hpp"

namespace tfc {
namespace rules {

void expect_count(Operands in, Int count) {
  require(std::ssize(in) == count, "expected {} operands, not {}", count, in.size());
}

void expect_type(const SymbolicType& actual, const SymbolicType& expected) {
  if (actual != expected) fail("expected {}, not {}", expected, actual);
}

void expect_one_dtype(Operands in) {
  for (const SymbolicType& type : in) {
    require(type.dtype == in[0].dtype, "its operands are {} and {}, but must have one dtype",
            name_of(in[0].dtype), name_of(type.dtype));
  }
}

void expect_numbers(Operands in, Int count) {
  expect_count(in, count);
  expect_one_dtype(in);
  require(in[0].dtype != DType::Bool, "bool is not supported here; cast it to a number");
}

void expect_floats(Operands in, Int count) {
  expect_count(in, count);
  expect_one_dtype(in);
  require(is_float(in[0].dtype), "{} is not supported here; cast to float32", name_of(in[0].dtype));
}

DType product_dtype(Sums sums, Operands in) {
  using enum DType;
  expect_count(in, 2);
  const DType x = in[0].dtype;
  const DType weights = in[1].dtype;
  if (sums == Sums::Alike) {
    if (x != F32 || (weights != F16 && weights != BF16 && weights != I8)) expect_numbers(in, 2);
    return x;
  }
  if (sums == Sums::Wide && x == BF16 && weights == BF16) return F32;
  const bool are_integers =
      x == I8 ? weights == I8 : (x == U8 || x == I16) && (weights == I8 || weights == I16);
  require(sums == Sums::Wide ? are_integers : sums == Sums::SmallPairs && x == U8 && weights == I8,
          "{} and {} have no such sums", name_of(x), name_of(weights));
  return I32;
}

DType mean_dtype(Sums sums, bool is_mean, DType operand) {
  if (sums == Sums::Alike) return operand;
  require(sums == Sums::Wide && is_mean && operand == DType::U8,
          "only a mean of uint8 has wide sums");
  return DType::F32;
}

void expect_one_per_dim(const Dims& values, const SymbolicType& type) {
  require(std::ssize(values) == type.rank(), "{} values for a tensor of rank {}", values.size(),
          type.rank());
}

void expect_distinct_dims(const Ints& dims, const SymbolicType& type) {
  for (const Int dim : dims) {
    require(within(dim, 0, type.rank() - 1) && std::ranges::count(dims, dim) == 1,
            "dimension {} is repeated or does not exist at rank {}", dim, type.rank());
  }
}

void expect_vector(const SymbolicType& type, DType dtype) {
  expect_type(type, {dtype, {type.count()}});
}

Results packed_results(std::initializer_list<DType> dtypes, Int capacity, Dim rows) {
  Results results;
  for (const DType dtype : dtypes) results.push_back({dtype, {capacity}});
  results.push_back({DType::I64, {rows}});
  return results;
}

std::optional<Int> keeps_every_axis(const Op& /*op*/, const OperandAxis& from) { return from.axis; }

std::optional<Int> keeps_first_axis(const Op& /*op*/, const OperandAxis& from) {
  return from.kept_if(from.axis == 0);
}

std::optional<Int> keeps_all_but_last_axis(const Op& /*op*/, const OperandAxis& from) {
  return from.kept_if(from.axis < from.last());
}

std::optional<Int> mixes_every_axis(const Op& /*op*/, const OperandAxis& /*from*/) {
  return std::nullopt;
}

}  // namespace rules

Traits Op::traits() const {
  return visit_op(*this, [](const auto& attributes) { return rules::traits(attributes); });
}

Dims broadcast_shapes(const Dims& left, const Dims& right) {
  Dims result = left;
  bool compatible = left.size() == right.size();
  for (std::size_t dim = 0; compatible && dim < left.size(); ++dim) {
    if (left[dim].is(1)) result[dim] = right[dim];
    compatible = right[dim].is(1) || right[dim] == result[dim];
  }
  if (!compatible) fail("shapes {} and {} do not broadcast", left, right);
  return result;
}

Vector<SymbolicType> result_types(const Op& op, std::span<const SymbolicType> operands) {
  require(op.is_known(), "unknown op");
  const auto has = [&](DType dtype) {
    return std::ranges::contains(operands, dtype, &SymbolicType::dtype);
  };
  const bool takes_any_dtype = op.only_moves_data() || op.is(Function::Select) || op.is<Repeat>() ||
                               op.traits().action == Action::kRegroups;
  require(takes_any_dtype || !has(DType::C64),
          "complex64 is not supported here; work on the real and imaginary parts");
  require(takes_any_dtype || !has(DType::String) || op.traits().feature == kStrings,
          "strings are not supported here");
  Vector<SymbolicType> results =
      visit_op(op, [&](const auto& attributes) { return rules::rule(attributes, operands); });
  for (const SymbolicType& type : results) check_type(type);
  return results;
}

}  // namespace tfc
