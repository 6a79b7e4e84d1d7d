#include "compiler/build/layers/einsum.hpp"

#include <algorithm>
#include <span>

#include "compiler/build/formulas/complex.hpp"
#include "compiler/ir/sizes.hpp"
#include "support/failure.hpp"

namespace tfc {
namespace {

/// A tensor with a letter for each dimension. An ellipsis is spelled out with control characters.
struct Labelled {
  Expr value;
  std::string labels;

  Dim extent(char label) const { return value.shape()[labels.find(label)]; }

  /// The tensor with its dimensions in the order of `wanted`, and the others summed away.
  Expr arranged(const std::string& wanted) const {
    Ints order;
    Dims shape;
    for (const char label : wanted) {
      if (labels.contains(label)) order.push_back(static_cast<Int>(labels.find(label)));
      shape.push_back(labels.contains(label) ? extent(label) : 1);
    }
    Ints summed = iota(value.rank());
    std::erase_if(summed, [&](Int dim) { return wanted.contains(labels[dim]); });
    order.append_range(summed);
    const auto sum = [&](Expr x) { return reduce(x, Reduction::Sum, summed); };
    return reshape(transpose(summed.empty() ? value : linearly(value, sum), order), shape);
  }
};

std::string spelled_out(std::string labels, Int rank) {
  if (const std::size_t dots = labels.find("..."); dots != std::string::npos) {
    std::string batch;
    for (Int count = rank - (std::ssize(labels) - 3); count > 0; --count)
      batch += static_cast<char>(count);
    labels.replace(dots, 3, batch);
  }
  require(std::ssize(labels) == rank, "its equation does not fit the ranks of its inputs");
  return labels;
}

/// An index that appears twice takes the diagonal.
Labelled labelled(Expr x, const std::string& written) {
  std::string labels = spelled_out(written, x.rank());
  for (Int second = x.rank() - 1; second > 0; --second) {
    const auto first = static_cast<Int>(labels.find(labels[second]));
    if (first == second) continue;
    const Dim extent = x.shape()[first];
    check_equal(x.graph(), x.shape()[second], extent, "the dimensions of a repeated index differ");
    Ints order = iota(x.rank());
    order.erase(order.begin() + second);
    order.insert(order.begin() + first, second);
    Dims merged = x.shape();
    merged.erase(merged.begin() + second);
    merged[first] = extent * extent;
    x = slice_along(reshape(transpose(x, order), merged), first, 0, extent, extent + 1);
    labels.erase(second, 1);
  }
  return {x, labels};
}

Labelled contract(Labelled left, Labelled right, const std::string& result) {
  const auto is_only_in = [](const Labelled& one, const Labelled& other, char label) {
    return one.labels.contains(label) && !other.labels.contains(label);
  };
  // The operand that gives the result's last dimension goes on the right, where vectors run.
  if (!result.empty() && is_only_in(left, right, result.back())) std::swap(left, right);
  std::string batch;
  std::string rows;
  std::string columns;
  std::string summed;
  for (const char label : result)
    (is_only_in(left, right, label)   ? rows
     : is_only_in(right, left, label) ? columns
                                      : batch) += label;
  for (const char label : left.labels) {
    if (!right.labels.contains(label) || result.contains(label)) continue;
    summed += label;
    check_equal(left.value.graph(), left.extent(label), right.extent(label),
                "the dimensions of a summed index differ");
  }
  const auto matrices = [&](const Labelled& operand, const std::string& first,
                            const std::string& second) {
    const Expr arranged = operand.arranged(batch + first + second);
    const std::span<const Dim> extents = arranged.shape();
    Dims shape(extents.begin(), extents.begin() + std::ssize(batch));
    shape.append_range(Dims{product(extents.subspan(batch.size(), first.size())),
                            product(extents.last(second.size()))});
    return reshape(arranged, shape);
  };
  const Expr products =
      multiply_matrices(matrices(left, rows, summed), matrices(right, summed, columns));
  Dims shape(products.shape().begin(), products.shape().end() - 2);
  for (const char label : rows) shape.push_back(left.extent(label));
  for (const char label : columns) shape.push_back(right.extent(label));
  return {reshape(products, shape), batch + rows + columns};
}

}  // namespace

Expr einsum(std::string equation, const std::function<Expr(Int)>& operand) {
  std::erase(equation, ' ');
  const std::size_t arrow = equation.find("->");
  const std::size_t comma = std::min(equation.find(','), arrow);
  require(arrow != std::string::npos, "its equation has no ->");
  std::vector<Labelled> operands = {labelled(operand(0), equation.substr(0, comma))};
  if (comma < arrow)
    operands.push_back(labelled(operand(1), equation.substr(comma + 1, arrow - comma - 1)));

  std::string result = equation.substr(arrow + 2);
  Int batch_rank = 0;
  for (const Labelled& each : operands) {
    batch_rank = std::max<Int>(
        batch_rank,
        std::ranges::count_if(each.labels, [](unsigned char label) { return label <= kMaxRank; }));
  }
  result = spelled_out(result, std::ssize(result) + (result.contains("...") ? batch_rank - 3 : 0));
  for (const char label : result) {
    require(std::ranges::count(result, label) == 1,
            "its result has an index twice; use MatrixDiag");
    require(operands.front().labels.contains(label) || operands.back().labels.contains(label),
            "its result has an index that no input has");
  }
  return (operands.size() == 1 ? operands[0] : contract(operands[0], operands[1], result))
      .arranged(result);
}

}  // namespace tfc
