#include "schema/layout.hpp"

#include <algorithm>
#include <cctype>
#include <limits>
#include <numeric>
#include <ranges>

#include "support/insertion_sort.hpp"

namespace tfc {
namespace {

template <class List>
Int tile_size(const BasicLayout<List>& layout) {
  Int size = 1;
  for (const Block& block : layout.blocks) size *= block.size;
  return size;
}

template <class List>
Ints stepping_dims(const List& shape) {
  Ints dims = iota(std::ssize(shape));
  std::erase_if(dims, [&](Int dim) { return Dim(shape[dim]).is(1); });
  return dims;
}

/// The dimensions of a shape and of its reshaped form that hold the same elements.
struct Run {
  Ints old_dims;
  Ints new_dims;
};

/// The shortest runs that can be found. Nothing unless sizes that vary are known to agree.
template <class List>
std::optional<Vector<Run>> runs_between(const List& from, const List& to) {
  const Ints old_dims = stepping_dims(from);
  const Ints new_dims = stepping_dims(to);
  auto next_old = old_dims.begin();
  auto next_new = new_dims.begin();
  Vector<Run> runs;
  for (Dim had = 1, has = 1; next_old != old_dims.end() || next_new != new_dims.end();) {
    if (had == has) runs.emplace_back();
    if (next_new == new_dims.end() || (next_old != old_dims.end() && had.most() <= has.most())) {
      had *= from[runs.back().old_dims.emplace_back(*next_old++)];
    } else {
      has *= to[runs.back().new_dims.emplace_back(*next_new++)];
    }
    if (had == has) had = has = 1;
  }
  const bool agree = product(from) == product(to) && std::ranges::none_of(runs, [](const Run& run) {
                       return run.old_dims.empty() || run.new_dims.empty();
                     });
  return agree ? std::optional(runs) : std::nullopt;
}

}  // namespace

template <class List>
BasicLayout<List> normalized(BasicLayout<List> layout, const List& shape) {
  for (Int dim = 0; dim < std::ssize(shape); ++dim) {
    if (is_fixed_within(shape[dim], layout.block_of(dim))) layout.strides[dim] = 0;
  }
  return layout;
}

template <class List>
Int BasicLayout<List>::block_of(Int dim) const {
  Int size = 1;
  for (const Block& block : blocks) size *= block.dim == dim ? block.size : 1;
  return size;
}

template <class List>
List::value_type BasicLayout<List>::offset(Int dim, Int index) const {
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

template <class List>
BasicLayout<List> dense_layout(const List& shape, const Ints& order, const Vector<Block>& blocks) {
  BasicLayout<List> layout{.strides = List(shape.size()), .blocks = blocks};
  typename List::value_type stride = tile_size(layout);
  for (const Int dim : std::views::reverse(order)) {
    layout.strides[dim] = stride;
    stride *= ceil_div(shape[dim], layout.block_of(dim));
  }
  return normalized(std::move(layout), shape);
}

template <class List>
BasicLayout<List> channel_blocked_layout(const List& shape, Int block) {
  Ints order = iota(std::ssize(shape));
  std::rotate(order.begin() + 1, order.end() - 1, order.end());
  return dense_layout(shape, order, {{.dim = std::ssize(shape) - 1, .size = block}});
}

template <class List>
List stored_shape(const List& shape, const BasicLayout<List>& layout) {
  List stored = shape;
  for (const Transform& transform : layout.transforms) stored[transform.dim] = transform.rows;
  return stored;
}

template <class List>
List::value_type span_of(const List& shape, const BasicLayout<List>& layout) {
  if (Dim(product(shape)).is(0)) return 0;
  const List stored = stored_shape(shape, layout);
  typename List::value_type span = tile_size(layout);
  for (Int dim = 0; dim < std::ssize(stored); ++dim) {
    span += (ceil_div(stored[dim], layout.block_of(dim)) - 1) * layout.strides[dim];
  }
  return span;
}

template <class List>
bool is_dense(const List& shape, const BasicLayout<List>& layout) {
  const List stored = stored_shape(shape, layout);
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

template <class List>
Ints memory_order(const BasicLayout<List>& layout) {
  Ints order = iota(std::ssize(layout.strides));
  Ints stepping = order;
  const auto stride = [&](Int dim) { return Dim(layout.strides[dim]); };
  std::erase_if(stepping, [&](Int dim) { return stride(dim).is(0); });
  insertion_sort(stepping, std::greater(), [&](Int dim) { return stride(dim).most(); });
  auto next = stepping.begin();
  for (Int& dim : order) {
    if (!stride(dim).is(0)) dim = *next++;
  }
  return order;
}

template <class List>
BasicLayout<List> transposed_layout(const BasicLayout<List>& layout, const Ints& order) {
  BasicLayout<List> result{.strides = permuted(layout.strides, order), .blocks = layout.blocks};
  const Ints inverse = inverse_permutation(order);
  for (Block& block : result.blocks) block.dim = inverse[block.dim];
  return result;
}

template <class List>
std::optional<BasicLayout<List>> reshaped_layout(const BasicLayout<List>& layout, const List& from,
                                                 const List& to) {
  if (Dim(product(from)).is(0)) return plain_layout(to);
  const std::optional<Vector<Run>> runs = runs_between(from, to);
  if (!runs) return layout == plain_layout(from) ? std::optional(plain_layout(to)) : std::nullopt;
  BasicLayout<List> result{.strides = List(to.size()), .blocks = layout.blocks};
  std::size_t blocks_moved = 0;
  for (const auto& [old_dims, new_dims] : *runs) {
    for (const auto [outer, inner] : std::views::pairwise(old_dims)) {
      if (layout.strides[outer] != layout.strides[inner] * from[inner]) return std::nullopt;
    }
    auto stride = layout.strides[old_dims.back()];
    for (const Int dim : std::views::reverse(new_dims)) {
      result.strides[dim] = stride;
      stride *= to[dim];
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

template <class List>
std::optional<OffsetLayout<List>> sliced_layout(const BasicLayout<List>& layout, const List& whole,
                                                const List& start, const List& step,
                                                const List& part) {
  OffsetLayout<List> sliced{.layout = layout};
  for (Int dim = 0; dim < std::ssize(whole); ++dim) {
    const Dim count = part[dim];
    const std::optional<Int> first = Dim(start[dim]).as_fixed();
    const std::optional<Int> pace = Dim(step[dim]).as_fixed();
    // An offset is the same in every run.
    if (!first || !pace || (*first != 0 && Dim(layout.strides[dim]).varies())) return std::nullopt;
    if (*pace < 1 && !is_fixed_within(count, 1)) return std::nullopt;
    if (const Int block = layout.block_of(dim); block > 1) {
      if (*pace != 1 || count.is(1) || count.varies()) return std::nullopt;
      // The part must own whole blocks, since its padding is taken to be zeros.
      const Dim end = count + *first;
      if (*first % block != 0 || (!end.is_multiple_of(block) && end != Dim(whole[dim])))
        return std::nullopt;
    }
    sliced.offset += Dim(layout.offset(dim, *first)).fixed();
    sliced.layout.strides[dim] *= *pace;
  }
  sliced.layout = normalized(std::move(sliced.layout), part);
  return sliced;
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

template <class List>
std::string layout_name(const List& shape, const BasicLayout<List>& layout) {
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

template struct BasicLayout<Ints>;
template Layout normalized(Layout, const Ints&);
template Layout dense_layout(const Ints&, const Ints&, const Vector<Block>&);
template Layout channel_blocked_layout(const Ints&, Int);
template Ints stored_shape(const Ints&, const Layout&);
template Int span_of(const Ints&, const Layout&);
template bool is_dense(const Ints&, const Layout&);
template Ints memory_order(const Layout&);
template std::string layout_name(const Ints&, const Layout&);
template Layout transposed_layout(const Layout&, const Ints&);
template std::optional<Layout> reshaped_layout(const Layout&, const Ints&, const Ints&);
template std::optional<OffsetLayout<Ints>> sliced_layout(const Layout&, const Ints&, const Ints&,
                                                         const Ints&, const Ints&);

template struct BasicLayout<Dims>;
template SymbolicLayout normalized(SymbolicLayout, const Dims&);
template SymbolicLayout dense_layout(const Dims&, const Ints&, const Vector<Block>&);
template SymbolicLayout channel_blocked_layout(const Dims&, Int);
template Dims stored_shape(const Dims&, const SymbolicLayout&);
template Dim span_of(const Dims&, const SymbolicLayout&);
template bool is_dense(const Dims&, const SymbolicLayout&);
template Ints memory_order(const SymbolicLayout&);
template std::string layout_name(const Dims&, const SymbolicLayout&);
template SymbolicLayout transposed_layout(const SymbolicLayout&, const Ints&);
template std::optional<SymbolicLayout> reshaped_layout(const SymbolicLayout&, const Dims&,
                                                       const Dims&);
template std::optional<OffsetLayout<Dims>> sliced_layout(const SymbolicLayout&, const Dims&,
                                                         const Dims&, const Dims&, const Dims&);

}  // namespace tfc
