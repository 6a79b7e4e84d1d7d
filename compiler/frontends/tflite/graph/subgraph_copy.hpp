// The nodes for one use of a subgraph: as a signature, a branch, a part of a loop or a composite.
#pragma once

#include <set>

#include "compiler/frontends/tensorflow/ops/model_builder.hpp"
#include "compiler/frontends/tflite/ops/op_table.hpp"

namespace tfc::tflite {

tf::DataType data_type_of(const Tensor& tensor);

/// What all copies share.
struct Translation {
  std::shared_ptr<const File> file;
  tf::ModelBuilder builder;
  /// Of all the file's tensors.
  std::set<std::string_view> stored_names;
  /// Each variable's node, by its name.
  std::map<std::string, Int> variables;
  /// Each table's node, by its id.
  std::map<Int, Int> tables;
  /// For a variable's node: a tensor like those that are assigned to it.
  std::map<Int, const Tensor*> assigned;
  /// The subgraphs of CALL_ONCE, and the nodes that run once they have.
  std::set<Int> initializers;
  std::vector<tf::TensorRef> init_ops;
  /// How many nodes that use variables have been added.
  Int effects = 0;
  Int depth = 0;

  tf::Model& model() { return builder.model(); }
  /// `wanted`, with a number after it if that is taken.
  std::string unused_name(const std::string& wanted);
  /// A converter joins the names of the nodes that it fuses with semicolons, which makes thousands
  /// of characters. This is the first of those, and users may write either.
  std::string short_name(const std::string& prefix, const Tensor& tensor);
  /// Lets users cut the model at `added`, which stands for `tensor`.
  void publish(tf::TensorRef added, const std::string& name, const Tensor& tensor);
  /// The node of the variable that has this name.
  Int variable(const std::string& name);
  /// The node of the table that has this id.
  Int table(Int id, const ElementType& keys);
  /// For those that no CALL_ONCE has given a value. A model must assign such before it reads them.
  void give_zeros_to_variables();
};

class SubgraphCopy {
 public:
  /// Adds its operators. Their names get `prefix`, and they run only if `start` does, unless that
  /// is kNone.
  SubgraphCopy(Translation& all, Int number, std::string prefix,
               const std::vector<tf::TensorRef>& arguments, Int start);

  /// One of its tensors, which is ready only when all its variables have been assigned.
  tf::TensorRef result(Int tensor, const std::string& name);
  tf::Inlined results();

 private:
  using Tensors = std::vector<tf::TensorRef>;

  const Tensor& tensor_at(Int number) const { return subgraph_->tensors[number]; }
  Ints after(Int node) const { return node == kNone ? Ints() : Ints{node}; }

  static void expect_tensors(const Operator& op, const tf::NodeDef& node, std::size_t inputs,
                             std::size_t outputs);

  tf::TensorRef value_of(Int tensor);
  Int state_variable(Int tensor);
  tf::TensorRef add_conversion(const std::string& name, tf::TensorRef input,
                               const std::function<Expr(Expr)>& convert);
  tf::TensorRef add_effect(const std::string& name, const char* op, Tensors inputs);
  tf::TensorRef read(const std::string& name, tf::TensorRef handle, const Tensor& like);
  void assign(const std::string& name, tf::TensorRef handle, tf::TensorRef value,
              const Tensor& like);

  void add_operator(const Operator& op);
  tf::NodeDef node_for(const Operator& op);
  Int add_flex(const Operator& op, tf::NodeDef node);
  Int add_lowered(const Operator& op, const OpRow& row, tf::NodeDef node, tf::Attributes options);
  Tensors structure_results(const Operator& op, const OpRow& row, const tf::NodeDef& node,
                            const tf::Attributes& options);
  Tensors table_results(const Operator& op, Behaviour behaviour, const tf::NodeDef& node);
  Tensors add_call(const tf::NodeDef& node, Behaviour behaviour, const Ints& callees);
  void add_initializer(const std::string& name, Int callee);

  Translation* all_;
  Int number_;
  const Subgraph* subgraph_;
  std::string prefix_;
  Int start_;
  /// The last node that uses a variable. Each such waits for the one before, as LiteRT runs them.
  Int last_effect_;
  std::map<Int, tf::TensorRef> values_;
};

}  // namespace tfc::tflite
