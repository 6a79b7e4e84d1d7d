// The C++17 API of libruntime: a header over <tfc/runtime.h>, which documents threads and
// ownership.
//
//   tfc::Plan plan("model.plan");
//   tfc::Context context(plan);
//   context.bind_input("x", image.data(), image.size());
//   context.bind_output("y", scores.data(), scores.size());
//   context.run();
#pragma once

#include <tfc/runtime.h>

#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

namespace tfc {
inline namespace v1 {

/// What every failure throws.
class Error : public std::runtime_error {
 public:
  Error(tfc_status status, const std::string& message)
      : std::runtime_error(message), status_(status) {}
  tfc_status status() const noexcept { return status_; }

 private:
  tfc_status status_;
};

namespace detail {

inline void check(tfc_status status) {
  if (status != TFC_OK) throw Error(status, tfc_last_error());
}

template <class T>
constexpr tfc_dtype dtype_of() {
  static_assert(std::is_integral_v<T> || std::is_same_v<T, float> || std::is_same_v<T, double>,
                "bind other element types with an explicit tfc_dtype");
  if constexpr (std::is_same_v<T, bool>) return TFC_BOOL;
  if constexpr (std::is_floating_point_v<T>) return sizeof(T) == 4 ? TFC_FLOAT32 : TFC_FLOAT64;
  constexpr int kWidth = sizeof(T) == 8 ? 3 : sizeof(T) / 2;
  return static_cast<tfc_dtype>((std::is_signed_v<T> ? TFC_INT8 : TFC_UINT8) + kWidth);
}

}  // namespace detail

struct PortInfo {
  std::string name;
  tfc_dtype dtype = TFC_FLOAT32;
  std::vector<std::int64_t> shape;
  std::size_t count = 0;
};

struct PlanOptions {
  /// 0 is the count that the plan was compiled for, capped by the usable cores.
  std::size_t threads = 0;
};

/// A loaded plan. Copies share it.
class Plan {
 public:
  explicit Plan(const std::string& path, const PlanOptions& options = {}) {
    const tfc_plan_options settings{sizeof settings, options.threads};
    tfc_plan* plan = nullptr;
    detail::check(tfc_plan_load(path.c_str(), &settings, &plan));
    handle_.reset(plan, tfc_plan_destroy);
  }

  std::vector<std::string> entries() const {
    std::vector<std::string> names;
    while (const char* name = tfc_plan_entry(handle(), names.size())) names.emplace_back(name);
    return names;
  }
  /// An empty `entry` is the first.
  std::vector<PortInfo> inputs(const std::string& entry = {}) const {
    return ports(tfc_plan_input, entry);
  }
  std::vector<PortInfo> outputs(const std::string& entry = {}) const {
    return ports(tfc_plan_output, entry);
  }
  std::string note() const { return tfc_plan_note(handle()); }
  const tfc_plan* handle() const noexcept { return handle_.get(); }

 private:
  std::vector<PortInfo> ports(decltype(tfc_plan_input) port_at, const std::string& entry) const {
    std::vector<PortInfo> all;
    while (const tfc_port* port = port_at(handle(), entry.c_str(), all.size())) {
      all.push_back(
          {port->name, port->dtype, {port->shape, port->shape + port->rank}, port->count});
    }
    return all;
  }

  std::shared_ptr<tfc_plan> handle_;
};

/// The working memory and the bindings of one entry. It keeps its plan alive.
class Context {
 public:
  explicit Context(const Plan& plan, const std::string& entry = {}) {
    const tfc_context_options settings{sizeof settings, entry.c_str()};
    tfc_context* context = nullptr;
    detail::check(tfc_context_create(plan.handle(), &settings, &context));
    handle_.reset(context);
  }

  std::size_t input_index(const std::string& name) const {
    return find(tfc_context_find_input, name);
  }
  std::size_t output_index(const std::string& name) const {
    return find(tfc_context_find_output, name);
  }

  /// `count` is in elements. It and the element type are checked against the plan.
  template <class T>
  void bind_input(std::size_t index, const T* data, std::size_t count,
                  tfc_dtype dtype = detail::dtype_of<T>()) {
    detail::check(tfc_context_bind_input(handle(), index, data, dtype, count));
  }
  template <class T>
  void bind_input(const std::string& name, const T* data, std::size_t count,
                  tfc_dtype dtype = detail::dtype_of<T>()) {
    bind_input(input_index(name), data, count, dtype);
  }
  template <class T>
  void bind_output(std::size_t index, T* data, std::size_t count,
                   tfc_dtype dtype = detail::dtype_of<T>()) {
    detail::check(tfc_context_bind_output(handle(), index, data, dtype, count));
  }
  template <class T>
  void bind_output(const std::string& name, T* data, std::size_t count,
                   tfc_dtype dtype = detail::dtype_of<T>()) {
    bind_output(output_index(name), data, count, dtype);
  }

  // NOLINTNEXTLINE(readability-make-member-function-const): it writes the outputs
  void run() { detail::check(tfc_context_run(handle())); }
  tfc_context* handle() const noexcept { return handle_.get(); }

 private:
  std::size_t find(decltype(tfc_context_find_input) find_port, const std::string& name) const {
    std::size_t index = 0;
    detail::check(find_port(handle(), name.c_str(), &index));
    return index;
  }

  struct Destroy {
    void operator()(tfc_context* context) const noexcept { tfc_context_destroy(context); }
  };
  std::unique_ptr<tfc_context, Destroy> handle_;
};

}  // namespace v1
}  // namespace tfc
