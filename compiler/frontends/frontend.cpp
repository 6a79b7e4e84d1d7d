#include "compiler/frontends/frontend.hpp"

#include <filesystem>

#include "compiler/frontends/keras/keras.hpp"
#include "compiler/frontends/tensorflow/ops/op_listing.hpp"
#include "compiler/frontends/tensorflow/tensorflow.hpp"
#include "compiler/frontends/tflite/packaging/bundle.hpp"
#include "compiler/frontends/tflite/tflite.hpp"
#include "support/failure.hpp"

namespace tfc {
namespace {

/// Enough to tell a file's format. A folder has no start.
Buffer start_of(const std::string& path) {
  constexpr Int kStartBytes = 8;
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored) ? InputFile(path).read_start(kStartBytes)
                                                         : Buffer();
}

std::optional<tflite::Bundle> bundle_at(const std::string& path) {
  if (!tflite::is_archive(start_of(path).bytes())) return std::nullopt;
  Buffer content = read_whole_file(path);
  tflite::Bundle bundle =
      in_context([&] { return path; }, [&] { return tflite::Bundle(std::move(content)); });
  return bundle.names().empty() ? std::nullopt : std::optional(std::move(bundle));
}

/// The .tflite file that is at the path, or is chosen from the bundle there. Null for other
/// formats.
std::shared_ptr<const Buffer> tflite_content(const std::string& path, const std::string& member) {
  if (const std::optional<tflite::Bundle> bundle = bundle_at(path))
    return std::make_shared<Buffer>(
        in_context([&] { return path; }, [&] { return bundle->read(member); }));
  require(member.empty(), "{}: this is no bundle of .tflite files; leave out --member", path);
  if (!tflite::is_model(start_of(path).bytes())) return nullptr;
  return std::make_shared<Buffer>(read_whole_file(path));
}

}  // namespace

std::string supported_ops_markdown() { return tf::op_table_markdown(); }

std::string supported_tflite_ops_markdown() { return tflite::op_table_markdown(); }

std::string supported_layers_markdown() { return keras::supported_layers_markdown(); }

std::unique_ptr<SourceModel> open_model(const std::string& path, const ModelChoice& choice) {
  if (keras::is_model(path)) {
    require(choice.tags.empty() && choice.member.empty(),
            "{}: this is a Keras model; leave out --tags and --member", path);
    return keras::open_model(path, choice.weights_file);
  }
  require(choice.weights_file.empty(), "{}: --weights-file goes with the JSON of a Keras model",
          path);
  if (const std::shared_ptr<const Buffer> content = tflite_content(path, choice.member)) {
    require(choice.tags.empty(), "{}: a .tflite file has no tags; leave out --tags", path);
    return tflite::open_model(content, path);
  }
  return tf::open_model(path, choice.tags);
}

std::vector<std::string> bundled_models(const std::string& path) {
  const std::optional<tflite::Bundle> bundle = bundle_at(path);
  return bundle ? bundle->names() : std::vector<std::string>();
}

std::optional<ModelMetadata> metadata_of(const std::string& path, const ModelChoice& choice) {
  const std::shared_ptr<const Buffer> content = tflite_content(path, choice.member);
  return content ? std::optional(tflite::metadata_of(content)) : std::nullopt;
}

}  // namespace tfc
