// Runs single ops on strings, with each tensor in a block of its own, so that a sanitizer sees any
// stray access.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kernels/contract/string_memory.hpp"
#include "schema/ops.hpp"

namespace tfc::fuzz {

struct TrialTensor {
  Type type;
  std::vector<std::byte> bytes;

  template <class T>
  static TrialTensor of(DType dtype, std::span<const T> elements) {
    return {Type{dtype, {std::ssize(elements)}}, {std::from_range, std::as_bytes(elements)}};
  }
  template <class T>
  std::span<const T> as() const {
    return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
  }
  TrialTensor reshaped(Shape shape) const { return {Type{type.dtype, std::move(shape)}, bytes}; }
  /// The start of a vector.
  TrialTensor first(Int count) const {
    return {Type{type.dtype, {count}},
            {bytes.begin(), bytes.begin() + count * size_of(type.dtype)}};
  }
};

using TrialTensors = std::vector<TrialTensor>;

class OpTrial {
 public:
  /// The last of `strings` ends where its block does.
  OpTrial(const std::vector<std::string>& strings, Int heap_bytes);
  OpTrial(const OpTrial&) = delete;
  OpTrial& operator=(const OpTrial&) = delete;
  ~OpTrial() = default;

  /// A vector of `count` of those strings.
  TrialTensor strings(Int first, Int count) const;
  std::vector<std::string> strings_in(const TrialTensor& tensor) const;

  /// Nothing if the op's rule refuses the operands, or its kernel their values.
  std::optional<TrialTensors> run(const Op& op, TrialTensors operands);

 private:
  std::vector<StringRef> references_;
  std::vector<std::byte> constants_;
  std::vector<std::byte> heap_;
  StringMemory memory_;
};

}  // namespace tfc::fuzz
