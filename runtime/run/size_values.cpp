#include "runtime/run/size_values.hpp"

#include <ranges>

#include "support/failure.hpp"

namespace tfc {

SizeValues::SizeValues(const Entry& entry)
    : entry_(&entry), input_shapes_(entry.inputs.size()), givers_(entry.sizes.size()) {
  for (const auto& size : entry.sizes) {
    values_.push_back(size->most);
    depends_on_data_.push_back(size->kind == SizeKind::Measured || depends_on_data(size->left) ||
                               depends_on_data(size->right));
  }
  for (const auto& [shape, port] : std::views::zip(input_shapes_, entry.inputs))
    shape.reserve(port->shape.size());
}

void SizeValues::set_input_shape(Int input, std::span<const Int> shape) {
  require(input >= 0 && input < std::ssize(input_shapes_), "the plan has no input number {}",
          input);
  const Port& port = *entry_->inputs[input];
  const auto fits = [&](Int extent, Int stored) {
    if (!is_tag(stored)) return extent == stored;
    const StoredSize& size = size_behind(*entry_, stored);
    return size.least <= extent && extent <= size.most;
  };
  if (!std::ranges::equal(shape, port.shape, fits)) {
    fail("input '{}' takes {}, but not {}; compile for that shape with --input", port.name,
         to_string(ShapeBounds(*entry_, port.shape)), to_string(Shape(std::from_range, shape)));
  }
  input_shapes_[input].assign_range(shape);
}

void SizeValues::settle() {
  std::ranges::fill(givers_, nullptr);
  for (const auto& [shape, port] : std::views::zip(input_shapes_, entry_->inputs)) {
    for (const auto [extent, tag] : std::views::zip(shape, port->shape)) {
      if (!is_tag(tag)) continue;
      const Port* const earlier = std::exchange(givers_[tag - kFirstStoredTag], port.get());
      if (earlier != nullptr && (*this)(tag) != extent) {
        const StoredSize& size = size_behind(*entry_, tag);
        fail(
            "dimension '{}' ({}..{}) is {} in input '{}', but {} in input '{}'; it must be one "
            "size",
            size.name, size.least, size.most, (*this)(tag), earlier->name, extent, port->name);
      }
      set(tag, extent);
    }
  }
}

void SizeValues::set(Int tag, Int value) {
  const Int index = tag - kFirstStoredTag;
  if (std::exchange(values_[index], value) != value) first_stale_ = std::min(first_stale_, index);
}

Int SizeValues::operator()(Int number) {
  if (!is_tag(number)) return number;
  const auto known = [&](Int operand) {
    return is_tag(operand) ? values_[operand - kFirstStoredTag] : operand;
  };
  for (; first_stale_ <= number - kFirstStoredTag; ++first_stale_) {
    const StoredSize& size = *entry_->sizes[first_stale_];
    if (size.kind > SizeKind::Measured)
      values_[first_stale_] = combined(size.kind, known(size.left), known(size.right));
  }
  return known(number);
}

}  // namespace tfc
