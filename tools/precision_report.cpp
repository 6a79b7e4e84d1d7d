#include "tools/precision_report.hpp"

#include <algorithm>
#include <cmath>

#include "support/failure.hpp"
#include "tools/report.hpp"

namespace tfc {
namespace {

DType first_dtype(const Entry& entry, const StoredOperation& operation) {
  return entry.tensors[operation.inputs[0]]->dtype;
}

std::string counted(Int count, std::string_view thing) {
  return text("{} {}{}", count, thing, count == 1 ? "" : "s");
}

Row error_row(const OutputError& output) {
  Row row = {"  " + output.name, output.is_float
                                     ? text("{:.4f}", output.error)
                                     : text("{:.4f} of its values differ", output.error)};
  if (output.agreement)
    row.push_back(text("the best class agrees in {:.0f}%", 100 * *output.agreement));
  return row;
}

std::string promotions_text(const PrecisionReport& report) {
  constexpr std::size_t kMostNamed = 5;
  std::vector<std::string> names;
  for (const ErrorSource& source : report.sources) {
    if (source.is_promoted && source.is_product) names.push_back(text("'{}'", source.node));
  }
  if (names.empty()) return {};
  const std::string count = counted(std::ssize(names), "product");
  if (names.size() > kMostNamed) {
    names.resize(kMostNamed);
    names.emplace_back("...");
  }
  return text("--max-error keeps {} in f32: {}\n", count, join(names));
}

}  // namespace

Precision precision_of(const Entry& entry, const StoredStep& step) {
  Precision most = Precision::kFloat32;
  for (const auto& operation : step.ops) {
    const Op op(operation->op);
    const DType dtype = first_dtype(entry, *operation);
    const bool pools_bytes = op.is<Pool>() && dtype == DType::U8;
    most = std::max(most, pools_bytes ? Precision::kInt8 : precision_of(op, dtype));
  }
  return most;
}

Int product_count(const Entry& entry, Precision precision) {
  Int count = 0;
  for (const StoredStep* step : kernel_steps(entry.steps)) {
    count += std::ranges::count_if(step->ops, [&](const auto& operation) {
      const Op op(operation->op);
      return op.is_product() && precision_of(op, first_dtype(entry, *operation)) == precision;
    });
  }
  return count;
}

std::string precision_summary(const Entry& entry, Precision precision,
                              const PrecisionReport& report) {
  const Int reduced = product_count(entry, precision);
  std::string lines = text("{} of {} in {}\n", reduced,
                           counted(reduced + product_count(entry, Precision::kFloat32), "product"),
                           name_of(precision));
  lines += promotions_text(report);
  if (report.outputs.empty()) return lines;
  lines += report.tests_fitted_samples
               ? text("error against f32 on the {}, too few to set any aside:\n",
                      counted(report.tested_samples, "sample"))
               : text("error against f32 on {} set aside from the other {}:\n",
                      counted(report.tested_samples, "sample"), report.fitted_samples);
  std::vector<Row> rows;
  for (const OutputError& output : report.outputs) rows.push_back(error_row(output));
  return lines + aligned(rows);
}

std::string error_table(const Entry& entry, const PrecisionReport& report) {
  const auto figure = [](double error) { return error > 0 ? text("{:.4f}", error) : ""; };
  std::vector<Row> rows = {{"step", "precision", "own error", "at the outputs", "nodes"}};
  for (const StoredStep* step : kernel_steps(entry.steps)) {
    double noise = 0;
    for (const ErrorSource& source : report.sources) {
      if (!source.is_promoted && std::ranges::contains(step->nodes, source.node))
        noise += std::pow(source.effect.value_or(0), 2);
    }
    rows.push_back({kernel_text(*step), std::string(name_of(precision_of(entry, *step))),
                    figure(step->error), figure(std::sqrt(noise)), nodes_text(*step)});
  }
  return aligned(rows);
}

}  // namespace tfc
