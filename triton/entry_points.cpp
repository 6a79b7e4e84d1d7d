// What Triton calls. No exception crosses these.

#include "support/failure.hpp"
#include "triton/instance.hpp"

namespace tfc::triton {
namespace {

template <class Action>
ErrorHandle* guarded(const Action& action) noexcept {
  return error_of(action).release();
}

// These two return null for a model or an instance that failed to load.
Model* model_of(ModelHandle* handle) {
  void* state = nullptr;
  check(TRITONBACKEND_ModelState(handle, &state));
  return static_cast<Model*>(state);
}

Instance* instance_of(InstanceHandle* handle) {
  void* state = nullptr;
  check(TRITONBACKEND_ModelInstanceState(handle, &state));
  return static_cast<Instance*>(state);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): Triton's names
#pragma GCC visibility push(default)
extern "C" {

ErrorHandle* TRITONBACKEND_Initialize(BackendHandle* /*backend*/) {
  return guarded([] {
    std::uint32_t major = 0;
    std::uint32_t minor = 0;
    check(TRITONBACKEND_ApiVersion(&major, &minor));
    require(major == kApiMajorVersion,
            "tfc {} needs version {} of Triton's back-end API, but this server has {}.{}",
            tfc_version(), kApiMajorVersion, major, minor);
  });
}

/// Left alone, Triton would make an instance for each GPU.
ErrorHandle* TRITONBACKEND_GetBackendAttribute(BackendHandle* /*backend*/,
                                               AttributesHandle* attributes) {
  return TRITONBACKEND_BackendAttributeAddPreferredInstanceGroup(attributes, InstanceKind::kCpu, 0,
                                                                 nullptr, 0);
}

ErrorHandle* TRITONBACKEND_ModelInitialize(ModelHandle* handle) {
  return guarded([&] {
    auto model = std::make_unique<Model>(load_model(handle));
    check(TRITONBACKEND_ModelSetState(handle, model.get()));
    std::ignore = model.release();
  });
}

ErrorHandle* TRITONBACKEND_ModelFinalize(ModelHandle* handle) {
  return guarded([&] { delete model_of(handle); });
}

/// An instance of any kind runs on the CPU. On a host with a GPU, Triton gives the kind GPU to an
/// instance_group that names none, before the back end sees it.
ErrorHandle* TRITONBACKEND_ModelInstanceInitialize(InstanceHandle* handle) {
  return guarded([&] {
    ModelHandle* model = nullptr;
    check(TRITONBACKEND_ModelInstanceModel(handle, &model));
    note_new_instance(*model_of(model));
    auto instance = std::make_unique<Instance>(handle, *model_of(model));
    check(TRITONBACKEND_ModelInstanceSetState(handle, instance.get()));
    std::ignore = instance.release();
  });
}

ErrorHandle* TRITONBACKEND_ModelInstanceFinalize(InstanceHandle* handle) {
  return guarded([&] { delete instance_of(handle); });
}

/// After an error, the requests are Triton's again.
ErrorHandle* TRITONBACKEND_ModelInstanceExecute(InstanceHandle* handle, RequestHandle** requests,
                                                std::uint32_t count) {
  return guarded([&] { instance_of(handle)->execute({requests, count}); });
}
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)

}  // namespace tfc::triton
