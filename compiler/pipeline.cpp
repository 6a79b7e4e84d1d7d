#include "compiler/pipeline.hpp"

#include <array>
#include <ranges>

#include "compiler/fusion/paired_sums.hpp"
#include "compiler/ir/verifier.hpp"
#include "compiler/plan_writer.hpp"
#include "compiler/precision/finite_checks.hpp"
#include "compiler/precision/passes.hpp"
#include "compiler/rewrite/rules.hpp"
#include "compiler/variants.hpp"
#include "support/failure.hpp"

namespace tfc {
namespace {

struct PassContext {
  const CompileOptions* options;
  const Samples* samples;
  /// Whether tfc chooses the precision of layers, by the error on samples.
  bool is_calibrated = false;
  std::optional<PrecisionReport> report;
};

struct Pass {
  std::string_view name;
  bool (*applies)(const CompileOptions&);
  void (*run)(Graph&, PassContext&);
};

/// The passes up to this one need no options, and so run on the bodies of loops too.
constexpr std::string_view kLastOnBodies = "merge-projections";
constexpr std::string_view kPrecision = "precision";
/// The passes after this one look at the target.
constexpr std::string_view kLastForAllTargets = "drop-pool-floors";
/// The passes after this one change no bit of a result.
constexpr std::string_view kLastThatRounds = "shorten-epilogues";

bool if_optimizing(const CompileOptions& options) { return options.optimizes; }
bool if_reducing(const CompileOptions& options) { return options.precision != Precision::kFloat32; }
bool if_both(const CompileOptions& options) { return options.optimizes && if_reducing(options); }
bool if_on_own_kernels(const CompileOptions& options) {
  return options.optimizes && options.layout != LayoutPolicy::kBlocked &&
         options.onednn != OnednnPolicy::kAlways;
}
bool if_splitting(const CompileOptions& options) {
  return options.optimizes && !options.has_several_entries;
}
bool if_optimizing_int8(const CompileOptions& options) {
  return options.optimizes && options.precision == Precision::kInt8;
}

template <auto... kRules>
void by_rules(Graph& graph, PassContext& /*context*/) {
  apply_rules(graph, {kRules...});
}

void reduce(Graph& graph, PassContext& context);

constexpr auto kPasses = std::to_array<Pass>({
    // First, since it removes ops that stand in the way of the other passes.
    {"unify-sizes", if_optimizing, [](Graph& graph, PassContext&) { unify_sizes(graph); }},
    // Early, so that what leaves a loop takes part in the other passes.
    {"loops", if_optimizing, [](Graph& graph, PassContext&) { rewrite_loops(graph, rewrite); }},
    // Before the rewrites that know only float32.
    {"compute-in-float32", if_optimizing, by_rules<compute_in_float32>},
    // A forward pool or LRN that a gradient repeats for its workspace runs once.
    {"share-workspaces", if_optimizing, by_rules<share_workspace>},
    // While the reshapes of SpaceToBatch and BatchToSpace are where the importer put them.
    {"recognise-dilation", if_optimizing, by_rules<recognise_dilation>},
    // Once before views move, which may leave one in the middle of a pattern.
    {"recognise", if_optimizing,
     by_rules<recognise_activation, recognise_layer_norm, test_sign_of_zero, shorten_rotation>},
    // Views move down, until they cancel or stop standing between ops that could merge.
    {"sink-views", if_optimizing, by_rules<sink_transpose, sink_reshape>},
    // And again before anything is folded into weights, which would take the patterns apart.
    {"recognise-again", if_optimizing, by_rules<recognise_activation, recognise_layer_norm>},
    // After the layer norms, each of which has an RMS norm in it.
    {"recognise-rms-norms", if_optimizing, by_rules<recognise_rms_norm>},
    // Pads go into windows, and scales, shifts and permutations into weights.
    {"fold", if_optimizing,
     by_rules<sink_transpose, sink_reshape, fold_padding, fold_affine, permute_flattened>},
    // Once the windows have their padding, from which these Reshapes would part them.
    {"reshape-windows", if_optimizing,
     by_rules<multiply_whole_image, lay_columns_flat, sink_reshape>},
    // Once no view will move again.
    {"adjoin-attention", if_optimizing, by_rules<adjoin_attention>},
    // Before the product of one query is respelled.
    {"attend", if_optimizing, [](Graph& graph, PassContext&) { attend_to_caches(graph); }},
    // Tensors shrink as early as they can. After folding, which needs the convolutions last.
    {"shrink-early", if_optimizing, by_rules<hoist_stride, commute_pooling>},
    // After the norms have been recognised by their reductions, and the last Reshape has sunk.
    {"split-reductions", if_optimizing, by_rules<split_reduction, adjoin_reduction>},
    // Shapes that their kernels do badly. After folding, and once each Transpose has sunk.
    {"respell", if_optimizing,
     by_rules<sum_products, repeat_channels, spell_out_softmax, pad_long_filters>},
    // The same for deep products.
    {"split-depth", if_splitting, by_rules<split_depth>},
    // Input normalization gets long rows, now that no rewrite looks for per-channel constants.
    {"widen-constants", if_optimizing, by_rules<widen_constants>},
    // After folding, so that each projection already has its scale and its bias.
    {kLastOnBodies, if_optimizing, [](Graph& graph, PassContext&) { merge_projections(graph); }},
    // After merging projections, which would join its convolutions again.
    {"store-depth-to-space", if_on_own_kernels,
     [](Graph& graph, PassContext&) { store_depth_to_space(graph); }},
    // A floor would keep a pool in float32.
    {kLastForAllTargets, if_both, by_rules<drop_pool_floor>},
    // Narrow convolutions are widened once folding has finished their filters.
    {"fill-vectors", if_on_own_kernels,
     [](Graph& graph,
        PassContext& context) { fill_vectors(graph, context.options->target.lanes()); }},
    // Once the products have their final shapes, by which their costs are judged.
    {"narrow-integers", if_optimizing,
     [](Graph& graph, PassContext& context) { narrow_integer_products(graph, *context.options); }},
    // Last of all that changes a product, since the error is measured on what will run.
    {kPrecision, if_reducing, reduce},
    // Quantizing an input has added constants for each channel.
    {"widen-scales", if_both, by_rules<widen_constants>},
    // After the passes on precision, which would take its division for a singularity.
    {"shorten-mish", if_optimizing, by_rules<shorten_mish>},
    // Last of the rewrites, since no other knows a MulAdd.
    {kLastThatRounds, if_optimizing_int8,
     [](Graph& graph,
        PassContext&
            context) { shorten_epilogues(graph, *context.options, context.is_calibrated); }},
    // The products' dtypes were chosen for the best target, and a lesser one may want others.
    {"widen-bytes", if_both,
     [](Graph& graph, PassContext& context) { widen_bytes(graph, *context.options); }},
    // After that, since it takes the products that have kept their bytes.
    {"sign-bytes", if_optimizing,
     [](Graph& graph, PassContext& context) { sign_bytes(graph, *context.options); }},
    // Each of the passes on integer products may have left a constant to add to the sums.
    {"merge-offsets", if_optimizing, by_rules<merge_integer_offsets>},
    // After the narrowing of weights, which knows tables only by their gathers.
    {"reduce-picked-rows", if_optimizing, by_rules<reduce_picked_rows>},
});

const Pass* pass_after(std::string_view name) {
  return std::to_address(std::ranges::find(kPasses, name, &Pass::name) + 1);
}

/// In a reduced precision all variants have the same layers, scales and weights.
const Pass* first_of_a_variant(const CompileOptions& options) {
  return pass_after(if_reducing(options) ? kLastThatRounds : kLastForAllTargets);
}

void run_passes(std::span<const Pass> passes, Graph& graph, PassContext& context) {
  const CompileOptions& options = *context.options;
  for (const Pass& pass : passes) {
    if (!pass.applies(options)) continue;
    pass.run(graph, context);
    const auto blame = [&] {
      return text("a fault in tfc's pass '{}'; please report it, and compile with -O0", pass.name);
    };
    in_context(blame, [&] { verify(graph); });
    if (options.after_pass) options.after_pass(pass.name, graph);
  }
}

CompiledPlan plan_from(const Pass* first, Graph trial, const CompileOptions& quiet) {
  trial = without_finite_checks(std::move(trial));
  PassContext context{
      .options = &quiet, .samples = nullptr, .is_calibrated = !quiet.comes_quantized};
  run_passes({first, std::to_address(kPasses.end())}, trial, context);
  PlanWriter writer;
  writer.begin_variant(quiet);
  writer.add("trial", trial);
  return writer.finish();
}

/// Each trial of a precision goes through the rest of the pipeline, and becomes a plan.
void reduce(Graph& graph, PassContext& context) {
  const CompileOptions quiet = trial_options(*context.options);
  const CompileOptions options = precision_options(*context.options);
  context.report = reduce_precision(graph, *context.samples, options, [&](Graph trial) {
    return plan_from(pass_after(kPrecision), std::move(trial), quiet);
  });
}

/// The graphs with their deep products split for pairs. But if one entry would keep a matrix whole
/// that another splits, the plan would hold it twice, and so all stay as they are.
std::vector<NamedGraph> with_split_depths(const std::vector<NamedGraph>& graphs) {
  std::vector<NamedGraph> split;
  std::set<MatrixShape> gone;
  std::set<MatrixShape> left;
  for (const NamedGraph& entry : graphs) {
    Graph& graph = split.emplace_back(entry).graph;
    apply_rules(graph, {split_depth_for_pairs});
    const std::set<MatrixShape> after = matrix_shapes_in(graph);
    std::ranges::set_difference(matrix_shapes_in(entry.graph), after,
                                std::inserter(gone, gone.end()));
    left.insert_range(after);
  }
  const auto is_left = [&](const MatrixShape& shape) { return left.contains(shape); };
  return std::ranges::any_of(gone, is_left) ? graphs : split;
}

}  // namespace

std::optional<PrecisionReport> run_shared_passes(Graph& graph, const Samples& samples,
                                                 const CompileOptions& options) {
  if (options.optimizes) options.progress("Rewriting", 0);
  PassContext context{.options = &options,
                      .samples = &samples,
                      .is_calibrated = !options.comes_quantized && samples.runs > 0};
  run_passes({kPasses.data(), first_of_a_variant(options)}, graph, context);
  return std::move(context.report);
}

bool prepare_for_pairs(std::vector<NamedGraph>& graphs, const CompileOptions& options) {
  if (!if_on_own_kernels(options) || !options.target.isa.has(Feature::kAddPipes)) return false;
  std::vector<NamedGraph> split = with_split_depths(graphs);
  const std::set<MatrixShape> shapes = shapes_worth_pairing(split, options);
  if (shapes.empty()) return false;
  graphs = std::move(split);
  scale_columns(graphs, shapes);
  return true;
}

void run_variant_passes(Graph& graph, const CompileOptions& options) {
  PassContext context{.options = &options, .samples = nullptr};
  run_passes({first_of_a_variant(options), std::to_address(kPasses.end())}, graph, context);
}

CompiledPlan trial_plan(Graph graph, const CompileOptions& options) {
  return plan_from(first_of_a_variant(options), std::move(graph), trial_options(options));
}

void rewrite(Graph& graph) {
  const CompileOptions defaults;
  PassContext context{.options = &defaults, .samples = nullptr};
  run_passes({kPasses.data(), pass_after(kLastOnBodies)}, graph, context);
}

std::vector<std::string> pipeline_names() {
  return {std::from_range,
          kPasses | std::views::transform([](const Pass& pass) { return std::string(pass.name); })};
}

}  // namespace tfc
