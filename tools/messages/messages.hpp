// What the command says on standard error: as text for people, or as JSON lines for programs.
#pragma once

#include <cstdint>
#include <string_view>

#include "tools/messages/json.hpp"

namespace tfc {

enum class MessageFormat : std::uint8_t { kText, kJson };

/// The format belongs to the process, as standard error does.
void set_message_format(MessageFormat format);
MessageFormat message_format();

/// One JSON line with `kind`, `words` as its text, the flags that they name, and the keys of
/// `fields`. In the text format it prints nothing.
void send_message(std::string_view kind, std::string_view words,
                  const Json& fields = Json::object());

void print_note(std::string_view note);

/// Why a model, a plan or data were refused.
void print_refusal(std::string_view refusal);

}  // namespace tfc
