#include "compiler/frontends/frontend.hpp"

#include <filesystem>

#include "compiler/frontends/tensorflow/ops/op_listing.hpp"
#include "compiler/frontends/tensorflow/tensorflow.hpp"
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

}  // namespace

std::string supported_ops_markdown() { return tf::op_table_markdown(); }

std::unique_ptr<SourceModel> open_model(const std::string& path,
                                        const std::vector<std::string>& tags) {
  if (tflite::is_model(start_of(path).bytes())) {
    require(tags.empty(), "{}: a .tflite file has no tags; leave out --tags", path);
    return tflite::open_model(std::make_shared<Buffer>(read_whole_file(path)), path);
  }
  return tf::open_model(path, tags);
}

}  // namespace tfc
