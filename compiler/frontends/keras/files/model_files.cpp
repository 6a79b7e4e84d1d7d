#include "compiler/frontends/keras/files/model_files.hpp"

#include <charconv>

#include "compiler/frontends/common/zip_archive.hpp"
#include "support/failure.hpp"

namespace tfc::keras {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kWeightsAlone =
    "this file has only a model's weights, not its layers. If you have the JSON that "
    "model.to_json() wrote, compile that, with --weights-file for this file. Else build the model "
    "in Keras, call model.load_weights(path) and model.save(\"model.keras\"), and compile that";

bool is_zip(Bytes start) { return as_text(start).starts_with("PK\3\4"); }

bool is_json(Bytes start) {
  const std::string_view content = as_text(start);
  const std::size_t first = content.find_first_not_of(" \t\r\n\xEF\xBB\xBF");
  return first != std::string_view::npos && content[first] == '{';
}

/// Reads a member of an archive or of its folder. Nothing if it is not there.
using Members = std::function<std::optional<Buffer>(const std::string&)>;

Members members_of_zip(Buffer file) {
  const auto kept = std::make_shared<Buffer>(std::move(file));
  const std::optional<ZipArchive> zip = ZipArchive::open(kept->bytes());
  if (!zip) fail("this archive is damaged or cut short");
  return [kept, archive = *zip](const std::string& name) {
    return archive.has(name) ? std::optional(archive.read(name)) : std::nullopt;
  };
}

Members members_of_folder(const fs::path& folder) {
  return [folder](const std::string& name) {
    return exists(folder / name) ? std::optional(read_whole_file(folder / name)) : std::nullopt;
  };
}

Buffer needed_member(const Members& members, const std::string& name) {
  std::optional<Buffer> content = members(name);
  if (!content) fail("it has no {}; save the model again with model.save(\"model.keras\")", name);
  return std::move(*content);
}

/// `index` is what Keras writes beside the shards of large weights.
Hdf5File read_shards(const Json& index, const Members& members, std::vector<std::string>& names) {
  std::set<std::string> shards;
  for (const Json& entry : member(index, "weight_map")) {
    for (const Json& name : entry) shards.insert(name.get<std::string>());
  }
  require(index.contains("weight_map"), "this JSON is not an index of shards of weights");
  Hdf5File all;
  for (const std::string& name : shards) {
    require(!name.contains('/'), "the shard '{}' does not lie beside its index", name);
    const std::optional<Buffer> content = members(name);
    if (!content) fail("the shard '{}' is missing; put it beside its index", name);
    Hdf5File shard = in_context([&] { return name; }, [&] { return read_hdf5(content->bytes()); });
    all.groups.merge(shard.groups);
    all.datasets.merge(shard.datasets);
    names.push_back(name);
  }
  return all;
}

/// `names` gets those of the members that it reads.
Hdf5File weights_among(const Members& members, std::vector<std::string>& names) {
  if (const std::optional<Buffer> index = members("model.weights.json")) {
    names.emplace_back("model.weights.json");
    return read_shards(parse_json(as_text(index->bytes())), members, names);
  }
  names.emplace_back("model.weights.h5");
  return read_hdf5(needed_member(members, "model.weights.h5").bytes());
}

/// Without a version, the spelling of the inputs' shapes tells Keras 3 from Keras 2.
Release release_of(const std::string& version, std::string_view architecture) {
  Release release;
  const char* end = version.data() + version.size();
  const char* dot = std::from_chars(version.data(), end, release.major).ptr;
  if (dot != end) std::from_chars(dot + 1, end, release.minor);
  if (release.major == 0)
    return architecture.contains("\"batch_shape\"") || architecture.contains("DTypePolicy")
               ? kLatestRelease
               : Release{.major = 2};
  require(release.major == 2 || release.major == 3,
          "Keras {} wrote this file, and tfc reads those of Keras 2 and 3. Load it with "
          "tf_keras.models.load_model(path, compile=False), save it again, and compile that",
          version);
  return release;
}

Assets assets_among(const Members& members) {
  return [members](const std::string& name) {
    return members("assets/" + name).transform([](const Buffer& content) {
      return std::string(as_text(content.bytes()));
    });
  };
}

ModelFiles read_archive(const Members& members, std::vector<std::string>& names) {
  const Buffer config = needed_member(members, "config.json");
  const std::optional<Buffer> metadata = members("metadata.json");
  names.emplace_back("config.json");
  const std::string version =
      metadata ? string_member(parse_json(as_text(metadata->bytes())), "keras_version") : "";
  return {.architecture = parse_json(as_text(config.bytes())),
          .release = release_of(version, as_text(config.bytes())),
          .weights = weights_among(members, names),
          .asset = assets_among(members)};
}

ModelFiles read_whole_hdf5(Bytes content) {
  Hdf5File file = read_hdf5(content);
  const std::optional<std::string> config = file.text("", "model_config");
  if (!config) fail("{}", kWeightsAlone);
  return {.architecture = parse_json(*config),
          .release = release_of(file.text("", "keras_version").value_or(""), *config),
          .weights = std::move(file)};
}

fs::path weights_beside(const fs::path& architecture) {
  const std::string stem = architecture.stem() == "config" ? "model" : architecture.stem();
  std::vector<std::string> found;
  for (const char* ending : {".h5", ".hdf5", ".weights.h5", "_weights.h5", ".weights.json"}) {
    const fs::path path = architecture.parent_path() / (stem + ending);
    if (exists(path)) found.push_back(path);
  }
  require(!found.empty(),
          "this is a model's architecture, which has no weights; name their file with "
          "--weights-file, or put it beside this one as {}.h5",
          stem);
  require(found.size() == 1, "its weights may be in {}; choose one with --weights-file",
          join(found, " or "));
  return found[0];
}

void read_separate_weights(const fs::path& path, ModelFiles& files) {
  Buffer content = read_whole_file(path);
  files.paths.push_back(path);
  std::vector<std::string> names;
  if (is_zip(content.bytes())) {
    const Members members = members_of_zip(std::move(content));
    files.weights = weights_among(members, names);
    files.asset = assets_among(members);
  } else if (is_json(content.bytes())) {
    files.weights = read_shards(parse_json(as_text(content.bytes())),
                                members_of_folder(path.parent_path()), names);
    for (const std::string& name : names) files.paths.push_back(path.parent_path() / name);
  } else {
    files.weights = read_hdf5(content.bytes());
  }
}

ModelFiles read_pair(const fs::path& path, std::string_view content, fs::path weights_file) {
  ModelFiles files{.architecture = parse_json(content), .has_separate_weights = true};
  require(!files.architecture.contains("weight_map"), "{}", kWeightsAlone);
  require(!files.architecture.contains("modelTopology"),
          "this is a TensorFlow.js model; give the model that it was converted from");
  require(files.architecture.contains("class_name"),
          "this JSON is not a Keras model's architecture, as model.to_json() writes it");
  files.release = release_of(string_member(files.architecture, "keras_version"), content);
  if (weights_file.empty()) weights_file = weights_beside(path);
  in_context([&] { return weights_file.string(); },
             [&] { read_separate_weights(weights_file, files); });
  return files;
}

}  // namespace

