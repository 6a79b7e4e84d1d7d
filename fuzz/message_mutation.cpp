#include "fuzz/message_mutation.hpp"

#include <google/protobuf/text_format.h>

#include <cstring>
#include <ranges>

#include "compiler/frontends/tensorflow/ops/op_table.hpp"
#include "fuzz/target.hpp"

namespace tfc::fuzz {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::Reflection;
using Nodes = google::protobuf::RepeatedPtrField<proto::NodeDef>;

/// One value of a field.
struct Site {
  Message* message;
  const FieldDescriptor* field;
  int index;

  const Reflection& reflection() const { return *message->GetReflection(); }
  Message& child() const {
    return field->is_repeated() ? *reflection().MutableRepeatedMessage(message, field, index)
                                : *reflection().MutableMessage(message, field);
  }
  std::string string() const {
    return field->is_repeated() ? reflection().GetRepeatedString(*message, field, index)
                                : reflection().GetString(*message, field);
  }
  /// `set` is for a single field; the others are for a repeated one, where index -1 appends.
  template <class Set, class SetAt, class Add, class T>
  void store(Set set, SetAt set_at, Add add, const T& value) const {
    if (!field->is_repeated()) return (reflection().*set)(message, field, value);
    if (index < 0) return (reflection().*add)(message, field, value);
    (reflection().*set_at)(message, field, index, value);
  }
};

/// Long lists of numbers count as short ones, or weights would get all the changes.
void collect(Message& message, std::vector<Site>& sites) {
  constexpr int kMostNumbers = 8;
  std::vector<const FieldDescriptor*> fields;
  message.GetReflection()->ListFields(message, &fields);
  for (const FieldDescriptor* field : fields) {
    int count = field->is_repeated() ? message.GetReflection()->FieldSize(message, field) : 1;
    if (field->is_packable()) count = std::min(count, kMostNumbers);
    for (int index = 0; index < count; ++index) {
      const Site site = sites.emplace_back(&message, field, index);
      if (field->message_type() != nullptr) collect(site.child(), sites);
    }
  }
}

std::string_view any_op(Dice& dice) {
  static const std::vector<std::string_view> kOps = [] {
    std::vector<std::string_view> ops;
    for (const tf::OpFamily& family : tf::op_families()) {
      for (const tf::OpRow& row : family.rows) ops.append_range(row.ops);
    }
    return ops;
  }();
  return dice.among(kOps);
}

class MessageMutator {
 public:
  MessageMutator(Message& root, Dice& dice) : root_(&root), dice_(&dice) { collect(root, sites_); }

  void mutate() {
    if (sites_.empty()) return add_field(*root_);
    Site site = dice_->among(sites_);
    // Numbers are few, and matter most.
    for (Int tries = dice_->below(12); tries > 0 && !is_number(site); --tries) {
      site = dice_->among(sites_);
    }
    switch (dice_->below(12)) {
      case 0: return add_field(*site.message);
      case 1: return remove(site);
      case 2: site.index = -1; [[fallthrough]];
      default: change(site);
    }
  }

 private:
  static bool is_number(const Site& site) {
    return (site.field->cpp_type() != FieldDescriptor::CPPTYPE_MESSAGE &&
            site.field->cpp_type() != FieldDescriptor::CPPTYPE_STRING) ||
           site.field->name() == "tensor_content";
  }

  void add_field(Message& message) {
    const auto& type = *message.GetDescriptor();
    change({&message, type.field(static_cast<int>(dice_->below(type.field_count()))), -1});
  }

  static void remove(const Site& site) {
    const auto& [message, field, index] = site;
    if (!field->is_repeated()) return site.reflection().ClearField(message, field);
    site.reflection().SwapElements(message, field, index,
                                   site.reflection().FieldSize(*message, field) - 1);
    site.reflection().RemoveLast(message, field);
  }

  /// Any value of the same field, or null.
  const Site* peer_of(const Site& site) {
    std::vector<const Site*> peers;
    for (const Site& other : sites_) {
      if (other.field == site.field) peers.push_back(&other);
    }
    return peers.empty() ? nullptr : dice_->among(peers);
  }

