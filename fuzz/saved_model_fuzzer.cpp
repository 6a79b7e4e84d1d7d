// Compiling and running a SavedModel. An input is saved_model.pb and the checkpoint's index, each
// after its length in four bytes, and then the checkpoint's one shard.

#include <absl/crc/crc32c.h>
#include <leveldb/env.h>
#include <leveldb/table.h>
#include <leveldb/table_builder.h>

#include <bit>
#include <cstring>
#include <map>

#include "compiler/frontends/tensorflow/files/checkpoint.hpp"
#include "compiler/saved_model.pb.h"
#include "fuzz/message_mutation.hpp"
#include "fuzz/model_trial.hpp"
#include "fuzz/target.hpp"

namespace tfc::fuzz {
namespace {

struct Files {
  std::string model;
  std::string index;
  std::string shard;

  explicit Files(std::string_view input) {
    for (std::string* file : {&model, &index}) {
      std::uint32_t length = 0;
      input.remove_prefix(input.copy(reinterpret_cast<char*>(&length), sizeof length));
      *file = input.substr(0, length);
      input.remove_prefix(file->size());
    }
    shard = input;
  }

  std::string joined() const {
    std::string input;
    for (const std::string* file : {&model, &index}) {
      const std::uint32_t length = file->size();
      input.append(reinterpret_cast<const char*>(&length), sizeof length).append(*file);
    }
    return input + shard;
  }
};

using Rows = std::map<std::string, std::string>;

/// None unless the product, which checks it for LevelDB, can open the index.
Rows rows_of(const std::string& index) {
  const std::filesystem::path path = write_temporary("mutated.index", index);
  if (!succeeds([&] { const tf::Checkpoint checked(path.parent_path() / path.stem()); })) return {};
  leveldb::RandomAccessFile* opened_file = nullptr;
  expect(leveldb::Env::Default()->NewRandomAccessFile(path, &opened_file).ok(), "the index opens");
  const std::unique_ptr<leveldb::RandomAccessFile> file(opened_file);
  leveldb::Table* opened_table = nullptr;
  if (!leveldb::Table::Open({}, file.get(), index.size(), &opened_table).ok()) return {};
  const std::unique_ptr<leveldb::Table> table(opened_table);
  const std::unique_ptr<leveldb::Iterator> row(table->NewIterator({}));
  Rows rows;
  for (row->SeekToFirst(); row->Valid(); row->Next())
    rows[row->key().ToString()] = row->value().ToString();
  return rows;
}

std::string index_of(const Rows& rows) {
  struct StringFile : leveldb::WritableFile {
    std::string content;

    leveldb::Status Append(const leveldb::Slice& data) override {
      content += data.ToString();
      return {};
    }
    leveldb::Status Close() override { return {}; }
    leveldb::Status Flush() override { return {}; }
    leveldb::Status Sync() override { return {}; }
  } file;
  leveldb::Options options;
  options.compression = leveldb::kNoCompression;
  leveldb::TableBuilder builder(options, &file);
  for (const auto& [key, value] : rows) builder.Add(key, value);
  expect(builder.Finish().ok(), "an index can be written");
  return file.content;
}

/// Gives the entry the size of its shape, if its elements are words, and the checksum of its bytes.
void mend(proto::BundleEntryProto& entry, std::string_view shard, Dice& dice) {
  constexpr std::uint32_t kMaskDelta = 0xa282ead8;
  Int bytes = sizeof(float);
  for (const auto& dim : entry.shape().dim()) bytes *= dim.size();
  if (dice.one_in(2)) entry.set_size(bytes);
  const std::string_view data =
      shard.substr(std::min<std::size_t>(entry.offset(), shard.size()), entry.size());
  entry.set_crc32c(std::rotr(static_cast<std::uint32_t>(absl::ComputeCrc32c(data)), 15) +
                   kMaskDelta);
}

void mutate_index(Files& files, Dice& dice) {
  Rows rows = dice.one_in(4) ? Rows() : rows_of(files.index);
  if (rows.empty()) {
    files.index = mutated_bytes(files.index);
    return;
  }
  const auto any_row = [&] { return std::next(rows.begin(), dice.below(std::ssize(rows))); };
  const auto row = any_row();
  if (dice.one_in(8)) row->second = any_row()->second;
  // The header's fields are numbers too, so it can be changed as an entry.
  proto::BundleEntryProto entry;
  if (entry.ParseFromString(row->second)) {
    mutate_message(entry, dice);
    if (!row->first.empty()) mend(entry, files.shard, dice);
    row->second = entry.SerializeAsString();
  }
  if (dice.one_in(16)) rows.erase(row);
  files.index = index_of(rows);
}

void mutate_model(std::string& model, Dice& dice) {
  proto::SavedModel saved;
  if (!saved.ParseFromString(model) || saved.meta_graphs().empty()) {
    model = mutated_bytes(model);
    return;
  }
  saved.DiscardUnknownFields();
  proto::MetaGraphDef& graph = dice.among(*saved.mutable_meta_graphs());
  if (dice.one_in(4)) {
    mutate_message(saved, dice);
  } else if (dice.one_in(6) && !graph.signature_def().empty()) {
    mutate_message(dice.among(*graph.mutable_signature_def()), dice);
  } else {
    mutate_graph(*graph.mutable_graph_def(), dice);
  }
  model = serialized(saved, dice);
}

}  // namespace

void try_input(Bytes input) {
  const Files files(as_text(input));
  write_temporary("model/variables/variables.index", files.index);
  write_temporary("model/variables/variables.data-00000-of-00001", files.shard);
  try_model(write_temporary("model/saved_model.pb", files.model).parent_path(), input.size());
}

std::string mutated_input(Bytes input, Dice& dice) {
  Files files(as_text(input));
  if (dice.one_in(32)) {
    files.shard.resize(dice.below(std::ssize(files.shard) + 8));
  } else if (dice.one_in(4)) {
    mutate_index(files, dice);
  } else {
    mutate_model(files.model, dice);
  }
  return files.joined();
}

}  // namespace tfc::fuzz
