// The last resort for an op that a runtime claims and then fails on or miscomputes: a form that it
// refuses. The model then ends partly on the CPU, and right.
//
//   MAX_POOL_2D(x)          =>  MAX_POOL_2D.v3(x)
//   CUMSUM(x, axis)         =>  CUMSUM(x, axis as [1,1,1,1,1])
//   TILE(x[4,8], [2,1])     =>  RESHAPE(TILE(x[1,1,1,4,8], [1,1,1,2,1]))
//
// A higher version can leave the op to the runtimes that get it right. None takes rank 5.

#include <ranges>

#include "core/ops/op_def.h"
#include "core/rewrites/layout.h"
#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

int RefusedRank(const Request& request) {
  const auto limit = [](const targets::Target* target) { return target->limits().max_rank; };
  return std::ranges::max(request.targets | std::views::transform(limit)) + 1;
}

// The lowest version of `code` that is refused by every target which `node` breaks.
std::optional<int32_t> RefusedVersion(OpCode code, const Node& node, const Request& request) {
  std::optional<int32_t> version;
  for (size_t target = 0; target < request.targets.size(); ++target) {
    if (std::ranges::none_of(request.Inspect(target, node.graph(), node.id()), targets::IsHazard))
      continue;
    const std::optional<int32_t> refused = request.targets[target]->RefusedVersion(code);
    if (!refused) return std::nullopt;
    version = std::max(version, refused);
  }
  return version;
}

Candidate RaiseVersion(const Node& node, Builder& b, const Request& request) {
  const std::optional<int32_t> version = RefusedVersion(node.code(), node, request);
  if (!version) return Decline("no version of it is refused");
  Values results = b.RebuildAll(node, node.inputs());
  b.WithVersion(results.front(), std::max(*version, results.front().producer().op().version));
  return results;
}

// The slot of an operand whose kernel counts its elements and ignores its shape.
std::optional<int> ShapelessSlot(OpCode code) {
  if (AnyOf<kConv2D, kPadv2, kOneHot>(code)) return 2;
  if (ops::IsReduction(code) || AnyOf<kArgMax, kCumsum, kTopkV2>(code)) return 1;
  return std::nullopt;
}

Candidate LiftParameter(const Node& node, Builder& b, const Request& request) {
  const std::optional<int> slot = ShapelessSlot(node.code());
  if (!slot || !node.input(*slot)) return Decline("every operand's shape matters");
  Values inputs = node.inputs();
  inputs[*slot] = b.Lift(inputs[*slot], RefusedRank(request));
  return b.RebuildAll(node, inputs);
}

// A constant list with one entry, or `width`, for each axis, with `fill` for `lead` new axes.
Value Prepend(Builder& b, Value list, int lead, int64_t fill, int64_t width = 1) {
  const std::optional<Dims> values = ReadDims(list.tensor());
  if (!values) return b.Fail(Decline("a parameter is known only at run time"));
  const Dims all = ir::Concat({Dims(lead * width, fill), *values});
  return width == 1 ? b.Ints(all) : b.Ints({ir::Rank(all) / width, width}, all);
}

// Constant axes of a tensor of `rank`, once it has `lead` more.
Value ShiftAxes(Builder& b, Value axes, int rank, int lead, Dims all = {}) {
  const std::optional<Dims> values = ReadDims(axes.tensor());
  if (!values) return b.Fail(Decline("an axis is known only at run time"));
  for (const int64_t axis : *values) all.push_back(NormalAxis(axis, rank).value_or(0) + lead);
  return axes.rank() == 0 ? b.Ints({}, all) : b.Ints(all);
}

Values LiftedOp(const Node& node, Builder& b, const Request& request) {
  const OpCode code = node.code();
  const int data = code == kSplit ? 1 : 0;
  const int rank = node.input(data).rank();
  const int lead = RefusedRank(request) - rank;
  Values inputs = node.inputs();
  Attributes attributes = node.attributes();
  if (IsPointwise(code) || AnyOf<kBatchMatmul, kConcatenation, kPack, kDynamicUpdateSlice>(code)) {
    inputs = BroadcastOperands(b, node);
    const bool broadcasts =
        !ops::IsBinaryElementwise(code) || ops::DefOf(code).max_rank >= RefusedRank(request);
    for (Value& input :
         absl::MakeSpan(inputs).subspan(0, code == kDynamicUpdateSlice ? 2 : inputs.size())) {
      input = b.Lift(broadcasts ? input : b.BroadcastTo(input, node.output().shape()),
                     RefusedRank(request));
    }
    if (IsPointwise(code)) return {RebuildPointwise(b, node, inputs)};
  } else {
    inputs[data] = b.Lift(inputs[data], RefusedRank(request));
  }
  if (AnyOf<kConcatenation, kPack, kUnpack, kGather>(code) && attributes.Get(opt::kAxis) >= 0) {
    attributes.Set(opt::kAxis, attributes.Get(opt::kAxis) + lead);
  }
  Dims leading = ir::Iota(std::max(lead, 0));
  if (code == kTranspose) inputs[1] = ShiftAxes(b, inputs[1], rank, lead, leading);
  if (code == kReverseV2) inputs[1] = ShiftAxes(b, inputs[1], rank, lead);
  if (code == kSplit) inputs[0] = ShiftAxes(b, inputs[0], rank, lead);
  if (code == kSplitV) inputs[2] = ShiftAxes(b, inputs[2], rank, lead);
  if (code == kTile) inputs[1] = Prepend(b, inputs[1], lead, 1);
  if (AnyOf<kPad, kPadv2, kMirrorPad>(code)) inputs[1] = Prepend(b, inputs[1], lead, 0, 2);
  if (code == kDynamicUpdateSlice) inputs[2] = b.Concat({b.Ints(Dims(lead, 0)), inputs[2]}, 0);
  return b.RebuildAll(node, inputs, attributes);
}