  /// Making one member of a oneof destroys the other, with all the sites in it.
  void change_child(const Site& site) {
    const Site* peer = peer_of(site);
    const std::string copied = peer != nullptr ? peer->child().SerializeAsString() : "";
    const bool appends = site.field->is_repeated() && site.index < 0;
    Message& child =
        appends ? *site.reflection().AddMessage(site.message, site.field) : site.child();
    if (peer != nullptr) {
      std::ignore = child.ParseFromString(copied);
      return;
    }
    sites_.clear();
    collect(*root_, sites_);
    add_field(child);
  }

  std::string changed_string(const Site& site) {
    if (site.field->name() == "op") return std::string(any_op(*dice_));
    std::string old = site.index < 0 ? "" : site.string();
    if (site.field->name() == "tensor_content" && old.size() >= sizeof(std::int32_t)) {
      char* word = &old[sizeof(std::int32_t) * dice_->below(std::ssize(old) / 4)];
      std::int32_t number = 0;
      std::memcpy(&number, word, sizeof number);
      number = dice_->one_in(6) ? std::bit_cast<std::int32_t>(static_cast<float>(dice_->real()))
                                : static_cast<std::int32_t>(dice_->integer(number));
      std::memcpy(word, &number, sizeof number);
      return old;
    }
    const Site* peer = peer_of(site);
    return peer == nullptr || dice_->one_in(3) ? mutated_bytes(old) : peer->string();
  }

  Int changed_integer(const Site& site) {
    const auto& [message, field, index] = site;
    if (index < 0 || field->cpp_type() != FieldDescriptor::CPPTYPE_INT64) return dice_->integer(1);
    return dice_->integer(field->is_repeated()
                              ? site.reflection().GetRepeatedInt64(*message, field, index)
                              : site.reflection().GetInt64(*message, field));
  }

  void change(const Site& site) {
    using R = Reflection;
    const Int integer = changed_integer(site);
    switch (site.field->cpp_type()) {
      case FieldDescriptor::CPPTYPE_MESSAGE: return change_child(site);
      case FieldDescriptor::CPPTYPE_STRING:
        return site.store(
            static_cast<void (R::*)(Message*, const FieldDescriptor*, std::string) const>(
                &R::SetString),
            &R::SetRepeatedString, &R::AddString, changed_string(site));
      case FieldDescriptor::CPPTYPE_INT32:
        return site.store(&R::SetInt32, &R::SetRepeatedInt32, &R::AddInt32, integer);
      case FieldDescriptor::CPPTYPE_INT64:
        return site.store(&R::SetInt64, &R::SetRepeatedInt64, &R::AddInt64, integer);
      case FieldDescriptor::CPPTYPE_UINT32:
        return site.store(&R::SetUInt32, &R::SetRepeatedUInt32, &R::AddUInt32, integer);
      case FieldDescriptor::CPPTYPE_UINT64:
        return site.store(&R::SetUInt64, &R::SetRepeatedUInt64, &R::AddUInt64, integer);
      case FieldDescriptor::CPPTYPE_DOUBLE:
        return site.store(&R::SetDouble, &R::SetRepeatedDouble, &R::AddDouble, dice_->real());
      case FieldDescriptor::CPPTYPE_FLOAT:
        return site.store(&R::SetFloat, &R::SetRepeatedFloat, &R::AddFloat, dice_->real());
      case FieldDescriptor::CPPTYPE_BOOL:
        return site.store(&R::SetBool, &R::SetRepeatedBool, &R::AddBool, dice_->one_in(2));
      case FieldDescriptor::CPPTYPE_ENUM:
        return site.store(&R::SetEnumValue, &R::SetRepeatedEnumValue, &R::AddEnumValue,
                          dice_->below(proto::DataType_ARRAYSIZE + 1));
    }
  }

