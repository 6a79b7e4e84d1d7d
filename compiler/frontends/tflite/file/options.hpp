// An operator's options, from a FlatBuffers table or a FlexBuffers map, as attributes.
#pragma once

#include "compiler/frontends/tensorflow/model/model.hpp"
#include "compiler/frontends/tflite/file/file.hpp"

namespace tfc::tflite {

/// One field of a table of options.
struct Option {
  enum Kind : std::uint8_t {
    /// Also an enum.
    kByte,
    kBool,
    kInt,
    kLong,
    kFloat,
    kInts,
    kLongs,
    kFloats,
    kString,
    /// It changes no result, or restates what the tensors say.
    kIgnored,
  };

  Kind kind = kIgnored;
  /// Where the op is one of TensorFlow's, the name of that op's attribute.
  std::string_view name;
  Int otherwise = 0;
};

/// `fields` are in the order of the table. It fails if that has any further one.
tf::Attributes builtin_options(const File& file, const Operator& op,
                               const std::vector<Option>& fields);

/// Of a custom op whose options are a map of numbers. Each is both an integer and a float.
tf::Attributes options_in_map(const Operator& op);

/// Of a custom op whose options are a C struct: its first members, which are of 32 bits.
tf::Attributes options_in_struct(const Operator& op, const std::vector<Option>& members);

/// The serialized NodeDef of a Flex op.
std::string flex_node_of(const Operator& op);

}  // namespace tfc::tflite
