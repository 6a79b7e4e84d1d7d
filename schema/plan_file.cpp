#include "schema/plan_file.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <ranges>

#include <flatbuffers/minireflect.h>
#include "support/checksum.hpp"
#include "support/difference.hpp"
#include "support/failure.hpp"
#include "support/integers.hpp"

namespace tfc {
namespace {

constexpr std::array<char, 8> kMagic = {'T', 'F', 'C', 'P', 'L', 'A', 'N', '\0'};
constexpr Int kPageBytes = 4096;

/// The first 64 bytes of a plan, little-endian. Its shape is the same in every format version.
struct Header {
  std::array<char, 8> magic = kMagic;
  std::uint64_t version = kFormatVersion;
  /// The variants, and the zeros that bring the weights to a page boundary.
  std::uint64_t metadata_bytes = 0;
  std::uint64_t weight_bytes = 0;
  std::uint64_t metadata_checksum = 0;
  std::uint64_t weight_checksum = 0;
  /// Where in the metadata the differences of the better variants begin. 0 if there are none.
  std::uint64_t differences_offset = 0;
  std::uint64_t header_checksum = 0;

  std::uint64_t own_checksum() const {
    return checksum(std::as_bytes(std::span(this, 1)).first(offsetof(Header, header_checksum)));
  }
};
static_assert(sizeof(Header) == kAlignment);

void expect_intact(bool condition, std::string_view fault) {
  if (!condition) fail(Cause::kCorrupt, "the plan {}; copy or compile it again", fault);
}

Header read_header(Bytes file) {
  if (!is_plan_file(file)) {
    fail(Cause::kCorrupt, "this is not a plan; make one with 'tfc compile MODEL'");
  }
  Header header;
  expect_intact(file.size() >= sizeof header, "is truncated");
  std::memcpy(&header, file.data(), sizeof header);
  expect_intact(header.header_checksum == header.own_checksum(), "has a damaged header");
  if (header.version > kFormatVersion) {
    fail(Cause::kTooNew, "the plan has format {}, and this release reads up to {}; upgrade tfc",
         header.version, kFormatVersion);
  }
  const std::size_t rest = file.size() - sizeof header;
  expect_intact(
      header.metadata_bytes <= rest && header.weight_bytes <= rest - header.metadata_bytes,
      "is truncated");
  expect_intact(header.metadata_bytes + header.weight_bytes == rest, "has bytes after its end");
  expect_intact(header.metadata_bytes % kAlignment == 0, "has misaligned weights");
  expect_intact(header.differences_offset <= header.metadata_bytes, "has malformed variants");
  return header;
}

/// In a FlatBuffer many tables may point to one vector, which unpacking would copy for each.
class SharingGuard : public flatbuffers::IterationVisitor {
 public:
  explicit SharingGuard(tfc::Int bytes) : bytes_left_(bytes) {}

  /// The verifier lets a union lack its type or its value, but FlatBuffers' other code does not.
  void Field(std::size_t /*index*/, std::size_t /*set_index*/, flatbuffers::ElementaryType type,
             bool /*is_vector*/, const flatbuffers::TypeTable* table, const char* /*name*/,
             const std::uint8_t* value) override {
    if (table != schema::OpTypeTable()) return;
    expect_intact(value != nullptr && (type != flatbuffers::ET_UTYPE || *value != 0),
                  "has an op that is missing");
  }
  void String(const flatbuffers::String* string) override { take(string->size()); }
  void Element(std::size_t /*index*/, flatbuffers::ElementaryType /*type*/,
               const flatbuffers::TypeTable* /*table*/, const std::uint8_t* /*value*/) override {
    take(sizeof(flatbuffers::uoffset_t));
  }

 private:
  void take(tfc::Int bytes) {
    expect_intact((bytes_left_ -= bytes) >= 0, "has malformed metadata");
  }

