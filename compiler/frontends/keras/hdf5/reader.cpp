// tfc-read-hdf5: lists the HDF5 file that is its standard input, as listing.hpp describes.
//
// A damaged file can make libhdf5 crash, loop or ask for any amount of memory. So it runs in this
// program of its own, which has limits on its time and memory, and can open no file or socket.

#include <hdf5.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/frontends/keras/hdf5/listing.hpp"

namespace tfc::keras {
namespace {

void put_number(std::int64_t number) { std::fwrite(&number, sizeof number, 1, stdout); }

void put_text(std::string_view bytes) {
  put_number(std::ssize(bytes));
  std::fwrite(bytes.data(), 1, bytes.size(), stdout);
}

void begin_record(Record kind) { put_number(static_cast<std::int64_t>(kind)); }

/// Leaves at once: closing a damaged file is one more way to crash.
[[noreturn]] void finish() { _exit(std::fflush(stdout) == 0 ? 0 : 1); }

[[noreturn]] void refuse(const std::string& reason) {
  begin_record(Record::kRefusal);
  put_text(reason);
  finish();
}

template <class Result>
Result checked(Result result, const std::string& what) {
  if (result < 0) refuse("it is damaged or cut short: " + what + " cannot be read");
  return result;
}

/// An open object of libhdf5.
class Handle {
 public:
  Handle(hid_t id, const std::string& what) : id_(checked(id, what)) {}
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() { H5Idec_ref(id_); }

  hid_t id() const { return id_; }

 private:
  hid_t id_;
};

class Lister {
 public:
  explicit Lister(std::int64_t file_bytes) : bytes_left_(most_unpacked_bytes(file_bytes)) {}

  void list_file(hid_t file) {
    list_object(file, "");
    checked(H5Lvisit2(file, H5_INDEX_NAME, H5_ITER_INC, on_link, this), "its list of contents");
  }

 private:
  static herr_t on_link(hid_t file, const char* name, const H5L_info2_t* link, void* lister) {
    const std::string path = name;
    if (link->type != H5L_TYPE_HARD)
      refuse("'" + path + "' is a link, which tfc does not follow; save the model with Keras");
    // An optimizer's state is often two thirds of a file.
    if (!path.starts_with("optimizer_weights/") && !path.starts_with("optimizer/vars/"))
      static_cast<Lister*>(lister)->list_object(file, path);
    return 0;
  }

  static herr_t on_attribute(hid_t group, const char* name, const H5A_info_t* /*facts*/,
                             void* lister) {
    static_cast<Lister*>(lister)->list_attribute(group, name);
    return 0;
  }

  /// Counts `count` items of `size` bytes against the limit, and returns their bytes.
  std::size_t spend(std::int64_t count, std::size_t size) {
    std::int64_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > bytes_left_)
      refuse("it unpacks to over 16 times its size; save the model with Keras, uncompressed");
    bytes_left_ -= bytes;
    return bytes;
  }

  void list_object(hid_t file, const std::string& path) {
    path_ = path;
    spend(1, path.size());
    const Handle object(H5Oopen(file, ("/" + path).c_str(), H5P_DEFAULT), quoted());
    if (H5Iget_type(object.id()) == H5I_DATASET) list_dataset(object.id());
    if (H5Iget_type(object.id()) != H5I_GROUP) return;
    begin_record(Record::kGroup);
    put_text(path);
    checked(H5Aiterate2(object.id(), H5_INDEX_NAME, H5_ITER_INC, nullptr, on_attribute, this),
            "the attributes of " + quoted());
  }

  /// Keras's attributes are all text, but for an empty list, which needs no record.
  void list_attribute(hid_t group, const std::string& name) {
    const std::string what = "the attribute '" + name + "'";
    const Handle attribute(H5Aopen(group, name.c_str(), H5P_DEFAULT), what);
    const Handle type(H5Aget_type(attribute.id()), what);
    if (H5Tget_class(type.id()) != H5T_STRING) return;
    const Handle space(H5Aget_space(attribute.id()), what);
    const std::int64_t count = checked(H5Sget_simple_extent_npoints(space.id()), what);
    const bool has_pointers = H5Tis_variable_str(type.id()) > 0;
    const std::size_t size = has_pointers ? sizeof(char*) : H5Tget_size(type.id());
    if (count == 0 || size == 0) return;
    std::vector<char> stored(spend(count, size));
    checked(H5Aread(attribute.id(), type.id(), stored.data()), what);

    std::vector<std::string_view> texts;
    for (std::size_t offset = 0; offset < stored.size(); offset += size) {
      const char* start = &stored[offset];
      if (has_pointers) std::memcpy(static_cast<void*>(&start), &stored[offset], size);
      if (start == nullptr) start = "";
      texts.emplace_back(start, has_pointers ? std::strlen(start) : strnlen(start, size));
      spend(1, texts.back().size() + sizeof(std::string));
    }
    spend(1, path_.size() + name.size());
    begin_record(Record::kAttribute);
    put_text(path_);
    put_text(name);
    put_number(count);
    for (const std::string_view each : texts) put_text(each);
  }

