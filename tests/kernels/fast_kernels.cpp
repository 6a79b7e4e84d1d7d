#include "tests/kernels/fast_kernels.hpp"

#include <thread>

#include "compiler/layout/forms.hpp"
#include "support/failure.hpp"
#include "tests/kernels/heap_watch.hpp"

namespace tfc::test {
namespace {

/// It divides no size evenly.
constexpr Int kMostThreads = 3;

/// The step as it is, as part of wider tensors, and with its operand, its result or both blocked.
std::vector<Step> in_several_layouts(const Step& plain, Int block) {
  std::vector<Step> steps(5, plain);
  SymbolicStep outline{.ops = plain.ops};
  for (const Tensor& tensor : plain.tensors) outline.tensors.push_back({.role = tensor.role});
  const std::vector<Ints> groups = linked_tensors(outline);
  for (const Ints& group : groups) {
    for (const Int index : group) {
      const Tensor& tensor = plain.tensors[index];
      if (!tensor.is_plain() || tensor.shape().empty()) continue;
      Shape wider = tensor.shape();
      wider.back() += 3;
      const Ints zeros(wider.size());
      steps[1].tensors[index].layout =
          sliced_layout(plain_layout(wider), wider, zeros, Ints(wider.size(), 1), tensor.shape())
              .value()
              .layout;
      if (wider.size() < 4 || tensor.shape().back() == 1) continue;
      steps[2].tensors[index].layout =
          steps[&group == groups.data() ? 3 : 4].tensors[index].layout =
              channel_blocked_layout(tensor.shape(), block);
    }
  }
  return steps;
}

/// A pool that starts a thread for each task, and notes the most in `most_threads`.
void run_on_new_threads(void* most_threads, std::size_t count, void (*task)(void*, std::size_t),
                        void* argument) {
  std::vector<std::jthread> threads;
  for (std::size_t index = 0; index < count; ++index) threads.emplace_back(task, argument, index);
  Int& most = *static_cast<Int*>(most_threads);
  most = std::max(most, std::ssize(threads));
}

/// A plan's step must find its kernel willing on any machine, and the portable kernel too.
void check_terms(const Step& step, const Choice& choice, Target target, const std::string& where) {
  target.l1_bytes = target.l2_bytes = 1024;
  const auto elsewhere = offer_for(*choice.kernel, step, choice.offer.config, target);
  ASSERT_TRUE(elsewhere && elsewhere->packing == choice.offer.packing &&
              elsewhere->in_place == choice.offer.in_place)
      << where;
  ASSERT_TRUE(offer_of(*choice.kernel, step, target)) << where;
  ASSERT_TRUE(std::ranges::includes(offer_of(portable_kernel(), step, target)->in_place,
                                    choice.offer.in_place))
      << where;
}

}  // namespace

void FastKernels::check(const Build& build, const Contents& contents,
                        const std::vector<Isa>& isas) {
  const Step plain = step_of(build);
  const StepTrial oracle(plain, {.kernel = &portable_kernel()}, {}, {}, contents);
  oracle.run();
  for (const Isa isa : isas) {
    // Code for add pipes runs without them too.
    Isa needed = isa;
    needed.features = isa.features.without(Feature::kAddPipes);
    Target widest = host_target(needed, kMostThreads);
    widest.isa = isa;
    for (const Step& step : in_several_layouts(plain, widest.lanes())) {
      for (Choice& choice : choices_for(step, widest, kernels_)) {
        // Turns are counted for each instruction set, so that a CPU with fewer has the same ones.
        Target target = widest;
        target.threads -= turns_[{name_of(isa), choice.kernel}]++ % kMostThreads;
        // Steps this small would not be worth a second thread.
        choice.offer.config.most_threads = target.threads;
        // oneDNN packs weights by the number of threads.
        const auto offer = offer_for(*choice.kernel, step, choice.offer.config, target);
        ASSERT_TRUE(offer) << choice.kernel->name << " " << step.name();
        compare(step, {.kernel = choice.kernel, .offer = *offer}, target, contents, oracle);
      }
    }
  }
}

std::set<std::string_view> FastKernels::check_on_many_threads(const Build& build,
                                                              const Contents& contents,
                                                              const std::vector<Isa>& isas) {
  const Step step = step_of(build);
  const StepTrial oracle(step, {.kernel = &portable_kernel()}, {}, {}, contents);
  oracle.run();
  std::set<std::string_view> names;
  for (const Isa isa : isas) {
    for (const Int threads : {7, 32}) {
      const Target target{.isa = isa, .threads = threads};
      for (Choice& choice : choices_for(step, target, kernel_table(OnednnPolicy::kNever))) {
        if (!choice.is_fast()) continue;
        choice.offer.config.most_threads = threads;
        compare(step, choice, target, contents, oracle);
        names.insert(choice.kernel->name);
      }
    }
  }
  return names;
}

void FastKernels::expect_checked(std::initializer_list<std::string> kernels) const {
  for (const std::string& kernel : kernels) {
    if (is_onednn_name(kernel) && !kHasOnednn) continue;
    ASSERT_TRUE(most_threads_.contains(kernel)) << kernel;
    // oneDNN's threads are OpenMP's, which the guest's tests count.
    EXPECT_EQ(most_threads_.at(kernel), is_onednn_name(kernel) ? 0 : kMostThreads) << kernel;
  }
}

void FastKernels::compare(const Step& step, const Choice& choice, const Target& target,
                          const Contents& contents, const StepTrial& oracle) {
  std::string where = text("{} {} on {} with {} threads:", choice.kernel->name, step.name(),
                           name_of(target.isa), target.threads);
  for (const Tensor& tensor : step.tensors)
    where += " " + to_string(tensor.shape()) + " " + layout_name(tensor.shape(), tensor.layout);
  const ThreadPool pool{run_on_new_threads, &most_threads_[std::string(choice.kernel->name)]};
  StepTrial trial(step, choice, target, pool, contents);
  trial.run();
  ASSERT_TRUE(trial.stayed_in_bounds()) << where;
  for (const Int output : step.with_role(Role::kOutput)) {
    ASSERT_LT(relative_error(trial.output(output), oracle.output(output), 1), 3e-5) << where;
  }
  check_terms(step, choice, target, where);
  if (!choice.kernel->is_onednn) {
    ASSERT_EQ(heap_calls_to_prepare(step, choice, target), 0) << where;
  }

  const Tensor& result = step.tensors[step.result()];
  for (const Int input : choice.offer.in_place) {
    if (step.tensors[input].type != result.type || step.tensors[input].layout != result.layout)
      continue;
    trial.overwrite(input);
    trial.run();
    ASSERT_LT(relative_error(trial.output(step.result()), oracle.output(step.result()), 1), 3e-5)
        << "in place, " << where;
    break;
  }
}

}  // namespace tfc::test
