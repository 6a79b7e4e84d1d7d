#include "compiler/frontends/tensorflow/tensorflow.hpp"

#include "compiler/frontends/tensorflow/entry/description.hpp"
#include "compiler/frontends/tensorflow/entry/importer.hpp"
#include "compiler/frontends/tensorflow/files/model_file.hpp"

namespace tfc::tf {
namespace {

class TensorFlowModel final : public SourceModel {
 public:
  explicit TensorFlowModel(Model model) : model_(std::move(model)) {}

  ModelDescription describe() const override { return description_of(model_); }
  std::vector<Imported> import(const std::vector<ImportRequest>& requests) const override {
    return import_graphs(model_, requests);
  }
  QuantizedParts quantized_parts() const override { return model_.quantized_parts; }
  std::vector<std::string> files() const override { return model_.files; }
  bool has_signature(const std::string& key) const override {
    return model_.signatures.contains(key);
  }
  std::vector<std::string> operands_of(const std::string& tensor) const override {
    std::vector<std::string> names;
    for (const TensorRef input : model_.nodes[model_.find_tensor(tensor).node].inputs)
      names.push_back(model_.name_of(input));
    return names;
  }

 private:
  Model model_;
};

}  // namespace

std::unique_ptr<SourceModel> source_model_of(Model model) {
  return std::make_unique<TensorFlowModel>(std::move(model));
}

std::unique_ptr<SourceModel> open_model(const std::string& path,
                                        const std::vector<std::string>& tags) {
  return source_model_of(read_model(path, tags));
}

}  // namespace tfc::tf