  /// Empty unless it holds numbers. Keras 3 stores bfloat16 as opaque pairs of bytes.
  static std::string dtype_of(hid_t dataset, hid_t type) {
    const std::string bits = std::to_string(8 * H5Tget_size(type));
    switch (H5Tget_class(type)) {
      case H5T_FLOAT: return "float" + bits;
      case H5T_INTEGER: return (H5Tget_sign(type) == H5T_SGN_NONE ? "uint" : "int") + bits;
      case H5T_OPAQUE: return bits == "16" && H5Aexists(dataset, "dtype") > 0 ? "bfloat16" : "";
      default: return "";
    }
  }

  static bool has_plain_filters(hid_t storage) {
    for (int place = 0; place < H5Pget_nfilters(storage); ++place) {
      const H5Z_filter_t filter =
          H5Pget_filter2(storage, place, nullptr, nullptr, nullptr, 0, nullptr, nullptr);
      if (filter != H5Z_FILTER_DEFLATE && filter != H5Z_FILTER_SHUFFLE &&
          filter != H5Z_FILTER_FLETCHER32)
        return false;
    }
    return true;
  }

  void list_dataset(hid_t dataset) {
    const Handle storage(H5Dget_create_plist(dataset), quoted());
    if (H5Pget_layout(storage.id()) == H5D_VIRTUAL || H5Pget_external_count(storage.id()) != 0)
      refuse(quoted() +
             " lies in another file, which tfc does not read; save the model with Keras");
    if (!has_plain_filters(storage.id()))
      refuse(quoted() + " is packed by a filter other than gzip; save the model with Keras");
    const Handle stored_type(H5Dget_type(dataset), quoted());
    const std::string dtype = dtype_of(dataset, stored_type.id());
    const Handle type(H5Tcopy(stored_type.id()), quoted());
    if (!dtype.empty() && dtype != "bfloat16")
      checked(H5Tset_order(type.id(), H5T_ORDER_LE), quoted());

    const Handle space(H5Dget_space(dataset), quoted());
    std::array<hsize_t, H5S_MAX_RANK> extents{};
    const int rank =
        checked(H5Sget_simple_extent_dims(space.id(), extents.data(), nullptr), quoted());
    const std::int64_t count = checked(H5Sget_simple_extent_npoints(space.id()), quoted());
    std::string bytes(dtype.empty() ? 0 : spend(count, H5Tget_size(type.id())), '\0');
    if (!bytes.empty())
      checked(H5Dread(dataset, type.id(), H5S_ALL, H5S_ALL, H5P_DEFAULT, bytes.data()), quoted());

    begin_record(Record::kDataset);
    put_text(path_);
    put_text(dtype);
    put_number(rank);
    for (int dim = 0; dim < rank; ++dim) put_number(static_cast<std::int64_t>(extents.at(dim)));
    put_text(bytes);
  }

  std::string quoted() const { return "'/" + path_ + "'"; }

  std::int64_t bytes_left_;
  /// Of the object that is being listed.
  std::string path_;
};

/// A limit that is lower already stays.
void lower_limit(int resource, std::int64_t most) {
  rlimit limit{};
  getrlimit(resource, &limit);
  limit.rlim_cur = limit.rlim_max = std::min<rlim_t>(limit.rlim_max, most);
  if (setrlimit(resource, &limit) != 0) refuse("its reader cannot limit itself");
}

void confine(std::int64_t file_bytes) {
  constexpr std::int64_t kLeastSeconds = 5;
  constexpr std::int64_t kBytesPerSecond = 8 << 20;
  constexpr std::int64_t kLeastMemory = 512 << 20;
  lower_limit(RLIMIT_CPU, kLeastSeconds + file_bytes / kBytesPerSecond);
  lower_limit(RLIMIT_AS, kLeastMemory + 2 * most_unpacked_bytes(file_bytes));
  lower_limit(RLIMIT_CORE, 0);
  lower_limit(RLIMIT_NOFILE, 0);
}

/// With these callbacks, libhdf5 reads the image where it lies.
hid_t open_image(void* image, std::size_t size) {
  H5FD_file_image_callbacks_t in_place{
      .image_malloc = [](std::size_t, H5FD_file_image_op_t, void* own) { return own; },
      .image_memcpy = [](void* to, const void*, std::size_t, H5FD_file_image_op_t,
                         void*) { return to; },
      .image_free = [](void*, H5FD_file_image_op_t, void*) { return 0; },
      .udata_copy = [](void* own) { return own; },
      .udata_free = [](void*) { return 0; },
      .udata = image};
  const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
  checked(H5Pset_fapl_core(access, size, false), "it");
  checked(H5Pset_file_image_callbacks(access, &in_place), "it");
  checked(H5Pset_file_image(access, image, size), "it");
  return checked(H5Fopen("image", H5F_ACC_RDONLY, access), "its header");
}

[[noreturn]] void list_standard_input() {
  struct stat facts{};
  checked(fstat(STDIN_FILENO, &facts), "it");
  void* image = mmap(nullptr, facts.st_size, PROT_READ, MAP_PRIVATE, STDIN_FILENO, 0);
  if (image == MAP_FAILED) refuse("it cannot be mapped into memory");
  confine(facts.st_size);
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  H5PLset_loading_state(0);
  Lister(facts.st_size).list_file(open_image(image, facts.st_size));
  begin_record(Record::kEnd);
  finish();
}

}  // namespace
}  // namespace tfc::keras

int main() { tfc::keras::list_standard_input(); }
