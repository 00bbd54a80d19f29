// LiteRT-LM's attention kernel is right only where each head of the keys has one head of queries.
// The queries that share a head become further rows of it. The body undoes that, and runs as
// before.
//
//   odml.sdpa_transposed(q[1,H*G,T,D], k[1,H,S,D], v, mask[1,1,T,S])
//       =>  RESHAPE(odml.sdpa_transposed(q as [1,H,G*T,D], k, v, TILE(mask) [1,1,G*T,S]))

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "core/analysis/call_graph.h"
#include "core/passes/pass.h"
#include "flatbuffers/flexbuffers.h"

namespace litefit::passes {
namespace {

constexpr Label kLabel = {"fold-query-groups",
                          "Makes rows of the query heads that share a head of keys and values."};
constexpr int kQueries = 0;
constexpr int kMask = 3;

// A FlexBuffers map, such as a composite op's attributes, in which `key` is false or absent.
// Nothing if the bytes are no such map, or the key is no flag.
std::optional<std::string> WithFlagCleared(absl::string_view map, const char* key) {
  const std::vector<uint8_t> bytes(map.begin(), map.end());
  std::vector<uint8_t> visited;
  if (!flexbuffers::VerifyBuffer(bytes.data(), bytes.size(), &visited)) return std::nullopt;
  const flexbuffers::Reference root = flexbuffers::GetRoot(bytes);
  if (!root.IsMap()) return std::nullopt;
  flexbuffers::Reference flag = root.AsMap()[key];
  if (!flag.IsNull() && !flag.MutateBool(false)) return std::nullopt;
  return std::string(bytes.begin(), bytes.end());
}

// A new tensor of the type of `like`.
Value Like(Graph& graph, const Tensor& like, DimSpan shape, DimSpan stored) {
  Tensor tensor = like;
  tensor.name += "/folded";
  tensor.shape.assign(shape.begin(), shape.end());
  tensor.stored_shape.assign(stored.begin(), stored.end());
  tensor.extras = nullptr;
  return {graph, graph.AddTensor(std::move(tensor))};
}

// `body` for the operands and the result of `call`.
absl::StatusOr<Graph> Adapted(Graph body, const Node& call, ops::ConstantBudget& budget) {
  const std::vector<TensorId> old_inputs = body.inputs();
  std::vector<TensorId> inputs = old_inputs;
  for (const int slot : {kQueries, kMask}) {
    const Tensor& given = call.input(slot).tensor();
    inputs[slot] = Like(body, given, given.shape, given.stored_shape).id();
  }
  body.set_inputs(inputs);
  Builder b(body, body.Schedule().front(), budget);
  const Value result = b.Copy({body, body.outputs().front()}, call.output().shape());
  RETURN_IF_ERROR(b.status());
  body.set_outputs({result.id()});
  const Value queries(body, old_inputs[kQueries]);
  const Value mask(body, old_inputs[kMask]);
  b.Replace(queries, b.Reshape({body, inputs[kQueries]}, queries.shape()));
  b.Replace(mask, b.SliceAxis({body, inputs[kMask]}, 2, 0, mask.dim(2)));
  RETURN_IF_ERROR(b.Commit());
  return body;
}

bool HasPlainOperands(const Node& call, const Graph& body) {
  const auto agrees = [&](Value outer, TensorId id) {
    return outer && outer.shape() == body.tensor(id).shape && outer.type() == body.tensor(id).type;
  };
  if (call.op().opaque || call.op().inputs.size() <= kMask || body.op_count() == 0 ||
      !std::ranges::equal(call.inputs(), body.inputs(), agrees) ||
      !std::ranges::equal(call.outputs(), body.outputs(), agrees) || body.outputs().size() != 1)
    return false;
  const Value queries = call.input(kQueries);
  const Value keys = call.input(1);
  const Value mask = call.input(kMask);
  return queries.is_static() && queries.rank() == 4 && keys.rank() == 4 && mask.rank() == 4 &&
         keys.dim(1) > 0 && queries.dim(1) % keys.dim(1) == 0 && mask.type() != Type::kI32 &&
         mask.dim(1) == 1 && mask.dim(2) == queries.dim(2) && call.output().is_static() &&
         call.output().element_count() == queries.element_count();
}

class Folder {
 public:
  Folder(Graph& graph, Job& job) : graph_(graph), job_(job) {}

  absl::Status Fold(const Node& call, Graph& body) {
    if (!HasPlainOperands(call, body))
      return Decline("it needs queries of a fixed size, and a mask with a row for each");
    Op op = call.op();
    // The rows are no longer in the order of time. The mask says it all.
    const std::optional<std::string> attributes =
        WithFlagCleared(op.attributes.Get(opt::kCompositeAttributes), "is_causal");
    if (!attributes) return Decline("its attributes cannot be read");
    op.attributes.Set(opt::kCompositeAttributes.name, *attributes);

    const Value queries = call.input(kQueries);
    const int64_t heads = call.input(1).dim(1);
    const int64_t group = queries.dim(1) / heads;
    const Dims shape = {queries.dim(0), heads, group * queries.dim(2), queries.dim(3)};
    const std::pair key(op.inputs[kMask], group);
    Builder b(graph_, call.id(), job_.budget);
    op.inputs[kQueries] = b.Reshape(queries, shape).id();
    op.inputs[kMask] =
        masks_.contains(key) ? masks_[key] : b.Tile(call.input(kMask), {1, 1, group, 1}).id();
    RETURN_IF_ERROR(b.status());
    const Value result = Like(graph_, call.output().tensor(), shape, shape);
    op.outputs = {result.id()};
    const Node folded(graph_, graph_.AddOp(std::move(op)));
    ASSIGN_OR_RETURN(Graph adapted, Adapted(body, folded, job_.budget));
    graph_.RemoveOp(call.id());
    b.Replace(call.output(), b.Reshape(result, call.output().shape()));
    RETURN_IF_ERROR(b.Commit());
    body = std::move(adapted);
    masks_[key] = folded.op().inputs[kMask];
    return absl::OkStatus();
  }

 private:
  Graph& graph_;
  Job& job_;
  // By the mask that they repeat, and how often.
  absl::flat_hash_map<std::pair<TensorId, int64_t>, TensorId> masks_;
};

absl::Status FoldQueryGroups(ir::Model& model, Job& job) {
  if (model.graphs.size() == 1) return absl::OkStatus();
  const std::vector<std::vector<analysis::OpRef>> callers = analysis::Callers(model);
  const std::vector<int> entries = analysis::EntryGraphs(model);
  for (Graph& graph : model.graphs) {
    Folder folder(graph, job);
    // An op whose operand is replaced may get a new id.
    for (const Node call : LiveNodes(graph)) {
      if (call.code() != kStablehloComposite ||
          !absl::c_linear_search(job.request.Inspect(graph, call.id()), &rules::kGroupedAttention))
        continue;
      RETURN_IF_ERROR(job.monitor.Poll());
      const int body = CalledGraphs(call.op()).front();
      Transaction edit(graph, job);
      const absl::Status folded = callers[body].size() == 1 && !absl::c_linear_search(entries, body)
                                      ? folder.Fold(call, model.graphs[body])
                                      : Decline("its body is shared");
      edit.Settle(folded, kLabel, call.id());
    }
  }
  return absl::OkStatus();
}

}  // namespace

extern const Pass kFoldQueryGroups = {
    {&kLabel}, FoldQueryGroups, Trigger::kGain, targets::kListOf<rules::kGroupedAttention>};

}  // namespace litefit::passes
