#include "fuzz/guarded_run.hpp"

#include <algorithm>
#include <ranges>

#include <random>
#include "fuzz/target.hpp"
#include "kernels/contract/lone_routine.hpp"
#include "runtime/load/stored_step.hpp"
#include "runtime/load/validation.hpp"
#include "runtime/run/executor.hpp"
#include "tests/support/guarded_memory.hpp"

namespace tfc::fuzz {
namespace {

using test::GuardedMemory;

constexpr double kMostWork = 4e6;
constexpr Int kMostIterations = 4;
constexpr int kDrawsOfSizes = 3;

/// Its elements, as if no dimension were empty: kernels may still loop over the others.
double volume_of(const Type& type) {
  double volume = 1;
  for (const Int extent : type.shape) volume *= static_cast<double>(std::max<Int>(extent, 1));
  return volume;
}

/// Roughly how often the op visits each element of its largest tensor.
double passes_of(const Step& step, const Operation& operation) {
  const Shape& shape = step.input(operation, 0).shape();
  return visit_op(operation.op, [&]<class Attributes>(const Attributes& op) {
    double passes = 1;
    if constexpr (requires { op.window; }) {
      for (const SymbolicWindowAxis& axis : op.window) passes *= static_cast<double>(axis.size);
    }
    if constexpr (requires { op.radius; }) passes = std::min(op.radius, shape.back());
    if constexpr (std::is_same_v<Attributes, Fourier> || std::is_same_v<Attributes, Suppress>)
      passes = shape.end()[-2];
    return passes;
  });
}

/// A plan may rightly ask for any amount of work.
double work_of(const Step& step) {
  double largest = 0;
  for (const Tensor& tensor : step.tensors) largest = std::max(largest, volume_of(tensor.type));
  double work = step.flops() / 2;
  for (const Operation& operation : step.ops) work += largest * passes_of(step, operation);
  return work;
}

/// With the given sizes as they are, and all measured ones at either end of their ranges.
bool is_little_work(const Entry& entry, SizeValues sizes) {
  double work = 0;
  for (const auto end : {&StoredSize::least, &StoredSize::most}) {
    for (const auto& [number, size] : std::views::enumerate(entry.sizes)) {
      if (size->kind == SizeKind::Measured) sizes.set(kFirstStoredTag + number, (*size).*end);
    }
    for (const StoredStep* stored : kernel_steps(entry.steps)) {
      const Step step =
          UnpackedStep(entry, *stored).step.resolved([&](Int tag) { return sizes(tag); });
      if (succeeds([&] { validate(step); })) work += work_of(step);
    }
  }
  return work <= 2 * kMostWork;
}

/// Often at an end of its range, or near the lower one.
Int drawn_value(const StoredSize& size, std::mt19937& generator) {
  constexpr Int kNear = 20;
  const Int kind = std::uniform_int_distribution<Int>(0, 3)(generator);
  if (kind == 0 || size.most <= size.least) return size.most;
  const Int reach =
      std::min(kind == 1 ? size.most : size.least + kind * kNear - 2 * kNear, size.most);
  return std::uniform_int_distribution(size.least, reach)(generator);
}

/// Each of the sizes that the caller or the data decide has a value within its bounds.
SizeValues drawn_sizes(const Entry& entry, std::mt19937& generator) {
  SizeValues sizes(entry);
  for (const auto& [number, size] : std::views::enumerate(entry.sizes)) {
    if (size->kind <= SizeKind::Measured)
      sizes.set(kFirstStoredTag + number, drawn_value(*size, generator));
  }
  return sizes;
}

class Memories {
 public:
  /// Zeros pass as indices, and all ones as conditions.
  explicit Memories(bool is_zeroed) : is_zeroed_(is_zeroed) {}
  ~Memories() {
    expect(std::ranges::all_of(memories_, &GuardedMemory::has_canaries),
           "a run stays inside its memory");
  }

  std::span<std::byte> add(Int bytes) {
    const std::span memory(memories_.emplace_back(bytes).data(), bytes);
    if (is_zeroed_) std::ranges::fill(memory, std::byte{0});
    return memory;
  }

  /// For a port of strings. They are by turns some words, and an empty example.
  std::span<std::byte> add_strings(Int count) {
    constexpr std::array<std::string_view, 2> kSamples = {"A cat,  1 \xc3\xa9\xff", ""};
    const std::span<std::byte> memory = add(count * Int{sizeof(PortString)});
    for (Int index = 0; index < count; ++index) {
      const std::string_view sample = kSamples[index % 2];
      reinterpret_cast<PortString*>(memory.data())[index] = {sample.data(), sample.size()};
    }
    return memory;
  }

