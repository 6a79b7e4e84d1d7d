#include "schema/layout.hpp"

#include <algorithm>
#include <cctype>
#include <limits>
#include <numeric>
#include <ranges>

namespace tfc {
namespace {

Int tile_size(const Layout& layout) {
  Int size = 1;
  for (const Block& block : layout.blocks) size *= block.size;
  return size;
}

Layout normalized(Layout layout, const Shape& shape) {
  for (Int dim = 0; dim < std::ssize(shape); ++dim) {
    if (shape[dim] <= layout.block_of(dim)) layout.strides[dim] = 0;
  }
  return layout;
}

Ints stepping_dims(const Shape& shape) {
  Ints dims = iota(std::ssize(shape));
  std::erase_if(dims, [&](Int dim) { return shape[dim] == 1; });
  return dims;
}

}  // namespace

Int Layout::block_of(Int dim) const {
  Int size = 1;
  for (const Block& block : blocks) size *= block.dim == dim ? block.size : 1;
  return size;
}

Int Layout::offset(Int dim, Int index) const {
  Int within_tile = 0;
  Int inner = 1;
  for (const Block& block : std::views::reverse(blocks)) {
    if (block.dim == dim) {
      within_tile += index % block.size * inner;
      index /= block.size;
    }
    inner *= block.size;
  }
  return within_tile + index * strides[dim];
}

Layout dense_layout(const Shape& shape, const Ints& order, std::vector<Block> blocks) {
  Layout layout{.strides = Ints(shape.size()), .blocks = std::move(blocks)};
  Int stride = tile_size(layout);
  for (const Int dim : std::views::reverse(order)) {
    layout.strides[dim] = stride;
    stride *= ceil_div(shape[dim], layout.block_of(dim));
  }
  return normalized(std::move(layout), shape);
}

Layout plain_layout(const Shape& shape) { return dense_layout(shape, iota(std::ssize(shape))); }

Layout channel_blocked_layout(const Shape& shape, Int block) {
  Ints order = iota(std::ssize(shape));
  std::rotate(order.begin() + 1, order.end() - 1, order.end());
  return dense_layout(shape, order, {{.dim = std::ssize(shape) - 1, .size = block}});
}

Shape stored_shape(const Shape& shape, const Layout& layout) {
  Shape stored = shape;
  for (const Transform& transform : layout.transforms) stored[transform.dim] = transform.rows;
  return stored;
}

Int span_of(const Shape& shape, const Layout& layout) {
  if (product(shape) == 0) return 0;
  const Shape stored = stored_shape(shape, layout);
  Int span = tile_size(layout);
  for (Int dim = 0; dim < std::ssize(stored); ++dim) {
    span += (ceil_div(stored[dim], layout.block_of(dim)) - 1) * layout.strides[dim];
  }
  return span;
}

bool is_dense(const Shape& shape, const Layout& layout) {
  const Shape stored = stored_shape(shape, layout);
  return dense_layout(stored, memory_order(layout), layout.blocks).strides == layout.strides;
}

bool is_nested(const Shape& shape, const Layout& layout) {
  const Shape stored = stored_shape(shape, layout);
  Int span = tile_size(layout);
  for (const Int dim : std::views::reverse(memory_order(layout))) {
    const Int steps = ceil_div(stored[dim], layout.block_of(dim)) - 1;
    if (steps > 0 && layout.strides[dim] < span) return false;
    span += steps * layout.strides[dim];
  }
  return true;
}

Ints memory_order(const Layout& layout) {
  Ints order = iota(std::ssize(layout.strides));
  Ints stepping = order;
  std::erase_if(stepping, [&](Int dim) { return layout.strides[dim] == 0; });
  std::ranges::stable_sort(stepping, std::greater(), [&](Int dim) { return layout.strides[dim]; });
  auto next = stepping.begin();
  for (Int& dim : order) {
    if (layout.strides[dim] != 0) dim = *next++;
  }
  return order;
}

Layout transposed_layout(const Layout& layout, const Ints& order) {
  Layout result{.strides = permuted(layout.strides, order), .blocks = layout.blocks};
  const Ints inverse = inverse_permutation(order);
  for (Block& block : result.blocks) block.dim = inverse[block.dim];
  return result;
}

std::optional<Layout> reshaped_layout(const Layout& layout, const Shape& from, const Shape& to) {
  if (product(from) == 0) return plain_layout(to);
  const Ints old_dims = stepping_dims(from);
  const Ints new_dims = stepping_dims(to);
  Layout result{.strides = Ints(to.size()), .blocks = layout.blocks};
  std::size_t blocks_moved = 0;
  // Pair off the shortest runs of old and new dimensions that hold the same elements.
  for (std::size_t i = 0, j = 0; i < old_dims.size(); ++i, ++j) {
    const std::size_t first_old = i;
    const std::size_t first_new = j;
    for (Int had = from[old_dims[i]], has = to[new_dims[j]]; had != has;) {
      if (had > has) {
        has *= to[new_dims[++j]];
        continue;
      }
      had *= from[old_dims[++i]];
      const Int expected = layout.strides[old_dims[i]] * from[old_dims[i]];
      if (layout.strides[old_dims[i - 1]] != expected) return std::nullopt;
    }
    Int stride = layout.strides[old_dims[i]];
    for (std::size_t k = j + 1; k-- > first_new;) {
      result.strides[new_dims[k]] = stride;
      stride *= to[new_dims[k]];
    }
    // A block survives only on a dimension that is neither split nor merged.
    for (std::size_t b = 0; b < layout.blocks.size(); ++b) {
      if (i != first_old || j != first_new || layout.blocks[b].dim != old_dims[i]) continue;
      result.blocks[b].dim = new_dims[j];
      ++blocks_moved;
    }
  }
  if (blocks_moved != layout.blocks.size()) return std::nullopt;
  return result;
}

std::optional<Region> sliced_layout(const Layout& layout, const Shape& whole, const Ints& start,
                                    const Ints& step, const Shape& part) {
  Region region{.layout = layout};
  for (Int dim = 0; dim < std::ssize(whole); ++dim) {
    if (part[dim] > 1 && step[dim] < 1) return std::nullopt;
    if (const Int block = layout.block_of(dim); block > 1) {
      // The part must own whole blocks, since its padding is taken to be zeros.
      const Int end = start[dim] + part[dim];
      const bool aligned = start[dim] % block == 0 && (end % block == 0 || end == whole[dim]);
      if (!aligned || step[dim] != 1 || part[dim] == 1) return std::nullopt;
    }
    region.offset += layout.offset(dim, start[dim]);
    region.layout.strides[dim] *= step[dim];
  }
  region.layout = normalized(std::move(region.layout), part);
  return region;
}

bool are_disjoint(const Footprint& a, const Footprint& b) {
  if (a.type.count() == 0 || b.type.count() == 0) return true;
  // The bytes that a tensor reaches without the strides from `threshold` up.
  const auto reach = [](const Footprint& tensor, Int threshold) {
    const Int element = size_of(tensor.type.dtype);
    Layout inner = tensor.layout;
    for (Int& stride : inner.strides) stride = stride * element < threshold ? stride : 0;
    return span_of(tensor.type.shape, inner) * element;
  };
  constexpr Int kAll = std::numeric_limits<Int>::max();
  if (a.offset + reach(a, kAll) <= b.offset || b.offset + reach(b, kAll) <= a.offset) return true;

  // Interleaved tensors are disjoint modulo some pitch that divides all their outer strides.
  Ints strides;
  for (const Footprint* tensor : {&a, &b}) {
    for (const Int stride : tensor->layout.strides)
      strides.push_back(stride * size_of(tensor->type.dtype));
  }
  std::erase(strides, 0);
  std::ranges::sort(strides, std::greater());
  for (Int pitch = 0; const Int threshold : strides) {
    pitch = std::gcd(pitch, threshold);
    const Int gap = ((b.offset - a.offset) % pitch + pitch) % pitch;
    if (reach(a, threshold) <= gap && reach(b, threshold) <= pitch - gap) return true;
  }
  return false;
}

std::string layout_name(const Shape& shape, const Layout& layout) {
  if (shape.empty()) return "scalar";
  const std::string_view letters = shape.size() == 4   ? "nhwc"
                                   : shape.size() == 5 ? "ndhwc"
                                                       : "abcdefghijklmnop";
  Ints order = memory_order(layout);
  if (layout.blocks.size() == 1 && shape.size() > 2 &&
      layout == channel_blocked_layout(shape, layout.blocks[0].size)) {
    order = iota(std::ssize(shape));
    std::rotate(order.begin() + 1, order.end() - 1, order.end());
  }
  std::string name;
  for (const Int dim : order) {
    name += layout.block_of(dim) > 1 ? static_cast<char>(std::toupper(letters[dim])) : letters[dim];
  }
  for (const Block& block : layout.blocks) name += std::to_string(block.size) + letters[block.dim];
  return is_dense(shape, layout) ? name : name + " strided";
}

}  // namespace tfc
