// A layer's config and the arguments of one call of it. A key that is not read refuses the layer.
#pragma once

#include <set>

#include "compiler/frontends/keras/layers/layer.hpp"

namespace tfc::keras {

/// Each method's `keys` are the spellings of one setting, with spaces between them. A null counts
/// as absent. Without `otherwise`, the setting must be there.
class Settings {
 public:
  Settings(const Json& config, const Json& arguments) : config_(&config), arguments_(&arguments) {}

  /// Null if it is absent.
  const Json& value(std::string_view keys);
  bool has(std::string_view keys) { return !value(keys).is_null(); }
  bool flag(std::string_view keys, bool otherwise = false) {
    return real(keys, otherwise ? 1 : 0) != 0;
  }
  double real(std::string_view keys, std::optional<double> otherwise = {});
  Int integer(std::string_view keys, std::optional<Int> otherwise = {});
  /// An integer that must be positive.
  Int count(std::string_view keys, std::optional<Int> otherwise = {});
  /// All the integers in it, however they are nested.
  Ints integers(std::string_view keys, std::optional<Ints> otherwise = {});
  /// `length` positive integers, for which one may stand.
  Ints counts(std::string_view keys, Int length, std::optional<Int> otherwise = {});
  /// Dimensions below `rank`, in order. The default is `otherwise`, or else all.
  Ints axes(std::string_view keys, Int rank, std::optional<Int> otherwise = {});
  std::string string(std::string_view keys, std::optional<std::string> otherwise = {});
  /// A string that must be among `choices`, whatever its case. The first is the default.
  std::string choice(std::string_view keys, std::initializer_list<std::string_view> choices);
  std::optional<DType> dtype(std::string_view keys);
  /// Refuses the layer unless the setting is absent, false or 0.
  void expect_off(std::string_view keys);

  /// `ignored` has the keys that need not be read.
  void check_all_read(std::string_view ignored) const;

 private:
  [[noreturn]] void refuse(std::string_view keys, std::string_view expected);

  const Json* config_;
  const Json* arguments_;
  std::set<std::string, std::less<>> read_;
};

/// The elements of a tensor that the JSON spells out, or the text of bytes. Any other value is
/// itself.
const Json& elements_in(const Json& value);

}  // namespace tfc::keras
