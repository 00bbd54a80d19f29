// No GPU scatters, which is how exporters write a row into a cache. Each place of the result takes
// the last update that names it, or else keeps its value. An index out of range names none.
//
//   STABLEHLO_SCATTER(cache[S], at[N], rows[N])
//       =>  GATHER(CONCATENATION(cache, rows), MAXIMUM(j, max over i of (at[i] == j) * (S + i)))

#include <algorithm>
#include <vector>

#include "absl/algorithm/container.h"
#include "core/passes/pass.h"

namespace litefit::passes {
namespace {

constexpr Label kLabel = {
    "scatter-as-gather",
    "Writes a scatter that replaces whole rows as a gather from the old rows and the new."};
// Each index is compared with each place.
constexpr int64_t kMaxComparisons = int64_t{1} << 24;

// A tensor's axes, with some of them brought together after `lead` of the others.
struct Grouping {
  Grouping(DimSpan shape, DimSpan grouped, size_t lead) {
    for (int64_t axis = 0; axis < ir::Rank(shape); ++axis) {
      if (!absl::c_linear_search(grouped, axis)) order.push_back(axis);
    }
    lead = std::min(lead, order.size());
    order.insert(order.begin() + lead, grouped.begin(), grouped.end());
    for (const int64_t axis : order) sizes.push_back(shape[axis]);
    before.assign(sizes.begin(), sizes.begin() + lead);
    middle.assign(sizes.begin() + lead, sizes.begin() + lead + grouped.size());
    after.assign(sizes.begin() + lead + grouped.size(), sizes.end());
  }

  // As [1, before, middle, after].
  Value Apply(Value x, Builder& b) const {
    return b.Reshape(b.Transpose(x, order),
                     {1, ElementCount(before), ElementCount(middle), ElementCount(after)});
  }

  Value Undo(Value x, Builder& b) const {
    return b.Transpose(b.Reshape(x, sizes), ir::Inverse(order));
  }

  Dims order, sizes, before, middle, after;
};

bool AreAxes(DimSpan axes, int rank) {
  return std::ranges::adjacent_find(axes, std::greater_equal()) == axes.end() &&
         (axes.empty() || (axes.front() >= 0 && axes.back() < rank));
}

// first + (i / step) % period for each i below `count`, along `axis` of four.
Value Counter(Builder& b, Type type, int axis, int64_t count, int64_t first = 0, int64_t step = 1,
              int64_t period = kHuge) {
  if (!b.Reserve(count * ByteWidth(type)).ok()) return {};
  std::vector<int64_t> values(count);
  for (int64_t i = 0; i < count; ++i) values[i] = first + i / step % period;
  Dims shape(4, 1);
  shape[axis] = count;
  return b.Ints(shape, values, type);
}

// For each place of the cache, its row in the cache followed by the updates. `at` is [1,1,N,k].
Value Sources(Value at, DimSpan scattered, DimSpan sorted, DimSpan places, Builder& b) {
  const int64_t count = ElementCount(places);
  const int64_t updates = at.dim(2);
  const Dims steps = ir::Strides(places);
  Value named = Counter(b, Type::kI32, 2, updates, count);
  for (int part = 0; part < ir::Rank(scattered); ++part) {
    const auto axis = absl::c_find(sorted, scattered[part]) - sorted.begin();
    const Value wanted = Counter(b, at.type(), 3, count, 0, steps[axis], places[axis]);
    named =
        b.Emit(b.Cast(b.Emit(kEqual, {b.SliceAxis(at, 3, part, 1), wanted}), Type::kI32) * named);
  }
  if (updates > 1) named = b.Reduce(kReduceMax, named, {2});
  return b.Flatten(b.Emit(Max(named, Counter(b, Type::kI32, 3, count))));
}

engine::Candidate Lower(const Node& node, Builder& b, const Request& /*request*/) {
  const Value cache = node.input(0);
  const Value indices = node.input(1);
  const Value updates = node.input(2);
  const auto is_plain = [](Value x) { return x && x.is_static() && x.element_count() > 0; };
  if (node.op().opaque || node.op().inputs.size() != 3 || node.op().outputs.size() != 1 ||
      !std::ranges::all_of(node.inputs(), is_plain))
    return Decline("its sizes are not fixed");
  const DimSpan inserted = node.option(opt::kInsertedWindowDims);
  const DimSpan scattered = node.option(opt::kScatteredDims);
  const DimSpan window = node.option(opt::kUpdateWindowDims);
  const int64_t vector_axis = node.option(opt::kIndexVectorDim);
  if (inserted.empty() || !AreAxes(inserted, cache.rank()) || !AreAxes(window, updates.rank()) ||
      !std::ranges::is_permutation(inserted, scattered) || vector_axis < 0 ||
      vector_axis > indices.rank() || node.output().type() != cache.type() ||
      !ir::Compatible(node.output().shape(), cache.shape()))
    return Decline("it does not replace whole rows");

  Dims picked;
  for (int64_t axis = 0; axis < updates.rank(); ++axis) {
    if (!absl::c_linear_search(window, axis)) picked.push_back(axis);
  }
  const Grouping old_rows(cache.shape(), inserted, inserted.front());
  const Grouping new_rows(updates.shape(), picked, inserted.front());
  const Grouping at(indices.shape(), vector_axis < indices.rank() ? Dims{vector_axis} : Dims(),
                    indices.rank());
  if (old_rows.before != new_rows.before || old_rows.after != new_rows.after ||
      at.before != new_rows.middle || ElementCount(at.middle) != ir::Rank(scattered))
    return Decline("it does not replace whole rows");
  const int64_t count = ElementCount(at.before);
  if (ir::Times(count, ElementCount(old_rows.middle)) > kMaxComparisons)
    return Decline(absl::StrCat("its indices times its places are more than ", kMaxComparisons));

  const Value coordinates =
      b.Reshape(b.Transpose(indices, at.order), {1, 1, count, ir::Rank(scattered)});
  const Value all = b.Concat({old_rows.Apply(cache, b), new_rows.Apply(updates, b)}, 2);
  RETURN_IF_ERROR(b.status());
  const Value sources = Sources(coordinates, scattered, inserted, old_rows.middle, b);
  return old_rows.Undo(b.Gather(all, sources, 2), b);
}

absl::Status LowerScatters(ir::Model& model, Job& job) {
  if (model.graphs.size() == 1) return absl::OkStatus();
  std::vector<int> bodies;
  for (Graph& graph : model.graphs) {
    for (const Node node : LiveNodes(graph)) {
      if (node.code() != kStablehloScatter) continue;
      // To the CPU's kernel, a body with no op means "take the update".
      const int body = CalledGraphs(node.op()).front();
      if (model.graphs[body].op_count() > 0) continue;
      RETURN_IF_ERROR(job.monitor.Poll());
      if (engine::Apply(graph, node.id(), kLabel, Lower, job).ok()) bodies.push_back(body);
    }
  }
  DropUnusedBodies(bodies, model);
  return absl::OkStatus();
}

}  // namespace

extern const Pass kLowerScatters = {{&kLabel}, LowerScatters, Trigger::kGain};

}  // namespace litefit::passes
