#include "tools/arrays/samples.hpp"

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <ranges>
#include <set>

#include "kernels/portable/conversion.hpp"
#include "support/failure.hpp"
#include "tools/arrays/inputs.hpp"
#include "tools/arrays/signals.hpp"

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

bool may_be(const Shape& held, const Dims& input) {
  return std::ranges::equal(held, input, [](Int extent, Dim size) {
    return size.least() <= extent && extent <= size.most();
  });
}

template <class List>
List after_first(const List& shape) {
  return {shape.begin() + 1, shape.end()};
}

/// For a ranged input: the shapes of the samples that lie in a file. Items that are too few for one
/// more batch are left out.
std::vector<Shape> sample_shapes(Shape held, const Dims& input) {
  if (held.size() > input.size()) return {static_cast<std::size_t>(held[0]), after_first(held)};
  if (held.size() < input.size()) held.insert(held.begin(), 1);
  const Dim batch = input[0];
  std::vector<Shape> shapes;
  for (Int rest = held[0]; rest >= std::max<Int>(batch.least(), 1) && !batch.is(0);
       rest -= held[0]) {
    held[0] = std::min(rest, batch.most());
    shapes.push_back(held);
  }
  return shapes;
}

/// Whether a file of shape `held` has one input, some of them stacked, or the items of some
/// batches.
bool holds_samples(const Shape& held, const Dims& input) {
  if (may_be(held, input) || (!held.empty() && may_be(after_first(held), input))) return true;
  return !input.empty() && (may_be(held, after_first(input)) ||
                            (!held.empty() && may_be(after_first(held), after_first(input))));
}

/// NumPy's float64 and int64 are narrowed, unless that would change an integer.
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
      "them with astype('{3}')",
      path, name_of(held), name_of(dtype), numpy_name_of(dtype));
}

void expect_inputs_named(const std::vector<NamedFile>& flags, std::span<const NamedGraph> entries) {
  std::set<std::string> names;
  for (const NamedGraph& entry : entries) {
    for (const NamedValue& input : entry.graph.inputs()) {
      if (!input.is_state()) names.insert(input.name);
    }
  }
  for (const auto& [name, path] : flags) {
    require(names.contains(name) || names.contains(std::string(canonical_port_name(name))),
            "--calibrate names '{}', but the inputs are: {}", name, join(names));
  }
}

std::vector<std::string> files_for(const std::string& input, const std::vector<NamedFile>& flags) {
  std::vector<std::string> files;
  for (const auto& [name, path] : flags) {
    if (name == input || canonical_port_name(name) == input) files.append_range(files_at(path));
  }
  return files;
}

/// A file of several runs is a sequence of its own. Files of one run each continue one another.
void note_sequence(Interval runs, Samples& samples) {
  if (runs.size() > 1) samples.sequence_starts.insert({runs.begin, runs.end});
}

/// The values of an input of a fixed shape. The last batch is filled up from the first rows.
Buffer stacked_samples(const std::vector<Array>& arrays, const Type& type, Samples& samples) {
  if (type.count() == 0) return {};
  Int bytes = 0;
  for (const Array& array : arrays) {
    const Int first_run = bytes / type.bytes();
    bytes += array.type.bytes();
    note_sequence({first_run, bytes / type.bytes()}, samples);
  }
  Buffer all(round_up(bytes, type.bytes()));
  std::byte* end = all.data();
  for (const Array& array : arrays) end = std::copy_n(array.data.data(), array.type.bytes(), end);
  for (Int i = bytes; i < all.size(); ++i) all.data()[i] = all.data()[i - bytes];
  if (all.size() > bytes) {
    const Int row_bytes = type.bytes() / type.shape[0];
    samples.filling_rows = std::max(samples.filling_rows, (all.size() - bytes) / row_bytes);
  }
  return all;
}

/// The values of the next input, which is ranged. Their shapes are added to `samples`.
Buffer chained_samples(const std::vector<Array>& arrays, const SymbolicType& type,
                       Samples& samples) {
  std::vector<Shape>& shapes = samples.shapes[std::ssize(samples.inputs)];
  std::vector<std::byte> bytes;
  for (const Array& array : arrays) {
    const Int first_run = std::ssize(shapes);
    Int used = 0;
    for (const Shape& shape : sample_shapes(array.type.shape, type.shape))
      used += Type{type.dtype, shapes.emplace_back(shape)}.bytes();
    bytes.append_range(array.bytes().first(used));
    note_sequence({first_run, std::ssize(shapes)}, samples);
  }
  Buffer all(std::ssize(bytes));
  std::ranges::copy(bytes, all.data());
  return all;
}

