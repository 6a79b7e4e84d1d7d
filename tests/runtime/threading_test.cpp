// A context's own threads, the caller's pool, and cancelling.

#include <gtest/gtest.h>

#include <chrono>
#include <set>
#include <thread>

#include "tests/runtime/float_model.hpp"

namespace tfc::test {
namespace {

/// The runtime's threads that start after it is made. LLVM's OpenMP keeps those of earlier tests.
class NewWorkers {
 public:
  /// Such as "SR" for one that sleeps and one that runs.
  std::string states() const {
    const std::string name = "(tfc) ";
    std::string states;
    for (const std::filesystem::path& thread : all_threads()) {
      if (older_.count(thread) != 0) continue;
      std::string status;
      std::getline(std::ifstream(thread / "stat"), status);
      if (const std::size_t at = status.find(name); at != std::string::npos)
        states += status[at + name.size()];
    }
    return states;
  }

  bool come_to_be(const std::string& wanted) const {
    for (int look = 0; look < 3000 && states() != wanted; ++look)
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    return states() == wanted;
  }

 private:
  static std::set<std::filesystem::path> all_threads() {
    return {std::filesystem::directory_iterator("/proc/self/task"), {}};
  }

  std::set<std::filesystem::path> older_ = all_threads();
};

/// It makes the calls backwards on the calling thread, after its `action`.
struct TestPool {
  std::function<void()> action = [] {};
  std::size_t most_tasks = 0;

  ContextOptions options() {
    ContextOptions options;
    options.pool = this;
    options.run_tasks = [](void* self, std::size_t count, void (*task)(void*, std::size_t),
                           void* argument) {
      TestPool& pool = *static_cast<TestPool*>(self);
      pool.action();
      pool.most_tasks = std::max(pool.most_tasks, count);
      while (count > 0) task(argument, --count);
    };
    return options;
  }
};

TEST(Threads, AreStartedAsAskedAndSleepWhenIdle) {
  const NewWorkers workers;
  FloatModel alone(threaded_plan(1));
  const std::vector<float> expected = alone.run();
  EXPECT_EQ(workers.states(), "");
  {
    FloatModel model(threaded_plan(3));
    for (int run = 0; run < 2; ++run) {
      EXPECT_TRUE(are_close(model.run(), expected));
      EXPECT_TRUE(workers.come_to_be("SS"));
    }
  }
  EXPECT_TRUE(workers.come_to_be(""));
}

TEST(Threads, MayBeTheCallers) {
  const NewWorkers workers;
  TestPool pool;
  FloatModel model(threaded_plan(3), pool.options());
  EXPECT_TRUE(are_close(model.run(), FloatModel(threaded_plan(1)).run()));
  EXPECT_EQ(pool.most_tasks, 3U);
  EXPECT_EQ(workers.states(), "");
}

TEST(Cancelling, EndsTheRunThatIsUnderWayAndNoOther) {
  TestPool pool;
  FloatModel model(threaded_plan(2), pool.options());
  model.context().cancel();
  const std::vector<float> expected = model.run();

  int steps = 0;
  pool.action = [&] {
    ++steps;
    std::thread([&] { model.context().cancel(); }).join();
  };
  EXPECT_EQ(status_of([&] { model.run(); }), TFC_CANCELLED);
  EXPECT_EQ(steps, 1);
  pool.action = [] {};
  EXPECT_EQ(model.run(), expected);
}

TEST(RealTime, ChangesNoResult) {
  ContextOptions options;
  options.real_time = true;
  EXPECT_EQ(FloatModel(threaded_plan(2), options).run(), FloatModel(threaded_plan(2)).run());
}

}  // namespace
}  // namespace tfc::test
