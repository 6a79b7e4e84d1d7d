#include "compiler/frontends/tflite/tflite.hpp"

#include "compiler/frontends/tensorflow/tensorflow.hpp"
#include "compiler/frontends/tflite/graph/translation.hpp"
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

}  // namespace tfc::tflite
