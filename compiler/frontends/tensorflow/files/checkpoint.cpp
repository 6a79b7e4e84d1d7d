#include "compiler/frontends/tensorflow/files/checkpoint.hpp"

#include <absl/crc/crc32c.h>
#include <google/protobuf/io/coded_stream.h>
#include <leveldb/env.h>
#include <leveldb/iterator.h>
#include <leveldb/options.h>
#include <leveldb/table.h>

#include <bit>
#include <climits>
#include <ranges>
#include <sstream>

#include "compiler/frontends/tensorflow/files/attributes.hpp"
#include "compiler/frontends/tensorflow/files/foreign.hpp"
#include "compiler/ir/string_constants.hpp"
#include "kernels/copy/copier.hpp"
#include "support/failure.hpp"
#include "support/file.hpp"

namespace tfc::tf {
namespace {

constexpr Int kMaxShards = 99'999;

void expect_intact(bool condition, std::string_view fault) {
  require(condition, "the checkpoint is damaged ({}); copy or save the model again", fault);
}

/// An index in memory, for LevelDB to read.
class IndexFile : public leveldb::RandomAccessFile {
 public:
  explicit IndexFile(std::string_view content) : content_(content) {
    // LevelDB allocates by the places of two blocks in the footer, which has no checksum.
    constexpr std::size_t kFooterBytes = 48;
    expect_intact(content.size() >= kFooterBytes, "its index is truncated");
    google::protobuf::io::CodedInputStream footer(
        reinterpret_cast<const std::uint8_t*>(content.data() + content.size() - kFooterBytes),
        kFooterBytes);
    for (std::uint64_t number = 0, count = 0; count < 4; ++count) {
      expect_intact(footer.ReadVarint64(&number) && number <= content.size(),
                    "its index has a bad footer");
    }
  }

  leveldb::Status Read(std::uint64_t offset, std::size_t count, leveldb::Slice* result,
                       char* /*scratch*/) const override {
    // A shorter read than a block's trailer comes from a size that has wrapped around.
    constexpr std::size_t kTrailerBytes = 5;
    if (count < kTrailerBytes || offset > content_.size() || count > content_.size() - offset) {
      return leveldb::Status::Corruption("a block lies outside the index");
    }
    *result = {content_.data() + offset, count};
    return leveldb::Status::OK();
  }

