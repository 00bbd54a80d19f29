// GPU runtimes split only floats of rank 4 at most, and drop a concatenation that joins the parts
// of one split, in whatever order. Slices have neither fault.
//
//   UNPACK(x[3,1,4,20,8])  =>  RESHAPE(SLICE(x, row i)) for each i

#include "core/ir/edit.h"
#include "core/rewrites/layout.h"

namespace litefit::rewrites {
namespace {

Candidate SplitAsSlices(const Node& node, Builder& b, const Request& /*request*/) {
  const Value whole = node.input(node.code() == kSplit ? 1 : 0);
  if (node.code() != kUnpack && node.outputs().size() == 1) {
    b.Replace(node.output(), whole);
    return NewOutputs();
  }
  const std::optional<int> axis = ops::ReadPartsAxis(node);
  if (!axis) return Decline("its axis is known only at run time");
  if (whole.dim(*axis) == kUnknown) return Decline("it splits a dynamic axis");

  const Layout layout(whole.shape(), AlongAxis(whole.rank(), *axis));
  const Value lifted = layout.Apply(b, whole);
  int64_t begin = 0;
  for (const Value& part : node.outputs()) {
    const int64_t size = node.code() == kUnpack ? 1 : part.dim(*axis);
    if (size == kUnknown) return Decline("its sizes are known only at run time");
    if (IsUsed(node.graph(), part.id())) {
      b.Replace(part,
                b.Reshape(b.SliceAxis(lifted, layout.Axis(*axis), begin, size), part.shape()));
    }
    begin += size;
  }
  return NewOutputs();
}

Candidate SliceInsteadOfSplitBefore(const Node& reader, Builder& b, const Request& request) {
  for (const int slot : {0, 1}) {
    const Node split = reader.input(slot).producer();
    if (split && split.Is(kSplit, kSplitV, kUnpack) && ops::IsUnderstood(split))
      return SplitAsSlices(split, b, request);
    if (!ops::IsBinaryElementwise(reader.code())) break;
  }
  return Decline("no split feeds it");
}

constexpr Label kLabel = {"split-as-slices", "Writes SPLIT, SPLIT_V or UNPACK as slices."};

}  // namespace

extern const Rewrite kSplitAsSlices = {
    kLabel, AnyOf<kSplit, kSplitV, kUnpack>, SplitAsSlices,
    Repairs<rules::kSingleSplit, rules::kUnreadResult, rules::kUnusedQuantizedResult>(IsGeneral)};
extern const Rewrite kSliceBeforeGate = {kLabel, ops::IsBinaryElementwise,
                                         SliceInsteadOfSplitBefore, Repairs<rules::kSplitLinked>()};
extern const Rewrite kSliceBeforeConcat = {
    kLabel, AnyOf<kConcatenation, kPack>, SliceInsteadOfSplitBefore,
    Repairs<rules::kSplitConcatOrder, rules::kSplitConcatInput, rules::kConcatWithoutBatch>(
        IsGeneral)};

}  // namespace litefit::rewrites
