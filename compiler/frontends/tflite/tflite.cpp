#include "compiler/frontends/tflite/tflite.hpp"

#include <algorithm>

#include "compiler/frontends/tensorflow/tensorflow.hpp"
#include "compiler/frontends/tflite/graph/translation.hpp"
#include "compiler/frontends/tflite/ops/op_table.hpp"
#include "compiler/frontends/tflite/packaging/metadata.hpp"
#include "support/failure.hpp"

namespace tfc::tflite {

bool is_model(Bytes start) { return has_identifier(start); }

std::unique_ptr<SourceModel> open_model(std::shared_ptr<const Buffer> content,
                                        const std::string& path) {
  tf::Model model =
      in_context([&] { return path; },
                 [&] { return translate(std::make_shared<File>(read_file(std::move(content)))); });
  model.files = {path};
  return tf::source_model_of(std::move(model));
}

ModelMetadata metadata_of(std::shared_ptr<const Buffer> content) {
  return read_metadata(read_file(std::move(content)));
}

std::string op_table_markdown() {
  std::string table = "| Family | Ops |\n|---|---|\n";
  for (const OpFamily& family : op_families()) {
    std::vector<std::string> names;
    for (const OpRow& row : family.rows) names.push_back(text("`{}`", row.name));
    std::ranges::sort(names);
    table += text("| {} | {} |\n", family.title, join(names, " "));
  }
  return table;
}

}  // namespace tfc::tflite
