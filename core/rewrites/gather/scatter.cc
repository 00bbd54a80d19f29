// No GPU runtime scatters. Each row of the result is the sum of the updates that name it.
//
//   SCATTER_ND([2,0], u[2,D], [3,D])  =>  GATHER(PAD(u), [1,2,0])
//   SCATTER_ND(ids[N], u[N,D], [V,D])  =>  SUM(SELECT_V2(ONE_HOT(ids)^T [V,N,1], u, 0), axis 1)

#include <algorithm>
#include <vector>

#include "core/rewrites/gather/normal_form.h"
#include "core/rewrites/gather/selector.h"

namespace litefit::rewrites {
namespace {

// How many updates one row may get, for each to take a gather.
constexpr int64_t kMaxRepeats = 8;

// As the gather that would take the updates back out of the result.
absl::StatusOr<Gather> ReadScatter(const Node& node) {
  const bool by_coordinates = node.code() == kScatterNd;
  const Value indices = node.input(by_coordinates ? 0 : 1);
  const Value updates = node.input(by_coordinates ? 1 : 0);
  const Value result = node.output();
  if ((updates.type() != Type::kF32 && updates.type() != Type::kI32) || updates.is_quantized())
    return Decline("its data is neither float32 nor int32");
  if (!indices.is_static() || !updates.is_static() || !result.is_static())
    return DeclineAloud("its sizes are not fixed");
  const int64_t depth = by_coordinates ? indices.dim(-1) : 1;
  if (depth < 1 || depth > result.rank() || updates.element_count() == 0 ||
      result.element_count() == 0 ||
      updates.shape() !=
          ir::Concat({DimSpan(indices.shape()).first(indices.rank() - by_coordinates),
                      DimSpan(result.shape()).subspan(depth)}))
    return Decline("its updates do not fit its indices");
  return Gather{.node = node,
                .table = result,
                .indices = indices,
                .result = updates,
                .depth = static_cast<int>(depth)};
}

Value UpdateRows(const Gather& scatter, Builder& b) {
  return b.Reshape(scatter.result, {ElementCount(scatter.picked()), ElementCount(scatter.inner())});
}

Candidate AsGathers(const Node& node, Builder& b, const Request& /*request*/) {
  ASSIGN_OR_RETURN(const Gather scatter, ReadScatter(node));
  ASSIGN_OR_RETURN(const std::vector<int64_t> rows, ConstantRows(scatter, b));
  const int64_t count = scatter.row_count();
  const int64_t nothing = std::ssize(rows);
  // By round and row, the update that is added. The CPU adds them in the same order.
  std::vector<std::vector<int64_t>> sources;
  for (int64_t update = 0; update < nothing; ++update) {
    auto round =
        std::ranges::find(sources, nothing, [&](const auto& each) { return each[rows[update]]; });
    if (round == sources.end()) {
      if (std::ssize(sources) == kMaxRepeats) return Decline("a row gets many updates");
      RETURN_IF_ERROR(b.Reserve(count * int64_t{sizeof(int64_t)}));
      round = sources.emplace(round, count, nothing);
    }
    (*round)[rows[update]] = update;
  }
  Value table = b.Lift(UpdateRows(scatter, b), kGpuRank);
  if (std::ranges::count(sources.back(), nothing) > 0) table = b.PadAxis(table, 2, 0, 1);
  Value sum;
  for (const std::vector<int64_t>& round : sources) {
    const Value term = b.Gather(table, b.Ints(round), kLiftedAxis);
    sum = sum ? b.Emit(sum + term) : term;
  }
  return b.Reshape(sum, node.output().shape());
}

Candidate AsSums(const Node& node, Builder& b, const Request& request) {
  ASSIGN_OR_RETURN(const Gather scatter, ReadScatter(node));
  ASSIGN_OR_RETURN(const Value selector,
                   Selector(RowNumbers(scatter, b), scatter.row_count(), request, b));
  ASSIGN_OR_RETURN(const Value sums, SumMarkedRows(b.Transpose(b.Lift(selector, 3), {0, 2, 1}),
                                                   UpdateRows(scatter, b), request, b));
  return b.Reshape(sums, node.output().shape());
}

constexpr auto kIsScatter = AnyOf<kScatterNd, kSegmentSum, kUnsortedSegmentSum>;

}  // namespace

extern const Rewrite kScatterAsGathers = {
    {"scatter-as-gathers", "Gathers each row of a scatter's result from its updates."},
    kIsScatter,
    AsGathers,
    Repairs<rules::kUnsupportedOp>(IsGeneral)};

extern const Rewrite kScatterAsSums = {
    {"scatter-as-sums", "Sums, for each row of a scatter's result, the updates that name it.",
     Fidelity::kRounding},
    kIsScatter,
    AsSums,
    Repairs<rules::kUnsupportedOp>(IsGeneral)};

}  // namespace litefit::rewrites