 private:
  std::string_view content_;
};

/// The checksum as TensorFlow stores it: rotated and shifted.
std::uint32_t masked_checksum(Bytes bytes) {
  constexpr std::uint32_t kDelta = 0xa282ead8;
  return std::rotr(static_cast<std::uint32_t>(absl::ComputeCrc32c(as_text(bytes))), 15) + kDelta;
}

/// A number in TensorFlow's ordered code: as many leading ones as it has bytes, over its sign.
std::string ordered_signed(Int value) {
  const auto bits = static_cast<std::uint64_t>(value);
  const unsigned bytes = std::bit_width(value < 0 ? ~bits : bits) / 7U + 1;
  const std::uint64_t coded = bits ^ (((std::uint64_t{1} << bytes) - 1) << (7 * bytes));
  std::string code;
  for (unsigned byte = bytes; byte-- > 0;) code += static_cast<char>(coded >> (8 * byte));
  return code;
}

/// The key under which one slice of a tensor is stored.
std::string slice_key(const std::string& name, const proto::TensorSliceProto& slice) {
  std::string key = '\0' + name + std::string{0, 1};
  key += slice.extent_size() == 0 ? std::string{0}
                                  : std::string{1, static_cast<char>(slice.extent_size())};
  for (const auto& extent : slice.extent()) {
    key +=
        ordered_signed(extent.start()) + ordered_signed(extent.has_length() ? extent.length() : -1);
  }
  return key;
}

Interval part_of(Int extent, Int start, Int length) {
  expect_intact(start >= 0 && length >= 0 && start <= extent - length,
                "a slice lies outside its tensor");
  return {.begin = start, .end = start + length};
}

/// "8 4 0,2:-" is rows 0 and 1 of a tensor of 8x4. An empty text is the whole tensor.
std::vector<Interval> parse_slice(const std::string& written, const Shape& whole) {
  std::vector<Interval> part;
  std::istringstream extents(written.substr(written.rfind(' ') + 1));
  for (const Int extent : whole) {
    std::string range;
    std::getline(extents, range, ':');
    Int start = 0;
    Int length = extent;
    char comma = 0;
    if (!range.empty() && range != "-") std::istringstream(range) >> start >> comma >> length;
    part.push_back(part_of(extent, start, length));
  }
  return part;
}

Shape sizes_of(const std::vector<Interval>& part) {
  return {std::from_range, part | std::views::transform(&Interval::size)};
}

}  // namespace

Checkpoint::Checkpoint(std::string prefix) : prefix_(std::move(prefix)) {
  const Buffer index = read_whole_file(prefix_ + ".index");
  refuse_lfs_pointer(as_text(index.bytes()));
  IndexFile file(as_text(index.bytes()));
  leveldb::Options options;
  options.paranoid_checks = true;
  leveldb::Table* opened = nullptr;
  const leveldb::Status status =
      leveldb::Table::Open(options, &file, index.bytes().size(), &opened);
  expect_intact(status.ok(), status.ToString());
  const std::unique_ptr<leveldb::Table> table(opened);

  leveldb::ReadOptions reading;
  reading.verify_checksums = true;
  const std::unique_ptr<leveldb::Iterator> row(table->NewIterator(reading));
  proto::BundleHeaderProto header;
  for (row->SeekToFirst(); row->Valid(); row->Next()) {
    // The header has the empty key.
    google::protobuf::MessageLite* message = &header;
    if (!row->key().empty()) message = &entries_[row->key().ToString()];
    expect_intact(message->ParseFromString(row->value().ToString()), "its index has a bad entry");
  }
  expect_intact(row->status().ok(), row->status().ToString());
  shards_ = header.num_shards();
  expect_intact(shards_ > 0 && shards_ <= kMaxShards, "its index has no header");
  require(header.endianness() == 0,
          "the checkpoint is big-endian; save the model on a little-endian machine");
}

std::string Checkpoint::shard_path(Int shard) const {
  return text("{}.data-{:05}-of-{:05}", prefix_, shard, shards_);
}

std::vector<std::string> Checkpoint::files() const {
  std::vector<std::string> paths = {prefix_ + ".index"};
  for (Int shard = 0; shard < shards_; ++shard) paths.push_back(shard_path(shard));
  return paths;
}

const proto::BundleEntryProto& Checkpoint::entry_of(const std::string& key) const {
  const auto found = entries_.find(key);
  expect_intact(found != entries_.end(), "it lacks the tensor or a slice of it");
  return found->second;
}

Buffer Checkpoint::read_unchecked(const proto::BundleEntryProto& entry) const {
  constexpr Int kLongestPointer = 1024;
  expect_intact(entry.shard_id() >= 0 && entry.shard_id() < shards_,
                "an entry names a shard that does not exist");
  const InputFile shard(shard_path(entry.shard_id()));
  if (shard.size() <= kLongestPointer)
    refuse_lfs_pointer(as_text(shard.read(0, shard.size()).bytes()));
  expect_intact(
      entry.offset() >= 0 && entry.size() >= 0 && entry.offset() <= shard.size() - entry.size(),
      "an entry lies outside its file, which may be truncated");
  return shard.read(entry.offset(), entry.size());
}

/// Strings are stored as the varints of their lengths, a checksum of those, and their bytes.
/// Checksums take each length as four bytes.
ConstantData Checkpoint::read_strings(const proto::BundleEntryProto& entry, Int count) const {
  require(entry.slices().empty(), "strings in several slices are not supported; save them whole");
  const Buffer data = read_unchecked(entry);
  expect_intact(count <= data.size(), "a string is cut short");
  google::protobuf::io::CodedInputStream header(
      reinterpret_cast<const std::uint8_t*>(data.data()),
      static_cast<int>(std::min<Int>(data.size(), INT_MAX)));
  std::vector<std::uint32_t> lengths(count);
  for (std::uint32_t& length : lengths)
    expect_intact(header.ReadVarint32(&length), "a string is cut short");
  std::string_view rest = as_text(data.bytes()).substr(header.CurrentPosition());
  const std::string covered = std::string(as_text(std::as_bytes(std::span(lengths)))).append(rest);
  expect_intact(masked_checksum(std::as_bytes(std::span(covered))) == entry.crc32c(),
                "a checksum does not match");
  const auto take = [&](std::size_t length) {
    expect_intact(length <= rest.size(), "a string is cut short");
    return std::exchange(rest, rest.substr(length)).substr(0, length);
  };
  take(sizeof(std::uint32_t));
  std::vector<std::string_view> strings;
  for (const std::uint32_t length : lengths) strings.push_back(take(length));
  return packed_strings(strings);
}

std::string Checkpoint::read_string(const std::string& key) const {
  const ConstantData data = read_strings(entry_of(key), 1);
  return std::string(unpacked_strings(*data, 1)[0]);
}

Buffer Checkpoint::read_bytes(const proto::BundleEntryProto& entry, const Type& type) const {
  expect_intact(entry.size() == type.bytes(), "an entry's size does not fit its shape");
  Buffer data = read_unchecked(entry);
  expect_intact(masked_checksum(data.bytes()) == entry.crc32c(), "a checksum does not match");
  return data;
}

Buffer Checkpoint::read_part(const std::string& key, const Type& whole,
                             const std::vector<Interval>& wanted) const {
  struct Piece {
    std::vector<Interval> place;
    Buffer data;
  };
  // All pieces are read first, so that a shape which the files cannot fill takes no memory.
  std::vector<Piece> pieces;
  const proto::BundleEntryProto& entry = entry_of(key);
  if (entry.slices().empty())
    pieces.push_back({parse_slice({}, whole.shape), read_bytes(entry, whole)});
  const auto common = [](const std::vector<Interval>& a, const std::vector<Interval>& b) {
    return std::views::zip_transform(
               [](Interval x, Interval y) {
                 return Interval{std::max(x.begin, y.begin), std::min(x.end, y.end)};
               },
               a, b) |
           std::ranges::to<std::vector>();
  };
  for (const proto::TensorSliceProto& slice : entry.slices()) {
    expect_intact(slice.extent_size() == whole.rank(), "a slice has the wrong rank");
    std::vector<Interval> place;
    for (const auto& [part, extent] : std::views::zip(slice.extent(), whole.shape)) {
      place.push_back(part_of(extent, part.start(), part.has_length() ? part.length() : extent));
    }
    if (product(sizes_of(common(place, wanted))) == 0) continue;
    for (const Piece& other : pieces)
      expect_intact(product(sizes_of(common(place, other.place))) == 0, "two slices overlap");
    pieces.push_back(
        {place, read_bytes(entry_of(slice_key(key, slice)), {whole.dtype, sizes_of(place)})});
  }
  const Type type{whole.dtype, sizes_of(wanted)};
  Int covered = 0;
  for (const Piece& piece : pieces) covered += product(sizes_of(common(piece.place, wanted)));
  expect_intact(covered == type.count(), "its slices do not cover the tensor");
  if (pieces.size() == 1 && pieces[0].place == wanted) return std::move(pieces[0].data);

  Buffer result(type.bytes());
  for (Piece& piece : pieces) {
    const std::vector<Interval> shared = common(piece.place, wanted);
    const auto within = [&](const std::vector<Interval>& place) {
      Walk walk{.layout = plain_layout(sizes_of(place)), .step = Ints(place.size(), 1)};
      for (const auto& [part, all] : std::views::zip(shared, place))
        walk.start.push_back(part.begin - all.begin);
      return walk;
    };
    Copier(sizes_of(shared), size_of(type.dtype), within(wanted), within(piece.place))
        .run(result.data(), piece.data.data());
    piece.data = {};
  }
  return result;
}

Constant Checkpoint::read(const std::string& key, const std::string& slice) const {
  return in_context(
      [&] { return text("tensor '{}' of {}", key, prefix_); },
      [&] {
        const proto::BundleEntryProto& entry = entry_of(key);
        const Type whole = tensor_type(entry.dtype(), entry.shape());
        const std::vector<Interval> wanted = parse_slice(slice, whole.shape);
        if (whole.dtype == DType::String) {
          require(sizes_of(wanted) == whole.shape, "a slice of strings is not supported");
          return Constant{.type = whole, .data = read_strings(entry, whole.count())};
        }
        return Constant{.type = Type{whole.dtype, sizes_of(wanted)},
                        .data = std::make_shared<Buffer>(read_part(key, whole, wanted))};
      });
}

}  // namespace tfc::tf
