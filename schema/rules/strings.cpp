// The shape rules and the traits of the ops on strings.

#include <algorithm>

#include "schema/rules/rules.hpp"
#include "support/failure.hpp"

namespace tfc::rules {
namespace {

/// Of a number's text, and of the tokens in an n-gram.
constexpr Int kWidestPart = Int{1} << 12;
constexpr Int kLastCodePoint = 0x10FFFF;
/// A rough count of the operations that a short string takes.
constexpr Int kFlopsPerString = 16;

struct StringSignature {
  Vector<DType> operands;
  DType result;
};

StringSignature signature_of(const MapStrings& op, std::size_t count) {
  using enum StringFunction;
  constexpr DType kString = DType::String;
  switch (op.function) {
    case Length:
    case CharacterCount: return {{kString}, DType::I32};
    case Equal: return {{kString, kString}, DType::Bool};
    case Concatenate: return {Vector<DType>(std::max<std::size_t>(count, 1), kString), kString};
    case Substring:
    case CharacterSubstring: return {{kString, DType::I64, DType::I64}, kString};
    case ParseNumber:
      require(op.dtype <= DType::MAX && (is_float(op.dtype) || is_integer(op.dtype)) &&
                  size_of(op.dtype) >= 4,
              "only numbers of 32 or 64 bits can be parsed");
      return {{kString}, op.dtype};
    case Strip:
    case Lower:
    case Upper:
    case EncodeBase64:
    case EncodePaddedBase64:
    case DecodeBase64: return {{kString}, kString};
  }
  fail("unknown function of strings");
}

void expect_strings(const SymbolicType& type) { expect_type(type, {DType::String, type.shape}); }

void expect_encoding(Encoding encoding, OnInvalid on_invalid, Int replacement) {
  require(encoding <= Encoding::MAX && on_invalid <= OnInvalid::MAX, "unknown encoding");
  require(within(replacement, 0, kLastCodePoint), "its replacement is no code point");
}

std::optional<Int> keeps_axes_of_first(const Op& /*op*/, const OperandAxis& from) {
  return from.kept_if(from.operand == 0);
}

Traits string_traits(Action action, Fails fails, AxisRule axes) {
  return {action,
          fails,
          Layouts::kUnrelated,
          OnReduced::kNeedsFloats,
          axes,
          flops_per_operand<kFlopsPerString>,
          kStrings};
}

}  // namespace

Results rule(const MapStrings& op, Operands in) {
  const StringSignature signature = signature_of(op, in.size());
  expect_count(in, std::ssize(signature.operands));
  Dims shape = in[0].shape;
  for (const SymbolicType& operand : in) shape = broadcast_shapes(shape, operand.shape);
  for (std::size_t i = 0; i < in.size(); ++i)
    expect_type(in[i], {signature.operands[i], in[i].count().is(1) ? in[i].shape : shape});
  return {{signature.result, shape}};
}

Traits traits(const MapStrings& /*op*/) {
  return string_traits(Action::kComputes, Fails::kOnAnyDtype, keeps_every_axis);
}

Results rule(const HashStrings& op, Operands in) {
  expect_count(in, 1);
  expect_strings(in[0]);
  require(op.hash <= StringHash::MAX && op.key.size() == (op.hash == StringHash::Sip ? 2U : 0U) &&
              op.buckets >= 0,
          "its hash, its key or its number of buckets is out of range");
  return {{op.buckets > 0 ? DType::I64 : DType::U64, in[0].shape}};
}

Traits traits(const HashStrings& /*op*/) {
  return string_traits(Action::kComputes, Fails::kNever, keeps_every_axis);
}

Results rule(const LookUpStrings& /*op*/, Operands in) {
  expect_count(in, 3);
  expect_strings(in[0]);
  expect_vector(in[1], DType::String);
  expect_vector(in[2], DType::I32);
  return {{DType::I64, in[0].shape}};
}

Traits traits(const LookUpStrings& /*op*/) {
  return string_traits(Action::kComputes, Fails::kNever, keeps_axes_of_first);
}

Results rule(const RankStrings& /*op*/, Operands in) {
  expect_count(in, 1);
  expect_vector(in[0], DType::String);
  return {{DType::I64, in[0].shape}};
}

Traits traits(const RankStrings& /*op*/) {
  return string_traits(Action::kComputes, Fails::kNever, mixes_every_axis);
}

Results rule(const FormatNumbers& op, Operands in) {
  expect_count(in, 1);
  require(op.notation <= Notation::MAX && within(op.width, -1, kWidestPart) &&
              within(op.precision, -1, kWidestPart),
          "its width and its precision must be at most {}", kWidestPart);
  return {{DType::String, in[0].shape}};
}

Traits traits(const FormatNumbers& /*op*/) {
  return string_traits(Action::kComputes, Fails::kOnAnyDtype, keeps_every_axis);
}

Results rule(const MapCase& /*op*/, Operands in) {
  expect_count(in, 2);
  expect_strings(in[0]);
  expect_vector(in[1], DType::I32);
  return {in[0]};
}

Traits traits(const MapCase& /*op*/) {
  return string_traits(Action::kComputes, Fails::kOnAnyDtype, keeps_axes_of_first);
}

Results rule(const Regex& op, Operands in) {
  constexpr Int kMostGroups = 9;
  require(op.use <= RegexUse::MAX && within(op.groups, 0, kMostGroups), "unknown use of a pattern");
  const bool replaces = op.use != RegexUse::FullMatch;
  expect_count(in, replaces ? 3 : 2);
  expect_strings(in[0]);
  expect_vector(in[1], DType::I32);
  if (replaces) expect_type(in[2], {DType::String, {}});
  return {{replaces ? DType::String : DType::Bool, in[0].shape}};
}

Traits traits(const Regex& /*op*/) {
  return string_traits(Action::kComputes, Fails::kOnAnyDtype, keeps_axes_of_first);
}

Results rule(const SplitStrings& op, Operands in) {
  expect_count(in, 2);
  expect_vector(in[0], DType::String);
  expect_type(in[1], {DType::String, {}});
  require(op.splitting <= Splitting::MAX, "unknown kind of split");
  return packed_results({DType::String}, op.capacity, in[0].count());
}

Traits traits(const SplitStrings& /*op*/) {
  return string_traits(Action::kPacks, Fails::kOnAnyDtype, keeps_segments_of_first<1>);
}

Results rule(const JoinStrings& /*op*/, Operands in) {
  expect_count(in, 3);
  expect_vector(in[0], DType::String);
  expect_vector(in[1], DType::I64);
  expect_type(in[2], {DType::String, {}});
  return {{DType::String, in[1].shape}};
}

Traits traits(const JoinStrings& /*op*/) {
  return string_traits(Action::kRegroups, Fails::kOnAnyDtype, keeps_segments_of_first<2>);
}

Results rule(const NGrams& op, Operands in) {
  expect_count(in, 3);
  expect_vector(in[0], DType::String);
  expect_vector(in[1], DType::I64);
  expect_type(in[2], {DType::String, {3}});
  require(std::ranges::all_of(op.widths, [](Int width) { return within(width, 1, kWidestPart); }) &&
              within(op.pad_width, -1, kWidestPart),
          "its n-grams must have from 1 to {} tokens", kWidestPart);
  return packed_results({DType::String}, op.capacity, in[1].count());
}

Traits traits(const NGrams& op) {
  // With pads, what an empty segment gives depends on the others.
  return string_traits(Action::kPacks, Fails::kOnAnyDtype,
                       op.pad_width == 0 ? keeps_segments_of_first<2> : mixes_every_axis);
}

Results rule(const DecodeStrings& op, Operands in) {
  expect_count(in, 1);
  expect_vector(in[0], DType::String);
  expect_encoding(op.encoding, op.on_invalid, op.replacement);
  return packed_results({DType::I32, DType::I64}, op.capacity, in[0].count());
}

Traits traits(const DecodeStrings& /*op*/) {
  return string_traits(Action::kPacks, Fails::kOnAnyDtype, keeps_segments_of_first<1>);
}

Results rule(const EncodeStrings& op, Operands in) {
  expect_count(in, 2);
  expect_vector(in[0], DType::I32);
  expect_vector(in[1], DType::I64);
  expect_encoding(op.encoding, op.on_invalid, op.replacement);
  return {{DType::String, in[1].shape}};
}

Traits traits(const EncodeStrings& /*op*/) {
  return string_traits(Action::kRegroups, Fails::kOnAnyDtype, keeps_segments_of_first<2>);
}

}  // namespace tfc::rules
