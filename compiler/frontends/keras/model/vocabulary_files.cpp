#include "compiler/frontends/keras/model/vocabulary_files.hpp"

#include "support/failure.hpp"

namespace tfc::keras {

bool has_vocabulary(const Layer& layer) {
  const std::string& kind = layer.class_name;
  return layer.row != nullptr && (kind.ends_with("Lookup") || kind == "TextVectorization");
}

void take_vocabulary_files(Layer& model, const std::filesystem::path& folder,
                           std::vector<std::string>& paths) {
  for (Layer& part : model.parts) take_vocabulary_files(part, folder, paths);
  const Json& given = member(model.config, "vocabulary");
  if (!has_vocabulary(model) || !given.is_string()) return;
  const auto& stored = given.get_ref<const std::string&>();
  const std::string name = stored.substr(stored.find_last_of("/\\") + 1);
  const std::filesystem::path path = (folder / name).lexically_normal();
  std::error_code error;
  if (!is_regular_file(path, error)) {
    model.fault = text("its vocabulary is in the file '{}'; put that beside the model, as '{}'",
                       stored, path.string());
    return;
  }
  model.vocabulary = std::make_shared<std::string>(as_text(read_whole_file(path).bytes()));
  paths.push_back(path);
}

}  // namespace tfc::keras