bool holds_model_files(const fs::path& path) {
  std::error_code error;
  if (is_directory(path, error))
    return exists(path / "model.weights.h5", error) || exists(path / "model.weights.json", error);
  if (!is_regular_file(path, error)) return false;
  constexpr Int kStartBytes = 256;
  const Buffer start = InputFile(path).read_start(kStartBytes);
  if (!is_zip(start.bytes())) return is_hdf5(start.bytes()) || is_json(start.bytes());
  if (path.extension() == ".keras") return true;
  const Buffer whole = read_whole_file(path);
  const std::optional<ZipArchive> zip = ZipArchive::open(whole.bytes());
  return zip && zip->has("config.json") && zip->has("metadata.json");
}

ModelFiles read_model_files(const fs::path& path, const fs::path& weights_file) {
  Buffer content = is_directory(path) ? Buffer() : read_whole_file(path);
  const bool is_architecture = is_json(content.bytes());
  require(is_architecture || weights_file.empty(),
          "--weights-file goes with the JSON of an architecture, which this is not; leave it out");
  std::vector<std::string> names;
  if (is_directory(path)) {
    ModelFiles files = read_archive(members_of_folder(path), names);
    for (const std::string& name : names) files.paths.push_back(path / name);
    return files;
  }
  ModelFiles files = is_architecture ? read_pair(path, as_text(content.bytes()), weights_file)
                     : is_zip(content.bytes())
                         ? read_archive(members_of_zip(std::move(content)), names)
                         : read_whole_hdf5(content.bytes());
  files.paths.insert(files.paths.begin(), path);
  return files;
}

}  // namespace tfc::keras
