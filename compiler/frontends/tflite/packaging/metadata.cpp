#include "compiler/frontends/tflite/packaging/metadata.hpp"

#include <algorithm>
#include <ranges>

#include "compiler/frontends/common/zip_archive.hpp"
#include "compiler/frontends/tflite/file/lists.hpp"
#include "compiler/frontends/tflite/metadata_generated.h"
#include "support/failure.hpp"

namespace tfc::tflite {
namespace {

/// Of the metadata's text, and of all the files of labels together.
constexpr Int kMaxTextBytes = Int{1} << 24;

std::vector<std::string> lines_of(std::string_view content) {
  if (content.starts_with("\xEF\xBB\xBF")) content.remove_prefix(3);
  if (content.ends_with('\n')) content.remove_suffix(1);
  std::vector<std::string> lines;
  for (const auto piece : std::views::split(content, '\n')) {
    std::string& line = lines.emplace_back(std::string_view(piece));
    if (line.ends_with('\r')) line.pop_back();
  }
  return lines;
}

class MetadataReader {
 public:
  explicit MetadataReader(const File& file) : file_(&file) {}

  ModelMetadata read() {
    attempt([&] { read_description(); });
    add_fact("converter", file_->description);
    // The version is padded with zeros.
    const std::string_view version = as_text(entry("min_runtime_version"));
    add_fact("min_runtime_version", std::string(version.substr(0, version.find('\0'))));
    attempt([&] { read_archive(); });
    return std::move(metadata_);
  }

 private:
  using Files = flatbuffers::Vector<flatbuffers::Offset<described::AssociatedFile>>;
  using Tensors = flatbuffers::Vector<flatbuffers::Offset<described::TensorMetadata>>;

  struct Purpose {
    std::string description;
    bool has_labels = false;
  };

  template <class Read>
  void attempt(const Read& read) {
    try {
      read();
    } catch (const Failure& failure) {
      metadata_.faults.emplace_back(failure.what());
    }
  }

  Bytes entry(const std::string& name) const {
    const auto found = file_->metadata.find(name);
    return found != file_->metadata.end() ? found->second : Bytes();
  }

  void add_fact(const std::string& name, const std::string& value) {
    if (!value.empty()) metadata_.facts.emplace_back(name, value);
  }

  /// Tables may share their strings, and an archive packs text small.
  void spend(Int bytes) {
    require(bytes >= 0 && bytes <= budget_,
            "the metadata and the labels are over the limit of {} bytes", kMaxTextBytes);
    budget_ -= bytes;
  }

  std::string string_of(const flatbuffers::String* stored) {
    spend(length_of<char>(stored));
    return stored != nullptr ? stored->str() : "";
  }

  std::vector<float> floats_of(const flatbuffers::Vector<float>* stored) {
    spend(length_of(stored) * Int{sizeof(float)});
    return stored != nullptr ? std::vector<float>(stored->begin(), stored->end())
                             : std::vector<float>();
  }

  /// Notes what each is for, and gives their names.
  std::vector<std::string> read_files(const Files* files) {
    constexpr int kAxisLabels = 2;
    constexpr int kValueLabels = 3;
    std::vector<std::string> names;
    for (const described::AssociatedFile& file : tables_in(files)) {
      names.push_back(string_of(file.name()));
      purposes_[names.back()] = {string_of(file.description()),
                                 file.type() == kAxisLabels || file.type() == kValueLabels};
    }
    return names;
  }

  /// By the tensors of the main subgraph.
  std::map<Int, std::string> port_names(
      std::vector<SignatureDef::Port> SignatureDef::* side) const {
    std::map<Int, std::string> names;
    for (const SignatureDef& signature : file_->signatures) {
      if (signature.subgraph != 0) continue;
      for (const auto& [key, tensor] : signature.*side) names.emplace(tensor, key);
    }
    return names;
  }

  std::vector<PortMetadata> read_ports(const Tensors* stored, const Ints& tensors,
                                       std::map<Int, std::string> names) {
    std::vector<PortMetadata> ports;
    for (const auto& [tensor, number] : std::views::zip(tables_in(stored), tensors)) {
      spend(std::ssize(names[number]));
      PortMetadata port{.port = names[number],
                        .title = string_of(tensor.name()),
                        .description = string_of(tensor.description()),
                        .files = read_files(tensor.associated_files())};
      for (const described::ProcessUnit& unit : tables_in(tensor.process_units())) {
        if (const auto* normalization = unit.options_as_NormalizationOptions()) {
          port.mean = floats_of(normalization->mean());
          port.deviation = floats_of(normalization->std());
        }
      }
      ports.push_back(std::move(port));
    }
    return ports;
  }

  void read_description() {
    const Bytes stored = entry("TFLITE_METADATA");
    if (stored.empty()) return;
    require(std::ssize(stored) <= kMaxTextBytes, "the metadata is over the limit of {} bytes",
            kMaxTextBytes);
    // It need not be aligned where it lies.
    const Buffer copy(std::ssize(stored));
    std::ranges::copy(stored, copy.data());
    flatbuffers::Verifier verifier(copy.as<std::uint8_t>().data(), stored.size());
    require(described::VerifyModelMetadataBuffer(verifier), "the metadata is damaged");
    const described::ModelMetadata& model = *described::GetModelMetadata(copy.data());
    add_fact("name", string_of(model.name()));
    add_fact("description", string_of(model.description()));
    add_fact("version", string_of(model.version()));
    add_fact("author", string_of(model.author()));
    add_fact("license", string_of(model.license()));
    read_files(model.associated_files());
    if (length_of(model.subgraph_metadata()) == 0) return;
    const described::SubGraphMetadata& main = *model.subgraph_metadata()->Get(0);
    read_files(main.associated_files());
    metadata_.inputs = read_ports(main.input_tensor_metadata(), file_->subgraphs[0].inputs,
                                  port_names(&SignatureDef::inputs));
    metadata_.outputs = read_ports(main.output_tensor_metadata(), file_->subgraphs[0].outputs,
                                   port_names(&SignatureDef::outputs));
  }

  void read_archive() {
    const std::optional<ZipArchive> archive = ZipArchive::open(file_->content->bytes());
    if (!archive) return;
    for (const auto& [name, bytes] : archive->members()) {
      const Purpose purpose = purposes_.contains(name) ? purposes_[name] : Purpose();
      spend(std::ssize(purpose.description));
      metadata_.files.push_back({.name = name, .bytes = bytes, .description = purpose.description});
      // Many files do not say what they pack.
      if (!purpose.has_labels && !(name.contains("label") && name.ends_with(".txt"))) continue;
      attempt([&] {
        spend(bytes);
        metadata_.files.back().labels = lines_of(as_text(archive->read(name).bytes()));
      });
    }
  }

  const File* file_;
  ModelMetadata metadata_;
  std::map<std::string, Purpose> purposes_;
  Int budget_ = kMaxTextBytes;
};

}  // namespace

ModelMetadata read_metadata(const File& file) { return MetadataReader(file).read(); }

}  // namespace tfc::tflite
