#include "tools/command_line/exit_status.hpp"

#include <iostream>

#include "support/failure.hpp"
#include "tools/messages/messages.hpp"

namespace tfc {
namespace {

/// `--messages` is looked for before the parser runs, since the parser's own errors are messages
/// too.
MessageFormat asked_message_format(std::span<char*> words) {
  MessageFormat format = MessageFormat::kText;
  std::string_view previous;
  for (const std::string_view word : words) {
    if (previous == "--messages" || word.starts_with("--messages="))
      format = word.ends_with("json") ? MessageFormat::kJson : MessageFormat::kText;
    previous = word;
  }
  return format;
}

}  // namespace

void add_messages_flag(CLI::App& command) {
  command.add_option("--messages")
      ->description("json: each message on standard error is a line of JSON; default: text")
      ->check(CLI::IsMember({"text", "json"}));
}

int parse_and_run(CLI::App& app, std::span<char*> words) {
  constexpr int kRefused = 1;
  constexpr int kWrongUsage = 2;
  set_message_format(asked_message_format(words));
  try {
    app.parse(static_cast<int>(words.size()), words.data());
    require(std::cout.flush().good(), "cannot write to standard output");
    send_message("done", "");
    return 0;
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0 || message_format() == MessageFormat::kText)
      return app.exit(error) == 0 ? 0 : kWrongUsage;
    send_message("usage", error.what());
    return kWrongUsage;
  } catch (const std::bad_alloc&) {
    print_refusal("out of memory; check the shapes, or use a smaller batch");
  } catch (const std::exception& error) {
    print_refusal(error.what());
  }
  return kRefused;
}

}  // namespace tfc