/// Whether a file of shape `held` has signals of another length than one frame: one, some stacked,
/// or the rows of some batches.
bool holds_signals(Shape held, const Dims& frame, Int time_axis) {
  const Int axis = time_axis + std::ssize(held) - std::ssize(frame);
  if (axis < 0 || holds_samples(held, frame) || held[axis] < frame[time_axis].most()) return false;
  held[axis] = frame[time_axis].most();
  // With time first, there are no rows to stack.
  return time_axis == 0 && held.size() == frame.size() ? may_be(held, frame)
                                                       : holds_samples(held, frame);
}

/// For each batch of the signals in `array`, its whole frames stacked. The last batch is filled up
/// from the first rows.
std::vector<Array> frames_of(Array array, const Shape& frame, Int time_axis) {
  const Int length = array.type.shape[time_axis + array.type.rank() - std::ssize(frame)];
  Shape signal = frame;
  signal[time_axis] = length;
  array.type.shape = {array.type.count()};
  const Int count = product(signal);
  std::vector<Array> sequences;
  for (Int first = 0; first < array.type.count(); first += count) {
    Array batch({array.type.dtype, signal});
    for (Int byte = 0; byte < batch.type.bytes(); ++byte)
      batch.data.data()[byte] =
          array.data.data()[(first * size_of(array.type.dtype) + byte) % array.type.bytes()];
    std::vector<Array> frames;
    for (Int start = 0; start + frame[time_axis] <= length; start += frame[time_axis])
      frames.push_back(items_of(batch, time_axis, start, frame[time_axis]));
    sequences.push_back(joined(frames, -1));
  }
  return sequences;
}

/// An input that is no stream may have one sample for each signal, which all its frames then get.
std::vector<Array> for_each_frame(std::vector<Array> arrays, const Type& type,
                                  const Ints& frames_of_signals) {
  std::vector<Array> samples;
  for (const Array& array : arrays) {
    Array flat = copy_of(array);
    flat.type.shape = {array.type.count()};
    for (Int first = 0; first + type.count() <= flat.type.count(); first += type.count())
      samples.emplace_back(items_of(flat, 0, first, type.count())).type = type;
  }
  if (samples.size() != frames_of_signals.size()) return arrays;
  arrays.clear();
  for (const auto& [sample, frames] : std::views::zip(samples, frames_of_signals)) {
    std::vector<Array> copies;
    std::ranges::generate_n(std::back_inserter(copies), frames, [&] { return copy_of(sample); });
    arrays.push_back(joined(copies, -1));
  }
  return arrays;
}

class SampleReader {
 public:
  explicit SampleReader(const std::vector<NamedFile>& shared) : shared_(&shared) {}

  Samples samples_for(const NamedGraph& entry, const std::vector<NamedFile>& own) {
    expect_inputs_named(own, {&entry, 1});
    Samples samples;
    std::string counted;
    bool vary = false;
    std::map<std::string, std::vector<Array>> of_inputs = arrays_of_inputs(entry, own);
    for (const NamedValue& input : entry.graph.inputs()) {
      if (input.is_state()) continue;
      const SymbolicType& type = entry.graph.value(input.value).type;
      const Int number = std::ssize(samples.inputs);
      const bool is_ranged = type.shape.varies();
      const std::vector<Array> arrays = std::move(of_inputs[input.name]);
      const auto data =
          std::make_shared<Buffer>(is_ranged ? chained_samples(arrays, type, samples)
                                             : stacked_samples(arrays, type.fixed(), samples));
      samples.inputs.push_back(data);
      if (type.count().is(0)) continue;
      require(data->size() > 0,
              "input '{0}' has no samples; give some with --calibrate {0}=FILE.npy", input.name);
      const Int runs =
          is_ranged ? std::ssize(samples.shapes[number]) : data->size() / type.bytes().fixed();
      require(samples.runs == 0 || samples.runs == runs,
              "input '{}' has {} samples, but '{}' has {}; give each as many", counted,
              samples.runs, input.name, runs);
      samples.runs = runs;
      counted = input.name;
      const Int period = runs > 1 && !is_ranged ? type.bytes().fixed() : size_of(type.dtype);
      vary |= std::memcmp(data->data(), data->data() + period, data->size() - period) != 0;
    }
    require(
        vary,
        "the samples are all equal, and so show no ranges; use inputs that the model will meet");
    return samples;
  }

