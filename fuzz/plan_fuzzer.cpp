// Loading and running a plan. An input is a plan file whose checksums are made right first, so that
// all that lies behind them is reached.

#include <flatbuffers/minireflect.h>

#include <cstring>

#include "fuzz/guarded_run.hpp"
#include "fuzz/plan_mutation.hpp"
#include "fuzz/target.hpp"
#include "tests/support/guarded_memory.hpp"

namespace tfc::fuzz {
namespace {

constexpr std::size_t kHeaderBytes = 64;
constexpr std::size_t kMetadataLengthOffset = 16;

struct Parts {
  std::string metadata;
  std::string weights;

  explicit Parts(Bytes file) {
    if (file.size() < kHeaderBytes) return;
    std::size_t length = 0;
    std::memcpy(&length, &file[kMetadataLengthOffset], sizeof length);
    const std::string_view rest = as_text(file).substr(kHeaderBytes);
    metadata = rest.substr(0, length);
    weights = rest.substr(metadata.size());
    weights.resize(round_up(std::ssize(weights), kAlignment));
  }

  std::string file() const {
    return std::string(as_text(plan_file_prefix(as_bytes(metadata), as_bytes(weights)).bytes())) +
           weights;
  }

  /// Changes the metadata as objects, if it can be unpacked.
  bool change(const std::function<void(StoredPlan&)>& action) {
    return succeeds([&] {
      StoredPlan plan = read_plan_file(plan_file_prefix(as_bytes(metadata), {}).bytes()).plan;
      action(plan);
      flatbuffers::FlatBufferBuilder builder;
      builder.ForceDefaults(true);  // So that each field is there to be mutated.
      builder.Finish(schema::StoredPlan::Pack(builder, &plan));
      metadata.assign(reinterpret_cast<const char*>(builder.GetBufferPointer()), builder.GetSize());
    });
  }
};

/// Finds the numbers in a FlatBuffer, so that no field of the schema is left out.
class Numbers : public flatbuffers::IterationVisitor {
 public:
  explicit Numbers(std::string& metadata) {
    flatbuffers::IterateFlatBuffer(reinterpret_cast<const std::uint8_t*>(metadata.data()),
                                   schema::StoredPlanTypeTable(), this);
  }

  void Field(std::size_t /*index*/, std::size_t /*set_index*/, flatbuffers::ElementaryType type,
             bool is_vector, const flatbuffers::TypeTable* /*table*/, const char* /*name*/,
             const std::uint8_t* value) override {
    if (type == flatbuffers::ET_UTYPE) op_depth_ = depth_;
    if (!is_vector && value != nullptr) add(type, value);
  }
  void Element(std::size_t /*index*/, flatbuffers::ElementaryType type,
               const flatbuffers::TypeTable* /*table*/, const std::uint8_t* value) override {
    add(type, value);
  }
  void StartSequence() override { ++depth_; }
  void EndSequence() override {
    if (depth_-- == op_depth_) op_depth_ = kOutsideOps;
  }

  /// Mostly an op's attribute, since validation refuses most changes to the rest.
  void mutate_one(Dice& dice) {
    const auto [type, value] =
        dice.among(attributes_.empty() || dice.one_in(3) ? all_ : attributes_);
    const std::size_t bytes = flatbuffers::InlineSize(type, nullptr);
    if (type == flatbuffers::ET_FLOAT) return flatbuffers::WriteScalar<float>(value, dice.real());
    if (type == flatbuffers::ET_DOUBLE) return flatbuffers::WriteScalar(value, dice.real());
    std::int64_t number = 0;
    std::memcpy(&number, value, bytes);
    number = dice.integer(number);
    std::memcpy(value, &number, bytes);
  }

 private:
  using Number = std::pair<flatbuffers::ElementaryType, std::uint8_t*>;
  static constexpr int kOutsideOps = std::numeric_limits<int>::max();

  void add(flatbuffers::ElementaryType type, const std::uint8_t* value) {
    if (type >= flatbuffers::ET_STRING) return;
    all_.emplace_back(type, const_cast<std::uint8_t*>(value));
    if (depth_ > op_depth_) attributes_.push_back(all_.back());
  }

  std::vector<Number> all_;
  std::vector<Number> attributes_;
  int depth_ = 0;
  int op_depth_ = kOutsideOps;
};

}  // namespace

void try_input(Bytes input) {
  const std::string file = Parts(input).file();
  const test::GuardedMemory memory(std::ssize(file));
  std::ranges::copy(as_bytes(file), memory.data());
  const Bytes guarded(memory.data(), file.size());
  succeeds([&] {
    PlanContents contents = read_plan_file(guarded);
    const Int threads = std::clamp<Int>(contents.plan.threads, 1, 3);
    run_guarded(std::make_shared<const LoadedPlan>(
        std::move(contents), nullptr, LoadOptions{.threads = threads, .max_bytes = kMaxPlanBytes}));
  });
  expect(memory.has_canaries() && as_text(guarded) == file, "a plan is never written");
}

std::string mutated_input(Bytes input, Dice& dice) {
  Parts parts(input);
  if (dice.one_in(32)) {
    parts.weights = mutated_bytes(parts.weights);
    return parts.file();
  }
  const bool changes_number = dice.one_in(3);
  const auto restructure = [&](StoredPlan& plan) {
    if (!changes_number) mutate_structure(plan, dice);
  };
  if (dice.one_in(8) || !parts.change(restructure)) {
    parts.metadata = mutated_bytes(parts.metadata);
    return parts.file();
  }
  if (changes_number && parts.change([](StoredPlan&) {})) Numbers(parts.metadata).mutate_one(dice);
  if (!dice.one_in(4)) parts.change([&](StoredPlan& plan) { mend(plan, parts.weights); });
  return parts.file();
}

}  // namespace tfc::fuzz
