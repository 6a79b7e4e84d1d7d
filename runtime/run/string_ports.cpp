#include "runtime/run/string_ports.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

namespace tfc {

void admit_strings(std::span<const PortString> given, Int most_bytes,
                   std::span<StringRef> references, StringMemory& strings, Fault& fault) {
  for (const auto [string, reference] : std::views::zip(given, references)) {
    if (std::cmp_greater(string.size, most_bytes)) {
      return fault.report_over_limit(
          "a string of {} bytes is over its limit of {}; compile with a higher --string-bytes",
          static_cast<Int>(std::min<std::size_t>(string.size, INT64_MAX)), most_bytes);
    }
    if (string.data == nullptr && string.size > 0)
      return fault.report("a string of {} bytes is null", static_cast<Int>(string.size));
    const std::string_view bytes(string.data, string.size);
    // The copy of one string would overwrite another that is still to be copied.
    if (strings.overlaps_heap(bytes))
      return fault.report("a string lies in the context, as its last run's outputs do; copy it");
    reference = strings.add(bytes, fault);
  }
}

void deliver_strings(std::span<const StringRef> references, const StringMemory& strings,
                     std::span<PortString> results) {
  for (const auto [reference, result] : std::views::zip(references, results)) {
    const std::string_view bytes = strings[reference];
    result = {.data = bytes.empty() ? "" : bytes.data(), .size = bytes.size()};
  }
}

}  // namespace tfc
