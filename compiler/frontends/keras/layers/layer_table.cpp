#include "compiler/frontends/keras/layers/layer_table.hpp"

#include <set>
#include <unordered_map>

namespace tfc::keras {
namespace {

const std::vector<LayerFamily>& layer_families() {
  static const std::vector<LayerFamily> kFamilies = {
      core_layers(),          activation_layers(),      convolution_layers(),  pooling_layers(),
      normalization_layers(), merging_layers(),         reshaping_layers(),    recurrent_layers(),
      attention_layers(),     image_layers(),           category_layers(),     text_layers(),
      audio_layers(),         elementwise_operations(), reducing_operations(), shaping_operations(),
      indexing_operations(),  string_operations(),      network_operations()};
  return kFamilies;
}

}  // namespace

std::function<WeightCounts(const Layer&)> kernels_and_bias(Int kernels) {
  return [kernels](const Layer& layer) {
    return WeightCounts{.trainable = kernels + (layer.has("use_bias", true) ? 1 : 0)};
  };
}

const LayerRow* find_row(std::string_view name) {
  static const auto kRows = [] {
    std::unordered_map<std::string_view, const LayerRow*> rows;
    for (const LayerFamily& family : layer_families()) {
      for (const LayerRow& row : family.rows) {
        for (const std::string_view each : tf::words_in(row.names)) rows.emplace(each, &row);
      }
    }
    return rows;
  }();
  const auto found = kRows.find(name);
  return found != kRows.end() ? found->second : nullptr;
}

std::string layer_table_markdown() {
  std::string table = "| Family | Layers |\n|---|---|\n";
  for (const LayerFamily& family : layer_families()) {
    std::set<std::string_view> names;
    for (const LayerRow& row : family.rows) names.insert_range(tf::words_in(row.names));
    table += text("| {} | `{}` |\n", family.title, join(names, "` `"));
  }
  return table;
}

}  // namespace tfc::keras
