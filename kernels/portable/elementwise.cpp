#include <cmath>

#include "kernels/contract/parallel.hpp"
#include "kernels/copy/loops.hpp"
#include "kernels/portable/chain.hpp"
#include "kernels/portable/conversion.hpp"
#include "kernels/portable/functions.hpp"
#include "kernels/portable/portable.hpp"
#include "support/buffer.hpp"

namespace tfc::portable {
namespace {

/// The elements that pass through the whole chain together.
constexpr Int kPiece = 512;
/// Shorter rows are walked across, since each piece has a fixed cost.
constexpr Int kShortRow = 16;
constexpr Int kLongestChain = 32;
/// For an op's result and its three operands, as values of its compute type.
constexpr Int kWorkBuffers = 4;

/// Where a piece of a tensor lies. The stride is in elements.
struct Place {
  std::byte* data;
  Int stride;
};
/// The tensors in memory come first, and then those that stay within the chain.
using Places = std::array<Place, kMaxOperands + kLongestChain>;

/// Runs one op on `count` elements, and says why if it cannot.
using Link = Closure<std::string_view(const Places&, Int count, std::byte* work)>;

/// Empty if the op has a value for all these second operands, or only operands.
template <class T>
std::string_view why_undefined(const Elementwise& op, std::span<const T> seconds) {
  using enum Function;
  if (op.function == CheckFinite &&
      !std::ranges::all_of(seconds, [](T x) { return std::isfinite(x); }))
    return kNotFinite;
  if (std::is_floating_point_v<T>) return {};
  const bool divides = std::ranges::contains(std::array{Div, FloorDiv, Mod, FloorMod}, op.function);
  if (divides && std::ranges::contains(seconds, T{0})) return "integer division by zero";
  if (op.function == Pow && std::ranges::min(seconds) < T{0})
    return "an integer is raised to a negative power";
  return {};
}

/// `numbers` are the places of the op's operands and then of its result.
template <class T>
Link link_of(const Elementwise& op, const Ints& numbers, const Vector<Type>& types) {
  Vector<Converter<T>> converters;
  for (const Type& type : types) converters.emplace_back(type.dtype);
  return [=](const Places& places, Int count, std::byte* work) {
    T* buffers = reinterpret_cast<T*>(work);
    const Int arity = std::ssize(numbers) - 1;
    std::array<const T*, 3> operands{};
    for (Int i = 0; i < arity; ++i) {
      const auto [data, stride] = places[numbers[i]];
      operands[i] = converters[i].read(data, 0, stride, count, buffers + (i + 1) * count);
    }
    std::fill(operands.begin() + arity, operands.end(), operands[0]);
    const std::string_view why =
        why_undefined<T>(op, {operands[1], static_cast<std::size_t>(count)});
    if (!why.empty()) return why;
    const auto [data, stride] = places[numbers[arity]];
    const bool is_direct = converters[arity].is_native() && stride == 1;
    apply(op, operands, count, is_direct ? reinterpret_cast<T*>(data) : buffers);
    if (!is_direct) converters[arity].store(data, 0, stride, count, buffers);
    return why;
  };
}

class Chain {
 public:
  Chain(const Step& step, std::span<const Operation> ops, const Ints& tensors) {
    Vector<Walk> walks;
    for (const Int index : tensors) {
      walks.push_back({.layout = step.tensors[index].layout});
      element_bytes_.push_back(size_of(step.tensors[index].type.dtype));
    }
    const Type& result = step.output(ops.back()).type;
    sheets_ = sheets_of(loop_nests(result.shape, walks), kPiece);
    buffer_bytes_ = round_up(std::min(kPiece, result.count()) * Int{sizeof(double)}, kAlignment);

    Ints placed = tensors;
    for (const Operation& operation : ops) {
      Ints own = operation.inputs;
      own.push_back(operation.outputs[0]);
      if (!std::ranges::contains(placed, own.back())) placed.push_back(own.back());
      Ints numbers;
      for (const Int index : own)
        numbers.push_back(std::ranges::find(placed, index) - placed.begin());
      const DType operand = step.tensors[operation.inputs.back()].type.dtype;
      links_.push_back(visit_compute_type(operand, [&]<class T>(T) {
        return link_of<T>(*operation.op.as<Elementwise>(), numbers, step.types(own));
      }));
    }
    inner_tensors_ = std::ssize(placed) - std::ssize(tensors);
  }

