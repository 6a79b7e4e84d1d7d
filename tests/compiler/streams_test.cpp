// A stream gives what the plan of the whole signal gives, or that of each window.

#include <gtest/gtest.h>

#include <algorithm>
#include <ranges>

#include "compiler/build/formulas/constants.hpp"
#include "compiler/ir/verifier.hpp"
#include "compiler/streams/streams.hpp"
#include "tests/compiler/random_signal_graph.hpp"
#include "tests/support/settings.hpp"
#include "tools/arrays/runner.hpp"

namespace tfc::test {
namespace {

/// Adds a model's input and outputs, for a signal of this length.
using SignalModel = std::function<void(TestGraph&, Dim length)>;

struct StreamTrial {
  SignalModel model;
  unsigned seed = 0;
  Int least_frame = 1;
  Int most_frame = least_frame;
  /// 0 for a model of any length.
  Int window = 0;
  CompileOptions options = host_options();

  NamedGraph stream() const {
    constexpr Int kLong = 1 << 14;
    TestGraph g(seed);
    model(g, window > 0 ? Dim(window) : g.range(kLong, 2 * kLong));
    NamedGraph entry{.name = "main", .graph = g.graph()};
    const StreamedInput input{entry.graph.inputs()[0].name, 1, least_frame, most_frame};
    make_stream(entry, {&input, 1});
    return entry;
  }

  Runner whole(Int length) const {
    TestGraph g(seed);
    model(g, length);
    CompileOptions plain = options;
    plain.optimizes = false;
    return Runner(g.compiled(plain));
  }

  /// The largest difference on a signal of `length` items, in frames of random sizes.
  double error_on(Int length) const {
    Runner runner(compile({stream()}, options));
    std::mt19937 generator(seed);
    Type type = runner.inputs()[0].type;
    type.shape[1] = length;
    Signals signals;
    signals.emplace_back(0, random_array(type, generator));

    FrameRunner frames = frame_runner_of(runner);
    // Nothing that comes after the end may matter.
    frames.inputs[0].zero_point = 3;
    Ints ends;
    frames.run = [&, run = frames.run](Signals frame) {
      ends.push_back((ends.empty() ? 0 : ends.back()) + frame[0].second.type.shape[1]);
      runner.executor().poison();
      return run(std::move(frame));
    };
    frames.next_frame = [&] {
      return std::uniform_int_distribution<Int>(least_frame, most_frame)(generator);
    };
    // An earlier signal must leave no trace.
    run_signals(frames, signals);
    runner.executor().state()->reset();
    ends.clear();
    const std::vector<Array> results = run_signals(frames, signals);

    Runner reference = whole(window > 0 ? window : length);
    const Array& signal = signals[0].second;
    double error = 0;
    for (Int frame = window > 0 ? 0 : std::ssize(ends) - 1; frame < std::ssize(ends); ++frame) {
      reference.set_input(
          0, window > 0 ? items_of(signal, 1, ends[frame] - window, window) : copy_of(signal));
      reference.executor().run();
      for (const auto& [port, all, wanted] :
           std::views::zip(frames.outputs, results, reference.outputs())) {
        const Array got = port.time_axis < 0 ? unstacked(all, frame) : copy_of(all);
        error = std::max(error, relative_error(got, wanted, 1));
      }
    }
    return error;
  }

  PortTiming timing() const { return stream().timing.outputs.begin()->second; }