  Message* root_;
  Dice* dice_;
  std::vector<Site> sites_;
};

void rewire(proto::NodeDef& node, const Nodes& nodes, Dice& dice) {
  std::string source = dice.among(nodes).name();
  if (dice.one_in(6)) source = dice.one_in(2) ? "^" + source : text("{}:{}", source, dice.below(4));
  const bool adds = node.input().empty() || dice.one_in(8);
  (adds ? *node.add_input() : dice.among(*node.mutable_input())) = source;
}

/// A copy of a node, with another name, and perhaps another op or input.
void add_node(Nodes& nodes, Dice& dice) {
  proto::NodeDef node = dice.among(nodes);
  if (dice.one_in(2)) {
    node.set_op(any_op(dice));
    if (dice.one_in(2)) node.clear_attr();
  }
  rewire(node, nodes, dice);
  node.set_name(text("n{}", dice.below(1000)));
  nodes.Add(std::move(node));
}

/// Calls `change` with the type and the shape in each attribute. A constant that it changes is cut
/// to one value, which fills any shape.
void change_types(Nodes& nodes,
                  const std::function<void(proto::DataType&, proto::TensorShapeProto&)>& change) {
  for (proto::NodeDef& node : nodes) {
    for (auto& attribute : *node.mutable_attr()) {
      proto::AttrValue& value = *attribute.mutable_value();
      proto::DataType dtype = value.has_tensor() ? value.tensor().dtype() : value.type();
      proto::TensorShapeProto shape =
          value.has_tensor() ? value.tensor().tensor_shape() : value.shape();
      const std::pair before(dtype, shape.SerializeAsString());
      change(dtype, shape);
      if (before == std::pair(dtype, shape.SerializeAsString())) continue;
      if (value.has_type()) value.set_type(dtype);
      if (value.has_shape()) *value.mutable_shape() = shape;
      if (!value.has_tensor()) continue;
      proto::TensorProto& tensor = *value.mutable_tensor();
      tensor.Clear();
      tensor.set_dtype(dtype);
      *tensor.mutable_tensor_shape() = shape;
      tensor.add_float_val(1);
      tensor.add_int_val(1);
    }
  }
}

void change_extents(Nodes& nodes, Dice& dice) {
  Ints extents = {1};
  change_types(nodes, [&](proto::DataType&, proto::TensorShapeProto& shape) {
    for (const auto& dim : shape.dim()) extents.push_back(dim.size());
  });
  const Int old = dice.among(extents);
  const Int now = dice.one_in(4) ? 0 : dice.integer(old);
  change_types(nodes, [&](proto::DataType&, proto::TensorShapeProto& shape) {
    for (auto& dim : *shape.mutable_dim()) dim.set_size(dim.size() == old ? now : dim.size());
  });
}

void change_dtypes(Nodes& nodes, Dice& dice) {
  const proto::DataType old = dice.one_in(3) ? proto::DT_INT32 : proto::DT_FLOAT;
  const auto now = static_cast<proto::DataType>(dice.below(proto::DataType_ARRAYSIZE));
  change_types(nodes, [&](proto::DataType& dtype, proto::TensorShapeProto&) {
    if (dtype == old) dtype = now;
  });
}

}  // namespace

void mutate_message(Message& root, Dice& dice) { MessageMutator(root, dice).mutate(); }

void mutate_graph(proto::GraphDef& graph, Dice& dice) {
  const bool is_in_function = !graph.library().function().empty() && !dice.one_in(4);
  Nodes& nodes = is_in_function
                     ? *dice.among(*graph.mutable_library()->mutable_function()).mutable_node_def()
                     : *graph.mutable_node();
  if (nodes.empty()) return mutate_message(graph, dice);
  proto::NodeDef& node = dice.among(nodes);
  switch (dice.below(12)) {
    case 0:
    case 1: return rewire(node, nodes, dice);
    case 2: return add_node(nodes, dice);
    case 3: return node.set_op(any_op(dice));
    case 4: return change_extents(nodes, dice);
    case 5: return change_dtypes(nodes, dice);
    case 6:
    case 7: return mutate_message(node, dice);
    default: return mutate_message(graph, dice);
  }
}

std::string serialized(const Message& message, Dice& dice) {
  std::string bytes = message.SerializeAsString();
  if (!dice.one_in(16)) return bytes;
  if (dice.one_in(2)) std::ignore = google::protobuf::TextFormat::PrintToString(message, &bytes);
  return mutated_bytes(bytes);
}

}  // namespace tfc::fuzz
