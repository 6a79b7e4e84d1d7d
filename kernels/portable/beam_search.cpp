// CTC's beam search. Which paths it finds depends on the order in which prefixes enter and leave
// the beam, so it takes them in TensorFlow's order.

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/portable/arrays.hpp"

namespace tfc::portable {
namespace {

constexpr Int kNoPrefix = -1;

template <class T>
constexpr T kImpossible = -std::numeric_limits<T>::infinity();

/// TensorFlow computes the correction in float32 for any dtype.
template <class T>
T log_sum(T a, T b) {
  if (a == kImpossible<T> || b == kImpossible<T>) return a == kImpossible<T> ? b : a;
  return (a > b ? a : b) + std::log1p(std::exp(static_cast<float>(a > b ? b - a : a - b)));
}

/// The log probabilities of a prefix: in all, and where the last step is a blank or its label.
template <class T>
struct Chances {
  T total = kImpossible<T>;
  T blank = kImpossible<T>;
  T label = kImpossible<T>;
};

/// A node in the tree of the prefixes that have been in the beam at the end of any step.
struct Prefix {
  Int parent = kNoPrefix;
  Int label = kNoPrefix;
  Int first_child = kNoPrefix;
  Int next_sibling = kNoPrefix;
  /// Its place among those that the step began with.
  Int branch = kNoPrefix;
};

template <class T>
struct Hypothesis {
  Chances<T> chances;
  /// It has none in the tree until it has lasted to the end of a step.
  Int prefix = kNoPrefix;
  Int parent = kNoPrefix;
  Int label = kNoPrefix;
};

/// Keeps the likeliest hypotheses. It becomes a heap only once it overflows, which decides ties as
/// in TensorFlow.
template <class T>
class Beam {
 public:
  /// `room` has one place more than the beam.
  explicit Beam(std::span<Hypothesis<T>> room) : room_(room) {}

  std::span<Hypothesis<T>> members() const { return room_.first(size_); }
  bool is_full() const { return size_ + 1 == room_.size(); }
  void clear() { *this = Beam(room_); }

  /// Of a full beam.
  Hypothesis<T>& worst() {
    if (!is_heap_ && !knows_worst_)
      std::swap(room_[0], *std::max_element(room_.begin(), room_.begin() + size_, is_likelier));
    knows_worst_ = true;
    return room_[0];
  }

  void add(const Hypothesis<T>& hypothesis) {
    const auto [first, last] = std::pair(room_.begin(), room_.begin() + size_);
    if (!is_full()) {
      room_[size_++] = hypothesis;
    } else if (!is_heap_) {
      *last = hypothesis;
      std::make_heap(first, last + 1, is_likelier);
      std::pop_heap(first, last + 1, is_likelier);
      is_heap_ = true;
    } else if (is_likelier(hypothesis, *first)) {
      std::pop_heap(first, last, is_likelier);
      last[-1] = hypothesis;
      std::push_heap(first, last, is_likelier);
    }
  }

  /// The likeliest first. The beam must be cleared before it takes more.
  std::span<Hypothesis<T>> sorted() {
    const std::span<Hypothesis<T>> all = members();
    if (is_heap_) {
      std::sort_heap(all.begin(), all.end(), is_likelier);
    } else {
      std::sort(all.begin(), all.end(), is_likelier);
    }
    return all;
  }

 private:
  /// Sorting is safe only with an order, so NaN comes last.
  static bool is_likelier(const Hypothesis<T>& a, const Hypothesis<T>& b) {
    return a.chances.total > b.chances.total ||
           (std::isnan(b.chances.total) && !std::isnan(a.chances.total));
  }

  std::span<Hypothesis<T>> room_;
  std::size_t size_ = 0;
  bool is_heap_ = false;
  bool knows_worst_ = false;
};

/// Hands out arrays from scratch memory. With none, it only counts their bytes.
class ScratchArrays {
 public:
  explicit ScratchArrays(std::byte* scratch) : scratch_(scratch) {}

