
#include <algorithm>
#include <memory>
#include <string>
#include <utility>

#include "core/tflite/reader_steps.h"
#include "core/tflite/tensor_reader.h"

namespace litefit::tflite {
namespace {

// An empty ir::Graph holds two deques, each with a first block.
constexpr size_t kGraphBytes = sizeof(ir::Graph) + 1536;

using Ops = std::vector<ir::Op>;

absl::StatusOr<std::vector<Role>> FindRoles(const fb::Subgraph& table, int index, const Ops& ops,
                                            Role input_role) {
  std::vector<Role> roles(Size(table.tensors()), Role::kNothingWritesIt);
  for (const ir::TensorId id : Numbers(table.inputs())) roles[id] = input_role;
  std::vector<const ir::Op*> reader(roles.size(), nullptr);
  for (const ir::Op& op : ops) {
    for (const ir::TensorId id : op.inputs) {
      if (id != ir::kNoTensor) reader[id] = &op;
    }
    for (const ir::TensorId id : op.outputs) {
      if (roles[id] != Role::kNothingWritesIt) {
        return Damaged(DescribeOp(op, index), " writes tensor ", id, ", which is ",
                       roles[id] == input_role ? "an input" : "written twice");
      }
      if (reader[id] != nullptr) {
        return Damaged(DescribeOp(*reader[id], index), " reads tensor ", id, " before op ",
                       op.origin, " writes it: the ops are out of order or form a cycle");
      }
      roles[id] = Role::kOpOutput;
    }
  }
  return roles;
}

// A version that the file lists and no op has is the one that an op of that kind really needs.
void ReadNeededVersions(const fb::Model& model, std::vector<Ops>& graphs) {
  std::vector<bool> used(Size(model.operator_codes()));
  for (const Ops& ops : graphs) {
    for (const ir::Op& op : ops) used[op.extras->table->code_index()] = true;
  }
  absl::flat_hash_map<ir::OpCode, int32_t> needed;
  for (size_t index = 0; const fb::OperatorCode* code : Tables(model.operator_codes())) {
    if (!used[index++] && CodeOf(*code) != ir::OpCode::kCustom)
      needed[CodeOf(*code)] = std::max(needed[CodeOf(*code)], code->version());
  }
  for (Ops& ops : graphs) {
    for (ir::Op& op : ops) {
      if (const auto found = needed.find(op.code); found != needed.end())
        op.needed_version = found->second;
    }
  }
}

// What we do not know of a constant may change the meaning of its bytes.
bool ReadsUnknownConstant(const ir::Graph& graph, const ir::Op& op) {
  return std::ranges::any_of(op.inputs, [&](ir::TensorId id) {
    return id != ir::kNoTensor && graph.tensor(id).extras->unknown_field &&
           graph.producer(id) == ir::kNoOp && !graph.IsInput(id);
  });
}

absl::StatusOr<ir::Graph> ReadGraph(Source& source, int index, Ops ops, Role input_role) {
  const fb::Subgraph& table = *source.extras().table->subgraphs()->Get(index);
  RETURN_IF_ERROR(source.Spend(Size(table.name()) + Bytes(table.inputs()).size() +
                               Bytes(table.outputs()).size()));
  const size_t tensor_count = Size(table.tensors());
  for (const auto* ids : {table.inputs(), table.outputs()}) {
    for (const ir::TensorId id : Numbers(ids)) {
      RETURN_IF_ERROR(CheckIndex(id, tensor_count, "tensor", [&] {
        return absl::StrCat(ids == table.inputs() ? "an input" : "an output", " of subgraph ",
                            index);
      }));
    }
  }
  ASSIGN_OR_RETURN(const std::vector<Role> roles, FindRoles(table, index, ops, input_role));

  ir::Graph graph;
  graph.name = std::string(Bytes(table.name()));
  graph.extras = std::make_shared<GraphExtras>(
      GraphExtras{.table = &table, .index = index, .unknown_field = source.UnknownField(&table)});
  TensorReader reader(source, index, tensor_count);
  for (ir::TensorId id = 0; id < tensor_count; ++id) {
    ASSIGN_OR_RETURN(ir::Tensor tensor, reader.Read(*table.tensors()->Get(id), id, roles[id]));
    graph.AddTensor(std::move(tensor));
  }
  graph.set_inputs(Numbers(table.inputs()));
  graph.set_outputs(Numbers(table.outputs()));
  for (ir::Op& op : ops) {
    if (source.extras().has_unknown_tables) op.opaque |= ReadsUnknownConstant(graph, op);
    graph.AddOp(std::move(op));
  }
  return graph;
}

// The writer also sets has_rank on the scalars that new ops compute, whoever made the file, so
// those prove nothing.
bool MarksRanks(const fb::Model& model) {
  for (const fb::Subgraph* graph : *model.subgraphs()) {
    for (const fb::Tensor* tensor : Tables(graph->tensors())) {
      if (tensor->has_rank() && (Size(tensor->shape()) != 0 || tensor->buffer() != 0)) return true;
    }
  }
  return false;
}

}  // namespace

absl::StatusOr<std::vector<ir::Graph>> ReadGraphs(Source& source) {
  const fb::Model& model = *source.extras().table;
  const int count = static_cast<int>(Size(model.subgraphs()));
  RETURN_IF_ERROR(source.Spend(count * kGraphBytes));
  std::vector<Ops> ops(count);
  std::vector<Role> input_roles(count, Role::kModelInput);
  for (int graph = 0; graph < count; ++graph) {
    for (int index = 0; index < Size(model.subgraphs()->Get(graph)->operators()); ++index) {
      ASSIGN_OR_RETURN(ops[graph].emplace_back(), ReadOp(source, graph, index));
      for (const int called : ir::CalledGraphs(ops[graph].back()))
        input_roles[called] = Role::kCallInput;
    }
  }
  ReadNeededVersions(model, ops);

  source.extras().marks_ranks = MarksRanks(model);

  std::vector<ir::Graph> graphs;
  graphs.reserve(count);
  for (int index = 0; index < count; ++index) {
    ASSIGN_OR_RETURN(graphs.emplace_back(),
                     ReadGraph(source, index, std::move(ops[index]), input_roles[index]));
  }
  return graphs;
}

}  // namespace litefit::tflite
