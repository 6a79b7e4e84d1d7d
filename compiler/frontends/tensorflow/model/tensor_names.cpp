// The names that files and users write for tensors, and the nearest ones to a name that is wrong.

#include <algorithm>
#include <charconv>
#include <utility>

#include "compiler/frontends/tensorflow/model/model.hpp"
#include "support/failure.hpp"

namespace tfc::tf {
namespace {

/// Edits between two names. Case costs nothing, and a scope that was left out costs one edit.
Int edit_distance(std::string_view typed, std::string_view name) {
  Ints row = iota(std::ssize(typed) + 1);
  for (const char letter : name) {
    Int diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const Int change = std::tolower(static_cast<unsigned char>(typed[i - 1])) ==
                                 std::tolower(static_cast<unsigned char>(letter))
                             ? 0
                             : 1;
      diagonal = std::exchange(row[i], std::min({row[i] + 1, row[i - 1] + 1, diagonal + change}));
    }
    if (letter == '/') {
      for (Int i = 0; i < std::ssize(row); ++i) row[i] = std::min(row[i], i + 1);
    }
  }
  return row.back();
}

/// For a node whose results have no numbers. `result` is what follows the node's name and a colon.
TensorRef find_named_result(const NodeDef& node, Int number, std::string_view result) {
  std::vector<std::string> choices;
  for (const std::string& name : node.named_results) {
    if (result == name || result == name + ":0")
      return {.node = number, .index = kFirstNamedResult + std::ssize(choices)};
    choices.push_back(text("{}:{}", node.name, name));
  }
  fail("the file does not say how {} numbers its results, so name the one that you mean: {}",
       node.op, join(choices, " or "));
}

}  // namespace

void Model::name_tensor(const std::string& name, TensorRef tensor) {
  if (named_tensors.emplace(name, tensor).second) tensor_names.emplace(tensor, name);
}

TensorRef Model::find_written(std::string_view name) const {
  if (const auto found = named_tensors.find(name); found != named_tensors.end())
    return found->second;
  const std::string node_name(name.substr(0, name.find(':')));
  if (const auto found = node_numbers.find(node_name);
      found != node_numbers.end() && !nodes[found->second].named_results.empty()) {
    return find_named_result(nodes[found->second], found->second,
                             name.substr(std::min(node_name.size() + 1, name.size())));
  }
  Int index = 0;
  if (const std::size_t colon = name.rfind(':'); colon != std::string_view::npos) {
    const std::string_view digits = name.substr(colon + 1);
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), index);
    require(error == std::errc() && end == digits.data() + digits.size() && index >= 0 &&
                index < kFirstNamedResult,
            "'{}' is not a tensor's name, such as x or x:1", name);
    name = name.substr(0, colon);
  }
  if (const auto found = node_numbers.find(std::string(name)); found != node_numbers.end()) {
    return {.node = found->second, .index = index};
  }
  constexpr std::size_t kSuggestions = 3;
  constexpr std::size_t kLongestCompared = 256;
  std::vector<std::pair<Int, std::string_view>> ranked;
  ranked.reserve(nodes.size());
  for (const NodeDef& node : nodes)
    ranked.emplace_back(edit_distance(name.substr(0, kLongestCompared), node.name), node.name);
  std::ranges::sort(ranked);
  std::vector<std::string_view> nearest;
  for (const auto& [edits, candidate] :
       std::span(ranked).first(std::min(kSuggestions, ranked.size())))
    nearest.push_back(candidate);
  fail("the model has no node '{}'; the nearest are: {}", name, join(nearest));
}

std::string Model::name_of(TensorRef tensor) const {
  if (const auto found = tensor_names.find(tensor); found != tensor_names.end())
    return found->second;
  const std::string& name = nodes[tensor.node].name;
  if (tensor.index >= kFirstNamedResult)
    return text("{}:{}", name, nodes[tensor.node].named_results[tensor.index - kFirstNamedResult]);
  return tensor.index == 0 ? name : text("{}:{}", name, tensor.index);
}

}  // namespace tfc::tf
