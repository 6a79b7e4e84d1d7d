#include "kernels/loops.hpp"
#include "kernels/portable/conversion.hpp"
#include "kernels/portable/functions.hpp"
#include "kernels/portable/portable.hpp"
#include "kernels/threads/parallel.hpp"

namespace tfc::portable {
namespace {

constexpr Int kChunk = 256;

/// Empty if the op has a value for all these second operands.
template <class T>
std::string_view why_undefined(const Elementwise& op, std::span<const T> seconds) {
  using enum Function;
  if (std::is_floating_point_v<T>) return {};
  const bool divides = std::ranges::contains(std::array{Div, FloorDiv, Mod, FloorMod}, op.function);
  if (divides && std::ranges::contains(seconds, T{0})) return "integer division by zero";
  if (op.function == Pow && std::ranges::min(seconds) < T{0})
    return "an integer is raised to a negative power";
  return {};
}

template <class T>
Routine prepare_as(const Elementwise& op, Tensors tensors, Int threads) {
  const Int arity = std::ssize(tensors) - 1;
  // The result comes first, so that the loops follow its layout.
  std::vector<Walk> walks{{.layout = tensors.back().layout}};
  std::vector<Converter<T>> converters{Converter<T>(tensors.back().type.dtype)};
  for (const Tensor& operand : tensors.first(arity)) {
    walks.push_back({.layout = operand.layout});
    converters.emplace_back(operand.type.dtype);
  }
  const auto run_row = [=](const Call& call, const Offsets& at, const Loop& columns) {
    std::array<std::array<T, kChunk>, 4> buffers;
    std::array<const T*, 3> operands{};
    for (Int i = 1; i <= arity; ++i) {
      operands[i - 1] = converters[i].read(call.tensors[i - 1], at[i], columns.strides[i],
                                           columns.extent, buffers[i].data());
    }
    std::fill(operands.begin() + arity, operands.end(), operands[0]);
    if (const std::string_view why =
            why_undefined<T>(op, {operands[1], static_cast<std::size_t>(columns.extent)});
        !why.empty())
      return call.fault->report(why);
    apply(op, operands, columns.extent, buffers[0].data());
    converters[0].store(call.tensors[arity], at[0], columns.strides[0], columns.extent,
                        buffers[0].data());
  };
  auto run =
      [=, sheets = sheets_of(loop_nests(tensors.back().shape(), walks), kChunk)](const Call& call) {
        parallel(call, threads, [&](Int thread) {
          for (const Sheet& sheet : sheets) {
            sheet.for_each_run(share_of(sheet.row_count(), threads, thread),
                               [&](const Offsets& at, Int rows) {
                                 for (Int row = 0; row < rows; ++row)
                                   run_row(call, sheet.rows.advanced(at, row), sheet.columns);
                               });
          }
        });
      };
  return {.run = std::move(run), .threads = threads};
}

}  // namespace

Routine prepare(const Elementwise& op, Tensors tensors, Int threads) {
  const DType operand = tensors[tensors.size() - 2].type.dtype;
  return visit_compute_type(operand,
                            [&]<class T>(T) { return prepare_as<T>(op, tensors, threads); });
}

Routine prepare(const Check& op, Tensors /*tensors*/, Int /*threads*/) {
  return {.run = [message = op.message](const Call& call) {
    if (*call.tensors[0] == std::byte{0}) call.fault->report_text(message);
  }};
}

}  // namespace tfc::portable