  void expect_no_misfit() const {
    for (const auto& [path, complaint] : misfits_)
      require(fitting_.contains(path), "{}", complaint);
  }

 private:
  std::map<std::string, std::vector<Array>> arrays_of_inputs(const NamedGraph& entry,
                                                             const std::vector<NamedFile>& own) {
    std::map<std::string, std::vector<Array>> of_inputs;
    Ints frames_of_signals;
    for (const NamedValue& input : entry.graph.inputs()) {
      if (input.is_state()) continue;
      const auto timing = entry.timing.inputs.find(input.name);
      const Int time_axis = timing != entry.timing.inputs.end() ? timing->second.time_axis : -1;
      const std::vector<Array>& arrays = of_inputs[input.name] =
          arrays_for(input.name, entry.graph.value(input.value).type, time_axis, own);
      if (time_axis < 0 || !frames_of_signals.empty()) continue;
      for (const Array& array : arrays)
        frames_of_signals.push_back(array.type.count() /
                                    entry.graph.value(input.value).type.count().most());
    }
    for (const NamedValue& input : entry.graph.inputs()) {
      const SymbolicType& type = entry.graph.value(input.value).type;
      if (frames_of_signals.empty() || input.is_state() ||
          entry.timing.inputs.contains(input.name) || type.shape.varies() || type.count().is(0))
        continue;
      std::vector<Array>& arrays = of_inputs[input.name];
      arrays = for_each_frame(std::move(arrays), type.fixed(), frames_of_signals);
    }
    return of_inputs;
  }

  /// The entry's own files, or else the shared ones that fit. Other shared ones may fit another
  /// entry.
  std::vector<Array> arrays_for(const std::string& name, const SymbolicType& type, Int time_axis,
                                const std::vector<NamedFile>& own) {
    const std::vector<std::string> own_files = files_for(name, own);
    std::vector<Array> arrays;
    for (const std::string& path : own_files.empty() ? files_for(name, *shared_) : own_files) {
      Array array = read_npy(path);
      if (time_axis >= 0 && holds_signals(array.type.shape, type.shape, time_axis)) {
        fitting_.insert(path);
        arrays.append_range(std::views::as_rvalue(
            frames_of(as_dtype(std::move(array), type.dtype, path), type.shape.most(), time_axis)));
        continue;
      }
      if (holds_samples(array.type.shape, type.shape)) {
        fitting_.insert(path);
        arrays.push_back(as_dtype(std::move(array), type.dtype, path));
        continue;
      }
      misfits_[path] = text(
          "{} has shape {}, but input '{}' has {}; stack samples of that shape along "
          "the first dimension",
          path, to_string(array.type.shape), name, to_string(type.shape));
      require(own_files.empty(), "{}", misfits_[path]);
    }
    if (arrays.empty()) expect_no_misfit();
    return arrays;
  }

  const std::vector<NamedFile>* shared_;
  std::set<std::string> fitting_;
  std::map<std::string, std::string> misfits_;
};

}  // namespace

std::vector<std::string> sample_paths(const std::vector<NamedFile>& flags) {
  std::vector<std::string> paths;
  for (const NamedFile& flag : flags) {
    if (fs::is_directory(flag.path)) paths.push_back(flag.path);
    paths.append_range(files_at(flag.path));
  }
  return paths;
}

void read_samples(const SampleFlags& flags, std::span<NamedGraph> entries) {
  const auto is_empty = [](const std::vector<NamedFile>& own) { return own.empty(); };
  if (flags.shared.empty() && std::ranges::all_of(flags.by_entry, is_empty)) return;
  expect_inputs_named(flags.shared, entries);
  SampleReader reader(flags.shared);
  for (const auto& [entry, own] : std::views::zip(entries, flags.by_entry)) {
    const auto read = [&] { return reader.samples_for(entry, own); };
    const auto place = [&] { return text("entry '{}'", entry.name); };
    entry.samples = entries.size() > 1 ? in_context(place, read) : read();
  }
  reader.expect_no_misfit();
}

}  // namespace tfc
