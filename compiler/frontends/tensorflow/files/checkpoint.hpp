// TensorFlow's tensor bundle: an index in LevelDB's table format, and shards of raw bytes.
#pragma once

#include "compiler/build/scope/constant.hpp"
#include "compiler/frontends/tensorflow/model/model.hpp"
#include "compiler/saved_model.pb.h"

namespace tfc::tf {

class Checkpoint {
 public:
  /// Reads PREFIX.index.
  explicit Checkpoint(std::string prefix);

  /// The index and the shards.
  std::vector<std::string> files() const;
  /// The tensor `key`, or the part of it that `slice` gives in RestoreV2's notation.
  Constant read(const std::string& key, const std::string& slice) const;

  bool has(const std::string& key) const { return entries_.contains(key); }
  /// The tensor `key`, which is one string.
  std::string read_string(const std::string& key) const;

 private:
  std::string shard_path(Int shard) const;
  const proto::BundleEntryProto& entry_of(const std::string& key) const;
  Buffer read_unchecked(const proto::BundleEntryProto& entry) const;
  ConstantData read_strings(const proto::BundleEntryProto& entry, Int count) const;
  Buffer read_bytes(const proto::BundleEntryProto& entry, const Type& type) const;
  Buffer read_part(const std::string& key, const Type& whole,
                   const std::vector<Interval>& wanted) const;

  std::string prefix_;
  Int shards_ = 0;
  std::map<std::string, proto::BundleEntryProto> entries_;
};

}  // namespace tfc::tf
