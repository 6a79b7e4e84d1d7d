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

#include <complex>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tfc/string_views.hpp>
#include <type_traits>
#include <utility>
#include <vector>

namespace tfc {  // NOLINT(modernize-concat-nested-namespaces): that needs C++20.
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
  static_assert(std::is_integral_v<T> || std::is_same_v<T, std::complex<float>> ||
                    std::is_same_v<T, float> || std::is_same_v<T, double>,
                "bind other element types with an explicit tfc_dtype");
  if constexpr (std::is_same_v<T, std::complex<float>>) return TFC_COMPLEX64;
  if constexpr (std::is_same_v<T, bool>) return TFC_BOOL;
  if constexpr (std::is_floating_point_v<T>) return sizeof(T) == 4 ? TFC_FLOAT32 : TFC_FLOAT64;
  constexpr int kWidth = sizeof(T) == 8 ? 3 : sizeof(T) / 2;
  return static_cast<tfc_dtype>((std::is_signed_v<T> ? TFC_INT8 : TFC_UINT8) + kWidth);
}
template <>
constexpr tfc_dtype dtype_of<tfc_string>() {
  return TFC_STRING;
}
template <>
constexpr tfc_dtype dtype_of<std::string_view>() {
  return TFC_STRING;
}

}  // namespace detail

/// See tfc_port.
struct PortInfo {
  std::string name;
  tfc_dtype dtype = TFC_FLOAT32;
  std::vector<std::int64_t> shape;
  std::size_t count = 0;
  // NOLINTNEXTLINE(readability-redundant-member-init): a list of values may leave it out
  std::vector<std::int64_t> least_shape = {};
  float scale = 0;
  std::int64_t zero_point = 0;
  std::size_t string_bytes = 0;
  std::int64_t time_axis = -1;
  std::int64_t rate = 0;
  std::int64_t delay = 0;
  std::int64_t tail = 0;
  std::int64_t window = 0;
};

/// See tfc_plan_options and tfc_load_flag.
struct PlanOptions {
  std::size_t threads = 0;
  bool copy = false;
  bool skip_weight_checksum = false;
  bool forbid_repacking = false;
  std::size_t max_bytes = 0;
  bool without_onednn = false;
  bool map = false;
  // NOLINTNEXTLINE(readability-redundant-member-init): a list of values may leave it out
  std::string max_isa = {};
};

/// A loaded plan. Copies share it.
class Plan {
 public:
  explicit Plan(const std::string& path, const PlanOptions& options = {}) {
    const tfc_plan_options settings = settings_of(options);
    tfc_plan* plan = nullptr;
    detail::check(tfc_plan_load(path.c_str(), &settings, &plan));
    handle_.reset(plan, tfc_plan_destroy);
  }

  /// Unless it is copied, the memory must be aligned to TFC_ALIGNMENT and outlive all use of it.
  static Plan from_memory(const void* data, std::size_t size, const PlanOptions& options = {}) {
    const tfc_plan_options settings = settings_of(options);
    tfc_plan* plan = nullptr;
    detail::check(tfc_plan_load_memory(data, size, &settings, &plan));
    return Plan(std::shared_ptr<tfc_plan>(plan, tfc_plan_destroy));
  }

  const tfc_info& info() const { return *tfc_plan_info(handle()); }

  /// The first entry whose input `input` takes this shape.
  std::string entry_for(const std::string& input, const std::vector<std::int64_t>& shape) const {
    const char* entry = nullptr;
    detail::check(tfc_plan_find_entry(handle(), input.c_str(), shape.data(), shape.size(), &entry));
    return entry;
  }

  /// The working memory of one context.
  std::size_t arena_bytes(const std::string& entry = {}) const {
    std::size_t bytes = 0;
    detail::check(tfc_plan_arena_bytes(handle(), entry.c_str(), &bytes));
    return bytes;
  }

