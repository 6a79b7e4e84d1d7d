// decoding TOKENS PLAN...
//
// Times decoders on two threads, against reading as many bytes. Each plan has the entries of
// examples/generate, and the first is the one that the others are compared with. TOKENS is a text
// file of token numbers.
//
// The plans and the reading take turns, and each figure is the median over the rounds. A ratio is
// taken within each round. Peak memory is that of a child process which holds only one plan.

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <functional>
#include <iterator>
#include <numeric>
#include <print>
#include <ranges>
#include <span>
#include <thread>

#include <tfc/runtime.hpp>

namespace {

constexpr std::size_t kThreads = 2;
constexpr int kRounds = 15;
constexpr int kTokensPerTurn = 12;
constexpr int kPromptTokens = 128;
constexpr int kLongestPrompt = 512;
constexpr int kFarPosition = 900;
constexpr int kPositions = 1024;
constexpr double kMegabyte = 1e6;

using Tokens = std::span<const std::int32_t>;

class Model {
 public:
  explicit Model(const std::string& path)
      : plan_(path, {.threads = kThreads}),
        prefill_(plan_, "prefill"),
        decode_(plan_, "decode", {.shares_state_with = &prefill_}),
        logits_(plan_.outputs("decode")[0].count) {
    for (tfc::Context* context : {&prefill_, &decode_}) {
      context->bind_input("start", &start_, 1);
      context->bind_output("logits", logits_.data(), logits_.size());
    }
    decode_.bind_input("tokens", &token_, 1);
  }

  const tfc_info& info() const { return plan_.info(); }

  void read(Tokens tokens, int start) {
    start_ = start;
    prefill_.set_input_shape("tokens", {std::ssize(tokens)});
    prefill_.bind_input("tokens", tokens.data(), tokens.size());
    prefill_.run();
  }

  /// Fills the cache up to the far position, with the longest prompts.
  void read_far(Tokens tokens) {
    std::vector<std::int32_t> repeated;
    while (repeated.size() < kFarPosition) repeated.append_range(tokens);
    read(Tokens(repeated).first(kLongestPrompt), 0);
    read(Tokens(repeated).subspan(kLongestPrompt, kFarPosition - kLongestPrompt), kLongestPrompt);
  }

  const std::vector<float>& decode(std::int32_t token, int position) {
    token_ = token;
    start_ = position;
    decode_.run();
    return logits_;
  }

 private:
  tfc::Plan plan_;
  tfc::Context prefill_;
  tfc::Context decode_;
  std::vector<float> logits_;
  std::int32_t token_ = 0;
  std::int32_t start_ = 0;
};

double peak_bytes(const std::string& path, Tokens tokens) {
  const pid_t child = fork();
  if (child == 0) {
    Model model(path);
    model.read_far(tokens);
    for (int position = kFarPosition; position < kPositions; ++position)
      model.decode(tokens[0], position);
    _exit(0);
  }
  int status = 0;
  rusage usage{};
  if (wait4(child, &status, 0, &usage) != child || status != 0)
    throw std::runtime_error("cannot run " + path);
  return 1024 * static_cast<double>(usage.ru_maxrss);
}

std::vector<double> log_softmax(std::span<const float> logits) {
  const double largest = std::ranges::max(logits);
  double sum = 0;
  for (const float logit : logits) sum += std::exp(logit - largest);
  std::vector<double> logs;
  for (const float logit : logits) logs.push_back(logit - largest - std::log(sum));
  return logs;
}

/// The mean over the tokens of the KL divergence of each model's next token from the first's.
std::vector<double> divergences(std::span<const std::unique_ptr<Model>> models, Tokens tokens) {
  std::vector<double> means(models.size());
  for (int position = 0; position < std::ssize(tokens); ++position) {
    const std::vector<double> wanted = log_softmax(models[0]->decode(tokens[position], position));
    for (std::size_t i = 1; i < models.size(); ++i) {
      for (const auto [p, q] :
           std::views::zip(wanted, log_softmax(models[i]->decode(tokens[position], position))))
        means[i] += std::exp(p) * (p - q) / static_cast<double>(tokens.size());
    }
  }
  return means;
}

/// For one of `count` calls, after one that is not timed.
double seconds_of(int count, const std::function<void(int)>& call) {
  call(count);
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < count; ++i) call(i);
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / count;
}

