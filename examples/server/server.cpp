// Serves on several threads, and swaps the plan without stopping: server PLAN...
// The requests are the lines of input, each a label and 64 pixels, over and over.

#include <algorithm>
#include <atomic>
#include <condition_variable>

#include <iostream>
#include <map>
#include <mutex>
#include <thread>

#include "digits.hpp"

namespace {

constexpr int kWorkers = 4;
constexpr long kRequestsPerPlan = 2000;

struct Request {
  int label = 0;
  std::array<float, 64> image{};
};

struct Tally {
  long requests = 0;
  long wrong = 0;
};

/// The plan to use now. An old plan is freed when the last worker drops its context.
class CurrentPlan {
 public:
  explicit CurrentPlan(const std::string& path) : plan_(load(path)) {}

  tfc::Plan get() const {
    const std::scoped_lock lock(mutex_);
    return plan_;
  }

  /// If this throws, the old plan goes on serving.
  void replace(const std::string& path) {
    const tfc::Plan loaded = load(path);
    const std::scoped_lock lock(mutex_);
    plan_ = loaded;
  }

 private:
  static tfc::Plan load(const std::string& path) {
    tfc::PlanOptions options;
    options.threads = 1;  // The workers are the parallelism.
    tfc::Plan plan(path, options);
    const Digits fits(plan);
    return plan;
  }

  mutable std::mutex mutex_;
  tfc::Plan plan_;
};

class Server {
 public:
  Server(const std::string& path, std::vector<Request> requests)
      : plan_(path), requests_(std::move(requests)) {
    for (std::thread& worker : workers_) worker = std::thread([this] { serve(); });
  }
  ~Server() {
    is_stopping_ = true;
    for (std::thread& worker : workers_) worker.join();
  }

  void replace_plan(const std::string& path) { plan_.replace(path); }

  /// Waits until the current plan has served enough requests.
  void report() {
    const std::uint64_t hash = plan_.get().info().content_hash;
    std::unique_lock lock(mutex_);
    const Tally& tally = tallies_[hash];
    served_.wait(lock, [&] { return tally.requests >= kRequestsPerPlan; });
    std::cout << "plan " << std::hex << hash << std::dec << ": " << tally.requests << " requests, "
              << tally.wrong << " wrong\n";
  }

 private:
  void serve() {
    tfc::Plan plan = plan_.get();
    Digits digits(plan);
    for (std::size_t next = 0; !is_stopping_; ++next) {
      if (const tfc::Plan latest = plan_.get(); latest.handle() != plan.handle()) {
        plan = latest;
        digits = Digits(plan);
      }
      const Request& request = requests_[next % requests_.size()];
      digits.input_image() = request.image;
      digits.run();
      const auto& scores = digits.output_scores();
      const auto best = std::max_element(scores.begin(), scores.end()) - scores.begin();
      count(plan, best == request.label);
    }
  }

  void count(const tfc::Plan& plan, bool is_right) {
    const std::scoped_lock lock(mutex_);
    Tally& tally = tallies_[plan.info().content_hash];
    tally.wrong += is_right ? 0 : 1;
    if (++tally.requests == kRequestsPerPlan) served_.notify_one();
  }

  CurrentPlan plan_;
  std::vector<Request> requests_;
  std::mutex mutex_;
  std::condition_variable served_;
  std::map<std::uint64_t, Tally> tallies_;
  std::atomic<bool> is_stopping_ = false;
  std::array<std::thread, kWorkers> workers_;
};

std::vector<Request> read_requests() {
  std::vector<Request> requests;
  for (Request request; std::cin >> request.label; requests.push_back(request)) {
    for (float& pixel : request.image) std::cin >> pixel;
  }
  if (requests.empty()) throw std::runtime_error("there are no requests on standard input");
  return requests;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 2) throw std::runtime_error("usage: server PLAN...");
  Server server(argv[1], read_requests());
  server.report();
  for (int next = 2; next < argc; ++next) {
    server.replace_plan(argv[next]);
    server.report();
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
