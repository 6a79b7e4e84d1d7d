// What the kernels share that work on one string at a time.
#pragma once

#include "kernels/portable/arrays.hpp"

namespace tfc::portable {

/// A routine whose result, its last tensor, has `function(arrays, index)` at each index.
template <class Function>
Routine map_elements(Tensors tensors, const Function& function, Int scratch_bytes = 0) {
  const Int result = std::ssize(tensors) - 1;
  const auto body = [=](const Arrays& arrays) {
    using Result = decltype(function(arrays, 0));
    for (Int index = 0; Result& value : arrays.at<Result>(result))
      value = function(arrays, index++);
  };
  return routine_on_arrays(tensors, result, body, scratch_bytes);
}

constexpr bool is_ascii_space(char byte) { return byte == ' ' || (byte >= '\t' && byte <= '\r'); }

constexpr std::string_view without_outer_space(std::string_view text) {
  while (!text.empty() && is_ascii_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_ascii_space(text.back())) text.remove_suffix(1);
  return text;
}

// The functions of MapStrings that have files of their own.
Routine prepare_number_parser(DType dtype, Tensors tensors);
Routine prepare_base64_encoder(bool pads, Tensors tensors);
Routine prepare_base64_decoder(Tensors tensors);

}  // namespace tfc::portable
