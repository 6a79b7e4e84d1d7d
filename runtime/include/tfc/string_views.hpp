// How <tfc/runtime.hpp> lets arrays of std::string_view stand for those of tfc_string.
#pragma once

#include <tfc/runtime.h>

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <vector>

namespace tfc {  // NOLINT(modernize-concat-nested-namespaces): that needs C++20.
inline namespace v1 {
namespace detail {

/// An input or an output of a context. The layout of a std::string_view is its library's own, so
/// the C API is bound to copies, which each run brings up to date. Only the first binding
/// allocates.
class StringViews {
 public:
  StringViews(const tfc_port& port, std::size_t index)
      : index_(index),
        most_(port.dtype == TFC_STRING ? port.count : 0),
        is_ranged_(!std::equal(port.shape, port.shape + port.rank, port.least_shape)),
        shape_(port.rank) {}

  std::size_t rank() const noexcept { return shape_.size(); }

  tfc_status bind_input(tfc_context* context, const std::string_view* views, std::size_t count) {
    const tfc_status status =
        tfc_context_bind_input(context, index_, copies_for(views, count), TFC_STRING, count);
    if (status == TFC_OK) remember(views, nullptr, count);
    return status;
  }
  tfc_status bind_output(tfc_context* context, std::string_view* views, std::size_t count) {
    // A ranged output may be given more room than any run needs.
    if (is_ranged_) count = std::min(count, most_);
    const tfc_status status =
        tfc_context_bind_output(context, index_, copies_for(views, count), TFC_STRING, count);
    if (status == TFC_OK) remember(nullptr, views, count);
    return status;
  }
  /// For when the port has been bound to something else.
  void forget() noexcept { remember(nullptr, nullptr, 0); }

  void pass_input() noexcept {
    for (std::size_t i = 0; i < count_; ++i) copies_[i] = {input_[i].data(), input_[i].size()};
  }
  tfc_status fetch_output(tfc_context* context) noexcept {
    if (count_ == 0) return TFC_OK;
    const tfc_status status = tfc_context_output_shape(context, index_, shape_.data(), rank());
    std::size_t count = status == TFC_OK ? 1 : 0;
    for (const std::int64_t extent : shape_) count *= static_cast<std::size_t>(extent);
    for (std::size_t i = 0; i < std::min(count, count_); ++i)
      output_[i] = {copies_[i].data, copies_[i].size};
    return status;
  }

 private:
  /// Null for null, which the C API then refuses.
  tfc_string* copies_for(const std::string_view* views, std::size_t count) {
    // Room that is only reserved takes no memory.
    copies_.reserve(most_);
    copies_.resize(std::clamp(count, copies_.size(), most_));
    return views != nullptr ? copies_.data() : nullptr;
  }
  void remember(const std::string_view* input, std::string_view* output,
                std::size_t count) noexcept {
    input_ = input;
    output_ = output;
    count_ = count;
  }

  std::size_t index_;
  std::size_t most_;
  bool is_ranged_;
  std::vector<std::int64_t> shape_;
  std::vector<tfc_string> copies_;
  const std::string_view* input_ = nullptr;
  std::string_view* output_ = nullptr;
  std::size_t count_ = 0;
};

}  // namespace detail
}  // namespace v1
}  // namespace tfc
