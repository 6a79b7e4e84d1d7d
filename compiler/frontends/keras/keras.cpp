#include "compiler/frontends/keras/keras.hpp"

#include "compiler/frontends/keras/graph/flattening.hpp"
#include "compiler/frontends/keras/layers/layer_table.hpp"
#include "compiler/frontends/keras/model/architecture.hpp"
#include "compiler/frontends/keras/model/vocabulary_files.hpp"
#include "compiler/frontends/keras/model/weights.hpp"
#include "compiler/frontends/tensorflow/tensorflow.hpp"

namespace tfc::keras {
namespace {

/// Theano's convolutions reverse their kernels, and so do the weights that it trained.
void mark_reversed_kernels(Layer& layer) {
  const std::string& kind = layer.class_name;
  if (layer.row != nullptr && kind.contains("Conv")) layer.config["reverses_kernel"] = true;
  for (Layer& part : layer.parts) mark_reversed_kernels(part);
}

tf::Model read_model(const std::string& path, const std::string& weights_file) {
  ModelFiles files = read_model_files(path, weights_file);
  auto model =
      std::make_shared<Layer>(read_architecture(std::move(files.architecture), files.release));
  const std::string root = files.weights.groups.contains("model_weights") ? "model_weights" : "";
  if (files.weights.texts(root, "layer_names").empty()) {
    take_weights_by_path(*model, files);
  } else {
    take_listed_weights(*model, files, root);
  }
  if (files.weights.text(root, "backend") == "theano") mark_reversed_kernels(*model);
  // The folder of an unzipped archive may be given with a slash at its end.
  const std::filesystem::path folder = (std::filesystem::path(path) / "..").lexically_normal();
  take_vocabulary_files(*model, folder, files.paths);
  tf::Model flat = flattened_model(std::move(model), files.release);
  flat.files = std::move(files.paths);
  return flat;
}

}  // namespace

bool is_model(const std::string& path) { return holds_model_files(path); }

std::unique_ptr<SourceModel> open_model(const std::string& path, const std::string& weights_file) {
  try {
    return tf::source_model_of(read_model(path, weights_file));
  } catch (const Failure& failure) {
    if (failure.cause() == Cause::kFile) throw;
    fail(failure.cause(), "{}: {}", path, failure.what());
  } catch (const Json::exception& error) {
    fail("{}: its JSON is not as Keras writes it: {}", path, error.what());
  } catch (const std::filesystem::filesystem_error& error) {
    fail(Cause::kFile, "cannot read '{}': {}", error.path1().string(), error.code().message());
  }
}

std::string supported_layers_markdown() { return layer_table_markdown(); }

}  // namespace tfc::keras