  template <class Element>
  std::span<Element> take(Int count) {
    const Int first = std::exchange(bytes_, bytes_ + count * Int{sizeof(Element)});
    if (scratch_ == nullptr) return {};
    return {reinterpret_cast<Element*>(scratch_ + first), static_cast<std::size_t>(count)};
  }
  Int bytes() const { return bytes_; }

 private:
  std::byte* scratch_;
  Int bytes_ = 0;
};

template <class T>
class BeamDecoder {
 public:
  BeamDecoder(const BeamSearch& op, Int steps, Int classes, ScratchArrays& scratch)
      : prefixes_(scratch.take<Prefix>(op.width * steps + 1)),
        branches_(scratch.take<Branch>(op.width)),
        children_(scratch.take<Int>(classes)),
        beam_(scratch.take<Hypothesis<T>>(op.width + 1)),
        best_(scratch.take<Hypothesis<T>>(op.paths + 1)) {}

  /// The best paths through `scores`, which has `steps` rows. There may be fewer than were asked
  /// for.
  std::span<const Hypothesis<T>> decode(const T* scores, Int steps) {
    prefixes_[0] = {};
    prefix_count_ = 1;
    beam_.clear();
    beam_.add({.chances = {.total = 0, .blank = 0}, .prefix = 0});
    for (Int step = 0; step < steps; ++step)
      advance({scores + step * std::ssize(children_), children_.size()});
    best_.clear();
    for (const Hypothesis<T>& hypothesis : beam_.members()) best_.add(hypothesis);
    return best_.sorted();
  }

  /// Writes the prefix's labels to the start of `labels`, and returns their number.
  Int spell(Int prefix, bool merges_repeated, std::span<Int> labels) const {
    Int count = 0;
    for (; prefix != 0; prefix = prefixes_[prefix].parent) {
      const Int label = prefixes_[prefix].label;
      if (!merges_repeated || count == 0 || labels[count - 1] != label) labels[count++] = label;
    }
    std::reverse(labels.begin(), labels.begin() + count);
    return count;
  }

 private:
  /// A prefix that the step began with.
  struct Branch {
    Int prefix;
    Chances<T> before;
    /// Impossible once it has left the beam.
    Chances<T> after;
  };

  void advance(std::span<const T> scores) {
    const T greatest = std::ranges::max(scores);
    T sum = 0;
    for (const T score : scores) sum += std::exp(score - greatest);
    const T norm = greatest + std::log(sum);

    Int count = 0;
    for (const Hypothesis<T>& hypothesis : beam_.sorted()) {
      prefixes_[hypothesis.prefix].branch = count;
      branches_[count++] = {hypothesis.prefix, hypothesis.chances, hypothesis.chances};
    }
    beam_.clear();
    for (Branch& branch : branches_.first(count)) prolong(branch, scores, norm);
    for (const Branch& branch : branches_.first(count)) {
      if (admits(branch.before.total)) extend(branch, scores, norm);
    }
    for (const Branch& branch : branches_.first(count)) prefixes_[branch.prefix].branch = kNoPrefix;
    for (Hypothesis<T>& hypothesis : beam_.members()) {
      if (hypothesis.prefix != kNoPrefix) continue;
      hypothesis.prefix = prefix_count_++;
      prefixes_[hypothesis.prefix] = {
          .parent = hypothesis.parent,
          .label = hypothesis.label,
          .next_sibling =
              std::exchange(prefixes_[hypothesis.parent].first_child, hypothesis.prefix)};
    }
  }

  /// Null if the step did not begin with the prefix.
  Branch* branch_of(Int prefix) const {
    const Int branch = prefix != kNoPrefix ? prefixes_[prefix].branch : kNoPrefix;
    return branch != kNoPrefix ? &branches_[branch] : nullptr;
  }
  static bool is_in_beam(const Branch* branch) {
    return branch != nullptr && branch->after.total != kImpossible<T>;
  }
  bool admits(T total) {
    return total > kImpossible<T> && (!beam_.is_full() || total > beam_.worst().chances.total);
  }
  /// The chance that the branch is ready for `label`, which must not merge with its last one.
  T chance_to_append(const Branch& branch, Int label) const {
    return label == prefixes_[branch.prefix].label ? branch.before.blank : branch.before.total;
  }

