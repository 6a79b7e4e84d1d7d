#include "compiler/frontends/frontend.hpp"

#include "compiler/frontends/tensorflow/ops/op_listing.hpp"
#include "compiler/frontends/tensorflow/tensorflow.hpp"

namespace tfc {

std::string supported_ops_markdown() { return tf::op_table_markdown(); }

std::unique_ptr<SourceModel> open_model(const std::string& path,
                                        const std::vector<std::string>& tags) {
  return tf::open_model(path, tags);
}

}  // namespace tfc
