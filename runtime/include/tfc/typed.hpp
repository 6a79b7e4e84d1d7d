// What the classes that `tfc compile --header` generates are made of.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <tfc/runtime.hpp>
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

}  // namespace detail

/// A std::array that knows its shape. Its elements are in TensorFlow's row-major order.
template <class T, std::size_t... Extents>
struct Tensor : std::array<T, (Extents * ... * 1)> {
  static constexpr std::array<std::int64_t, sizeof...(Extents)> kShape = {Extents...};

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

/// A context whose plan has been checked against the types of a generated class.
class TypedContext {
 public:
  void run() { context_.run(); }
  void reset_state() { context_.reset_state(); }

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
  template <class Array>
  void expect_state(const std::string& name) const {
    expect<Array>("state variable", state_, name);
  }

 private:
  [[noreturn]] static void refuse(const std::string& reason) {
    throw Error(TFC_INVALID_ARGUMENT, "the plan does not fit the generated header: " + reason +
                                          "; generate the header again and rebuild");
  }

  template <class Array>
  static void expect(const std::string& kind, const std::vector<PortInfo>& ports,
                     const std::string& name) {
    const std::string subject = kind + " '" + name + "'";
    for (const PortInfo& port : ports) {
      if (port.name != name) continue;
      if (port.dtype == detail::dtype_of<typename Array::value_type>() &&
          port.shape == std::vector<std::int64_t>(Array::kShape.begin(), Array::kShape.end())) {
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
};

}  // namespace v1
}  // namespace tfc
