#include "tools/messages/messages.hpp"

#include <algorithm>
#include <iostream>
#include <vector>

#include "support/failure.hpp"
#include "tools/messages/refusal.hpp"

namespace tfc {
namespace {

MessageFormat current_format = MessageFormat::kText;

/// Each once, in the order of the text.
std::vector<std::string> flags_named_in(std::string_view words) {
  constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyz-";
  std::vector<std::string> flags;
  for (std::size_t start = 0; (start = words.find("--", start)) != std::string_view::npos;) {
    const std::size_t end = std::min(words.find_first_not_of(kLetters, start), words.size());
    const std::string flag(words.substr(start, end - start));
    const bool starts_word = start == 0 || std::string_view(" \n(").contains(words[start - 1]);
    if (starts_word && !flag.ends_with('-') && !std::ranges::contains(flags, flag))
      flags.push_back(flag);
    start = end;
  }
  return flags;
}

}  // namespace

void set_message_format(MessageFormat format) { current_format = format; }

MessageFormat message_format() { return current_format; }

void send_message(std::string_view kind, std::string_view words, const Json& fields) {
  if (current_format != MessageFormat::kJson) return;
  Json message = {{"kind", kind}, {"text", words}, {"flags", flags_named_in(words)}};
  message.update(fields);
  std::cerr << json_text(message) + '\n';
}

void print_note(std::string_view note) {
  if (current_format == MessageFormat::kText) std::cerr << text("tfc: note: {}\n", note);
  send_message("note", note);
}

void print_refusal(std::string_view refusal) {
  if (current_format == MessageFormat::kText) std::cerr << "tfc: " << refusal << '\n';
  const RefusalFields fields = fields_of(refusal);
  const auto or_null = [](std::string_view field) { return field.empty() ? Json() : Json(field); };
  send_message("error", refusal,
               {{"node", or_null(fields.node)},
                {"cause", fields.cause},
                {"remedy", or_null(fields.remedy)}});
}

}  // namespace tfc
