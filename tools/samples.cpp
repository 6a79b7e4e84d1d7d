#include "tools/samples.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <filesystem>
#include <set>

#include "kernels/portable/conversion.hpp"
#include "support/failure.hpp"
#include "tools/array.hpp"

namespace tfc {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> files_at(const std::string& path) {
  if (!fs::is_directory(path)) return {path};
  std::vector<std::string> files;
  for (const fs::path& file : fs::directory_iterator(path)) {
    // A hidden one is what macOS leaves beside a copy.
    if (file.extension() == ".npy" && !file.filename().string().starts_with('.'))
      files.push_back(file);
  }
  require(!files.empty(), "the folder {} has no .npy files; write the samples with numpy.save",
          path);
  std::ranges::sort(files);
  return files;
}

bool may_be(const Shape& held, const Shape& input) {
  return std::ranges::equal(held, input, [](Int extent, Size size) {
    return size.least() <= extent && extent <= size.most();
  });
}

Shape after_first(const Shape& shape) { return {shape.begin() + 1, shape.end()}; }

/// For a ranged input: the shapes of the samples that lie in a file. Items that are too few for one
/// more batch are left out.
std::vector<Shape> sample_shapes(Shape held, const Shape& input) {
  if (held.size() > input.size()) return {static_cast<std::size_t>(held[0]), after_first(held)};
  if (held.size() < input.size()) held.insert(held.begin(), 1);
  const Size batch = input[0];
  std::vector<Shape> shapes;
  for (Int rest = held[0]; rest >= std::max<Int>(batch.least(), 1) && batch != 0; rest -= held[0]) {
    held[0] = std::min(rest, batch.most());
    shapes.push_back(held);
  }
  return shapes;
}

/// Whether it is one input, some of them stacked, or the items of some batches.
bool holds_samples(const Shape& held, const Shape& input) {
  if (may_be(held, input) || (!held.empty() && may_be(after_first(held), input))) return true;
  return !input.empty() && (may_be(held, after_first(input)) ||
                            (!held.empty() && may_be(after_first(held), after_first(input))));
}

/// NumPy's float64 and int64 are narrowed, where that leaves them what they were meant to be.
Array as_dtype(Array array, DType dtype, const std::string& path) {
  const DType held = array.type.dtype;
  if (held == dtype) return array;
  Array narrowed({dtype, array.type.shape});
  const bool are_integers = is_integer(held) && is_integer(dtype);
  if (are_integers || (is_float(held) && is_float(dtype))) {
    const std::vector<double> values = array.doubles();
    portable::Converter<double>(dtype).store(narrowed.data.data(), 0, 1, std::ssize(values),
                                             values.data());
    if (!are_integers || narrowed.doubles() == values) return narrowed;
  }
  fail(
      "{0} holds {1}, but the input is {2}; prepare the samples as the model's inputs, and convert "
      "them "
      "with astype('{2}')",
      path, name_of(held), name_of(dtype));
}

void expect_finite(const Array& array, const std::string& path) {
  const auto is_finite = [](auto value) { return std::isfinite(value); };
  const bool are_finite =
      array.type.dtype == DType::F32
          ? std::ranges::all_of(array.data.as<float>().first(array.type.count()), is_finite)
          : !is_float(array.type.dtype) || std::ranges::all_of(array.doubles(), is_finite);
  require(are_finite, "{} holds NaN or an infinity; leave those samples out", path);
}

class SampleReader {
 public:
  explicit SampleReader(const std::vector<Assignment>& flags) : flags_(&flags) {}

  Samples samples_for(const Graph& graph) {
    Samples samples;
    std::string counted;
    bool vary = false;
    for (const NamedValue& input : graph.inputs()) {
      if (input.is_state()) continue;
      const Type& type = graph.value(input.value).type;
      const Int number = std::ssize(samples.inputs);
      const bool is_ranged = varies(type.shape);
      const auto data = samples.inputs.emplace_back(
          std::make_shared<Buffer>(is_ranged ? chained(input.name, type, samples.shapes[number])
                                             : stacked(input.name, type)));
      if (type.count() == 0) continue;
      const Int count =
          is_ranged ? std::ssize(samples.shapes[number]) : data->size() / type.bytes();
      require(samples.count == 0 || samples.count == count,
              "input '{}' has {} samples, but '{}' has {}; give each as many", counted,
              samples.count, input.name, count);
      samples.count = count;
      counted = input.name;
      const Int period = count > 1 && !is_ranged ? type.bytes() : size_of(type.dtype);
      vary |= std::memcmp(data->data(), data->data() + period, data->size() - period) != 0;
    }
    require(
        vary,
        "the samples are all equal, and so show no ranges; use inputs that the model will meet");
    return samples;
  }