  Int bytes_per_thread() const { return (kWorkBuffers + inner_tensors_) * buffer_bytes_; }

  void run(const Call& call, Int thread, Int threads) const {
    std::byte* work = call.scratch + thread * bytes_per_thread();
    Places places;
    for (Int i = 0; i < inner_tensors_; ++i)
      places[element_bytes_.size() + i] = {work + (kWorkBuffers + i) * buffer_bytes_, 1};
    const auto run_piece = [&](const Offsets& at, const Loop& along, Int count) {
      for (std::size_t i = 0; i < element_bytes_.size(); ++i)
        places[i] = {call.tensors[i] + at[i] * element_bytes_[i], along.strides[i]};
      for (const Link& link : links_) {
        const std::string_view why = link(places, count, work);
        if (!why.empty()) return call.fault->report(why);
      }
    };
    for (const Sheet& sheet : sheets_) {
      const Loop& rows = sheet.rows;
      const Loop& columns = sheet.columns;
      const auto run_rows = [&](const Offsets& at, Int count) {
        if (columns.extent >= std::min(kShortRow, count)) {
          for (Int row = 0; row < count; ++row)
            run_piece(rows.advanced(at, row), columns, columns.extent);
          return;
        }
        for (Int row = 0; row < count; row += kPiece) {
          for (Int column = 0; column < columns.extent; ++column) {
            run_piece(columns.advanced(rows.advanced(at, row), column), rows,
                      std::min(kPiece, count - row));
          }
        }
      };
      sheet.for_each_run(share_of(sheet.row_count(), threads, thread), run_rows);
    }
  }

 private:
  Vector<Sheet> sheets_;
  Vector<Link> links_;
  Ints element_bytes_;
  Int inner_tensors_ = 0;
  Int buffer_bytes_ = 0;
};

}  // namespace

Ints chain_tensors(const Step& step, std::span<const Operation> chain) {
  const std::span later(std::to_address(chain.end()), std::to_address(step.ops.end()));
  // The result comes first, so that the loops follow its layout.
  Ints tensors = chain.back().outputs;
  Ints met = tensors;
  const auto meet = [&](Int index, bool is_in_memory) {
    if (std::ranges::contains(met, index)) return;
    met.push_back(index);
    if (is_in_memory) tensors.push_back(index);
  };
  for (const Operation& operation : chain) {
    for (const Int input : operation.inputs) meet(input, true);
    const Int result = operation.outputs[0];
    const auto reads = [&](const Operation& other) {
      return std::ranges::contains(other.inputs, result);
    };
    meet(result, step.tensors[result].role != Role::kInternal || std::ranges::any_of(later, reads));
  }
  return tensors;
}

Int chain_length(const Step& step, std::span<const Operation> ops) {
  Int length = 0;
  for (; length < std::min(std::ssize(ops), kLongestChain); ++length) {
    if (!ops[length].op.is<Elementwise>()) break;
    if (length == 0) continue;
    if (step.output(ops[length]).shape() != step.output(ops[0]).shape() ||
        std::ssize(chain_tensors(step, ops.first(length + 1))) > kMaxOperands)
      break;
  }
  return length;
}

Routine prepare_chain(const Step& step, std::span<const Operation> ops, const Ints& tensors,
                      Int threads) {
  Chain chain(step, ops, tensors);
  const Int scratch_bytes = threads * chain.bytes_per_thread();
  auto run = [threads, chain = std::move(chain)](const Call& call) {
    parallel(call, threads, [&](Int thread) { chain.run(call, thread, threads); });
  };
  return {.run = std::move(run), .threads = threads, .scratch_bytes = scratch_bytes};
}

Routine prepare(const Check& op, Tensors /*tensors*/, Int /*threads*/) {
  return {.run = [message = String(op.message)](const Call& call) {
    if (*call.tensors[0] == std::byte{0}) call.fault->report_text(message);
  }};
}

}  // namespace tfc::portable