bool HasLiftedForm(OpCode code) {
  return IsPointwise(code) ||
         AnyOf<kBatchMatmul, kBitcast, kConcatenation, kDynamicUpdateSlice, kFullyConnected,
               kGather, kMirrorPad, kPack, kPad, kPadv2, kReverseV2, kSoftmax, kSplit, kSplitV,
               kTile, kTranspose, kUnpack>(code);
}

Candidate LiftData(const Node& node, Builder& b, const Request& request) {
  if (node.option(opt::kBatchDims) != 0) return Decline("its first axes are a batch");
  return b.ReshapeAll(LiftedOp(node, b, request), node);
}

// The kernel copies whole rows, whatever their shape.
Candidate LiftTable(const Node& node, Builder& b, const Request& request) {
  Dims shape = node.input(1).shape();
  if (ir::Rank(shape) >= RefusedRank(request)) return Decline("it has rank 5 already");
  shape.insert(shape.begin() + 1, RefusedRank(request) - shape.size(), 1);
  return b.Reshape(b.Rebuild(node, {node.input(0), b.Reshape(node.input(1), shape)}),
                   node.output().shape());
}

Candidate LiftSlice(const Node& node, Builder& b, const Request& request) {
  const int lead = RefusedRank(request) - node.input(0).rank();
  if (lead <= 0) return Decline("it has rank 5 already");
  Values inputs = node.inputs();
  inputs[0] = b.Lift(inputs[0], RefusedRank(request));
  for (size_t slot = 1; slot < inputs.size(); ++slot)
    inputs[slot] = Prepend(b, inputs[slot], lead, slot == 1 ? 0 : 1);
  Attributes attributes = node.attributes();
  for (const ir::Option<int64_t>& mask : {opt::kBeginMask, opt::kEndMask, opt::kEllipsisMask,
                                          opt::kNewAxisMask, opt::kShrinkAxisMask}) {
    if (attributes.Get(mask) != 0) attributes.Set(mask, (attributes.Get(mask) & 0xff) << lead);
  }
  return b.Reshape(b.Rebuild(node, inputs, attributes), node.output().shape());
}

Candidate LiftReshape(const Node& node, Builder& b, const Request& request) {
  const Dims& shape = node.output().shape();
  return b.Copy(b.Copy(node.input(0), WithRank(shape, RefusedRank(request))), shape);
}

// For a tensor that is scrambled on its way to or from the GPU because it has so few channels. It
// crosses with more, and the op on the CPU's side has a version that the runtime refuses.
Value CrossWider(Builder& b, const Node& node, Value x, bool to_gpu, const Request& request) {
  const std::optional<int32_t> version =
      RefusedVersion(to_gpu ? kConcatenation : kSlice, node, request);
  if (!version) return b.Fail(Decline("no version of the copy is refused"));
  if (x.dim(-1) == kUnknown) return b.Fail(Decline("its channels are dynamic"));
  const Value wide = b.Concat({x, x, x}, x.rank() - 1);
  const Value narrow = b.SliceAxis(wide, -1, 0, x.dim(-1));
  b.WithVersion(to_gpu ? wide : narrow, *version);
  return narrow;
}

Candidate CopyEdgesOnCpu(const Node& node, Builder& b, const Request& request) {
  Values inputs = node.inputs();
  for (Value& input : inputs) {
    if (request.IsMiscopied(input, /*to_gpu=*/true))
      input = CrossWider(b, node, input, /*to_gpu=*/true, request);
  }
  const auto is_miscopied = [&](Value result) {
    return request.IsMiscopied(result, /*to_gpu=*/false);
  };
  if (inputs == node.inputs() && std::ranges::none_of(node.outputs(), is_miscopied)) {
    return Decline("its tensors cross rightly");
  }
  Values results = b.RebuildAll(node, inputs);
  for (size_t slot = 0; slot < results.size(); ++slot) {
    if (is_miscopied(node.output(slot)))
      results[slot] = CrossWider(b, node, results[slot], /*to_gpu=*/false, request);
  }
  return results;
}

constexpr Label kLabel = {
    "keep-on-cpu",
    "Gives an op a form that is refused by a runtime which would fail on it or miscompute it."};

// Most values that fp16 does not hold would only break as they cross to the GPU.
bool CpuMends(const targets::Rule* rule) {
  return rule->Is(targets::Rule::kCpuHolds) || (IsHazard(rule) && !IsAboutHalf(rule));
}

constexpr Rewrite LastResort(bool (*matches)(OpCode), decltype(Rewrite::apply) apply,
                             Label label = kLabel) {
  return {label, matches, apply, {Role::kLastResort, {}, CpuMends}};
}

}  // namespace

extern const Rewrite kRaiseVersion = LastResort(AnyOp, RaiseVersion);
extern const Rewrite kLiftParameter = LastResort(AnyOp, LiftParameter);
extern const Rewrite kLiftData = LastResort(HasLiftedForm, LiftData);
extern const Rewrite kLiftLookup = LastResort(AnyOf<kEmbeddingLookup>, LiftTable);
extern const Rewrite kLiftSlice = LastResort(AnyOf<kSlice, kStridedSlice>, LiftSlice);
extern const Rewrite kLiftReshape = LastResort(AnyOf<kReshape>, LiftReshape);
extern const Rewrite kCopyEdgesOnCpu = LastResort(
    AnyOp, CopyEdgesOnCpu,
    {"copy-on-cpu",
     "Gives a tensor more channels while it crosses to or from the GPU, which would scramble it."});

}  // namespace litefit::rewrites