/// For the threads to read a byte of each cache line, each thread its share of each piece.
double seconds_to_read(std::initializer_list<std::span<const char>> pieces) {
  constexpr std::size_t kLineBytes = 64;
  const auto read_share = [&](std::size_t thread) {
    return seconds_of(kTokensPerTurn, [&](int /*turn*/) {
      for (const std::span<const char> piece : pieces) {
        const std::size_t share = piece.size() / kThreads;
        const volatile char* bytes = piece.data() + thread * share;
        for (std::size_t line = 0; line < share; line += kLineBytes)
          static_cast<void>(bytes[line] + 0);
      }
    });
  };
  std::vector<double> seconds(kThreads);
  {
    std::vector<std::jthread> threads;
    for (std::size_t thread = 0; thread < kThreads; ++thread)
      threads.emplace_back([&, thread] { seconds[thread] = read_share(thread); });
  }
  return std::accumulate(seconds.begin(), seconds.end(), 0.0) / kThreads;
}

/// Seconds, of one model in one round.
struct Turn {
  double prompt = 0;
  double token = 0;
  double reading_weights = 0;
  double far_token = 0;
  double reading_with_cache = 0;
};

Turn turn_of(Model& model, Tokens tokens) {
  const std::span weights(static_cast<const char*>(model.info().file), model.info().file_bytes);
  const std::vector<char> cache(model.info().state_bytes * kFarPosition / kPositions, 1);
  const auto token_from = [&](int first) {
    return seconds_of(kTokensPerTurn, [&](int i) { model.decode(tokens[i], first + i); });
  };
  return {
      .prompt = seconds_of(1, [&](int /*turn*/) { model.read(tokens.first(kPromptTokens), 0); }),
      .token = token_from(0),
      .reading_weights = seconds_to_read({weights}),
      .far_token = token_from(kFarPosition - kTokensPerTurn / 2),
      .reading_with_cache = seconds_to_read({weights, cache})};
}

double median_over_rounds(const std::function<double(int)>& figure) {
  std::vector<double> figures(std::from_range,
                              std::views::iota(0, kRounds) | std::views::transform(figure));
  std::ranges::sort(figures);
  return figures[kRounds / 2];
}

void compare(Tokens tokens, std::span<char*> paths) {
  std::vector<double> peaks;
  for (const char* path : paths) peaks.push_back(peak_bytes(path, tokens));
  std::vector<std::unique_ptr<Model>> models;
  for (const char* path : paths) models.push_back(std::make_unique<Model>(path));
  const std::vector<double> kl = divergences(models, tokens);
  for (const auto& model : models) model->read_far(tokens);
  std::vector<std::vector<Turn>> turns(models.size());
  for (int round = 0; round < kRounds; ++round) {
    for (const auto& [model, own] : std::views::zip(models, turns))
      own.push_back(turn_of(*model, tokens));
  }

  std::println(
      "| Weights | File, MB | KL | Tokens a second | Times the first | Reading, GB/s | Share of "
      "that | "
      "At 900, times the reading | Prompt, times the first | Peak less file and state, MB |");
  std::println("|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|");
  for (const auto& [i, own] : std::views::enumerate(turns)) {
    const tfc_info& info = models[i]->info();
    const auto file = static_cast<double>(info.file_bytes);
    const std::vector<Turn>& first = turns[0];
    std::println(
        "| {} | {:.1f} | {:.4f} | {:.0f} | {:.2f} | {:.1f} | {:.0f}% | {:.2f} | {:.2f} | {:.0f} |",
        std::filesystem::path(paths[i]).stem().string(), file / kMegabyte, kl[i],
        median_over_rounds([&](int r) { return 1 / own[r].token; }),
        median_over_rounds([&](int r) { return first[r].token / own[r].token; }),
        median_over_rounds([&](int r) { return file / own[r].reading_weights / 1e9; }),
        median_over_rounds([&](int r) { return 100 * own[r].reading_weights / own[r].token; }),
        median_over_rounds([&](int r) { return own[r].far_token / own[r].reading_with_cache; }),
        median_over_rounds([&](int r) { return first[r].prompt / own[r].prompt; }),
        (peaks[i] - file - static_cast<double>(info.state_bytes)) / kMegabyte);
  }
  std::println("\nThe first reads a prompt of {} at {:.0f} tokens a second, with {}.",
               kPromptTokens,
               median_over_rounds([&](int r) { return kPromptTokens / turns[0][r].prompt; }),
               models[0]->info().variant);
}

}  // namespace

int main(int argc, char** argv) try {
  const std::span arguments(argv, argc);
  std::ifstream file(argc > 2 ? arguments[1] : "");
  const std::vector<std::int32_t> tokens(std::istream_iterator<std::int32_t>(file), {});
  if (tokens.size() < kPromptTokens)
    throw std::runtime_error("usage: decoding TOKENS PLAN..., with at least 128 tokens");
  compare(tokens, arguments.subspan(2));
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
