#include "compiler/frontends/tflite/file/constants.hpp"

#include <algorithm>
#include <cstring>
#include <ranges>

#include "compiler/contract/limits.hpp"
#include "compiler/ir/string_constants.hpp"
#include "kernels/portable/conversion.hpp"
#include "support/failure.hpp"

namespace tfc::tflite {
namespace {

Type type_of(const Tensor& tensor) {
  require(tensor.fault.empty(), "{}", tensor.fault);
  require(tensor.type.dtype.has_value(), "dtype {} is not supported", tensor.type.name);
  const Type type{*tensor.type.dtype, tensor.shape};
  check_type(type);
  return type;
}

std::shared_ptr<Buffer> zeroed_buffer(const Type& type) {
  check_limit(type.bytes(), kMaxFoldedBytes, "bytes of constants that the file does not hold");
  auto data = std::make_shared<Buffer>(type.bytes());
  std::ranges::fill(data->bytes(), std::byte{});
  return data;
}

/// The first `count` elements that the file holds. Packed ones fill a byte from its lowest bit.
std::shared_ptr<Buffer> stored_elements(const Tensor& tensor, Int count) {
  const DType dtype = tensor.type.dtype.value();
  const Int bits = tensor.type.packed_bits;
  const Int bytes = bits > 0 ? ceil_div(count * bits, 8) : count * size_of(dtype);
  require(std::ssize(tensor.data) >= bytes, "it has {} bytes, but its shape needs {}",
          tensor.data.size(), bytes);
  auto data = std::make_shared<Buffer>(count * size_of(dtype));
  if (bits == 0) std::ranges::copy(tensor.data.first(bytes), data->data());
  if (dtype == DType::Bool) {
    for (std::uint8_t& flag : data->as<std::uint8_t>()) flag = flag != 0 ? 1 : 0;
  }
  const unsigned levels = 1U << static_cast<unsigned>(bits);
  for (Int index = 0; bits > 0 && index < count; ++index) {
    const auto byte = std::to_integer<unsigned>(tensor.data[index * bits / 8]);
    const unsigned code = (byte >> static_cast<unsigned>(index * bits % 8)) % levels;
    const bool is_negative = dtype == DType::I8 && 2 * code >= levels;
    data->data()[index] = static_cast<std::byte>(is_negative ? code - levels : code);
  }
  return data;
}

/// The file has the number of strings, the offset of each and of their end, and then their bytes.
ConstantData stored_strings(const Tensor& tensor, Int count) {
  const auto word_at = [&](Int index) {
    std::int32_t word = 0;
    const Int offset = index * Int{sizeof word};
    require(offset + Int{sizeof word} <= std::ssize(tensor.data), "its strings are cut short");
    std::memcpy(&word, tensor.data.data() + offset, sizeof word);
    return Int{word};
  };
  require(!tensor.sparsity && (count == 0 || word_at(0) == count),
          "its strings do not fit its shape");
  std::vector<std::string_view> strings;
  for (Int index = 1; index <= count; ++index) {
    const Int begin = word_at(index);
    const Int end = word_at(index + 1);
    require(begin >= 0 && begin <= end && end <= std::ssize(tensor.data),
            "its strings are cut short");
    strings.push_back(as_text(tensor.data.subspan(begin, end - begin)));
  }
  return packed_strings(strings);
}

/// Finds where each stored element of a sparse tensor belongs.
class SparseWalk {
 public:
  explicit SparseWalk(const Tensor& tensor)
      : sparsity_(&tensor.sparsity.value()), most_elements_(8 * std::ssize(tensor.data)) {
    const Int rank = std::ssize(tensor.shape);
    const Int levels = std::ssize(sparsity_->levels);
    expect_fit(levels == rank + std::ssize(sparsity_->block_dims) && levels <= 2 * rank &&
               std::ranges::is_permutation(sparsity_->order, iota(levels)));
    // By dimension, with those within a block last.
    Ints extents = tensor.shape;
    Ints strides(rank, 1);
    for (Int dim = rank - 1; dim > 0; --dim) strides[dim - 1] = strides[dim] * extents[dim];
    const Ints level_of = inverse_permutation(sparsity_->order);
    for (const auto [place, dim] : std::views::enumerate(sparsity_->block_dims)) {
      const Int block = sparsity_->levels[level_of[rank + place]].extent.value_or(0);
      expect_fit(dim >= 0 && dim < rank && block > 0 && extents[dim] % block == 0);
      extents[dim] /= block;
      extents.push_back(block);
      strides.push_back(Int{strides[dim]});
      strides[dim] *= block;
    }
    extents_ = permuted(extents, sparsity_->order);
    strides_ = permuted(strides, sparsity_->order);
  }