  std::string refusal() const {
    try {
      stream();
    } catch (const Failure& failure) {
      return failure.what();
    }
    return "";
  }
};

/// With random frames and options. A frame is a multiple of what the strides need.
StreamTrial random_trial(unsigned seed, Int window) {
  StreamTrial trial{.model = build_random_signal_graph,
                    .seed = seed,
                    .least_frame = kSignalGranule,
                    .window = window};
  const Int granule = trial.stream().timing.inputs.begin()->second.rate;
  std::mt19937 generator(seed);
  const auto pick = [&](Int most) {
    return std::uniform_int_distribution<Int>(1, most)(generator);
  };
  // Frames of a window may save work in more layers than longer ones do, and must fit those too.
  const Int unit = window > 0 ? kSignalGranule / 2 : granule;
  trial.least_frame = trial.most_frame = unit * pick(window > 0 ? 3 : pick(24));
  if (seed % 3 == 0) {
    trial.least_frame = unit;
    trial.most_frame += unit;
  }
  trial.options = options_for(host_isas()[seed % host_isas().size()], 1 + seed % 2);
  trial.options.optimizes = seed % 7 != 0;
  return trial;
}

TEST(Property, StreamsGiveTheResultsOfWholeSignals) {
  const unsigned first = setting("TFC_FIRST_SEED", 0);
  const unsigned end = first + setting("TFC_RANDOM_GRAPHS", 500) / 4;
  for (unsigned seed = first; seed < end && !HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    const Int length = kLeastSignal + kSignalGranule * (seed % 5);
    EXPECT_NO_THROW(EXPECT_LT(random_trial(seed, 0).error_on(length), 1e-4));
  }
}

TEST(Property, StreamsGiveTheResultsOfTheLatestWindow) {
  const unsigned first = setting("TFC_FIRST_SEED", 0);
  const unsigned end = first + setting("TFC_RANDOM_GRAPHS", 500) / 8;
  for (unsigned seed = first; seed < end && !HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    EXPECT_NO_THROW({
      StreamTrial trial = random_trial(seed, kLeastSignal + seed % 7);
      // The last frame of a window cannot be cut short, so any number of granules must do.
      if (trial.least_frame < trial.most_frame)
        trial.least_frame = trial.stream().timing.inputs.begin()->second.rate;
      EXPECT_LT(trial.error_on(round_up(kLeastSignal + 60, trial.most_frame)), 1e-4);
    });
  }
}

Expr convolved_in_time(TestGraph& g, Expr x, Int taps, const char* padding, Int stride = 1,
                       Int dilation = 1) {
  const Dims& shape = x.shape();
  const Expr sums =
      g.op("Conv2D",
           {reshape(x, {shape[0], 1, shape[1], shape[2]}), g.weights({1, taps, shape[2], 16}, 0.2)},
           {{"strides", Ints{1, 1, stride, 1}},
            {"dilations", Ints{1, 1, dilation, 1}},
            {"padding", padding}});
  return reshape(sums, {shape[0], sums.shape()[2], 16});
}

Expr padded_in_front(Expr x, Int count) {
  return pad(x, {.before = {0, count, 0}, .after = Dims(3)});
}

SignalModel model_of(const std::function<Expr(TestGraph&, Expr)>& layers) {
  return [=](TestGraph& g, Dim length) { g.add_outputs({layers(g, g.input({1, length, 16}))}); };
}

TEST(Streams, DelayOnlyByWhatLooksAhead) {
  const auto timing_of = [](const std::function<Expr(TestGraph&, Expr)>& layers) {
    const StreamTrial trial{.model = model_of(layers), .least_frame = 4};
    EXPECT_LT(trial.error_on(32), 1e-5);
    const PortTiming timing = trial.timing();
    return Ints{timing.rate, timing.delay, timing.tail};
  };
  const auto twice = [](TestGraph& g, Expr x, const char* padding) {
    return convolved_in_time(g, convolved_in_time(g, x, 3, padding), 5, padding);
  };
  EXPECT_EQ(timing_of([&](TestGraph& g, Expr x) { return twice(g, x, "SAME"); }), (Ints{1, 3, 3}));
  EXPECT_EQ(timing_of([&](TestGraph& g, Expr x) { return twice(g, x, "VALID"); }), (Ints{1, 6, 0}));
  // One Pad for all the layers makes them as causal as a Pad before each does.
  EXPECT_EQ(
      timing_of([&](TestGraph& g, Expr x) { return twice(g, padded_in_front(x, 6), "VALID"); }),
      (Ints{1, 0, 0}));
  EXPECT_EQ(timing_of([](TestGraph& g, Expr x) {
              return convolved_in_time(g, padded_in_front(x, 2), 4, "VALID", 2);
            }),
            (Ints{1, 0, 0}));
  EXPECT_EQ(
      timing_of([](TestGraph&, Expr x) { return slice_along(x, 1, 0, x.shape()[1] / 4 * 4); }),
      (Ints{4, 0, 0}));
  EXPECT_EQ(timing_of([](TestGraph& g, Expr x) { return banded_attention(g, x, 7, 2); }),
            (Ints{1, 2, 2}));
}

TEST(Streams, KeepTheNanOfAnEmptyHistoryFromRealItems) {
  const StreamTrial trial{
      .model = model_of([](TestGraph& g, Expr x) {
        const Dim count = x.shape()[1] - 5;
        const Expr y = slice_along(x, 1, 0, count) * slice_along(x, 1, 5, count);
        const Expr unit = y / apply(Function::Sqrt, {reduce(y * y, Reduction::Sum, {2})});
        return convolved_in_time(g, unit, 3, "VALID") +
               slice_along(banded_attention(g, unit, 3, 0), 1, 0, count - 2);
      }),
      .least_frame = 32};
  EXPECT_LT(trial.error_on(100), 1e-5);
}

TEST(Streams, ReadOnlyTheTapsOfALongHistory) {
  const StreamTrial trial{.model = model_of([](TestGraph& g, Expr x) {
                            return convolved_in_time(g, padded_in_front(x, 2048), 3, "VALID", 1,
                                                     1024);
                          }),
                          .least_frame = 8};
  EXPECT_LT(trial.error_on(4200), 1e-5);
  const CompiledPlan compiled = compile({trial.stream()}, trial.options);
  EXPECT_TRUE(std::ranges::contains(compiled.plan.features, kRowUpdates));
  EXPECT_LT(compiled.best().entries[0]->arena_bytes, 4096);
}

TEST(Streams, OfAFixedWindowComputeOnlyWhatIsNewOrPadded) {
  const auto items_computed = [](const char* padding) {
    const StreamTrial trial{.model = model_of([&](TestGraph& g, Expr x) {
                              const Expr y = convolved_in_time(g, x, 3, padding);
                              return reduce(convolved_in_time(g, y, 3, padding), Reduction::Max,
                                            {1});
                            }),
                            .least_frame = 10,
                            .window = 100};
    EXPECT_LT(trial.error_on(150), 1e-5);
    const Graph graph = trial.stream().graph;
    Int items = 0;
    for (const NodeId id : graph.ordered_nodes()) {
      if (graph.node(id).op.is<Convolution>())
        items += graph.value(graph.node(id).outputs[0]).type.shape[2].fixed();
    }
    return items;
  };
  EXPECT_EQ(items_computed("VALID"), 10 + 10);
  EXPECT_EQ(items_computed("SAME"), (1 + 10 + 1) + (2 + 10 + 2));
}

TEST(Streams, RefuseWhatNeedsAllOfTimeUnlessThereIsAWindow) {
  using Layers = std::function<Expr(TestGraph&, Expr)>;
  const std::vector<std::pair<std::string, Layers>> cases = {
      {"makes of all of time",
       [](TestGraph&, Expr x) { return x - reduce(x, Reduction::Mean, {1}); }},
      {"reverses time",
       [](TestGraph& g, Expr x) {
         return recurrent_layer(g, slice_along(x, 1, x.shape()[1] - 1, x.shape()[1], -1))[0];
       }},
      {"Softmax works across all of time",
       [](TestGraph&, Expr x) { return make(Softmax{}, {transpose(x, {0, 2, 1})}); }},
      {"all of the past", [](TestGraph& g, Expr x) { return banded_attention(g, x, 1 << 20, 0); }},
      {"all that follow", [](TestGraph& g, Expr x) { return banded_attention(g, x, 0, 1 << 20); }},
      {"hides a step from itself",
       [](TestGraph& g, Expr x) { return banded_attention(g, x, 3, -1); }},
      {"length of the whole signal", [](TestGraph&, Expr x) { return x / x.shape()[1]; }},
      {"a share of the whole signal",
       [](TestGraph&, Expr x) { return slice_along(x, 1, 0, x.shape()[1] / 2); }},
      {"one whole signal after another", [](TestGraph&, Expr x) { return concat({x, x}, 1); }},
  };
  for (const auto& [reason, layers] : cases) {
    StreamTrial trial{.model = model_of(layers), .least_frame = 4};
    EXPECT_TRUE(trial.refusal().contains(reason)) << reason << ": " << trial.refusal();
    EXPECT_TRUE(trial.refusal().contains("--window"));
    trial.window = 12;
    EXPECT_LT(trial.error_on(24), 1e-5) << reason;
  }
}

TEST(Streams, FailACheckOnlyWhereTheWholeSignalWould) {
  const auto failing_run = [](Reduction reduction, double limit) {
    const SignalModel model = model_of([=](TestGraph&, Expr x) {
      const Expr late = slice_along(x, 1, 3, x.shape()[1] - 3);
      const Expr holds = reduction == Reduction::Min ? reduce(less(late, limit), reduction, {1, 2})
                                                     : less(limit, reduce(late, reduction, {1, 2}));
      add_op(Check{.message = "no"}, {reshape(holds, {})});
      return x * 2;
    });
    Runner runner(compile({StreamTrial{.model = model}.stream()}, host_options()));
    runner.executor().end_signal(8);
    for (Int run = 0; run < 8; ++run) {
      std::ranges::fill(runner.inputs()[0].data.as<float>(), static_cast<float>(run));
      if (runner.executor().try_run()) return run;
    }
    return kNone;
  };
  EXPECT_EQ(failing_run(Reduction::Min, 100), kNone);
  EXPECT_EQ(failing_run(Reduction::Min, 5), 5);
  EXPECT_EQ(failing_run(Reduction::Max, 6), kNone);
  EXPECT_EQ(failing_run(Reduction::Max, 7), 7);
}

TEST(Streams, RefuseAFrameThatDoesNotFitTheStrides) {
  const SignalModel model = model_of([](TestGraph& g, Expr x) {
    return convolved_in_time(g, convolved_in_time(g, x, 2, "VALID", 2), 3, "VALID", 3);
  });
  for (const Int window : {0, 120}) {
    const std::string refusal =
        StreamTrial{.model = model, .least_frame = 8, .window = window}.refusal();
    EXPECT_TRUE(refusal.contains("a multiple of 6 along axis 1, such as 6 or 12")) << refusal;
  }
  Runner runner(compile({StreamTrial{.model = model, .least_frame = 6, .most_frame = 24}.stream()},
                        host_options()));
  runner.set_input(0, items_of(runner.inputs()[0], 1, 0, 8));
  const std::optional<Interruption> stop = runner.executor().try_run();
  ASSERT_TRUE(stop);
  EXPECT_TRUE(std::string(stop->message).contains("a multiple of 6 items")) << stop->message;
}

}  // namespace
}  // namespace tfc::test
