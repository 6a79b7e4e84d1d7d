// Translates between tfc's tensors and oneDNN's descriptors.
#pragma once

#include <oneapi/dnnl/dnnl.hpp>

#include "kernels/contract/step.hpp"

namespace tfc::onednn {

using Descriptor = dnnl::memory::desc;

/// Thrown where a step has no fast primitive. It never leaves this folder.
struct Unsupported : std::exception {};

inline void expect(bool supported) {
  if (!supported) throw Unsupported();
}

/// An image in nhwc, nChw8c, nChw16c or their 3-D forms.
Descriptor image_descriptor(const Tensor& image);

/// A tensor with its dimensions in their own order, on any strides.
Descriptor strided_descriptor(const Tensor& tensor);

/// A filter's dimensions in oneDNN's order.
Ints filter_order(const Tensor& filter);

/// Dimensions `order` of `tensor`, in a layout that the primitive is to choose.
Descriptor open_descriptor(const Tensor& tensor, const Ints& order);

/// The layout that the primitive chose for such a descriptor.
Layout chosen_layout(const Descriptor& chosen, const Tensor& tensor, const Ints& order);

struct WindowDims {
  dnnl::memory::dims sizes, strides, dilations, before, after;
  explicit WindowDims(const Window& window);
};

}  // namespace tfc::onednn
