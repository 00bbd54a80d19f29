// GPU runtimes refuse or fail on an op whose inputs are all constant.
//
//   TRANSPOSE(c)              =>  a constant
//   TRANSPOSE(DEQUANTIZE(c))  =>  DEQUANTIZE(a constant), which keeps the weights small
//   DENSIFY(sparse)           =>  a constant

#include <algorithm>

#include "core/analysis/gather.h"
#include "core/eval/constant_folder.h"
#include "core/eval/fold.h"
#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

// Above this, a fold is not worth trying merely as a clean-up.
constexpr int64_t kMaxTidyBytes = 4096;
// As floats, so few weights take less room than the ops that would keep them quantised.
constexpr int64_t kMaxTidyWeights = 128;

absl::Status ReserveGrowth(const Node& node, Builder& b) {
  if (eval::GrowsTooMuch(node)) {
    return DeclineAloud(absl::StrCat("folding may not grow a constant beyond ",
                                     eval::kMaxGrowthBytes >> 20, " MiB"));
  }
  return b.Reserve(eval::FoldedBytes(node));
}

// Such weights have forms at their stored size, unless the op that reads them goes wrong with
// those.
bool DequantizesWeights(const Node& node, const Request& request) {
  const Value stored = node.input(0);
  if (node.code() != kDequantize || BitWidth(stored.type()) > 8 ||
      stored.element_count() <= kMaxTidyWeights)
    return false;
  return std::ranges::none_of(node.output().users(),
                              [&](const Node& user) {
                                return user.Is(kConv2D, kDepthwiseConv2D, kTransposeConv, kPrelu) &&
                                       request.HasFinding(user.graph(), user.id());
                              }) &&
         stored.rank() > 1;
}

// A gather has forms that keep its table at the stored size, but for zero points per channel.
bool DequantizesATable(const Node& node) {
  const Node dequantize = node.code() == kConcatenation ? node.input(0).producer() : node;
  if (dequantize.code() != kDequantize) return false;
  const Tensor& stored = dequantize.input(0).tensor();
  return (!HasZeroPoint(stored) || stored.quantization->per_tensor()) &&
         !analysis::GathersAt(node).empty();
}

template <ops::Support kSupport>
Candidate FoldConstants(const Node& node, Builder& b, const Request& request) {
  if (eval::FoldSupport(node) != kSupport) return Decline("it cannot be computed now");
  if (DequantizesATable(node) || DequantizesWeights(node, request))
    return Decline("weights keep their stored size");
  if (node.code() == kConcatenation && eval::FoldedBytes(node) > kMaxTidyBytes &&
      !analysis::GathersAt(node).empty())
    return Decline("it is the copy of a table");
  if (ops::IsReshape(node.code())) return b.Reshape(node.input(0), node.output().shape());
  if (eval::FoldedBytes(node) > kMaxTidyBytes && !request.HasFinding(node.graph(), node.id())) {
    return Decline("it is large, and the targets take it as it is");
  }
  RETURN_IF_ERROR(ReserveGrowth(node, b));
  ASSIGN_OR_RETURN(std::vector<Tensor> constants, request.folder->Fold(node));
  Values results;
  for (Tensor& constant : constants) results.push_back(b.Constant(std::move(constant)));
  return results;
}

Candidate MoveBeforeDequantize(const Node& node, Builder& b, const Request& request) {
  const Node dequantize = node.input(0).producer();
  const auto parameters = absl::MakeConstSpan(node.op().inputs).subspan(1);
  const auto is_constant = [&](TensorId id) { return Value(node.graph(), id).is_constant(); };
  if (!StoredConstant(node.input(0)) || !ops::IsA(dequantize, kDequantize) ||
      !std::ranges::all_of(parameters, is_constant)) {
    return Decline("it does not move a dequantised constant");
  }
  if (ops::SupportFor(dequantize) != ops::Support::kExact) {
    return Decline("how an element is dequantised depends on its place");
  }
  Values inputs = node.inputs();
  inputs[0] = dequantize.input(0);
  std::shared_ptr<const Quantization> scaling = inputs[0].tensor().quantization;
  if (scaling && !scaling->per_tensor()) {
    if (node.code() != kTranspose) return Decline("the constant has a scale per channel");
    ASSIGN_OR_RETURN(const Dims order, ops::ReadPermutation(node));
    Quantization moved = *scaling;
    moved.axis = static_cast<int32_t>(std::ranges::find(order, moved.axis) - order.begin());
    scaling = std::make_shared<Quantization>(std::move(moved));
    inputs[0] =
        b.Constant(MakeConstant(inputs[0].type(), inputs[0].shape(), inputs[0].tensor().data));
  }
  // The CPU need have no kernel for the stored type, since the op is folded at once.
  const Node moved = b.EmitUnchecked(node.code(), inputs, node.attributes()).producer();
  RETURN_IF_ERROR(b.status());
  if (eval::FoldSupport(moved) != ops::Support::kExact) return Decline("it cannot be folded");
  RETURN_IF_ERROR(ReserveGrowth(moved, b));
  ASSIGN_OR_RETURN(std::vector<Tensor> constants, request.folder->Fold(moved));
  constants.front().quantization = scaling;
  return b.Rebuild(dequantize, {b.Constant(std::move(constants.front()))});
}

Candidate Densify(const Node& node, Builder& b, const Request& /*request*/) {
  RETURN_IF_ERROR(b.Reserve(StoredBytes(node.input(0).tensor())));
  ASSIGN_OR_RETURN(Tensor dense, eval::Densify(node.input(0).tensor()));
  dense.quantization = node.output().tensor().quantization;
  return b.Constant(std::move(dense));
}

// A dequantised constant is left so unless a target objects.
bool IsNotDequantize(OpCode code) { return code != kDequantize; }

constexpr Label kExact = {"fold-constants", "Computes an op whose inputs are all constant."};
constexpr Label kRounded = {"fold-float-constants",
                            "Computes a float sum or function whose inputs are all constant.",
                            Fidelity::kRounding};

template <ops::Support kSupport = ops::Support::kExact>
constexpr Rewrite Folding(const Label& label, bool (*matches)(OpCode), Purpose purpose) {
  return {label, matches, FoldConstants<kSupport>, purpose, eval::Seeds::kNone, /*folds=*/true};
}

}  // namespace

extern const Rewrite kFoldConstants = Folding(kExact, IsNotDequantize, kCleansUp);
extern const Rewrite kFoldFloatConstants = Folding<ops::Support::kRounding>(
    kRounded, AnyOp, Repairs<rules::kConstantOperands, rules::kConstantData>(AnyRule));
extern const Rewrite kFoldDequantize =
    Folding(kExact, AnyOf<kDequantize>, Repairs<rules::kConstantRank>(AnyRule));
extern const Rewrite kFoldBeforeDequantize = {
    kExact, AnyOf<kGather, kGatherNd, kSlice, kStridedSlice, kTile, kTranspose, kReverseV2>,
    MoveBeforeDequantize, kCleansUp};
extern const Rewrite kDensifyWeights = {
    {"densify", "Stores a sparse constant with its zeros."},
    AnyOf<kDensify>,
    Densify,
    Repairs<rules::kUnsupportedOp, rules::kSparseWeights>(IsGeneral)};

}  // namespace litefit::rewrites
