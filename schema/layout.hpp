// Where each element of a tensor lies in memory.
#pragma once

#include <optional>
#include <string>

#include "schema/types.hpp"

namespace tfc {

struct Block {
  Int dim = 0;
  Int size = 1;
  bool operator==(const Block&) const = default;
};

/// A weight's dimension `dim` is stored multiplied by `matrix`, which has `rows` rows.
struct Transform {
  Int dim = 0;
  Int rows = 0;
  Vector<double> matrix;
  bool operator==(const Transform&) const = default;
};

/// Blocks, outermost first, form a dense tile; strides, in elements, step from tile to tile. A
/// dimension that does not fill its last block is padded with zeros. The stride of a dimension that
/// never steps is 0, so that layouts which address alike compare equal, and so that it broadcasts.
template <class Strides>
struct BasicLayout {
  Strides strides;
  Vector<Block> blocks;
  Vector<Transform> transforms;

  bool is_blocked() const { return !blocks.empty(); }
  /// The product of the blocks of `dim`.
  Int block_of(Int dim) const;
  /// What `index` in `dim` adds to an element's offset.
  Strides::value_type offset(Int dim, Int index) const;
  bool operator==(const BasicLayout&) const = default;
};

using Layout = BasicLayout<Ints>;
/// The layout of a value whose sizes may vary.
using SymbolicLayout = BasicLayout<Dims>;

// Each of these templates serves a Layout with shapes of Ints, and a SymbolicLayout with Dims.

/// `layout` with the stride 0 wherever `shape` never steps.
template <class List = Ints>
BasicLayout<List> normalized(BasicLayout<List> layout, const List& shape);
/// A dense layout with the dimensions in `order`, outermost first.
template <class List = Ints>
BasicLayout<List> dense_layout(const List& shape, const Ints& order,
                               const Vector<Block>& blocks = {});
/// TensorFlow's layout: dense and row-major.
template <class List = Ints>
BasicLayout<List> plain_layout(const List& shape) {
  return dense_layout(shape, iota(std::ssize(shape)));
}
/// oneDNN's nChw8c and its kin, for an image whose last dimension is the channels.
template <class List = Ints>
BasicLayout<List> channel_blocked_layout(const List& shape, Int block);

/// `shape` after the layout's transforms.
template <class List = Ints>
List stored_shape(const List& shape, const BasicLayout<List>& layout);
/// The elements from a tensor's first to its last, with gaps and padding.
template <class List = Ints>
List::value_type span_of(const List& shape, const BasicLayout<List>& layout);
/// Whether the tensor has its whole span to itself.
template <class List = Ints>
bool is_dense(const List& shape, const BasicLayout<List>& layout);
/// The dimensions from the outermost to the innermost. Those that never step keep their places.
template <class List = Ints>
Ints memory_order(const BasicLayout<List>& layout);
/// Such as "nhwc", "nChw16c" or "ba", with " strided" for a part of a larger tensor.
template <class List = Ints>
std::string layout_name(const List& shape, const BasicLayout<List>& layout);

// The layouts under which the same memory serves as the result of a view, where there is one.
template <class List = Ints>
BasicLayout<List> transposed_layout(const BasicLayout<List>& layout, const Ints& order);
template <class List = Ints>
std::optional<BasicLayout<List>> reshaped_layout(const BasicLayout<List>& layout, const List& from,
                                                 const List& to);

template <class List>
struct OffsetLayout {
  BasicLayout<List> layout;
  Int offset = 0;  ///< In elements.
};
/// The elements start + i * step, for i within `part`, of a tensor of shape `whole`.
template <class List = Ints>
std::optional<OffsetLayout<List>> sliced_layout(const BasicLayout<List>& layout, const List& whole,
                                                const List& start, const List& step,
                                                const List& part);

/// Whether each stride steps over all that lies within it, so that no two elements share a place.
bool is_nested(const Shape& shape, const Layout& layout);

/// The bytes that a tensor takes in some memory.
struct Footprint {
  Type type;
  Layout layout;
  Int offset = 0;

  bool operator==(const Footprint&) const = default;
};

/// Whether they are sure to share no byte. It sees that of any two disjoint slices
/// of one tensor.
bool are_disjoint(const Footprint& a, const Footprint& b);

}  // namespace tfc
