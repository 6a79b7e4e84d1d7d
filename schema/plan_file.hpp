// The container of a plan: a header, a FlatBuffer of plan.fbs for each variant, and the weights.
#pragma once

#include <array>
#include <functional>
#include <memory>

#include "schema/features.hpp"
#include "schema/layout.hpp"
#include "schema/plan_generated.h"
#include "schema/tag.hpp"
#include "support/buffer.hpp"
#include "support/file.hpp"

namespace tfc {

/// A variable's `initial` if it starts as zeros.
inline constexpr Int kStartsAsZeros = -1;
/// The least value of an entry's `end_variable` while the end of its signal is not known.
inline constexpr Int kEndIsUnknown = Int{1} << 59;

using schema::Control;
using schema::Space;
using Entry = schema::EntryT;
using Port = schema::PortT;
using StoredOperation = schema::StoredOperationT;
using StoredPlan = schema::StoredPlanT;
using StoredSize = schema::StoredSizeT;
using StoredStep = schema::StoredStepT;
using StoredTarget = schema::StoredTargetT;
using StoredTensor = schema::StoredTensorT;

inline constexpr std::uint32_t kFormatVersion = 1;
/// Of loops within loops. Each may also be within an `if`.
inline constexpr Int kMaxLoopDepth = 32;

/// Whether the tensor is a float32 weight that the file has in half the bytes.
inline bool is_narrowed(const StoredTensor& tensor) { return tensor.stored_dtype != DType::F32; }

struct PlanContents {
  /// One of the file's variants.
  StoredPlan plan;
  /// Points into the bytes that were read.
  Bytes weights;
  /// Differs between any two plans that differ.
  std::uint64_t content_hash = 0;
  /// The bytes that were read.
  Bytes file;
  /// Those of all the file's variants, the least first. Empty if it has only one.
  std::vector<StoredTarget> targets;
};

/// Picks one of several variants by their targets, and gives its number.
using VariantChooser = std::function<Int(std::span<const StoredTarget>)>;

/// The bytes of a plan file up to its weights, which follow them unchanged. `better` are the
/// variants beyond the least, the best last.
Buffer plan_file_prefix(const StoredPlan& plan, Bytes weights,
                        std::span<const StoredPlan> better = {});

/// The same with any bytes as the metadata, which are not checked.
Buffer plan_file_prefix(Bytes flatbuffer, Bytes weights, Bytes differences = {});

/// Whether the file starts as a plan does.
bool is_plan_file(Bytes file);

/// A private copy of a plan's file. Of any other file, which may be huge, it has only the start.
Buffer copy_of_plan_file(const std::string& path);

/// Checks the header, the checksums and the FlatBuffer's structure, and unpacks one variant: by
/// default the least.
PlanContents read_plan_file(Bytes file, bool checks_weights = true,
                            const VariantChooser& choose = {});

/// Refuses a plan for what it needs and this release lacks.
[[noreturn]] void fail_as_too_new(const StoredPlan& plan, std::string_view need);

/// The first one for an empty name.
const Entry& find_entry(const StoredPlan& plan, std::string_view name);

struct NamedShape {
  std::string_view name;
  Shape shape;
};

/// The first entry that takes all these inputs.
const Entry& find_entry(const StoredPlan& plan, const std::vector<NamedShape>& inputs);

std::unique_ptr<schema::StoredLayoutT> to_stored(const Layout& layout);
Layout layout_of(const StoredTensor& tensor);

/// TensorFlow's "x:0" is stored as "x".
inline std::string_view canonical_port_name(std::string_view name) {
  return name.ends_with(":0") ? name.substr(0, name.size() - 2) : name;
}

/// The first input that has a time axis. Null unless the entry is a stream.
const Port* first_streamed_input(const Entry& entry);
/// What the names of the variables begin with that tfc adds to make an entry a stream.
inline std::string stream_prefix(const std::string& entry) { return "stream/" + entry + "/"; }
bool is_of_a_stream(const StoredPlan& plan, const Port& variable);

/// The size that a tag of a validated entry stands for.
inline const StoredSize& size_behind(const Entry& entry, Int tag) {
  return *entry.sizes[tag - kFirstStoredTag];
}

/// The least and the greatest extents that a shape of the entry's can have.
struct ShapeBounds {
  Shape least;
  Shape most;

  ShapeBounds(const Entry& entry, const Shape& stored);
  bool contain(const Shape& shape) const;
};

/// "1..8x128".
std::string to_string(const ShapeBounds& bounds);
inline Type greatest_type(const Entry& entry, const Port& port) {
  return {port.dtype, ShapeBounds(entry, port.shape).most};
}
/// The port's type, as in "int32 1..8x128".
std::string type_text(const Entry& entry, const Port& port);
inline bool has_tags(const Ints& numbers) { return std::ranges::any_of(numbers, is_tag); }

// These have tags where sizes vary.
inline Type type_of(const Port& port) { return {port.dtype, port.shape}; }
inline Type type_of(const StoredTensor& tensor) { return {tensor.dtype, tensor.shape}; }

/// The kernel steps among `steps` and in their bodies, in the order in which they would run.
std::vector<const StoredStep*> kernel_steps(const std::vector<std::unique_ptr<StoredStep>>& steps);

}  // namespace tfc
