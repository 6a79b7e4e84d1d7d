#include "compiler/ir/string_constants.hpp"

#include <algorithm>
#include <ranges>

#include "compiler/contract/limits.hpp"
#include "kernels/contract/lone_routine.hpp"
#include "kernels/contract/string_memory.hpp"

namespace tfc {
namespace {

bool holds_strings(const Value& value) {
  return value.type.dtype == DType::String && value.constant;
}

/// Copies the operands' strings into one buffer, as a plan has them, and gives each operand's
/// address.
Buffer pooled_operands(std::span<const Value* const> operands, std::vector<std::byte*>& addresses) {
  Int bytes = 0;
  for (const Value* operand : operands)
    bytes += holds_strings(*operand) ? round_up(operand->constant->size(), kAlignment) : 0;
  Buffer pool(bytes);
  for (Int offset = 0; const Value* operand : operands) {
    if (!holds_strings(*operand)) {
      addresses.push_back(operand->constant ? operand->constant->data() : nullptr);
      continue;
    }
    std::byte* const copy = addresses.emplace_back(pool.data() + offset);
    std::ranges::copy(operand->constant->bytes(), copy);
    relocate_strings(std::span(reinterpret_cast<StringRef*>(copy), operand->type.count().fixed()),
                     offset);
    offset += round_up(operand->constant->size(), kAlignment);
  }
  return pool;
}

ConstantData repacked(const Buffer& references, const StringMemory& strings) {
  std::vector<std::string_view> all;
  for (const StringRef reference : references.as<StringRef>()) all.push_back(strings[reference]);
  return packed_strings(all);
}

}  // namespace

ConstantData packed_strings(std::span<const std::string_view> strings) {
  // Neighbours that are one string, as after a broadcast, share their bytes.
  const auto repeats = [&](std::size_t i) { return i > 0 && strings[i] == strings[i - 1]; };
  const Int first = std::ssize(strings) * Int{sizeof(StringRef)};
  Int bytes = first;
  for (std::size_t i = 0; i < strings.size(); ++i) {
    check_limit(std::ssize(strings[i]), StringRef::kMostBytes, "bytes in one string");
    bytes += repeats(i) ? 0 : std::ssize(strings[i]);
    check_limit(bytes, 4 * kMaxFoldedBytes, "bytes in one constant of strings");
  }
  const auto data = std::make_shared<Buffer>(bytes);
  const std::span<StringRef> references = data->as<StringRef>();
  Int offset = first;
  for (std::size_t i = 0; i < strings.size(); ++i) {
    if (repeats(i)) {
      references[i] = references[i - 1];
      continue;
    }
    references[i] = StringRef::in_constants(offset, std::ssize(strings[i]));
    offset = std::ranges::copy(std::as_bytes(std::span(strings[i])), data->data() + offset).out -
             data->data();
  }
  return data;
}

std::vector<std::string_view> unpacked_strings(const Buffer& data, Int count) {
  const StringMemory memory(data.bytes(), {});
  std::vector<std::string_view> strings;
  for (const StringRef reference : data.as<StringRef>().first(count))
    strings.push_back(memory[reference]);
  return strings;
}

void relocate_strings(std::span<StringRef> references, Int offset) {
  for (StringRef& reference : references) reference = reference.part(offset, reference.length());
}

std::vector<ConstantData> fold_strings(const Routine& routine,
                                       std::span<const Value* const> operands,
                                       std::span<const Type> results) {
  std::vector<std::byte*> addresses;
  const Buffer pool = pooled_operands(operands, addresses);
  std::vector<ConstantData> data;
  for (const Type& type : results) {
    const Buffer& result = *data.emplace_back(std::make_shared<Buffer>(type.bytes()));
    // An op that packs its entries leaves the rest unwritten.
    std::ranges::fill(result.bytes(), std::byte{0});
    addresses.push_back(result.data());
  }
  const LoneRoutine lone(routine);
  // Only running it shows how much it writes.
  for (Int heap_bytes = Int{1} << 16;; heap_bytes *= 8) {
    const Buffer heap(heap_bytes);
    StringMemory strings(pool.bytes(), heap.bytes());
    try {
      lone.run(addresses, &strings);
    } catch (const Failure&) {
      if (!strings.is_full()) throw;
      check_limit(heap_bytes + 1, kMaxFoldedBytes,
                  "bytes of strings that one op makes of constants");
      continue;
    }
    for (const auto [type, result] : std::views::zip(results, data))
      result = type.dtype == DType::String ? repacked(*result, strings) : result;
    return data;
  }
}

}  // namespace tfc
