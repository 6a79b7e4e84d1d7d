#include "tools/reports/metadata.hpp"

#include <algorithm>
#include <ranges>

#include "support/failure.hpp"
#include "tools/reports/table.hpp"

namespace tfc {
namespace {

Json described_ports_json(const std::vector<PortMetadata>& ports) {
  Json all = Json::array();
  for (const PortMetadata& port : ports) {
    all.push_back({{"name", port.port},
                   {"title", port.title},
                   {"description", port.description},
                   {"mean", port.mean},
                   {"std", port.deviation},
                   {"files", port.files}});
  }
  return all;
}

/// A file's text must not steer the terminal, nor break a row.
std::string on_one_line(std::string words) {
  std::ranges::replace_if(
      words, [](unsigned char letter) { return letter < ' ' || letter == '\x7f'; }, ' ');
  return words;
}

std::string described_port_text(const PortMetadata& port) {
  const auto numbers = [](const std::vector<float>& values) {
    return join(values | std::views::transform([](float value) { return text("{}", value); }));
  };
  std::vector<std::string> parts = {port.title, port.description};
  if (!port.mean.empty() || !port.deviation.empty())
    parts.push_back(
        text("normalized with mean {} and std {}", numbers(port.mean), numbers(port.deviation)));
  if (!port.files.empty()) parts.push_back("with " + join(port.files));
  std::erase(parts, "");
  return join(parts, " | ");
}

std::string packed_file_text(const PackedFile& file) {
  constexpr std::size_t kShownLabels = 5;
  std::string words = size_text(file.bytes);
  if (!file.description.empty()) words += " | " + file.description;
  if (!file.labels) return words;
  return text("{} | {} label{}: {}{}", words, file.labels->size(),
              file.labels->size() == 1 ? "" : "s",
              join(*file.labels | std::views::take(kShownLabels)),
              file.labels->size() > kShownLabels ? ", ... (--json has all)" : "");
}

}  // namespace

Json metadata_json(const ModelMetadata& metadata) {
  Json report = Json::object();
  for (const auto& [name, value] : metadata.facts) report[name] = value;
  report["inputs"] = described_ports_json(metadata.inputs);
  report["outputs"] = described_ports_json(metadata.outputs);
  report["files"] = Json::array();
  for (const PackedFile& file : metadata.files) {
    report["files"].push_back({{"name", file.name},
                               {"bytes", file.bytes},
                               {"description", file.description},
                               {"labels", file.labels ? Json(*file.labels) : Json()}});
  }
  report["faults"] = metadata.faults;
  return report;
}

std::string metadata_text(const ModelMetadata& metadata) {
  std::vector<Row> rows;
  const auto add = [&](const std::string& subject, const std::string& words) {
    if (!words.empty()) rows.push_back({"  " + on_one_line(subject), on_one_line(words)});
  };
  for (const auto& [name, value] : metadata.facts) add(name, value);
  for (const PortMetadata& port : metadata.inputs)
    add("input " + port.port, described_port_text(port));
  for (const PortMetadata& port : metadata.outputs)
    add("output " + port.port, described_port_text(port));
  for (const PackedFile& file : metadata.files) add("file " + file.name, packed_file_text(file));
  for (const std::string& fault : metadata.faults) add("not shown", fault);
  return rows.empty() ? "" : "\nmetadata\n" + aligned(rows);
}

}  // namespace tfc