  void expect_all_used(std::span<const NamedGraph> entries) const {
    std::set<std::string> names;
    for (const NamedGraph& entry : entries) {
      for (const NamedValue& input : entry.graph.inputs()) {
        if (!input.is_state()) names.insert(input.name);
      }
    }
    for (const auto& [name, path] : *flags_) {
      require(names.contains(name) || names.contains(std::string(canonical_port_name(name))),
              "--calibrate names '{}', but the inputs are: {}", name, join(names));
    }
  }

  void expect_no_misfit() const {
    for (const auto& [path, complaint] : misfits_)
      require(fitting_.contains(path), "{}", complaint);
  }

 private:
  /// Those that fit. Others may be for another entry.
  std::vector<Array> arrays_for(const std::string& name, const Type& type) {
    std::vector<Array> arrays;
    for (const Assignment& flag : *flags_) {
      if (flag.name != name && canonical_port_name(flag.name) != name) continue;
      for (const std::string& path : files_at(flag.value)) {
        Array array = read_npy(path);
        if (!holds_samples(array.type.shape, type.shape)) {
          misfits_[path] = text(
              "{} has shape {}, but input '{}' has {}; stack samples of that shape along "
              "the first dimension",
              path, to_string(array.type.shape), name, to_string(type.shape));
          continue;
        }
        fitting_.insert(path);
        expect_finite(arrays.emplace_back(as_dtype(std::move(array), type.dtype, path)), path);
      }
    }
    return arrays;
  }

  /// The last batch is filled up from the first items.
  Buffer stacked(const std::string& name, const Type& type) {
    const std::vector<Array> arrays = arrays_for(name, type);
    if (arrays.empty()) expect_no_misfit();
    Int bytes = 0;
    for (const Array& array : arrays) bytes += array.type.bytes();
    if (type.count() == 0) return {};
    expect_samples(bytes, name);
    Buffer all(round_up(bytes, type.bytes()));
    std::byte* end = all.data();
    for (const Array& array : arrays) end = std::copy_n(array.data.data(), array.type.bytes(), end);
    for (Int i = bytes; i < all.size(); ++i) all.data()[i] = all.data()[i - bytes];
    return all;
  }

  /// The samples of a ranged input, one after another. It adds their shapes.
  Buffer chained(const std::string& name, const Type& type, std::vector<Shape>& shapes) {
    const std::vector<Array> arrays = arrays_for(name, type);
    if (arrays.empty()) expect_no_misfit();
    std::vector<std::byte> bytes;
    for (const Array& array : arrays) {
      Int used = 0;
      for (const Shape& shape : sample_shapes(array.type.shape, type.shape))
        used += Type{type.dtype, shapes.emplace_back(shape)}.bytes();
      bytes.append_range(array.bytes().first(used));
    }
    expect_samples(std::ssize(bytes), name);
    Buffer all(std::ssize(bytes));
    std::ranges::copy(bytes, all.data());
    return all;
  }

  static void expect_samples(Int bytes, const std::string& name) {
    require(bytes > 0, "input '{0}' has no samples; give some with --calibrate {0}=FILE.npy", name);
  }

  const std::vector<Assignment>* flags_;
  std::set<std::string> fitting_;
  std::map<std::string, std::string> misfits_;
};

}  // namespace

std::vector<std::string> sample_paths(const std::vector<Assignment>& flags) {
  std::vector<std::string> paths;
  for (const Assignment& flag : flags) {
    if (fs::is_directory(flag.value)) paths.push_back(flag.value);
    paths.append_range(files_at(flag.value));
  }
  return paths;
}

void read_samples(const std::vector<Assignment>& flags, std::span<NamedGraph> entries) {
  if (flags.empty()) return;
  SampleReader reader(flags);
  reader.expect_all_used(entries);
  for (NamedGraph& entry : entries) entry.samples = reader.samples_for(entry.graph);
  reader.expect_no_misfit();
}

}  // namespace tfc