  tfc::Int bytes_left_;
};

const schema::StoredPlan& verified(Bytes flatbuffer) {
  expect_intact(flatbuffer.size() < FLATBUFFERS_MAX_BUFFER_SIZE, "has malformed metadata");
  // Each table takes at least four bytes, so more tables than that would be shared ones.
  const flatbuffers::Verifier::Options limits{
      .max_depth = 2 * kMaxLoopDepth + 8,
      .max_tables = static_cast<flatbuffers::uoffset_t>(flatbuffer.size() / 4)};
  flatbuffers::Verifier verifier(reinterpret_cast<const std::uint8_t*>(flatbuffer.data()),
                                 flatbuffer.size(), limits);
  expect_intact(schema::VerifyStoredPlanBuffer(verifier), "has malformed metadata");
  return *schema::GetStoredPlan(flatbuffer.data());
}

/// `table` lies in a verified FlatBuffer of `bytes`.
template <class Table>
Table::NativeTableType unpacked(const Table& table, Int bytes) {
  SharingGuard guard(bytes);
  flatbuffers::IterateObject(reinterpret_cast<const std::uint8_t*>(&table),
                             Table::MiniReflectTypeTable(), &guard);
  typename Table::NativeTableType object;
  table.UnPackTo(&object);
  return object;
}

std::vector<std::byte> flatbuffer_of(const StoredPlan& plan) {
  flatbuffers::FlatBufferBuilder builder;
  builder.Finish(schema::StoredPlan::Pack(builder, &plan));
  return {std::from_range, std::as_bytes(std::span(builder.GetBufferPointer(), builder.GetSize()))};
}

/// Goes through the variants of a file, each of which is stored as its difference from the last.
class VariantReader {
 public:
  VariantReader(Bytes metadata, std::size_t differences_offset)
      : flatbuffer_(differences_offset > 0 ? metadata.first(differences_offset) : metadata),
        differences_(metadata.subspan(flatbuffer_.size())),
        most_bytes_(kMostGrowth * std::ssize(metadata)) {}

  bool has_next() const { return !differences_.empty() && differences_.front() != std::byte{0}; }
  void next() {
    std::optional<Buffer> made = take_difference(flatbuffer_, differences_, most_bytes_);
    expect_intact(made && ++number_ < kMostVariants, "has malformed variants");
    buffer_ = std::move(made).value_or(Buffer());
    flatbuffer_ = buffer_.bytes();
  }

  StoredPlan plan() const { return unpacked(verified(flatbuffer_), std::ssize(flatbuffer_)); }
  StoredTarget target() const {
    const schema::StoredTarget* stored = verified(flatbuffer_).target();
    return stored != nullptr ? unpacked(*stored, std::ssize(flatbuffer_)) : StoredTarget();
  }

 private:
  static constexpr Int kMostVariants = 64;
  static constexpr Int kMostGrowth = 16;