  /// The same labels, one step later.
  void prolong(Branch& branch, std::span<const T> scores, T norm) {
    const Prefix& prefix = prefixes_[branch.prefix];
    Chances<T>& chances = branch.after;
    if (const Branch* parent = branch_of(prefix.parent); is_in_beam(parent))
      chances.label = log_sum(chances.label, chance_to_append(*parent, prefix.label));
    if (prefix.parent != kNoPrefix) chances.label += scores[prefix.label] - norm;
    chances.blank = branch.before.total + scores.back() - norm;
    chances.total = log_sum(chances.blank, chances.label);
    beam_.add({.chances = chances, .prefix = branch.prefix});
  }

  /// Offers the beam the branch with each label appended.
  void extend(const Branch& branch, std::span<const T> scores, T norm) {
    std::ranges::fill(children_, kNoPrefix);
    for (Int child = prefixes_[branch.prefix].first_child; child != kNoPrefix;
         child = prefixes_[child].next_sibling)
      children_[prefixes_[child].label] = child;

    for (Int label = 0; label + 1 < std::ssize(scores); ++label) {
      Branch* const child = branch_of(children_[label]);
      if (is_in_beam(child)) continue;
      const T total = scores[label] - norm + chance_to_append(branch, label);
      if (!admits(total)) {
        // A prefix that is turned away a second time gets no children in this step.
        if (child != nullptr) child->before = {};
        continue;
      }
      if (beam_.is_full()) {
        Hypothesis<T>& worst = beam_.worst();
        worst.chances = {};
        if (Branch* const dropped = branch_of(worst.prefix)) dropped->after = {};
      }
      const Chances<T> chances{.total = total, .label = total};
      if (child != nullptr) child->after = chances;
      beam_.add({chances, children_[label], branch.prefix, label});
    }
  }

  std::span<Prefix> prefixes_;
  Int prefix_count_ = 0;
  std::span<Branch> branches_;
  /// By label, for the branch that is being extended.
  std::span<Int> children_;
  Beam<T> beam_;
  Beam<T> best_;
};

template <class T>
Routine search_beams(const BeamSearch& op, Tensors tensors) {
  enum : std::uint8_t { kScores, kLengths, kLabels, kCounts, kChances };
  const Int steps = tensors[kScores].shape()[1];
  const Int classes = tensors[kScores].shape()[2];
  const auto body = [=](const Arrays& arrays) {
    ScratchArrays scratch(arrays.scratch());
    BeamDecoder<T> decoder(op, steps, classes, scratch);
    std::ranges::fill(arrays.at<Int>(kLabels), 0);
    for (Int row = 0, path = 0; const Int length : arrays.at<Int>(kLengths)) {
      if (length > steps) return arrays.fault().report("length {} is over {}", length, steps);
      const auto best =
          decoder.decode(arrays.at<T>(kScores).data() + row++ * steps * classes, length);
      if (std::ssize(best) < op.paths)
        return arrays.fault().report("a row has only {} of {} paths", std::ssize(best), op.paths);
      for (const Hypothesis<T>& hypothesis : best) {
        arrays.at<Int>(kCounts)[path] =
            decoder.spell(hypothesis.prefix, op.merges_repeated,
                          arrays.at<Int>(kLabels).subspan(path * steps, steps));
        arrays.at<T>(kChances)[path++] = hypothesis.chances.total;
      }
    }
  };
  ScratchArrays needed(nullptr);
  const BeamDecoder<T> unused(op, steps, classes, needed);
  return routine_on_arrays(tensors, kLabels, body, needed.bytes());
}

}  // namespace

Routine prepare(const BeamSearch& op, Tensors tensors, Int /*threads*/) {
  return tensors[0].type.dtype == DType::F32 ? search_beams<float>(op, tensors)
                                             : search_beams<double>(op, tensors);
}

}  // namespace tfc::portable