  /// Whether requests may be joined into one batch. See tfc_plan_has_independent_rows.
  bool has_independent_rows(const std::string& entry = {}) const {
    int has = 0;
    detail::check(tfc_plan_has_independent_rows(handle(), entry.c_str(), &has));
    return has != 0;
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
  std::vector<PortInfo> state() const {
    return ports([](const tfc_plan* plan, const char*,
                    std::size_t index) { return tfc_plan_state(plan, index); },
                 {});
  }

  std::string note() const { return tfc_plan_note(handle()); }
  const tfc_plan* handle() const noexcept { return handle_.get(); }

 private:
  explicit Plan(std::shared_ptr<tfc_plan> handle) : handle_(std::move(handle)) {}

  static tfc_plan_options settings_of(const PlanOptions& options) {
    const auto flag = [](bool is_set, std::size_t bit) { return is_set ? bit : 0; };
    return {sizeof(tfc_plan_options), options.threads,
            flag(options.copy, TFC_LOAD_COPY) |
                flag(options.skip_weight_checksum, TFC_LOAD_SKIP_WEIGHT_CHECKSUM) |
                flag(options.forbid_repacking, TFC_LOAD_FORBID_REPACKING) |
                flag(options.without_onednn, TFC_LOAD_WITHOUT_ONEDNN) |
                flag(options.map, TFC_LOAD_MAP),
            options.max_bytes, options.max_isa.empty() ? nullptr : options.max_isa.c_str()};
  }

  std::vector<PortInfo> ports(decltype(tfc_plan_input) port_at, const std::string& entry) const {
    std::vector<PortInfo> all;
    while (const tfc_port* port = port_at(handle(), entry.c_str(), all.size())) {
      all.push_back({port->name,
                     port->dtype,
                     {port->shape, port->shape + port->rank},
                     port->count,
                     {port->least_shape, port->least_shape + port->rank},
                     port->scale,
                     port->zero_point,
                     port->string_bytes,
                     port->time_axis,
                     port->rate,
                     port->delay,
                     port->tail,
                     port->window});
    }
    return all;
  }

  std::shared_ptr<tfc_plan> handle_;
};

/// A state outside any context, to swap into one. It starts as the model was saved.
class State {
 public:
  explicit State(const Plan& plan) {
    tfc_state* state = nullptr;
    detail::check(tfc_state_create(plan.handle(), &state));
    handle_.reset(state);
  }

  tfc_state* handle() const noexcept { return handle_.get(); }

 private:
  struct Destroy {
    void operator()(tfc_state* state) const noexcept { tfc_state_destroy(state); }
  };
  std::unique_ptr<tfc_state, Destroy> handle_;
};

class Context;

/// See tfc_context_options.
struct ContextOptions {
  std::size_t max_iterations = 0;
  void* arena = nullptr;
  std::size_t arena_bytes = 0;
  const Context* shares_state_with = nullptr;
  bool real_time = false;
  tfc_run_tasks run_tasks = nullptr;
  void* pool = nullptr;
  std::size_t cache_bytes = 0;
};

/// The working memory, the bindings and the state of one entry. It keeps its plan alive.
class Context {
 public:
  /// An empty `entry` is the first.
  explicit Context(const Plan& plan, const std::string& entry = {},
                   const ContextOptions& options = {}) {
    const Context* other = options.shares_state_with;
    const tfc_context_options settings{sizeof settings,
                                       entry.c_str(),
                                       options.max_iterations,
                                       options.arena,
                                       options.arena_bytes,
                                       other != nullptr ? other->handle() : nullptr,
                                       options.real_time ? std::size_t{TFC_CONTEXT_REAL_TIME} : 0,
                                       options.run_tasks,
                                       options.pool,
                                       options.cache_bytes};
    tfc_context* context = nullptr;
    detail::check(tfc_context_create(plan.handle(), &settings, &context));
    handle_.reset(context);
    while (const tfc_port* port = tfc_plan_input(plan.handle(), entry.c_str(), inputs_.size()))
      inputs_.emplace_back(*port, inputs_.size());
    while (const tfc_port* port = tfc_plan_output(plan.handle(), entry.c_str(), outputs_.size()))
      outputs_.emplace_back(*port, outputs_.size());
  }

  std::size_t input_index(const std::string& name) const {
    return find(tfc_context_find_input, name);
  }
  std::size_t output_index(const std::string& name) const {
    return find(tfc_context_find_output, name);
  }

