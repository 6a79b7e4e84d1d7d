#include "kernels/onednn/descriptors.hpp"

#include <algorithm>
#include <ranges>

namespace tfc::onednn {
namespace {

dnnl::memory::dims dims_of(const Ints& numbers) { return {std::from_range, numbers}; }

using Tag = dnnl::memory::format_tag;
using DataType = dnnl::memory::data_type;

DataType data_type(const Tensor& tensor) {
  // oneDNN's kernels count in 32 bits.
  expect(tensor.type.count() > 0 && tensor.type.bytes() < (Int{1} << 31));
  switch (tensor.type.dtype) {
    case DType::F32: return DataType::f32;
    case DType::BF16: return DataType::bf16;
    case DType::I8: return DataType::s8;
    case DType::U8: return DataType::u8;
    case DType::I32: return DataType::s32;
    default: throw Unsupported();
  }
}

}  // namespace

Descriptor image_descriptor(const Tensor& image) {
  dnnl::memory::dims dims = dims_of(image.shape());
  expect(dims.size() == 4 || dims.size() == 5);
  std::rotate(dims.begin() + 1, dims.end() - 1, dims.end());
  const bool flat = dims.size() == 4;
  if (image.is_plain()) return {dims, data_type(image), flat ? Tag::nhwc : Tag::ndhwc};
  if (image.layout == channel_blocked_layout(image.shape(), 8)) {
    return {dims, data_type(image), flat ? Tag::nChw8c : Tag::nCdhw8c};
  }
  expect(image.layout == channel_blocked_layout(image.shape(), 16));
  return {dims, data_type(image), flat ? Tag::nChw16c : Tag::nCdhw16c};
}

Descriptor strided_descriptor(const Tensor& tensor) {
  expect(!tensor.layout.is_blocked() && tensor.type.rank() <= DNNL_MAX_NDIMS);
  // oneDNN recognises a dense layout only if dimensions of extent 1 have dense strides too.
  Ints strides = tensor.layout.strides;
  Int dense = 1;
  for (const Int dim : std::views::reverse(memory_order(tensor.layout))) {
    if (strides[dim] == 0) strides[dim] = dense;
    dense = strides[dim] * tensor.shape()[dim];
  }
  return {dims_of(tensor.shape()), data_type(tensor), dims_of(strides)};
}

Ints filter_order(const Tensor& filter) {
  const Int inputs = filter.type.rank() - 3;
  Ints order = {inputs + 2, inputs};
  if (filter.shape()[inputs + 1] > 1) order.insert(order.begin(), inputs + 1);
  order.append_range(iota(inputs));
  return order;
}

Descriptor open_descriptor(const Tensor& tensor, const Ints& order) {
  return {dims_of(permuted(tensor.shape(), order)), data_type(tensor), Tag::any};
}

Layout chosen_layout(const Descriptor& chosen, const Tensor& tensor, const Ints& order) {
  expect(chosen.get_format_kind() == dnnl::memory::format_kind::blocked);
  Layout layout{.strides = Ints(tensor.type.rank())};
  for (const auto [dim, size] : std::views::zip(chosen.get_inner_idxs(), chosen.get_inner_blks())) {
    layout.blocks.push_back({.dim = order[dim], .size = size});
  }
  for (const auto [dim, stride] : std::views::zip(order, chosen.get_strides())) {
    if (tensor.shape()[dim] > layout.block_of(dim)) layout.strides[dim] = stride;
  }
  expect(std::cmp_equal(chosen.get_size(),
                        span_of(tensor.shape(), layout) * size_of(tensor.type.dtype)));
  return layout;
}

WindowDims::WindowDims(const Window& window) {
  for (const WindowAxis& axis : window) {
    sizes.push_back(axis.size);
    // oneDNN generates code for each tap, even one that lies far beyond the image.
    constexpr Int kMostTaps = Int{1} << 16;
    expect(axis.size <= kMostTaps);
    strides.push_back(axis.stride);
    dilations.push_back(axis.dilation - 1);
    before.push_back(axis.pad_before);
    after.push_back(axis.pad_after);
  }
}

}  // namespace tfc::onednn
