#include "tools/command_line/flags.hpp"

#include <ranges>

#include "kernels/machine/target.hpp"
#include "support/failure.hpp"
#include "tools/command_line/flag_values.hpp"

namespace tfc {

void as_value_of(const std::string& flag, const std::function<void()>& read) {
  try {
    read();
  } catch (const Failure& failure) {
    throw CLI::ValidationError(flag, failure.what());
  }
}

CLI::Option* add_repeated(CLI::App& command, const std::string& flag, const std::string& form,
                          const std::string& help,
                          const std::function<void(const std::string&)>& action) {
  const auto act = [flag, action](const std::string& written) {
    as_value_of(flag, [&] { action(written); });
  };
  return command.add_option_function<std::string>(flag, act, help)
      ->type_name(form)
      ->trigger_on_parse();
}

void add_files(CLI::App& command, const std::string& flag, std::vector<NamedFile>& files,
               const std::string& help) {
  add_repeated(command, flag, "NAME=FILE.npy", help, [&files](const std::string& written) {
    files.push_back(parse_named_file(written));
  });
}

void add_model_choice(CLI::App& command, ModelChoice& choice) {
  command
      .add_option("--weights-file", choice.weights_file,
                  "The weights for a Keras model's JSON; default: the .h5 file of its name")
      ->type_name("FILE");
  command
      .add_option("--member", choice.member,
                  "Which of the .tflite files in a bundle, such as a .task file")
      ->type_name("NAME");
  add_repeated(command, "--tags", "TAG,...",
               "Which of a SavedModel's graphs; default: serve, or else the one with none",
               [&tags = choice.tags](const std::string& written) {
                 tags.clear();
                 for (const auto tag : std::views::split(written, ','))
                   tags.emplace_back(std::string_view(tag));
                 if (tags.empty()) tags.emplace_back();
               });
}

void add_count(CLI::App& command, const std::string& flag, Int& count, const std::string& help,
               Int most) {
  add_repeated(command, flag, "N", help, [&count, most](const std::string& written) {
    count = parse_whole_number(written, 1, most);
  });
}

void add_amount(CLI::App& command, const std::string& flag, const std::string& form,
                const std::string& help, const std::function<void(double)>& action) {
  add_repeated(command, flag, form, help,
               [action](const std::string& written) { action(parse_amount(written)); });
}

void add_max_iterations(CLI::App& command, Int& limit) {
  add_count(command, "--max-iterations", limit, "Of any one loop in a run; default: a million");
}

void add_threads(CLI::App& command, Int& threads, const std::string& help) {
  add_count(command, "--threads", threads, help, kMaxThreads);
}

}  // namespace tfc
