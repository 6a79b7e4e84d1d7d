#include "compiler/frontends/keras/files/hdf5_file.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>
#include <system_error>

#include "compiler/frontends/keras/files/json_text.hpp"
#include "compiler/frontends/keras/hdf5/listing.hpp"
#include "support/failure.hpp"

namespace tfc::keras {
namespace {

/// It is in an installation's lib/tfc/, or where the build has put it.
std::string reader_program() {
  const auto own = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  const auto built = own / "../compiler/frontends/keras/tfc-read-hdf5";
  return (exists(built) ? built : own / TFC_INSTALLED_HDF5_READER).lexically_normal();
}

void expect_system(bool has_worked, int error = errno) {
  if (!has_worked)
    fail(Cause::kFile, "cannot start the reader of HDF5: {}",
         std::generic_category().message(error));
}

/// The running program, and what it writes.
class ReaderProcess {
 public:
  explicit ReaderProcess(Bytes file) : bytes_left_(2 * most_unpacked_bytes(std::ssize(file))) {
    const Descriptor input(memfd_create("hdf5", MFD_CLOEXEC));
    expect_system(input.number() >= 0);
    while (!file.empty()) {
      const ssize_t count = write(input.number(), file.data(), file.size());
      expect_system(count >= 0 || errno == EINTR);
      file = file.subspan(std::max<ssize_t>(count, 0));
    }
    std::array<int, 2> ends{};
    const bool has_pipe = pipe2(ends.data(), O_CLOEXEC) == 0;
    expect_system(has_pipe);
    listing_.emplace(ends[0]);
    start(input, Descriptor(ends[1]));
  }
  ReaderProcess(const ReaderProcess&) = delete;
  ReaderProcess& operator=(const ReaderProcess&) = delete;
  ~ReaderProcess() {
    kill(process_, SIGKILL);
    waitpid(process_, nullptr, 0);
  }

  void read_into(std::span<std::byte> bytes) {
    while (!bytes.empty()) {
      const ssize_t count = read(listing_->number(), bytes.data(), bytes.size());
      expect_intact(count > 0 || (count < 0 && errno == EINTR));
      bytes = bytes.subspan(std::max<ssize_t>(count, 0));
    }
  }

  Int number() {
    Int value = 0;
    read_into(std::as_writable_bytes(std::span(&value, 1)));
    return value;
  }

  /// The length of what follows.
  Int length() {
    const Int value = number();
    expect_intact(value >= 0 && value <= bytes_left_);
    bytes_left_ -= value;
    return value;
  }

  std::string string() {
    std::string value(length(), '\0');
    read_into(std::as_writable_bytes(std::span(value)));
    return value;
  }

  /// Keras 2 on Windows writes backslashes into some paths.
  std::string path() {
    std::string value = string();
    std::ranges::replace(value, '\\', '/');
    return value;
  }

  static void expect_intact(bool is_intact) {
    require(is_intact, "this HDF5 file is damaged: libhdf5 cannot get through it");
  }

 private:
  void start(const Descriptor& input, const Descriptor& output) {
    // libhdf5 takes drivers and plugins from the environment.
    std::vector<char*> environment;
    for (char** entry = environ; *entry != nullptr; ++entry) {
      if (!std::string_view(*entry).starts_with("HDF5_")) environment.push_back(*entry);
    }
    environment.push_back(nullptr);
    std::string program = reader_program();
    const std::array<char*, 2> arguments = {program.data(), nullptr};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input.number(), STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output.number(), STDOUT_FILENO);
    const int error = posix_spawn(&process_, program.c_str(), &actions, nullptr, arguments.data(),
                                  environment.data());
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0)
      fail(Cause::kFile, "cannot start {}, which is part of tfc: {}", program,
           std::generic_category().message(error));
  }

  Int bytes_left_;
  std::optional<Descriptor> listing_;
  pid_t process_ = 0;
};

Constant read_dataset(ReaderProcess& reader) {
  const std::optional<DType> dtype = dtype_named(reader.string());
  Type type{.dtype = dtype.value_or(DType::U8)};
  for (Int rank = reader.length(); rank > 0; --rank) type.shape.push_back(reader.number());
  const auto data = std::make_shared<Buffer>(reader.length());
  reader.read_into(data->bytes());
  if (!dtype || data->size() == 0) return {};
  ReaderProcess::expect_intact(std::ranges::all_of(
      type.shape, [&](Int extent) { return extent > 0 && extent <= data->size(); }));
  check_type({type.dtype, type.shape});
  ReaderProcess::expect_intact(type.bytes() == data->size());
  return {.type = type, .data = data};
}

}  // namespace

std::optional<std::string> Hdf5File::text(const std::string& group, const std::string& name) const {
  const auto found = attributes.find({group, name});
  if (found == attributes.end() || found->second.size() != 1) return std::nullopt;
  return found->second[0];
}

std::vector<std::string> Hdf5File::texts(const std::string& group, const std::string& name) const {
  if (const auto whole = attributes.find({group, name}); whole != attributes.end())
    return whole->second;
  std::vector<std::string> all;
  for (Int number = 0;; ++number) {
    const auto part = attributes.find({group, name + std::to_string(number)});
    if (part == attributes.end()) return all;
    all.append_range(part->second);
  }
}

bool is_hdf5(Bytes start) { return as_text(start).starts_with("\x89HDF"); }

Hdf5File read_hdf5(Bytes file) {
  require(is_hdf5(file), "this is not an HDF5 file");
  ReaderProcess reader(file);
  Hdf5File contents;
  for (Int kind = reader.number(); kind != static_cast<Int>(Record::kEnd); kind = reader.number()) {
    if (kind == static_cast<Int>(Record::kRefusal)) fail("in HDF5, {}", reader.string());
    const std::string path = reader.path();
    if (kind == static_cast<Int>(Record::kGroup)) {
      contents.groups.insert(path);
    } else if (kind == static_cast<Int>(Record::kDataset)) {
      contents.datasets[path] = read_dataset(reader);
    } else {
      ReaderProcess::expect_intact(kind == static_cast<Int>(Record::kAttribute));
      std::vector<std::string>& texts = contents.attributes[{path, reader.string()}];
      for (Int count = reader.length(); count > 0; --count) texts.push_back(reader.string());
    }
  }
  return contents;
}

}  // namespace tfc::keras
