#include "compiler/frontends/keras/layers/settings.hpp"

#include <algorithm>
#include <cmath>

#include "compiler/build/formulas/checks.hpp"
#include "compiler/frontends/keras/files/limits.hpp"
#include "compiler/frontends/tensorflow/ops/op_facts.hpp"
#include "support/failure.hpp"

namespace tfc::keras {
namespace {

bool add_integers(const Json& value, Ints& all) {
  if (value.is_array())
    return std::ranges::all_of(value, [&](const Json& inner) { return add_integers(inner, all); });
  const double number = number_in(value).value_or(NAN);
  if (!(std::abs(number) <= kMaxSetting) || number != std::floor(number)) return false;
  all.push_back(static_cast<Int>(number));
  return true;
}

/// The keys that any layer may have. Masks and training are dealt with around the layer, and a
/// wrapper leaves its input to the layer inside it.
bool is_common_key(std::string_view key) {
  static const std::vector<std::string_view> kKeys =
      tf::words_in("name trainable dtype batch_input_shape dynamic seed rng_type #0 mask training");
  return std::ranges::contains(kKeys, key) || key.ends_with("_initializer") ||
         key.ends_with("_regularizer") || key.ends_with("_constraint");
}

}  // namespace

Ints operands_in(const Json& argument) {
  if (argument.contains(kOperandKey)) return {member(argument, kOperandKey).get<Int>()};
  Ints numbers;
  if (!argument.is_structured()) return numbers;
  for (const Json& inner : argument) numbers.append_range(operands_in(inner));
  return numbers;
}

const Json& elements_in(const Json& value) {
  const std::string kind = string_member(value, "class_name");
  if (kind == "__bytes__" && value.contains("value")) return member(value, "value");
  if (kind == "__tensor__" || kind == "__numpy__" || kind == "__bytes__")
    return member(member(value, "config"), "value");
  return value;  // NOLINT(bugprone-return-const-ref-from-parameter): it is a part of a config
}

const Json& Settings::value(std::string_view keys) {
  static const Json kAbsent;
  const Json* found = &kAbsent;
  for (const std::string_view key : tf::words_in(keys)) {
    read_.emplace(key);
    for (const Json* source : {arguments_, config_}) {
      if (found->is_null()) found = &member(*source, key);
    }
  }
  return *found;
}

void Settings::refuse(std::string_view keys, std::string_view expected) {
  const std::string_view key = tf::words_in(keys).front();
  require(has(keys), "it has no '{}', so it is not Keras's own layer of that name. {}", key,
          kExportRemedy);
  fail("its '{}' must be {}, not {}. {}", key, expected,
       operands_in(value(keys)).empty() ? excerpt_of(value(keys)) : "a tensor", kExportRemedy);
}

double Settings::real(std::string_view keys, std::optional<double> otherwise) {
  const std::optional<double> number = has(keys) ? number_in(elements_in(value(keys))) : otherwise;
  if (!number) refuse(keys, "a number");
  return *number;
}

Ints Settings::integers(std::string_view keys, std::optional<Ints> otherwise) {
  if (!has(keys) && otherwise) return *otherwise;
  Ints all;
  if (!add_integers(elements_in(value(keys)), all)) refuse(keys, "made of 32-bit integers");
  return all;
}

Int Settings::integer(std::string_view keys, std::optional<Int> otherwise) {
  const Ints all = integers(keys, otherwise.transform([](Int one) { return Ints{one}; }));
  if (all.size() != 1) refuse(keys, "one integer");
  return all[0];
}

Int Settings::count(std::string_view keys, std::optional<Int> otherwise) {
  return counts(keys, 1, otherwise)[0];
}

Ints Settings::counts(std::string_view keys, Int length, std::optional<Int> otherwise) {
  Ints all = integers(keys, otherwise.transform([](Int one) { return Ints{one}; }));
  if (all.size() == 1) all.resize(length, Int{all[0]});
  if (std::ssize(all) != length || std::ranges::any_of(all, [](Int each) { return each <= 0; }))
    refuse(keys, length == 1 ? "a positive integer" : text("{} positive integers", length));
  return all;
}

Ints Settings::axes(std::string_view keys, Int rank, std::optional<Int> otherwise) {
  Ints all = integers(keys, otherwise ? Ints{*otherwise} : iota(rank));
  for (Int& axis : all) axis = dimension_of(axis, rank);
  std::ranges::sort(all);
  if (std::ranges::adjacent_find(all) != all.end()) refuse(keys, "different axes");
  return all;
}

std::string Settings::string(std::string_view keys, std::optional<std::string> otherwise) {
  if (!has(keys) && otherwise) return *otherwise;
  if (!value(keys).is_string()) refuse(keys, "a string");
  return value(keys).get<std::string>();
}

std::string Settings::choice(std::string_view keys,
                             std::initializer_list<std::string_view> choices) {
  std::string chosen = string(keys, std::string(*choices.begin()));
  for (char& letter : chosen)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  if (!std::ranges::contains(choices, chosen)) refuse(keys, join(choices, " or "));
  return chosen;
}

std::optional<DType> Settings::dtype(std::string_view keys) {
  if (!has(keys)) return std::nullopt;
  const std::optional<DType> named = dtype_named(string(keys));
  if (!named) refuse(keys, "a dtype of numbers");
  return named;
}

void Settings::expect_off(std::string_view keys) {
  if (has(keys) && number_in(value(keys)) != 0) refuse(keys, "off");
}

void Settings::check_all_read(std::string_view ignored) const {
  const std::vector<std::string_view> harmless = tf::words_in(ignored);
  for (const Json* source : {config_, arguments_}) {
    for (const auto& entry : source->items()) {
      const std::string& key = entry.key();
      require(read_.contains(key) || is_common_key(key) || std::ranges::contains(harmless, key),
              "'{}' in its {} is not supported, and may change the result. {}", key,
              source == config_ ? "config" : "call", kExportRemedy);
    }
  }
}

}  // namespace tfc::keras
