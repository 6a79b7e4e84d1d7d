// Continues a text to the end of its line. One entry reads the prompt many tokens at a time, and
// another then makes a token in each run. They share the weights and the cache.

#include <algorithm>
#include <iostream>
#include <string>

#include "story.hpp"

namespace {

/// The length of the model's cache.
constexpr std::size_t kPositions = 256;

template <class Logits>
char likeliest(const Logits& logits) {
  return static_cast<char>(std::max_element(logits.begin(), logits.end()) - logits.begin());
}

/// Fills the cache, in pieces that the entry takes, and returns the token that follows.
char read_prompt(StoryPrefill& prefill, const std::string& prompt) {
  auto& tokens = prefill.input_tokens();
  const auto most = static_cast<std::size_t>(tokens.kShape[0]);
  for (std::size_t start = 0; start < prompt.size(); start += most) {
    const std::string piece = prompt.substr(start, most);
    tokens.resize(piece.size());
    std::copy(piece.begin(), piece.end(), tokens.begin());
    prefill.input_start()() = static_cast<std::int32_t>(start);
    prefill.run();
  }
  return likeliest(prefill.output_logits());
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string prompt = argc == 2 ? argv[1] : "";
  if (prompt.empty() || prompt.size() >= kPositions) {
    std::cerr << "usage: generate PROMPT, with fewer than " << kPositions << " characters\n";
    return 2;
  }
  const tfc::Plan plan = StoryPrefill::embedded_plan();
  StoryPrefill prefill(plan);
  tfc::ContextOptions options;
  options.shares_state_with = &prefill.context();
  StoryDecode decode(plan, options);

  char token = read_prompt(prefill, prompt);
  std::cout << prompt;
  for (std::size_t position = prompt.size(); token != '\n' && position < kPositions; ++position) {
    std::cout << token << std::flush;
    decode.input_tokens()(0) = static_cast<unsigned char>(token);
    decode.input_start()() = static_cast<std::int32_t>(position);
    decode.run();
    token = likeliest(decode.output_logits());
  }
  std::cout << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