 private:
  bool is_zeroed_;
  std::vector<GuardedMemory> memories_;
};

void run_whole(const std::shared_ptr<const LoadedPlan>& plan, std::string_view entry,
               SizeValues& sizes) {
  Memories memories(false);
  Executor executor(
      plan, {.entry = entry,
             .max_iterations = kMostIterations,
             .memory = memories.add(round_up(plan->entry(entry).working_bytes(), kAlignment))});
  std::vector<Bytes> inputs;
  for (const PortKind kind : {PortKind::kInput, PortKind::kOutput}) {
    for (const auto& [index, port] : std::views::enumerate(executor.ports(kind))) {
      Type type = type_of(*port);
      for (Int& extent : type.shape) extent = std::clamp<Int>(sizes(extent), 0, kMaxElements);
      if (volume_of(type) * static_cast<double>(size_of(type.dtype)) > kMaxPlanBytes) return;
      if (kind == PortKind::kInput) executor.set_input_shape(index, type.shape);
      const bool has_strings = type.dtype == DType::String;
      const Bytes memory =
          has_strings ? memories.add_strings(type.count()) : memories.add(type.bytes());
      executor.bind(kind, index, memory.data(), type.dtype, type.count());
      if (kind == PortKind::kInput && !has_strings) inputs.push_back(memory);
    }
  }
  succeeds([&] { executor.run(); });
  for (const Bytes input : inputs)
    expect(as_text(input).find_first_not_of('\xFF') == std::string_view::npos,
           "inputs are never written");
}

/// Its scratch memory is the log.
Routine done_and_undone(const Routine& update, const RowLog& log) {
  const auto run = [update, &log](Call call) {
    RowLog::clear(call.scratch);
    call.local = call.scratch;
    update.run(call);
    log.undo(call.tensors, call.scratch);
  };
  return {.run = run, .scratch_bytes = log.bytes()};
}

/// Any tensor may lie at the end of the arena, so a step must not even leave its own tensors.
void run_alone(const LoadedPlan& plan, const LoadedEntry& loaded, const Instruction& instruction,
               SizeValues& sizes) {
  Routine routine = instruction.routine;
  const auto prepare = [&] {
    Ints values;
    for (const Int tag : instruction.tags) values.push_back(sizes(tag));
    routine = loaded.ranged_steps[instruction.ranged_step]
                  .prepare(values, plan.prepare_options(loaded), *std::pmr::new_delete_resource())
                  .routine;
  };
  if (instruction.is_ranged() &&
      (!succeeds(prepare) || !routine.run || routine.scratch_bytes > kMaxPlanBytes))
    return;

  if (instruction.row_log) routine = done_and_undone(routine, *instruction.row_log);

  Memories memories(true);
  std::vector<std::byte*> addresses;
  const Step step = UnpackedStep(*loaded.entry, *instruction.step).step.resolved([&](Int tag) {
    return sizes(tag);
  });
  for (const auto& [tensor, place] : std::views::zip(step.tensors, instruction.places)) {
    if (tensor.role == Role::kConstant || tensor.role == Role::kInternal) {
      addresses.push_back(const_cast<std::byte*>(place.weight));
      continue;
    }
    const Int bytes = span_of(tensor.shape(), tensor.layout) * size_of(tensor.type.dtype);
    if (bytes > kMaxPlanBytes) return;
    addresses.push_back(memories.add(bytes).data());
  }
  const std::span scratch = memories.add(round_up(routine.scratch_bytes, kAlignment));
  succeeds([&] { LoneRoutine(routine, scratch.data()).run(addresses); });
}

}  // namespace

void run_guarded(const std::shared_ptr<const LoadedPlan>& plan) {
  for (const LoadedEntry& loaded : plan->entries()) {
    // Of two entries with one name, only the first can be run.
    if (&plan->entry(loaded.entry->name) != &loaded) continue;
    // The same plan always meets the same sizes.
    std::mt19937 generator(plan->contents().content_hash + loaded.instructions.size());
    for (int draws = loaded.entry->sizes.empty() ? 1 : kDrawsOfSizes; draws > 0; --draws) {
      SizeValues sizes = drawn_sizes(*loaded.entry, generator);
      if (!is_little_work(*loaded.entry, sizes)) continue;
      run_whole(plan, loaded.entry->name, sizes);
      for (const Instruction& instruction : loaded.instructions) {
        if (instruction.kind == Instruction::Kind::kRun)
          run_alone(*plan, loaded, instruction, sizes);
      }
    }
  }
}

}  // namespace tfc::fuzz
