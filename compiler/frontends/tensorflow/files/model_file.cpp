#include "compiler/frontends/tensorflow/files/model_file.hpp"

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/text_format.h>

#include <climits>
#include <filesystem>

#include "compiler/frontends/tensorflow/control/initialization.hpp"
#include "compiler/frontends/tensorflow/files/flattening.hpp"
#include "compiler/frontends/tensorflow/files/foreign.hpp"
#include "compiler/frontends/tensorflow/files/saved_model.hpp"
#include "support/failure.hpp"
#include "support/file.hpp"

namespace tfc::tf {
namespace {

namespace fs = std::filesystem;

struct FirstError : google::protobuf::io::ErrorCollector {
  std::string message;

  void RecordError(int line, google::protobuf::io::ColumnNumber /*column*/,
                   absl::string_view what) override {
    if (message.empty()) message = text("line {}: {}", line + 1, std::string(what));
  }
};

/// Puts numbers for the dtypes that the parser has no name for: references, and those of newer
/// TensorFlows, which matter only if an output needs them.
std::string with_known_dtypes(std::string_view content) {
  constexpr int kReference = 100;
  constexpr int kUnknown = 99;
  google::protobuf::io::ArrayInputStream stream(content.data(), static_cast<int>(content.size()));
  FirstError errors;
  google::protobuf::io::Tokenizer tokens(&stream, &errors);
  tokens.set_comment_style(google::protobuf::io::Tokenizer::SH_COMMENT_STYLE);
  tokens.set_allow_f_after_float(true);
  std::string result;
  for (int line = 0; tokens.Next();) {
    for (; line < tokens.current().line; ++line) result += '\n';
    const std::string_view word = tokens.current().text;
    proto::DataType dtype{};
    if (!word.starts_with("DT_") || proto::DataType_Parse(word, &dtype)) {
      result.append(word).push_back(' ');
      continue;
    }
    const bool is_reference =
        word.ends_with("_REF") && proto::DataType_Parse(word.substr(0, word.size() - 4), &dtype);
    result += text("{} ", is_reference ? dtype + kReference : kUnknown);
  }
  return errors.message.empty() ? result : std::string(content);
}

/// Empty, or why the text does not parse.
std::string parse_text(std::string_view content, google::protobuf::Message& message) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  constexpr int kDeepestMessage = 100;
  if (content.starts_with(kByteOrderMark)) content.remove_prefix(kByteOrderMark.size());
  FirstError errors;
  google::protobuf::TextFormat::Parser parser;
  parser.AllowUnknownField(true);
  parser.SetRecursionLimit(kDeepestMessage);
  parser.RecordErrorsTo(&errors);
  if (parser.ParseFromString(with_known_dtypes(content), &message)) return {};
  return errors.message.empty() ? "it does not parse" : errors.message;
}

bool is_whole(const proto::GraphDef& graph) {
  return graph.node_size() > 0 &&
         std::ranges::none_of(graph.node(), [](const proto::NodeDef& node) {
           return node.name().empty() || node.op().empty();
         });
}

bool is_whole(const proto::SavedModel& saved) {
  return saved.meta_graphs_size() > 0 && is_whole(saved.meta_graphs(0).graph_def());
}

/// Null if the content is no such message. `text_error` gets why it is none as text.
template <class Message>
std::shared_ptr<const Message> parsed(std::string_view content, std::string& text_error) {
  auto message = std::make_shared<Message>();
  if (message->ParseFromString(content) && is_whole(*message)) return message;
  // Binary messages are full of control characters, and start with some.
  const bool may_be_text = std::ranges::none_of(content.substr(0, 64),
                                                [](unsigned char letter) { return letter < '\t'; });
  if (!may_be_text) return nullptr;
  const std::string error = parse_text(content, *message);
  if (text_error.empty()) text_error = error;
  return error.empty() && is_whole(*message) ? message : nullptr;
}

fs::path model_file_in(const fs::path& path) {
  require(fs::exists(path) || !fs::exists(path.string() + ".index"),
          "this names a checkpoint, not a whole model; restore it in TensorFlow, export a "
          "SavedModel, and compile that");
  if (!fs::is_directory(path)) return path;
  for (const char* name : {"saved_model.pb", "saved_model.pbtxt"}) {
    if (fs::exists(path / name)) return path / name;
  }
  refuse_folder(path);
}

Model read_file(const fs::path& path, const std::vector<std::string>& tags) {
  // Of a file that is too large to parse, the start is enough to tell its format.
  constexpr Int kStartBytes = Int{1} << 20;
  const InputFile file(path);
  const bool is_small_enough = file.size() < INT_MAX;
  const Buffer copy = file.read_start(is_small_enough ? file.size() : kStartBytes);
  const std::string_view content = as_text(copy.bytes());
  refuse_foreign_file(path, content);
  require(is_small_enough,
          "a graph's file cannot be over 2 GB; export a SavedModel, whose weights lie beside it");

  std::string text_error;
  if (const auto graph = parsed<proto::GraphDef>(content, text_error)) {
    require(tags.empty(), "this is a frozen graph and has no tags; leave out --tags");
    Model model = flatten(*graph, graph);
    fill_tables(model);
    return model;
  }
  if (const auto saved = parsed<proto::SavedModel>(content, text_error))
    return open_saved_model(saved, path.parent_path(), tags);
  require(text_error.empty() || path.extension() == ".pb",
          "this is not a GraphDef in text form ({})", text_error);
  fail(
      "this is not a TensorFlow GraphDef or SavedModel, or it is truncated or has no nodes; give a "
      "whole model");
}

}  // namespace

Model read_model(const std::string& path, const std::vector<std::string>& tags) {
  try {
    const fs::path file = model_file_in(path);
    Model model = read_file(file, tags);
    model.files.insert(model.files.begin(), file);
    return model;
  } catch (const Failure& failure) {
    if (failure.cause() == Cause::kFile) throw;
    fail(failure.cause(), "{}: {}", path, failure.what());
  } catch (const fs::filesystem_error& error) {
    fail(Cause::kFile, "cannot read '{}': {}", error.path1().string(), error.code().message());
  }
}

}  // namespace tfc::tf
