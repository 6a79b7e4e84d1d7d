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
struct Layout {
  Ints strides;
  Vector<Block> blocks;
  Vector<Transform> transforms;

  bool is_blocked() const { return !blocks.empty(); }
  /// The product of the blocks of `dim`.
  Int block_of(Int dim) const;
  /// What `index` in `dim` adds to an element's offset.
  Int offset(Int dim, Int index) const;
  bool operator==(const Layout&) const = default;
};

/// `layout` with the stride 0 wherever `shape` never steps.
Layout normalized(Layout layout, const Shape& shape);
/// A dense layout with the dimensions in `order`, outermost first.
Layout dense_layout(const Shape& shape, const Ints& order, Vector<Block> blocks = {});
/// TensorFlow's layout: dense and row-major.
Layout plain_layout(const Shape& shape);
/// oneDNN's nChw8c and its kin, for an image whose last dimension is the channels.
Layout channel_blocked_layout(const Shape& shape, Int block);

/// `shape` after the layout's transforms.
Shape stored_shape(const Shape& shape, const Layout& layout);
/// The elements from a tensor's first to its last, with gaps and padding.
Int span_of(const Shape& shape, const Layout& layout);
/// Whether the tensor has its whole span to itself.
bool is_dense(const Shape& shape, const Layout& layout);
/// For fixed sizes: whether each stride steps over all that lies within it, so that no two elements
/// share a place.
bool is_nested(const Shape& shape, const Layout& layout);
/// The dimensions from the outermost to the innermost. Those that never step keep their places.
Ints memory_order(const Layout& layout);

// The layouts under which the same memory serves as the result of a view, where there is one.
Layout transposed_layout(const Layout& layout, const Ints& order);
std::optional<Layout> reshaped_layout(const Layout& layout, const Shape& from, const Shape& to);

struct Region {
  Layout layout;
  Int offset = 0;  ///< In elements.
};
/// The elements start + i * step, for i within `part`, of a tensor of shape `whole`.
std::optional<Region> sliced_layout(const Layout& layout, const Shape& whole, const Ints& start,
                                    const Ints& step, const Shape& part);

/// The bytes that a tensor takes in some memory.
struct Footprint {
  Type type;
  Layout layout;
  Int offset = 0;

  bool operator==(const Footprint&) const = default;
};

/// For fixed sizes: whether they are sure to share no byte. It sees that of any two disjoint slices
/// of one tensor.
bool are_disjoint(const Footprint& a, const Footprint& b);

/// Such as "nhwc", "nChw16c" or "ba", with " strided" for a part of a larger tensor.
std::string layout_name(const Shape& shape, const Layout& layout);

}  // namespace tfc
