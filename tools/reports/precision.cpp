#include "tools/reports/precision.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "support/failure.hpp"
#include "tools/reports/layer_names.hpp"
#include "tools/reports/step_text.hpp"
#include "tools/reports/table.hpp"

namespace tfc {
namespace {

DType first_dtype(const Entry& entry, const StoredOperation& operation) {
  return entry.tensors[operation.inputs[0]]->dtype;
}

std::string counted(Int count, std::string_view thing) {
  return text("{} {}{}", count, thing, count == 1 ? "" : "s");
}

Row error_row(const OutputError& output) {
  Row row = {output.name,
             text("{:.4f}{}", output.error, output.is_float ? "" : " of its values differ"),
             text("at worst {:.4f}", output.worst)};
  if (output.agreement)
    row.push_back(text("the best class agrees in {:.0f}%", 100 * *output.agreement));
  return row;
}

std::string first_names(const std::vector<std::string>& nodes) {
  constexpr std::size_t kMostNamed = 5;
  return text("'{}'{}", join(nodes | std::views::take(kMostNamed), "', '"),
              nodes.size() > kMostNamed ? ", ..." : "");
}

std::string not_finite_advice(Interval samples) {
  const std::string which = samples.size() == 1
                                ? text("sample {}", samples.begin)
                                : text("one of samples {} to {}", samples.begin, samples.end - 1);
  return text("the model computes that from {}; leave out such samples if real inputs differ",
              which);
}

/// How much runs in `precision`, and why the rest does not.
std::vector<std::string> reduction_lines(const Entry& entry, Precision precision,
                                         const PrecisionReport& report) {
  constexpr double kLittleWork = 0.5;
  if (precision == Precision::kFloat32) return {};
  const std::string_view name = name_of(precision);
  const Int reduced = product_count(entry, precision);
  const Int all = reduced + product_count(entry, Precision::kFloat32);
  std::vector lines = {text("{} of {} in {}", reduced, counted(all, "product"), name)};
  if (reduced == 0) {
    lines.push_back(
        text("no layer is in {}, so the plan is no faster or smaller than in f32", name));
  } else if (report.reduced_work < kLittleWork) {
    lines.push_back(text("only {:.0f}% of the multiply-adds are in {}, so expect little gain",
                         100 * report.reduced_work, name));
  }

  const auto add_cause = [&](std::string_view cause, const std::vector<std::string>& nodes) {
    if (nodes.empty()) return;
    lines.push_back(text("{} keeps {} in f32: {}", cause, counted(std::ssize(nodes), "product"),
                         first_names(nodes)));
  };
  std::vector<std::string> promoted;
  for (const ErrorSource& source : report.sources) {
    if (source.is_promoted && source.is_product) promoted.push_back(source.node);
  }
  add_cause("--keep", report.kept);
  add_cause("a logarithm, a root or a divisor", report.singular);
  add_cause("NaN or an infinity", report.not_finite);
  if (!report.not_finite.empty()) lines.push_back(not_finite_advice(report.not_finite_samples));
  add_cause("--max-error", promoted);
  if (!promoted.empty())
    lines.push_back(text("with no limit the error would be {:.2g}", report.first_error));
  if (!report.with_outliers.empty())
    lines.push_back(text("some samples have outliers, which the ranges leave out, at {}",
                         first_names(report.with_outliers)));
  if (reduced > 0 && report.tested_samples == 0 && !report.has_random_samples)
    lines.emplace_back("the error against f32 is not measured; --calibrate gives samples for that");
  return lines;
}

/// The same, and why no error is stated if the model fails on random inputs.
std::vector<std::string> entry_lines(const Entry& entry, Precision precision,
                                     const PrecisionReport& report) {
  std::vector<std::string> lines = reduction_lines(entry, precision, report);
  if (!report.failure_on_random.empty()) {
    lines.push_back(
        text("random inputs cannot tell the error of the outputs ({}); --calibrate gives samples "
             "for that",
             report.failure_on_random));
  }
  return lines;
}

std::string error_heading(const PrecisionReport& report) {
  if (report.has_random_samples) {
    return text(
        "error against f32 for nine inputs in ten, by {}; --calibrate tells that of real ones:",
        counted(report.tested_samples, "random input"));
  }
  const std::string samples = counted(report.tested_samples, "sample");
  return report.tests_fitted_samples
             ? text("error against f32 on the {}, too few to tell that of other inputs:", samples)
             : text("error against f32 for nine inputs in ten, by {} set aside from the other {}:",
                    samples, report.fitted_samples);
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
  std::string lines;
  for (const std::string& line : entry_lines(entry, precision, report)) lines += line + '\n';
  if (report.outputs.empty()) return lines;
  std::vector<Row> rows;
  for (const OutputError& output : report.outputs)
    rows.emplace_back(error_row(output)).front().insert(0, "  ");
  return lines + error_heading(report) + '\n' + aligned(rows);
}

std::string precision_note(const Entry& entry, Precision precision, const PrecisionReport& report) {
  std::vector<std::string> parts = entry_lines(entry, precision, report);
  std::vector<std::string> errors;
  for (const OutputError& output : report.outputs) {
    const Row row = error_row(output);
    errors.push_back(text("{} {} ({})", row[0], row[1], join(row | std::views::drop(2))));
  }
  if (!errors.empty()) parts.push_back(error_heading(report) + ' ' + join(errors));
  return join(parts, "; ");
}

std::string quantized_model_summary(const Entry& entry) {
  const Int reduced = product_count(entry, Precision::kInt8);
  const Int rest = product_count(entry, Precision::kFloat32);
  if (reduced + rest == 0) return {};
  return text("{} of {} in int8, with the model's own scales\n", reduced,
              counted(reduced + rest, "product"));
}

std::vector<std::string> weights_lines(const WeightsReport& report, WeightFormat asked) {
  std::vector<std::string> lines;
  std::vector<std::string> counts;
  for (const auto& [format, count] : std::views::reverse(report.tensors))
    counts.push_back(text("{} in {}",
                          counts.empty() ? counted(count, "tensor") : std::to_string(count),
                          name_of(format)));
  if (!counts.empty()) {
    lines.push_back(text("{}: {} in place of {}, which saves {}; their own error is {:.4f}",
                         join(counts, " and "), size_text(report.bytes),
                         size_text(report.float32_bytes),
                         size_text(report.float32_bytes - report.bytes), report.own_error));
  } else if (asked != WeightFormat::kFloat32) {
    lines.push_back(
        text("--weights {} changes nothing: no weight in f32 is left that is large enough to gain",
             name_of(asked)));
  }
  if (report.widened_at_load > 0) {
    lines.push_back(
        text("{} narrow only in the file: small ones, and those that Winograd's method takes; "
             "--no-winograd keeps the large ones narrow in memory",
             counted(report.widened_at_load, "filter") +
                 (report.widened_at_load == 1 ? " is" : " are")));
  }
  const auto add_cause = [&](std::string_view cause, const std::vector<std::string>& nodes) {
    if (nodes.empty()) return;
    lines.push_back(text("{} keeps {} wider: {}", cause, counted(std::ssize(nodes), "tensor"),
                         first_names(nodes)));
  };
  add_cause("--keep", report.kept);
  add_cause("a logarithm, a root or a divisor", report.singular);
  add_cause("a value beyond the format's range", report.out_of_range);
  add_cause("--max-error", report.promoted);
  if (!report.promoted.empty())
    lines.push_back(
        text("with all as narrow as asked, the error would be {:.2g}", report.first_error));
  return lines;
}

std::string error_table(const Entry& entry, const PrecisionReport& report) {
  const auto figure = [](double error) { return error > 0 ? text("{:.4f}", error) : ""; };
  std::vector<Row> rows = {{"step", "precision", "own error", "at the outputs", "layers"}};
  const LayerNames layers(entry);
  for (const StoredStep* step : kernel_steps(entry.steps)) {
    double noise = 0;
    for (const ErrorSource& source : report.sources) {
      if (!source.is_promoted && std::ranges::contains(step->nodes, source.node))
        noise += std::pow(source.effect.value_or(0), 2);
    }
    rows.push_back({kernel_text(*step), std::string(name_of(precision_of(entry, *step))),
                    figure(step->error), figure(std::sqrt(noise)), layers.text_of(*step)});
  }
  return aligned(rows);
}

}  // namespace tfc
