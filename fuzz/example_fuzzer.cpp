// The parser of tf.Example and tf.SequenceExample. What it accepts, Protocol Buffers must read
// alike.

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/unknown_field_set.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "compiler/build/formulas/strings.hpp"
#include "fuzz/dice.hpp"
#include "fuzz/op_trial.hpp"
#include "fuzz/target.hpp"
#include "support/failure.hpp"

namespace tfc::fuzz {
namespace {

using google::protobuf::UnknownField;
using google::protobuf::UnknownFieldSet;
using Strings = std::vector<std::string>;

constexpr std::array<std::string_view, 4> kKeys = {"a", "b", "", "a longer key"};
/// In the order of their fields in a Feature.
constexpr std::array kFeatureDtypes = {DType::String, DType::F32, DType::I64};

/// Each value of a delimited field. Nothing if Protocol Buffers refuse the message.
std::optional<Strings> values_of_field(const std::string& message, int number) {
  UnknownFieldSet fields;
  if (!fields.ParseFromString(message)) return std::nullopt;
  Strings values;
  for (int index = 0; index < fields.field_count(); ++index) {
    const UnknownField& field = fields.field(index);
    if (field.number() != number) continue;
    if (field.type() == UnknownField::TYPE_LENGTH_DELIMITED)
      values.emplace_back(field.length_delimited());
  }
  return values;
}

Strings sound_values_of_field(const std::string& message, int number) {
  const std::optional<Strings> values = values_of_field(message, number);
  expect(values.has_value(), "what is accepted is well formed");
  return values.value_or(Strings());
}

/// The last value that the maps give the key.
std::string value_in_maps(const Strings& maps, std::string_view key) {
  std::string value;
  for (const std::string& map : maps) {
    for (const std::string& entry : sound_values_of_field(map, 1)) {
      if (sound_values_of_field(entry, 1) == Strings{std::string(key)})
        value = sound_values_of_field(entry, 2).at(0);
    }
  }
  return value;
}

/// The bytes of the numbers in a FloatList or an Int64List, whether they are packed or not.
std::string numbers_in_list(const std::string& list, DType dtype) {
  UnknownFieldSet fields;
  expect(fields.ParseFromString(list), "an accepted list is well formed");
  std::string numbers;
  const auto add = [&](auto value) { numbers += as_text(std::as_bytes(std::span(&value, 1))); };
  for (int index = 0; index < fields.field_count(); ++index) {
    const UnknownField& field = fields.field(index);
    if (field.type() == UnknownField::TYPE_VARINT) add(field.varint());
    if (field.type() == UnknownField::TYPE_FIXED32) add(field.fixed32());
    if (field.type() != UnknownField::TYPE_LENGTH_DELIMITED) continue;
    const std::string_view packed = field.length_delimited();
    if (dtype == DType::F32) numbers += packed;
    google::protobuf::io::CodedInputStream varints(
        reinterpret_cast<const std::uint8_t*>(packed.data()), static_cast<int>(packed.size()));
    for (std::uint64_t value = 0; dtype == DType::I64 && varints.ReadVarint64(&value);) add(value);
  }
  return numbers;
}

/// `feature` is a vector of one.
void check_values(OpTrial& trial, const TrialTensor& feature) {
  const std::string serialized = trial.strings_in(feature)[0];
  for (int field = 1; const DType dtype : kFeatureDtypes) {
    const auto ragged =
        trial.run(RaggedFeature{.dtype = dtype, .capacity = std::ssize(serialized)}, {feature});
    const Int count = ragged ? ragged->back().as<Int>()[0] : 1;
    const TrialTensor required{Type{dtype, {0}}, {}};
    const auto dense =
        trial.run(DenseFeature{.count = std::max<Int>(count, 1)}, {feature, required});
    expect(dense.has_value() == (ragged && count > 0),
           "a dense feature takes what a ragged one does");
    trial.run(DenseFeature{.count = 2}, {feature, required});
    trial.run(RaggedFeature{.dtype = dtype, .capacity = 2}, {feature});
    const std::string list = ragged ? join(sound_values_of_field(serialized, field), "") : "";
    ++field;
    if (!ragged) continue;
    const TrialTensor values = ragged->front().first(count);
    expect(!dense || dense->front().bytes == values.bytes, "both kinds have the same values");
    expect(dtype == DType::String ? trial.strings_in(values) == sound_values_of_field(list, 1)
                                  : as_text(values.bytes) == numbers_in_list(list, dtype),
           "a feature's values are those that Protocol Buffers read");
  }
}

void check_steps(OpTrial& trial, const TrialTensor& list,
                 const std::optional<std::string>& wanted) {
  const auto steps =
      trial.run(FeatureSteps{.capacity = std::ssize(trial.strings_in(list)[0])}, {list});
  if (!steps) return;
  const TrialTensor features = steps->front().first(steps->back().as<Int>()[0]);
  expect(!wanted || trial.strings_in(features) == sound_values_of_field(*wanted, 1),
         "a list's steps are those that Protocol Buffers read");
  for (const StringRef& step : features.as<StringRef>() | std::views::take(4))
    check_values(trial, TrialTensor::of(DType::String, std::span(&step, 1)));
}

TrialTensor slots_of_keys() {
  Graph graph;
  const Expr slots = table_slots(string_constant(graph, {std::ssize(kKeys)}, kKeys));
  return TrialTensor::of(DType::I32, slots.value().elements<std::int32_t>());
}

std::string delimited_field(int number, const std::string& content) {
  UnknownFieldSet fields;
  fields.AddLengthDelimited(number, content);
  std::string bytes;
  expect(fields.SerializeToString(&bytes), "a field can be written");
  return bytes;
}

/// Changes a message at some depth, and mends the lengths around that place.
std::string mutated_message(const std::string& message, Dice& dice) {
  const int number = static_cast<int>(1 + dice.below(3));
  if (dice.one_in(12))
    return message +
           delimited_field(number, dice.one_in(2) ? std::string(dice.among(kKeys)) : message);
  UnknownFieldSet fields;
  if (dice.one_in(6) || !fields.ParseFromString(message) || fields.empty())
    return mutated_bytes(message);
  UnknownField& field = *fields.mutable_field(static_cast<int>(dice.below(fields.field_count())));
  if (field.type() != UnknownField::TYPE_LENGTH_DELIMITED) return mutated_bytes(message);
  field.set_length_delimited(mutated_message(std::string(field.length_delimited()), dice));
  std::string bytes;
  expect(fields.SerializeToString(&bytes), "a message can be written");
  return bytes;
}

}  // namespace

void try_input(Bytes input) {
  static const TrialTensor kSlots = slots_of_keys();
  Strings strings(kKeys.begin(), kKeys.end());
  const std::string message = strings.emplace_back(as_text(input));
  OpTrial trial(strings, 0);
  const Int keys = std::ssize(kKeys);
  for (const bool in_lists : {false, true}) {
    const auto found = trial.run(FindFeatures{.in_lists = in_lists},
                                 {trial.strings(keys, 1), trial.strings(0, keys), kSlots});
    if (!found) continue;
    // Like TensorFlow, the parser passes over fields of any number, and Protocol Buffers do not.
    const std::optional<Strings> maps = values_of_field(message, in_lists ? 2 : 1);
    for (const auto& [key, feature] : std::views::zip(kKeys, *found)) {
      const auto wanted =
          maps.transform([&](const Strings& all) { return value_in_maps(all, key); });
      if (in_lists) {
        check_steps(trial, feature, wanted);
        continue;
      }
      expect(!wanted || trial.strings_in(feature)[0] == *wanted,
             "a feature is the one that Protocol Buffers find");
      check_values(trial, feature);
    }
  }
}

std::string mutated_input(Bytes input, Dice& dice) {
  constexpr std::size_t kLongest = 4096;
  return mutated_message(std::string(as_text(input)), dice).substr(0, kLongest);
}

}  // namespace tfc::fuzz