  /// `count` is in elements. It and the element type are checked against the plan. Strings are
  /// std::string_view or tfc_string. Each `run` reads an input's views anew, and sets an output's.
  template <class T>
  void bind_input(std::size_t index, const T* data, std::size_t count,
                  tfc_dtype dtype = detail::dtype_of<T>()) {
    if constexpr (std::is_same_v<T, std::string_view>) {
      if (dtype == TFC_STRING && index < inputs_.size())
        return detail::check(inputs_[index].bind_input(handle(), data, count));
    }
    detail::check(tfc_context_bind_input(handle(), index, data, dtype, count));
    inputs_[index].forget();
  }
  template <class T>
  void bind_input(const std::string& name, const T* data, std::size_t count,
                  tfc_dtype dtype = detail::dtype_of<T>()) {
    bind_input(input_index(name), data, count, dtype);
  }
  template <class T>
  void bind_output(std::size_t index, T* data, std::size_t count,
                   tfc_dtype dtype = detail::dtype_of<T>()) {
    if constexpr (std::is_same_v<T, std::string_view>) {
      if (dtype == TFC_STRING && index < outputs_.size())
        return detail::check(outputs_[index].bind_output(handle(), data, count));
    }
    detail::check(tfc_context_bind_output(handle(), index, data, dtype, count));
    outputs_[index].forget();
  }
  template <class T>
  void bind_output(const std::string& name, T* data, std::size_t count,
                   tfc_dtype dtype = detail::dtype_of<T>()) {
    bind_output(output_index(name), data, count, dtype);
  }

  // NOLINTBEGIN(readability-make-member-function-const): they change the context
  /// For a ranged input. Unlike the vector, the pointer needs no allocation.
  void set_input_shape(std::size_t index, const std::int64_t* shape, std::size_t rank) {
    detail::check(tfc_context_set_input_shape(handle(), index, shape, rank));
  }
  void set_input_shape(const std::string& name, const std::vector<std::int64_t>& shape) {
    set_input_shape(input_index(name), shape.data(), shape.size());
  }
  /// That of the last run. See tfc_context_output_shape.
  void output_shape(std::size_t index, std::int64_t* shape, std::size_t rank) {
    detail::check(tfc_context_output_shape(handle(), index, shape, rank));
  }
  std::vector<std::int64_t> output_shape(const std::string& name) {
    const std::size_t index = output_index(name);
    std::vector<std::int64_t> shape(outputs_[index].rank());
    output_shape(index, shape.data(), shape.size());
    return shape;
  }
  /// Generates the routines for the inputs' present shapes ahead of their first run.
  void prepare() { detail::check(tfc_context_prepare(handle())); }
  // NOLINTEND(readability-make-member-function-const)

  void run() {
    for (detail::StringViews& input : inputs_) input.pass_input();
    detail::check(tfc_context_run(handle()));
    for (detail::StringViews& output : outputs_) detail::check(output.fetch_output(handle()));
  }
  /// From any thread: makes the run that is under way throw an Error with TFC_CANCELLED.
  void cancel() const noexcept { tfc_context_cancel(handle()); }

  template <class T>
  void read_state(const std::string& name, T* data, std::size_t count,
                  tfc_dtype dtype = detail::dtype_of<T>()) const {
    detail::check(
        tfc_context_read_state(handle(), find(tfc_context_find_state, name), data, dtype, count));
  }
  template <class T>
  void write_state(const std::string& name, const T* data, std::size_t count,
                   tfc_dtype dtype = detail::dtype_of<T>()) {
    detail::check(
        tfc_context_write_state(handle(), find(tfc_context_find_state, name), data, dtype, count));
  }
  // NOLINTNEXTLINE(readability-make-member-function-const): it writes the state
  void reset_state() { detail::check(tfc_context_reset_state(handle())); }
  /// For a stream: its signal ends after so many more items. Returns those that must still be run.
  /// See tfc_context_end_signal.
  // NOLINTNEXTLINE(readability-make-member-function-const): it writes the state
  std::int64_t end_signal(std::int64_t items = 0) {
    std::int64_t to_run = 0;
    detail::check(tfc_context_end_signal(handle(), items, &to_run));
    return to_run;
  }
  /// Exchanges the two states in constant time. See tfc_context_swap_state.
  // NOLINTNEXTLINE(readability-make-member-function-const): it changes the state
  void swap_state(State& state) { detail::check(tfc_context_swap_state(handle(), state.handle())); }
  /// Copies this context's state over `state`.
  void save_state(State& state) const {
    detail::check(tfc_context_save_state(handle(), state.handle()));
  }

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
  /// One for each port.
  std::vector<detail::StringViews> inputs_;
  std::vector<detail::StringViews> outputs_;
};

}  // namespace v1
}  // namespace tfc