  /// Row-major, for each element in the order in which they are stored.
  Ints positions() const {
    Ints parents = {0};
    for (std::size_t level = 0; level < extents_.size(); ++level) parents = below(parents, level);
    return parents;
  }

 private:
  static void expect_fit(bool fits) { require(fits, "its sparse indices do not fit its shape"); }

  Ints below(const Ints& parents, std::size_t number) const {
    const SparseLevel& level = sparsity_->levels[number];
    const Int extent = extents_[number];
    Ints children;
    if (level.extent) {
      expect_fit(*level.extent == extent);
      check_limit(std::ssize(parents) * extent, most_children(), "sparse elements for its size");
      for (const Int parent : parents) {
        for (Int index = 0; index < extent; ++index)
          children.push_back(parent + index * strides_[number]);
      }
      return children;
    }
    expect_fit(level.segments.size() > parents.size() && level.segments[0] == 0 &&
               std::ranges::is_sorted(level.segments) &&
               level.segments.back() <= std::ssize(level.indices));
    for (const auto [place, parent] : std::views::enumerate(parents)) {
      for (Int at = level.segments[place]; at < level.segments[place + 1]; ++at) {
        expect_fit(level.indices[at] >= 0 && level.indices[at] < extent);
        children.push_back(parent + level.indices[at] * strides_[number]);
      }
    }
    return children;
  }

  /// Each child of a dense level is an element, or has a segment further down.
  Int most_children() const {
    Int most = most_elements_;
    for (const SparseLevel& level : sparsity_->levels)
      most = std::max(most, std::ssize(level.segments));
    return most;
  }

  const Sparsity* sparsity_;
  Int most_elements_;
  /// These two are by level.
  Ints extents_;
  Ints strides_;
};

}  // namespace

Constant constant_of(const Tensor& tensor) {
  const Type type = type_of(tensor);
  if (type.dtype == DType::String)
    return {.type = type, .data = stored_strings(tensor, type.count())};
  if (!tensor.sparsity) return {.type = type, .data = stored_elements(tensor, type.count())};
  const std::shared_ptr<Buffer> dense = zeroed_buffer(type);
  const Ints positions = SparseWalk(tensor).positions();
  const std::shared_ptr<Buffer> values = stored_elements(tensor, std::ssize(positions));
  const Int size = size_of(type.dtype);
  for (const auto [place, position] : std::views::enumerate(positions))
    std::memcpy(dense->data() + position * size, values->data() + place * size, size);
  return {.type = type, .data = dense, .is_expanded = true};
}

Constant zeros_like(const Tensor& tensor) {
  const Type type = type_of(tensor);
  const std::shared_ptr<Buffer> data = zeroed_buffer(type);
  if (tensor.quantization && size_of(type.dtype) == 1)
    std::ranges::fill(data->bytes(), static_cast<std::byte>(tensor.quantization->zero_points[0]));
  return {.type = type, .data = data, .is_expanded = true};
}

std::vector<float> numbers_in(const Constant& constant) {
  require(constant.type.dtype != DType::C64 && constant.type.dtype != DType::String,
          "it must hold real numbers");
  std::vector<float> numbers(constant.type.count());
  portable::Converter<float>(constant.type.dtype)
      .load(constant.data->data(), 0, 1, constant.type.count(), numbers.data());
  return numbers;
}

}  // namespace tfc::tflite
