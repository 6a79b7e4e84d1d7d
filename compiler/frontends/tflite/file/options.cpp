#include "compiler/frontends/tflite/file/options.hpp"

#include <flatbuffers/flexbuffers.h>

#include <cmath>
#include <cstring>
#include <ranges>

#include "compiler/frontends/tflite/file/verifier.hpp"
#include "support/failure.hpp"

namespace tfc::tflite {
namespace {

/// Far more than any op's options need.
constexpr Int kMaxOptionBytes = Int{1} << 24;

void expect_sound(bool is_sound) { require(is_sound, "{}: its options cannot be read", kDamaged); }

/// A table that has been verified, but for its fields.
class OptionsTable {
 public:
  OptionsTable(Bytes file, Int offset)
      : verifier_(verifier_of(file)),
        table_(reinterpret_cast<const flatbuffers::Table*>(file.data() + offset)) {}

  Int field_count() const {
    const Int vtable_bytes = flatbuffers::ReadScalar<flatbuffers::voffset_t>(table_->GetVTable());
    return vtable_bytes / Int{sizeof(flatbuffers::voffset_t)} - 2;
  }
  bool has(Int number) const { return table_->CheckField(slot_of(number)); }

  tf::Attribute value(Int number, Option::Kind kind) const {
    switch (kind) {
      case Option::kByte: return {.ints = {scalar<std::int8_t>(number)}};
      case Option::kBool: return {.ints = {scalar<std::uint8_t>(number) != 0 ? 1 : 0}};
      case Option::kInt: return {.ints = {scalar<std::int32_t>(number)}};
      case Option::kLong: return {.ints = {scalar<std::int64_t>(number)}};
      case Option::kFloat: return {.floats = {scalar<float>(number)}};
      case Option::kInts: return {.ints = Ints(std::from_range, list<std::int32_t>(number))};
      case Option::kLongs: return {.ints = Ints(std::from_range, list<std::int64_t>(number))};
      case Option::kFloats: return {.floats = list<float>(number)};
      case Option::kString: return {.strings = {std::string(std::from_range, list<char>(number))}};
      case Option::kIgnored: break;
    }
    return {};
  }

 private:
  static flatbuffers::voffset_t slot_of(Int number) {
    return flatbuffers::FieldIndexToOffset(static_cast<flatbuffers::voffset_t>(number));
  }

  template <class T>
  T scalar(Int number) const {
    expect_sound(table_->VerifyField<T>(verifier_, slot_of(number), sizeof(T)));
    return table_->GetField<T>(slot_of(number), T{});
  }

  template <class T>
  std::vector<T> list(Int number) const {
    expect_sound(table_->VerifyOffset(verifier_, slot_of(number)));
    const auto* stored = table_->GetPointer<const flatbuffers::Vector<T>*>(slot_of(number));
    expect_sound(verifier_.VerifyVector(stored));
    check_limit(Int{stored->size()} * Int{sizeof(T)}, kMaxOptionBytes, "bytes of an op's options");
    std::vector<T> values(stored->size());
    std::copy_n(stored->Data(), values.size() * sizeof(T),
                reinterpret_cast<std::uint8_t*>(values.data()));
    return values;
  }

  flatbuffers::Verifier verifier_;
  const flatbuffers::Table* table_;
};

tf::Attribute default_of(const Option& field) {
  if (field.kind <= Option::kLong) return {.ints = {field.otherwise}};
  if (field.kind == Option::kFloat) return {.floats = {static_cast<float>(field.otherwise)}};
  return field.kind == Option::kString ? tf::Attribute{.strings = {""}} : tf::Attribute{};
}

/// A verified copy, which is aligned as FlexBuffers' reader needs.
std::vector<std::uint8_t> flexbuffer_of(const Operator& op) {
  const auto* start = reinterpret_cast<const std::uint8_t*>(op.custom_options.data());
  expect_sound(op.custom_options.size() < FLATBUFFERS_MAX_BUFFER_SIZE);
  std::vector<std::uint8_t> copy(start, start + op.custom_options.size());
  std::vector<std::uint8_t> visited;
  expect_sound(!copy.empty() && flexbuffers::VerifyBuffer(copy.data(), copy.size(), &visited));
  return copy;
}

}  // namespace

tf::Attributes builtin_options(const File& file, const Operator& op,
                               const std::vector<Option>& fields) {
  std::optional<OptionsTable> table;
  if (op.options_offset) table.emplace(file.content->bytes(), *op.options_offset);
  tf::Attributes options;
  for (const auto& [number, field] : std::views::enumerate(fields)) {
    if (field.kind == Option::kIgnored) continue;
    options[std::string(field.name)] =
        table && table->has(number) ? table->value(number, field.kind) : default_of(field);
  }
  for (Int number = std::ssize(fields); table && number < table->field_count(); ++number) {
    require(!table->has(number),
            "option number {} is not supported, and may change the result; convert the model "
            "without it",
            number);
  }
  return options;
}

tf::Attributes options_in_map(const Operator& op) {
  constexpr float kLargestInteger = 0x1p31F;
  const std::vector<std::uint8_t> buffer = flexbuffer_of(op);
  const flexbuffers::Reference root = flexbuffers::GetRoot(buffer);
  expect_sound(root.IsMap());
  const flexbuffers::Map map = root.AsMap();
  expect_sound(map.Keys().size() == map.size());
  tf::Attributes options;
  for (std::size_t place = 0; place < map.size(); ++place) {
    const flexbuffers::Reference value = map.Values()[place];
    tf::Attribute& option = options[map.Keys()[place].AsKey()];
    if (!value.IsNumeric() && !value.IsBool()) continue;
    const float number = value.AsFloat();
    option.floats = {number};
    if (std::abs(number) < kLargestInteger) option.ints = {static_cast<Int>(number)};
  }
  return options;
}

tf::Attributes options_in_struct(const Operator& op, const std::vector<Option>& members) {
  expect_sound(op.custom_options.size() >= members.size() * sizeof(std::int32_t));
  tf::Attributes options;
  for (const auto& [number, member] : std::views::enumerate(members)) {
    std::int32_t value = 0;
    std::memcpy(&value, op.custom_options.data() + number * sizeof(value), sizeof(value));
    options[std::string(member.name)].ints = {value};
  }
  return options;
}

std::string flex_node_of(const Operator& op) {
  const std::vector<std::uint8_t> buffer = flexbuffer_of(op);
  const flexbuffers::Reference root = flexbuffers::GetRoot(buffer);
  expect_sound(root.IsUntypedVector() && root.AsVector()[1].IsString());
  return root.AsVector()[1].AsString().str();
}

}  // namespace tfc::tflite
