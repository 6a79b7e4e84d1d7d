#include "compiler/build/layers/subtensor.hpp"

#include <optional>

#include "compiler/build/formulas/arithmetic.hpp"
#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/indexing.hpp"
#include "compiler/ir/sizes.hpp"
#include "support/failure.hpp"

namespace tfc {

void Subtensor::add(Dim start, Dim count, Int step) {
  part_.start.push_back(start);
  part_.step.push_back(count.most() > 1 ? step : 1);
  part_.shape.push_back(count);
}

void Subtensor::add(Expr start, Dim count, Int step) {
  require(count.most() >= 0 && may_be_at_most(count, extent()),
          "{} elements do not fit an extent of {}", to_string(count), to_string(extent()));
  if (const std::optional<Dim> first = size_in(start)) {
    if (count.is(0) || step != 1) return add(*first, count, step);
    const std::string outside = text("the slice lies outside dimension {} of extent {}",
                                     part_.shape.size(), to_string(extent()));
    const bool may_fit = check_if_reached(start.graph(), 0, *first, outside) &&
                         check_if_reached(start.graph(), *first + count, extent(), outside);
    return add(may_fit ? *first : Dim(0), count);
  }
  starts_.emplace(std::ssize(part_.shape), start);
  add(0, count, step);
}

Expr Subtensor::read(Expr x) const {
  Slice fixed = part_;
  for (const auto& [dim, start] : starts_) {
    x = gather(x, positions(x.graph(), dim), dim);
    fixed.step[dim] = 1;
  }
  return slice(x, fixed);
}

Expr Subtensor::write(Expr x, Expr values) const {
  Int dims = x.rank();
  while (dims > 0 && part_.shape[dims - 1] == whole_[dims - 1] && part_.step[dims - 1].is(1) &&
         !starts_.contains(dims - 1))
    --dims;
  Expr rows = integers(x.graph(), {0});
  for (Int dim = 0; dim < dims; ++dim) {
    const Expr along = positions(x.graph(), dim);
    const Dim extent = whole_[dim];
    check_all(is_within(along, 0, extent - 1),
              text("an index is not in [0, {})", to_string(extent)));
    rows = reshape(rows, {rows.count(), 1}) * extent + along;
  }
  return scatter(x, dims, rows, values, {.update = Update::Replace});
}

Expr Subtensor::positions(Graph& graph, Int dim) const {
  const Expr offsets = counting(graph, part_.shape[dim]) * part_.step[dim];
  if (!starts_.contains(dim)) return offsets + part_.start[dim];
  return offsets.count().is(1) ? reshape(starts_.at(dim), {1}) : offsets + starts_.at(dim);
}

bool check_if_reached(Graph& graph, Dim a, Dim b, const std::string& message) {
  if (may_be_at_most(a, b)) {
    check_at_most(graph, a, b, message);
    return true;
  }
  check_all(constant(graph, {DType::Bool, {}}, Ints{0}), message);
  return false;
}

}  // namespace tfc
