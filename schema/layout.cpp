#include "schema/layout.hpp"

#include <algorithm>
#include <cctype>
#include <limits>
#include <numeric>
#include <ranges>

#include "support/insertion_sort.hpp"

namespace tfc {
namespace {

Int tile_size(const Layout& layout) {
  Int size = 1;
  for (const Block& block : layout.blocks) size *= block.size;
  return size;
}

Ints stepping_dims(const Shape& shape) {
  Ints dims = iota(std::ssize(shape));
  std::erase_if(dims, [&](Int dim) { return shape[dim] == 1; });
  return dims;
}

/// The dimensions of a shape and of its reshaped form that hold the same elements.
struct Run {
  Ints old_dims;
  Ints new_dims;
};

/// The shortest runs that can be found. Nothing unless sizes that vary are known to agree.
std::optional<Vector<Run>> runs_between(const Shape& from, const Shape& to) {
  const Ints old_dims = stepping_dims(from);
  const Ints new_dims = stepping_dims(to);
  auto next_old = old_dims.begin();
  auto next_new = new_dims.begin();
  Vector<Run> runs;
  for (Size had = 1, has = 1; next_old != old_dims.end() || next_new != new_dims.end();) {
    if (had == has) runs.emplace_back();
    if (next_new == new_dims.end() || (next_old != old_dims.end() && had.most() <= has.most())) {
      had = had * from[runs.back().old_dims.emplace_back(*next_old++)];
    } else {
      has = has * to[runs.back().new_dims.emplace_back(*next_new++)];
    }
    if (had == has) had = has = 1;
  }
  const bool agree = product(from) == product(to) && std::ranges::none_of(runs, [](const Run& run) {
                       return run.old_dims.empty() || run.new_dims.empty();
                     });
  return agree ? std::optional(runs) : std::nullopt;
}

}  // namespace

Layout normalized(Layout layout, const Shape& shape) {
  for (Int dim = 0; dim < std::ssize(shape); ++dim) {
    if (shape[dim] <= layout.block_of(dim)) layout.strides[dim] = 0;
  }
  return layout;
}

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

Layout dense_layout(const Shape& shape, const Ints& order, Vector<Block> blocks) {
  Layout layout{.strides = Ints(shape.size()), .blocks = std::move(blocks)};
  Size stride = tile_size(layout);
  for (const Int dim : std::views::reverse(order)) {
    layout.strides[dim] = stride;
    stride = stride * ceil_div(Size(shape[dim]), layout.block_of(dim));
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
  Size span = tile_size(layout);
  for (Int dim = 0; dim < std::ssize(stored); ++dim) {
    span = span + (ceil_div(Size(stored[dim]), layout.block_of(dim)) - 1) * layout.strides[dim];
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
  insertion_sort(stepping, std::greater(),
                 [&](Int dim) { return Size(layout.strides[dim]).most(); });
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
  const std::optional<Vector<Run>> runs = runs_between(from, to);
  if (!runs) return layout == plain_layout(from) ? std::optional(plain_layout(to)) : std::nullopt;
  Layout result{.strides = Ints(to.size()), .blocks = layout.blocks};
  std::size_t blocks_moved = 0;
  for (const auto& [old_dims, new_dims] : *runs) {
    for (const auto [outer, inner] : std::views::pairwise(old_dims)) {
      if (layout.strides[outer] != Size(layout.strides[inner]) * from[inner]) return std::nullopt;
    }
    Size stride = layout.strides[old_dims.back()];
    for (const Int dim : std::views::reverse(new_dims)) {
      result.strides[dim] = stride;
      stride = stride * to[dim];
    }
    // A block survives only on a dimension that is neither split nor merged.
    for (std::size_t b = 0; b < layout.blocks.size(); ++b) {
      if (old_dims != Ints{layout.blocks[b].dim} || new_dims.size() > 1) continue;
      result.blocks[b].dim = new_dims[0];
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
    // An offset is the same in every run.
    if (is_tag(step[dim]) || (start[dim] != 0 && varies({{start[dim], layout.strides[dim]}})))
      return std::nullopt;
    if (const Int block = layout.block_of(dim); block > 1) {
      // The part must own whole blocks, since its padding is taken to be zeros.
      const Int end = start[dim] + part[dim];
      const bool aligned = start[dim] % block == 0 && (end % block == 0 || end == whole[dim]);
      if (!aligned || step[dim] != 1 || part[dim] == 1 || is_tag(part[dim])) return std::nullopt;
    }
    region.offset += layout.offset(dim, start[dim]);
    region.layout.strides[dim] = Size(layout.strides[dim]) * step[dim];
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