  Bytes flatbuffer_;
  Bytes differences_;
  Int most_bytes_;
  Int number_ = 0;
  Buffer buffer_;
};

std::vector<StoredTarget> targets_of(VariantReader reader) {
  if (!reader.has_next()) return {};
  std::vector<StoredTarget> targets = {reader.target()};
  while (reader.has_next()) {
    reader.next();
    targets.push_back(reader.target());
  }
  return targets;
}

}  // namespace

Buffer plan_file_prefix(const StoredPlan& plan, Bytes weights, std::span<const StoredPlan> better) {
  const std::vector<std::byte> least = flatbuffer_of(plan);
  std::vector<std::byte> differences;
  std::vector<std::byte> base = least;
  for (const StoredPlan& variant : better) {
    std::vector<std::byte> next = flatbuffer_of(variant);
    append_difference(base, next, differences);
    base = std::move(next);
  }
  return plan_file_prefix(least, weights, differences);
}

Buffer plan_file_prefix(Bytes flatbuffer, Bytes weights, Bytes differences) {
  Buffer prefix(
      round_up(Int{sizeof(Header)} + std::ssize(flatbuffer) + std::ssize(differences), kPageBytes));
  const auto metadata = prefix.bytes().subspan(sizeof(Header));
  std::ranges::fill(metadata, std::byte{0});
  std::ranges::copy(differences, std::ranges::copy(flatbuffer, metadata.begin()).out);

  Header header{.metadata_bytes = metadata.size(),
                .weight_bytes = weights.size(),
                .metadata_checksum = checksum(metadata),
                .weight_checksum = checksum(weights),
                .differences_offset = differences.empty() ? 0 : flatbuffer.size()};
  header.header_checksum = header.own_checksum();
  std::memcpy(prefix.data(), &header, sizeof header);
  return prefix;
}

bool is_plan_file(Bytes file) {
  return file.size() >= kMagic.size() &&
         std::memcmp(file.data(), kMagic.data(), kMagic.size()) == 0;
}

Buffer copy_of_plan_file(const std::string& path) {
  const InputFile file(path);
  Buffer start = file.read_start(std::ssize(kMagic));
  return is_plan_file(start.bytes()) ? file.read(0, file.size()) : std::move(start);
}

void fail_as_too_new(const StoredPlan& plan, std::string_view need) {
  fail(Cause::kTooNew,
       "the plan, from tfc {}, needs what this release lacks: {}; upgrade libruntime",
       plan.compiler_version, need);
}

const Entry& find_entry(const StoredPlan& plan, std::string_view name) {
  std::vector<std::string_view> names;
  for (const auto& entry : plan.entries) {
    if (name.empty() || entry->name == name) return *entry;
    names.push_back(entry->name);
  }
  fail("the plan has no entry '{}'; it has: {}", name, join(names));
}

const Entry& find_entry(const StoredPlan& plan, const std::vector<NamedShape>& inputs) {
  std::vector<std::string> offered;
  for (const auto& entry : plan.entries) {
    const auto is_taken = [&](const NamedShape& input) {
      return std::ranges::any_of(entry->inputs, [&](const auto& port) {
        return (port->name == input.name || port->name == canonical_port_name(input.name)) &&
               ShapeBounds(*entry, port->shape).contain(input.shape);
      });
    };
    if (std::ranges::all_of(inputs, is_taken)) return *entry;
    std::string& line = offered.emplace_back(text("'{}' takes", entry->name));
    for (const auto& port : entry->inputs)
      line += text(" {}={}", port->name, to_string(ShapeBounds(*entry, port->shape)));
  }
  std::vector<std::string> wanted;
  for (const auto& [name, shape] : inputs) wanted.push_back(text("{}={}", name, to_string(shape)));
  fail("no entry takes {}: {}; compile one with --entry and --input", join(wanted, " "),
       join(offered));
}

ShapeBounds::ShapeBounds(const Entry& entry, const Shape& stored) {
  for (const Int extent : stored) {
    least.push_back(is_tag(extent) ? std::max<Int>(size_behind(entry, extent).least, 0) : extent);
    most.push_back(is_tag(extent) ? size_behind(entry, extent).most : extent);
  }
}

bool ShapeBounds::contain(const Shape& shape) const {
  return std::ranges::equal(least, shape, std::less_equal()) &&
         std::ranges::equal(shape, most, std::less_equal());
}

std::string to_string(const ShapeBounds& bounds) {
  std::vector<std::string> extents;
  for (const auto [least, most] : std::views::zip(bounds.least, bounds.most))
    extents.push_back(least == most ? std::to_string(most) : text("{}..{}", least, most));
  return extents.empty() ? "scalar" : join(extents, "x");
}

std::string type_text(const Entry& entry, const Port& port) {
  return text("{} {}", name_of(port.dtype), to_string(ShapeBounds(entry, port.shape)));
}

PlanContents read_plan_file(Bytes file, bool checks_weights, const VariantChooser& choose) {
  const Header header = read_header(file);
  const Bytes metadata = file.subspan(sizeof header, header.metadata_bytes);
  PlanContents contents{.weights = file.last(header.weight_bytes),
                        .content_hash = header.header_checksum,
                        .file = file};
  expect_intact(checksum(metadata) == header.metadata_checksum, "has damaged metadata");
  expect_intact(!checks_weights || checksum(contents.weights) == header.weight_checksum,
                "has damaged weights");

  contents.targets = targets_of({metadata, header.differences_offset});
  const Int chosen = choose && !contents.targets.empty() ? choose(contents.targets) : 0;
  VariantReader reader(metadata, header.differences_offset);
  for (Int number = 0; number < chosen; ++number) reader.next();
  contents.plan = reader.plan();
  return contents;
}

const Port* first_streamed_input(const Entry& entry) {
  const auto found =
      std::ranges::find_if(entry.inputs, [](const auto& port) { return port->time_axis >= 0; });
  return found != entry.inputs.end() ? found->get() : nullptr;
}

bool is_of_a_stream(const StoredPlan& plan, const Port& variable) {
  return std::ranges::any_of(plan.entries, [&](const auto& entry) {
    return first_streamed_input(*entry) != nullptr &&
           variable.name.starts_with(stream_prefix(entry->name));
  });
}

std::unique_ptr<schema::StoredLayoutT> to_stored(const Layout& layout) {
  auto stored = std::make_unique<schema::StoredLayoutT>();
  stored->strides = layout.strides;
  for (const Block& block : layout.blocks) stored->blocks.emplace_back(block.dim, block.size);
  for (const auto& [dim, rows, matrix] : layout.transforms) {
    stored->transforms.push_back(std::make_unique<schema::StoredTransformT>(
        schema::StoredTransformT{.dim = dim, .rows = rows, .matrix = matrix}));
  }
  return stored;
}

Layout layout_of(const StoredTensor& tensor) {
  expect_intact(tensor.layout != nullptr, "has a tensor with no layout");
  Layout layout{.strides = tensor.layout->strides};
  for (const auto& block : tensor.layout->blocks)
    layout.blocks.push_back({block.dim(), block.size()});
  for (const auto& transform : tensor.layout->transforms) {
    layout.transforms.push_back({transform->dim, transform->rows, transform->matrix});
  }
  return layout;
}

std::vector<const StoredStep*> kernel_steps(const std::vector<std::unique_ptr<StoredStep>>& steps) {
  std::vector<const StoredStep*> flat;
  for (const auto& step : steps) {
    if (step->control == Control::Kernel) flat.push_back(step.get());
    flat.append_range(kernel_steps(step->body));
  }
  return flat;
}

}  // namespace tfc
