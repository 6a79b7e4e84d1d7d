// What the classes that `tfc compile --header` generates are made of.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <tfc/runtime.hpp>
#include <type_traits>
#include <utility>
#include <vector>

namespace tfc {
inline namespace v1 {

/// C++17 has no such types, so these hold the bits.
struct Float16 {
  std::uint16_t bits;
};
struct BFloat16 {
  std::uint16_t bits;
};

namespace detail {

template <>
constexpr tfc_dtype dtype_of<Float16>() {
  return TFC_FLOAT16;
}
template <>
constexpr tfc_dtype dtype_of<BFloat16>() {
  return TFC_BFLOAT16;
}

inline std::size_t count_of(const std::int64_t* shape, std::size_t rank) {
  std::size_t count = 1;
  for (std::size_t dim = 0; dim < rank; ++dim) count *= static_cast<std::size_t>(shape[dim]);
  return count;
}

inline std::string range_text(std::size_t least, std::size_t most) {
  return (least < most ? std::to_string(least) + ".." : "") + std::to_string(most);
}

inline std::string shape_text(const std::vector<std::string>& extents) {
  std::string text;
  for (const std::string& extent : extents) text += (text.empty() ? "" : "x") + extent;
  return text;
}

}  // namespace detail

/// A std::array that knows its shape. Its elements are in TensorFlow's row-major order.
template <class T, std::size_t... Extents>
struct Tensor : std::array<T, (Extents * ... * 1)> {
  static constexpr std::array<std::int64_t, sizeof...(Extents)> kShape = {Extents...};
  static constexpr std::array<std::int64_t, sizeof...(Extents)> kLeastShape = kShape;

  using std::array<T, (Extents * ... * 1)>::operator=;

  /// The element at one index for each dimension. The indices are not checked.
  T& operator()(decltype(Extents)... indices) { return (*this)[offset_of(indices...)]; }
  const T& operator()(decltype(Extents)... indices) const { return (*this)[offset_of(indices...)]; }

 private:
  static constexpr std::size_t offset_of(decltype(Extents)... indices) {
    std::size_t offset = 0;
    ((offset = offset * Extents + indices), ...);
    return offset;
  }
};

template <std::size_t Least, std::size_t Most>
struct Range {
  static constexpr std::size_t kLeast = Least;
  static constexpr std::size_t kMost = Most;
};

/// A tensor whose shape varies. It has room for the greatest, which is also its first.
template <class T, class... Ranges>
class RangedTensor {
 public:
  using value_type = T;  // NOLINT(readability-identifier-naming)
  using Shape = std::array<std::int64_t, sizeof...(Ranges)>;
  static constexpr Shape kShape = {Ranges::kMost...};
  static constexpr Shape kLeastShape = {Ranges::kLeast...};

  const Shape& shape() const noexcept { return shape_; }
  /// It moves no element. Out of range, it throws an Error and keeps its shape.
  void resize(std::remove_const_t<decltype(Ranges::kMost)>... extents) {
    if (((extents < Ranges::kLeast || extents > Ranges::kMost) || ...)) {
      throw Error(TFC_INVALID_ARGUMENT,
                  std::string("input '") + name_ + "' takes the shapes " +
                      detail::shape_text({detail::range_text(Ranges::kLeast, Ranges::kMost)...}) +
                      ", not " + detail::shape_text({std::to_string(extents)...}));
    }
    shape_ = {static_cast<std::int64_t>(extents)...};
  }

  std::size_t size() const noexcept { return detail::count_of(shape_.data(), shape_.size()); }
  bool empty() const noexcept { return size() == 0; }
  T* data() noexcept { return elements_.data(); }
  const T* data() const noexcept { return elements_.data(); }
  T* begin() noexcept { return data(); }
  const T* begin() const noexcept { return data(); }
  T* end() noexcept { return data() + size(); }
  const T* end() const noexcept { return data() + size(); }

  /// The indices are not checked.
  T& operator[](std::size_t index) { return elements_[index]; }
  const T& operator[](std::size_t index) const { return elements_[index]; }
  T& operator()(decltype(Ranges::kMost)... indices) { return elements_[offset_of(indices...)]; }
  const T& operator()(decltype(Ranges::kMost)... indices) const {
    return elements_[offset_of(indices...)];
  }

 private:
  friend class TypedContext;

  std::size_t offset_of(decltype(Ranges::kMost)... indices) const {
    std::size_t offset = 0;
    std::size_t dim = 0;
    ((offset = offset * static_cast<std::size_t>(shape_[dim++]) + indices), ...);
    return offset;
  }

  std::array<T, (Ranges::kMost * ... * 1)> elements_ = {};
  Shape shape_ = kShape;
  std::string name_;
};

/// A context whose plan has been checked against the types of a generated class.
class TypedContext {
 public:
  void run() {
    pass_shapes();
    context_.run();
    for (const Ranged& output : ranged_outputs_)
      context_.output_shape(output.index, output.shape, output.rank);
  }
  /// Generates the routines for the inputs' present shapes ahead of their first run.
  void prepare() {
    pass_shapes();
    context_.prepare();
  }
  void reset_state() { context_.reset_state(); }
  /// For a stream, after a signal's last frame: call it until it returns false. Each time that it
  /// returns true, it has run, and the outputs have one more frame of the signal's results.
  bool flush() {
    if (context_.end_signal() == 0) return false;
    run();
    return true;
  }

  /// To share its state, or to bind memory of your own in place of one of the class's tensors.
  Context& context() noexcept { return context_; }
  const Context& context() const noexcept { return context_; }

 protected:
  TypedContext(const Plan& plan, const std::string& entry, std::size_t input_count,
               const ContextOptions& options)
      : context_(plan, entry, options),
        inputs_(plan.inputs(entry)),
        outputs_(plan.outputs(entry)),
        state_(plan.state()) {
    if (inputs_.size() != input_count) refuse("it has another number of inputs");
  }

  template <class Array>
  void attach_input(const std::string& name, const Array& tensor) {
    expect<Array>("input", inputs_, name);
    context_.bind_input(name, tensor.data(), tensor.size());
  }
  template <class Array>
  void attach_output(const std::string& name, Array& tensor) {
    expect<Array>("output", outputs_, name);
    context_.bind_output(name, tensor.data(), tensor.size());
  }
  template <class T, class... Ranges>
  void attach_input(const std::string& name, RangedTensor<T, Ranges...>& tensor) {
    attach_input(name, std::as_const(tensor));
    tensor.name_ = name;
    ranged_inputs_.push_back(ranged(context_.input_index(name), tensor));
  }
  template <class T, class... Ranges>
  void attach_output(const std::string& name, RangedTensor<T, Ranges...>& tensor) {
    expect<RangedTensor<T, Ranges...>>("output", outputs_, name);
    context_.bind_output(name, tensor.data(), tensor.size());
    ranged_outputs_.push_back(ranged(context_.output_index(name), tensor));
  }
  template <class Array>
  void expect_state(const std::string& name) const {
    expect<Array>("state variable", state_, name);
  }

  /// Of a port that has been attached.
  const PortInfo& input_info(std::string_view name) const { return named(inputs_, name); }
  const PortInfo& output_info(std::string_view name) const { return named(outputs_, name); }

 private:
  static const PortInfo& named(const std::vector<PortInfo>& ports, std::string_view name) {
    return *std::find_if(ports.begin(), ports.end(),
                         [&](const PortInfo& port) { return port.name == name; });
  }

  /// A RangedTensor of the class's, without its type.
  struct Ranged {
    std::size_t index;
    const void* data;
    tfc_dtype dtype;
    std::int64_t* shape;
    std::size_t rank;
    /// The shape that the context knows.
    std::vector<std::int64_t> passed;
  };

  template <class Array>
  static Ranged ranged(std::size_t index, Array& tensor) {
    auto& shape = tensor.shape_;
    return {index,        tensor.data(), detail::dtype_of<typename Array::value_type>(),
            shape.data(), shape.size(),  {shape.begin(), shape.end()}};
  }

  void pass_shapes() {
    for (Ranged& input : ranged_inputs_) {
      if (std::equal(input.passed.begin(), input.passed.end(), input.shape)) continue;
      context_.set_input_shape(input.index, input.shape, input.rank);
      const std::size_t count = detail::count_of(input.shape, input.rank);
      if (input.dtype == TFC_STRING) {
        context_.bind_input(input.index, static_cast<const std::string_view*>(input.data), count);
      } else {
        context_.bind_input(input.index, input.data, count, input.dtype);
      }
      std::copy_n(input.shape, input.rank, input.passed.begin());
    }
  }

  [[noreturn]] static void refuse(const std::string& reason) {
    throw Error(TFC_INVALID_ARGUMENT, "the plan does not fit the generated header: " + reason +
                                          "; generate the header again and rebuild");
  }

  template <class Array>
  static void expect(const std::string& kind, const std::vector<PortInfo>& ports,
                     const std::string& name) {
    const auto is_same = [](const auto& a, const auto& b) {
      return std::equal(a.begin(), a.end(), b.begin(), b.end());
    };
    const std::string subject = kind + " '" + name + "'";
    for (const PortInfo& port : ports) {
      if (port.name != name) continue;
      if (port.dtype == detail::dtype_of<typename Array::value_type>() &&
          is_same(port.shape, Array::kShape) && is_same(port.least_shape, Array::kLeastShape)) {
        return;
      }
      refuse(subject + " has another dtype or shape");
    }
    refuse("it has no " + subject);
  }

  Context context_;
  std::vector<PortInfo> inputs_;
  std::vector<PortInfo> outputs_;
  std::vector<PortInfo> state_;
  std::vector<Ranged> ranged_inputs_;
  std::vector<Ranged> ranged_outputs_;
};

}  // namespace v1
}  // namespace tfc
