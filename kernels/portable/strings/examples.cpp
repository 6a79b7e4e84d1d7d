// Parses tf.Example and tf.SequenceExample in place: a string that it finds is a part of the
// message.
//
// TensorFlow's parser takes less than Protocol Buffers allow, and passes over some damage. What
// it would refuse or misread is refused here.

#include <algorithm>
#include <bit>
#include <cstring>

#include "kernels/contract/string_table.hpp"
#include "kernels/portable/arrays.hpp"
#include "kernels/portable/strings/wire_reader.hpp"

namespace tfc::portable {
namespace {

constexpr char kFirstField = wire_tag(1, WireType::kDelimited);
constexpr char kSecondField = wire_tag(2, WireType::kDelimited);

/// An entry of a map from names to messages.
struct MapEntry {
  std::string_view key;
  std::string_view value;
  /// The value after its tag and its length.
  std::string_view value_field;
};

/// Its two fields may come in either order, but both must be there.
MapEntry read_map_entry(WireReader& map) {
  map.expect(kFirstField);
  WireReader fields(map.delimited());
  MapEntry entry;
  const bool has_key_first = fields.accept(kFirstField);
  if (has_key_first) entry.key = fields.delimited();
  const char* const start = fields.position();
  fields.expect(kSecondField);
  entry.value = fields.delimited();
  entry.value_field = {start, fields.position()};
  if (!has_key_first) {
    fields.expect(kFirstField);
    entry.key = fields.delimited();
  }
  if (!fields.is_done()) map.refuse();
  return entry;
}

/// Calls `visit` for each entry of the map in field `tag`. Returns whether the message is sound.
bool for_each_map_entry(std::string_view bytes, char tag, const auto& visit) {
  WireReader message(bytes);
  // Messages that are put end to end are merged, so the field may come several times.
  while (!message.is_at_end()) {
    if (!message.accept(tag)) {
      // TensorFlow would drop the whole map if its tag is padded to several bytes.
      if (message.skip_field() == static_cast<unsigned char>(tag)) return false;
      continue;
    }
    WireReader map(message.delimited());
    while (!map.is_at_end()) {
      const MapEntry entry = read_map_entry(map);
      if (map.is_malformed()) return false;
      visit(entry);
    }
  }
  return !message.is_malformed();
}

void find_features(bool in_lists, const Arrays& arrays) {
  constexpr Int kFirstResult = 3;
  const StringTable keys{arrays.at<StringRef>(1), arrays.at<std::int32_t>(2), &arrays.strings()};
  for (Int result = kFirstResult; result < arrays.size(); ++result)
    std::ranges::fill(arrays.at<StringRef>(result), StringRef());
  for (Int row = 0; const StringRef message : arrays.at<StringRef>(0)) {
    const std::string_view bytes = arrays.strings()[message];
    const auto keep = [&](const MapEntry& entry) {
      const Int key = keys.find(entry.key);
      if (key == std::ssize(keys.keys)) return;
      const std::string_view value = in_lists ? entry.value_field : entry.value;
      StringRef& found = arrays.at<StringRef>(kFirstResult + key)[row];
      // TensorFlow keeps the earlier of these two for a dense feature, and else the later.
      if (value.empty() && found.length() > 0)
        arrays.fault().report_on(entry.key, "example {} has feature '{s}' twice, once of no kind",
                                 row);
      found = message.part(value.data() - bytes.data(), std::ssize(value));
    };
    if (!for_each_map_entry(bytes, in_lists ? kSecondField : kFirstField, keep)) {
      return arrays.fault().report("example {} is malformed; send a serialized tf.train message",
                                   row);
    }
    ++row;
  }
}

/// How a Feature holds values of one type.
template <class T>
struct FeatureKind;

template <>
struct FeatureKind<StringRef> {
  static constexpr char kTag = wire_tag(1, WireType::kDelimited);
  static constexpr std::string_view kOther = "feature '{s}' of example {} must be a bytes_list";
};

template <>
struct FeatureKind<float> {
  static constexpr char kTag = wire_tag(2, WireType::kDelimited);
  static constexpr std::string_view kOther = "feature '{s}' of example {} must be a float_list";
  static constexpr char kValueTag = wire_tag(1, WireType::kFixed32);
  static float read(WireReader& reader) {
    std::array<char, sizeof(float)> bytes{};
    reader.bytes(bytes.size()).copy(bytes.data(), bytes.size());
    return std::bit_cast<float>(bytes);
  }
};

template <>
struct FeatureKind<Int> {
  static constexpr char kTag = wire_tag(3, WireType::kDelimited);
  static constexpr std::string_view kOther = "feature '{s}' of example {} must be an int64_list";
  static constexpr char kValueTag = wire_tag(1, WireType::kVarint);
  static Int read(WireReader& reader) { return static_cast<Int>(reader.varint()); }
};

/// Calls `emit` for each of the delimited fields in `list`, which lies within `whole`.
void read_parts(const Arrays& arrays, StringRef whole, WireReader& list, const auto& emit) {
  while (!list.is_at_end()) {
    list.expect(kFirstField);
    emit(arrays.strings().part_of(whole, list.delimited()));
  }
}

/// The numbers are either all packed into one field, or have a field each.
template <class T>
void read_numbers(WireReader& list, const auto& emit) {
  if (list.accept(kFirstField)) {
    WireReader packed(list.delimited());
    while (!packed.is_at_end()) emit(FeatureKind<T>::read(packed));
    if (packed.is_malformed()) list.refuse();
    return;
  }
  while (!list.is_at_end()) {
    list.expect(FeatureKind<T>::kValueTag);
    emit(FeatureKind<T>::read(list));
  }
}

std::string_view key_text(const Vector<std::uint8_t>& key) {
  return {reinterpret_cast<const char*>(key.data()), key.size()};
}

/// Calls `emit` for each value of a row's Feature. Returns whether the row has one of some kind.
template <class T>
bool read_feature(const Arrays& arrays, std::string_view key, Int row, const auto& emit) {
  const StringRef whole = arrays.at<StringRef>(0)[row];
  WireReader feature(arrays.strings()[whole]);
  if (feature.is_at_end()) return false;
  if (!feature.accept(FeatureKind<T>::kTag)) {
    arrays.fault().report_on(key, FeatureKind<T>::kOther, row);
    return true;
  }
  WireReader list(feature.delimited());
  if constexpr (std::is_same_v<T, StringRef>) {
    read_parts(arrays, whole, list, emit);
  } else {
    read_numbers<T>(list, emit);
  }
  if (!list.is_done() || !feature.is_done())
    arrays.fault().report_on(key, "feature '{s}' of example {} is malformed", row);
  return true;
}

template <class T>
void read_dense(const DenseFeature& op, const Arrays& arrays) {
  const std::string_view key = key_text(op.key);
  const std::span<const T> defaults = arrays.at<T>(1);
  for (Int row = 0; row < std::ssize(arrays.at<StringRef>(0)); ++row) {
    const std::span<T> values = arrays.at<T>(2).subspan(row * op.count, op.count);
    Int count = 0;
    const bool is_there = read_feature<T>(arrays, key, row, [&](T value) {
      if (count < op.count) values[count] = value;
      ++count;
    });
    if (is_there && count != op.count) {
      arrays.fault().report_on(key, "feature '{s}' has {} values in an example, but must have {}",
                               count, op.count);
    } else if (!is_there && defaults.empty()) {
      arrays.fault().report_on(key, "example {} lacks feature '{s}', which has no default", row);
    } else if (!is_there) {
      std::ranges::copy(defaults, values.begin());
    }
  }
}

template <class Visitor>
Routine visit_feature_type(DType dtype, const Visitor& visitor) {
  if (dtype == DType::String) return visitor(StringRef());
  return dtype == DType::F32 ? visitor(float{}) : visitor(Int{});
}

}  // namespace

Routine prepare(const FindFeatures& op, Tensors tensors, Int /*threads*/) {
  return routine_on_arrays(tensors, 3,
                           [op](const Arrays& arrays) { find_features(op.in_lists, arrays); });
}

Routine prepare(const DenseFeature& op, Tensors tensors, Int /*threads*/) {
  return visit_feature_type(tensors[1].type.dtype, [&]<class T>(T) {
    return routine_on_arrays(tensors, 2, [op](const Arrays& arrays) { read_dense<T>(op, arrays); });
  });
}

Routine prepare(const RaggedFeature& op, Tensors tensors, Int /*threads*/) {
  return visit_feature_type(op.dtype, [&]<class T>(T) {
    return routine_on_arrays(tensors, 1, [op](const Arrays& arrays) {
      Packer<T> values(arrays, 1);
      for (Int row = 0; Int& length : arrays.at<Int>(2)) {
        read_feature<T>(arrays, key_text(op.key), row++, [&](T value) { values.add(value); });
        length = values.end_segment();
      }
    });
  });
}

Routine prepare(const FeatureSteps& op, Tensors tensors, Int /*threads*/) {
  return routine_on_arrays(tensors, 1, [op](const Arrays& arrays) {
    Packer<StringRef> features(arrays, 1);
    for (Int row = 0; const StringRef whole : arrays.at<StringRef>(0)) {
      WireReader field(arrays.strings()[whole]);
      WireReader list(field.accept(kSecondField) ? field.delimited() : std::string_view());
      read_parts(arrays, whole, list, [&](StringRef feature) { features.add(feature); });
      if (list.is_malformed())
        arrays.fault().report_on(key_text(op.key), "feature list '{s}' of example {} is malformed",
                                 row);
      arrays.at<Int>(2)[row++] = features.end_segment();
    }
  });
}

}  // namespace tfc::portable
