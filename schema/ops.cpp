#include "schema/ops.hpp"

#include <tuple>

namespace tfc {
namespace {

template <class Attributes>
constexpr int kFieldCount = requires { Attributes{{}, {}, {}, {}}; } ? 4
                            : requires { Attributes{{}, {}, {}}; }   ? 3
                            : requires { Attributes{{}, {}}; }       ? 2
                                                                     : 1;

/// References to the fields of an op, which must have exactly as many as `Attributes`.
template <SizedOp Attributes>
auto fields_of(auto& op) {
  if constexpr (kFieldCount<Attributes> == 1) {
    auto& [a] = op;
    return std::tie(a);
  } else if constexpr (kFieldCount<Attributes> == 2) {
    auto& [a, b] = op;
    return std::tie(a, b);
  } else if constexpr (kFieldCount<Attributes> == 3) {
    auto& [a, b, c] = op;
    return std::tie(a, b, c);
  } else {
    auto& [a, b, c, d] = op;
    return std::tie(a, b, c, d);
  }
}

auto stored_field(const auto& field) {
  if constexpr (requires { field.fixed(); }) {
    return field.fixed();
  } else {
    return field;
  }
}

/// Calls `visit` with each Dim in an op, or in one of its fields.
template <class Part>
void for_each_size(Part& part, const auto& visit) {
  using Plain = std::remove_const_t<Part>;
  if constexpr (SizedOp<Plain>) {
    std::apply([&](auto&... fields) { (for_each_size(fields, visit), ...); },
               fields_of<Plain>(part));
  } else if constexpr (std::is_same_v<Plain, SymbolicWindow>) {
    for (auto& axis : part) {
      visit(axis.input);
      visit(axis.pad_before);
      visit(axis.pad_after);
    }
  } else if constexpr (std::is_same_v<Plain, Dims>) {
    for (auto& size : part) visit(size);
  } else if constexpr (std::is_same_v<Plain, Dim>) {
    visit(part);
  }
}

}  // namespace

SymbolicWindow::SymbolicWindow(const Window& window) {
  for (const auto& [input, size, stride, dilation, pad_before, pad_after] : window)
    push_back({input, size, stride, dilation, pad_before, pad_after});
}

Window SymbolicWindow::fixed() const {
  Window window(size());
  std::ranges::transform(*this, window.begin(), &SymbolicWindowAxis::fixed);
  return window;
}

Op::Op(const schema::OpUnion& stored) : kind_(stored.type) {
  if (kind_ == OpKind::NONE || kind_ > OpKind::MAX || stored.value == nullptr) return;
  *this = visit_kind(kind_, [&]<class Attributes>(std::type_identity<Attributes>) -> Op {
    if constexpr (SizedOp<Attributes>) {
      Attributes attributes;
      fields_of<Attributes>(attributes) =
          fields_of<Attributes>(*static_cast<const Attributes::Stored*>(stored.value));
      return attributes;
    } else {
      return *static_cast<const Attributes*>(stored.value);
    }
  });
}

schema::OpUnion Op::stored() const {
  schema::OpUnion result;
  visit_op(*this, [&]<class Attributes>(const Attributes& attributes) {
    if constexpr (SizedOp<Attributes>) {
      typename Attributes::Stored table;
      fields_of<Attributes>(table) =
          std::apply([](const auto&... fields) { return std::tuple(stored_field(fields)...); },
                     fields_of<Attributes>(attributes));
      result.Set(std::move(table));
    } else {
      result.Set(Attributes(attributes));
    }
  });
  return result;
}

Dims Op::sizes() const {
  Dims sizes;
  visit_op(*this, [&](const auto& attributes) {
    for_each_size(attributes, [&](Dim size) { sizes.push_back(size); });
  });
  return sizes;
}

Op Op::with_sizes(const Closure<Dim(Dim)>& replace) const {
  return visit_op(*this, [&]<class Attributes>(const Attributes& attributes) -> Op {
    if constexpr (SizedOp<Attributes>) {
      Attributes changed = attributes;
      for_each_size(changed, [&](Dim& size) { size = replace(size); });
      return changed;
    } else {
      return *this;
    }
  });
}

std::string Op::name() const {
  if (const auto* elementwise = as<Elementwise>()) return EnumNameFunction(elementwise->function);
  if (const auto* pool = as<Pool>()) return EnumNamePoolKind(pool->kind) + std::string("Pool");
  if (const auto* reduce = as<Reduce>()) {
    return std::string("Reduce") + EnumNameReduction(reduce->reduction);
  }
  if (is<Normalize>() && as<Normalize>()->skips_mean) return "RmsNorm";
  return EnumNameOp(kind());
}

Sums Op::sums() const {
  return visit_op(*this, [](const auto& attributes) {
    if constexpr (requires { attributes.sums; }) return attributes.sums;
    return Sums::Alike;
  });
}

bool Op::operator==(const Op& other) const {
  return kind_ == other.kind_ && visit_op(*this, [&]<class Attributes>(const Attributes& own) {
           const Attributes& others = *other.as<Attributes>();
           if constexpr (SizedOp<Attributes>) {
             return fields_of<Attributes>(own) == fields_of<Attributes>(others);
           } else {
             return own == others;
           }
         });
}

}  // namespace tfc
