// A mask of -1e9 or less overflows fp16, and -8192 hides as well. In float32 a score that is added
// to the larger number is lost in it, which decides the rows that are masked throughout. So a
// masked score is multiplied by 0.
//
//   SOFTMAX(scores + m * -1e9)         =>  SOFTMAX(scores * keep + m * -8192), with keep = (m == 0)
//   SOFTMAX(SELECT(c, scores, -1e9))   =>  SOFTMAX(SELECT(c, scores, -8192))

#include <algorithm>
#include <cmath>
#include <map>

#include "absl/container/flat_hash_map.h"
#include "core/analysis/range.h"
#include "core/rewrites/precision/formula.h"
#include "core/rewrites/precision/mask_region.h"

namespace litefit::rewrites {
namespace {

// The least huge number becomes this, so that several masks still add up within fp16.
constexpr double kLevel = 8192;
// Up to this one, the others keep their proportions if they stay apart by it; else only their
// order.
constexpr double kHighestLevel = 20480;
constexpr double kLeastGap = 1024;
// Beside this much float32 keeps nothing of a score below 2, and beside the next nothing below 32.
constexpr double kAbsorbs = 0x1p25;
constexpr double kAbsorbsAll = 0x1p29;
// A factor may take the level no nearer to the scores than this.
constexpr double kLeastLevel = 200;
constexpr int kMaxDepth = 64;

// A value whose huge numbers have become levels.
struct Lowered {
  Value value;
  // The least magnitude of a masked element; 0 if there is none.
  double level = 0;
  // All other elements are 0.
  bool pure = false;
  // Some masked element is a sum with a score that still counts.
  bool has_masked_scores = false;
  // What the least of the levels stands for.
  double size = kInfinity;

  bool absorbs() const { return level > 0 && size >= kAbsorbs; }
};

// Two values that add up to one. Either may be missing.
struct Parts {
  Value scores;
  Value mask;
};

bool HasOpenElementInEachRow(const Tensor& mask) {
  const int64_t width = mask.shape.empty() ? 1 : mask.shape.back();
  for (int64_t row = 0, count = ElementCount(mask.shape); row < count; row += width) {
    int64_t at = 0;
    while (at < width &&
           std::abs(ir::LoadNumber(mask.type, mask.data.data(), row + at)) >= kHugeNumber)
      ++at;
    if (at == width) return false;
  }
  return true;
}

class Lowering {
 public:
  Lowering(const MaskRegion& region, Builder& b) : magnitudes_(region.magnitudes), b_(b) {}

  // For a sum with a constant mask that hides no row wholly; else nothing.
  Value WithOpenRows(Value logits) {
    const Node sum = logits.producer();
    const int slot = IsHuge(sum.input(0)) ? 0 : 1;
    const Value stored = StoredConstant(sum.input(slot));
    const bool open = analysis::IsPlain(sum, kAdd) && stored && !IsHuge(sum.input(1 - slot)) &&
                      stored.dim(-1) == logits.dim(-1) && HasOpenElementInEachRow(stored.tensor());
    return open ? b_.Emit(sum.input(1 - slot) + Lower(sum.input(slot)).value) : Value();
  }

  // What SOFTMAX cannot tell from `logits`.
  Value Logits(Value logits) {
    if (const Value plain = WithOpenRows(logits)) return plain;
    const Lowered lowered = Lower(logits);
    if (!lowered.has_masked_scores) return lowered.value;
    // The scores of a row that is masked throughout still count, and fp16 would round them away.
    splits_left_ = kMaxDepth;
    const auto [scores, mask] = Split(logits);
    if (!scores || !mask || mask.rank() == 0) return lowered.value;
    const Value highest = b_.Reduce(kReduceMax, mask, {mask.rank() - 1});
    return b_.BroadcastTo(b_.Emit(scores + (mask - highest)), logits.shape());
  }

  // The result of an op at which the mask ends.
  Value End(const Node& end) {
    const auto rebuilt = [&](const Node& node) {
      return b_.Rebuild(node, {Lower(node.input(0)).value, Lower(node.input(1)).value});
    };
    if (!IsSoftmax(end)) return rebuilt(end);
    const Value operand =
        end.code() == kExp ? rebuilt(end.input(0).producer()) : Logits(end.input(0));
    return b_.Rebuild(end, {operand});
  }

 private:
  bool KeepsProportions() const {
    const double unit = kLevel / magnitudes_.front();
    const auto too_near = [&](double less, double more) {
      return (more - less) * unit < kLeastGap;
    };
    return magnitudes_.back() * unit <= kHighestLevel &&
           std::ranges::adjacent_find(magnitudes_, too_near) == magnitudes_.end();
  }

  // Of a huge number.
  double LevelOf(double number) const {
    const double size = MaskSize(number);
    if (proportional_) return std::copysign(kLevel * size / magnitudes_.front(), number);
    const auto rank =
        static_cast<double>(std::ranges::lower_bound(magnitudes_, size) - magnitudes_.begin());
    return std::copysign(
        kLevel + (kHighestLevel - kLevel) * rank / static_cast<double>(magnitudes_.size() - 1),
        number);
  }

  Lowered Refuse(absl::string_view reason) { return {b_.Fail(Decline(reason))}; }

  Lowered Lower(Value value) {
    if (const auto known = lowered_.find(value.id()); known != lowered_.end()) return known->second;
    if (!IsHuge(value)) return {.value = value, .pure = analysis::UniformValue(value) == 0};
    if (++depth_ > kMaxDepth) return Refuse("the mask is made in too many steps");
    const Lowered lowered =
        StoredConstant(value) ? LowerConstant(value) : LowerResult(value.producer());
    --depth_;
    return lowered_[value.id()] = lowered;
  }

  Lowered LowerConstant(Value constant) {
    Lowered lowered{.pure = true};
    lowered.value = MapConstant(b_, constant, [&](double number) {
      const bool huge = std::abs(number) >= kHugeNumber;
      lowered.pure &= huge || number == 0;
      if (huge) lowered.size = std::min(lowered.size, MaskSize(number));
      return huge ? LevelOf(number) : number;
    });
    lowered.level = LevelOf(lowered.size);
    return lowered;
  }

  Lowered LowerResult(const Node& node) {
    const OpCode code = node.code();
    if (!ops::IsUnderstood(node) || !analysis::IsPlain(node, code) || node.op().outputs.size() != 1)
      return Refuse("an op on the mask does more than move it");
    if (AnyOf<kAdd, kSub>(code)) return LowerSum(node);
    if (AnyOf<kMul, kDiv>(code)) return LowerProduct(node);
    Values moved =
        AnyOf<kMaximum, kMinimum, kNeg>(code) ? node.inputs() : analysis::MovedOperands(node);
    if (code == kReduceMax) moved = {node.input(0)};
    Values operands = node.inputs();
    Lowered all{.level = kInfinity, .pure = true};
    for (Value& operand : operands) {
      if (std::ranges::count(moved, operand) == 0) continue;
      const Lowered part = Lower(operand);
      operand = part.value;
      all.pure &= part.pure;
      all.size = std::min(all.size, part.size);
      all.has_masked_scores |= part.has_masked_scores;
      if (part.level > 0) all.level = std::min(all.level, part.level);
    }
    if (std::isinf(all.level)) return Refuse("an op on the mask does more than move it");
    all.value = b_.Rebuild(node, operands);
    return all;
  }

  // 1 for an element that is not masked, else 0.
  Value Keep(const Lowered& mask) {
    Value& keep = keeps_[mask.value.id()];
    if (keep) return keep;
    const Value room = b_.Emit(
        kSub, {b_.Scalar(Type::kF32, mask.pure ? 1 : mask.level / 2), b_.Emit(Abs(mask.value))},
        {ir::kActivation(ir::Activation::kRelu)});
    return keep = mask.pure ? room : b_.Emit(Min(room, 1));
  }

  // `own`, less what float32 would lose beside the masked elements of `other`.
  Value Beside(const Lowered& own, const Lowered& other) {
    if (own.pure || !other.absorbs()) return own.value;
    Value keep = Keep(other);
    if (own.absorbs())
      keep = b_.Emit(kMaximum, {b_.Emit(kSub, {b_.Scalar(Type::kF32, 1), Keep(own)}), keep});
    return b_.Emit(own.value * keep);
  }

  Lowered LowerSum(const Node& node) {
    const Lowered left = Lower(node.input(0));
    const Lowered right = Lower(node.input(1));
    if (left.level == 0 && right.level == 0) return Refuse("no constant makes the sum large");
    const Value first = Beside(left, right);
    Value sum = b_.Emit(node.code(), {first, Beside(right, left)});
    const bool both = left.level > 0 && right.level > 0;
    const double level = both ? std::min(left.level, right.level) : left.level + right.level;
    // Two of the lowest floats add up to the lowest float.
    const double size = std::min(left.size, right.size);
    if (both && MaskSize(2 * size) == MaskSize(kInfinity)) sum = b_.Emit(Max(sum, -level));
    const auto keeps_scores = [](const Lowered& own, const Lowered& other) {
      return own.has_masked_scores || (!own.pure && other.level > 0 && !other.absorbs());
    };
    return {sum, level, left.pure && right.pure,
            keeps_scores(left, right) || keeps_scores(right, left), size};
  }

  Lowered LowerProduct(const Node& node) {
    const int slot = IsHuge(node.input(0)) ? 0 : 1;
    const Value factor = node.input(1 - slot);
    Lowered product = Lower(node.input(slot));
    if (const std::optional<analysis::WithNumber> scaling = analysis::ReadScaling(node);
        scaling && scaling->x == node.input(slot)) {
      product.level *= std::abs(scaling->number);
    } else if (node.code() == kDiv || IsHuge(factor) || !product.pure || !IsMadeOfFlags(factor) ||
               (analysis::SkipCopies(factor).is_graph_input() &&
                analysis::UniformValue(node.input(slot)) > 0)) {
      return Refuse("the large factor multiplies no mask");
    }
    if (product.level < kLeastLevel || product.level > 2 * kHighestLevel)
      return Refuse("the mask is scaled too far");
    product.value = b_.Rebuild(node, node.inputs_with(slot, product.value));
    return product;
  }

  Value Join(OpCode code, Value left, Value right) {
    if (left && right) return b_.Emit(code, {left, right});
    return right && code == kSub ? b_.Emit(-right) : (right ? right : left);
  }

  // Of a value that has been lowered. What cannot be parted counts as scores.
  Parts Split(Value value) {
    const Lowered lowered = Lower(value);
    if (lowered.pure) return {.mask = lowered.value};
    const Node node = value.producer();
    if (lowered.level == 0 || !node || --splits_left_ < 0) return {.scores = lowered.value};
    if (node.Is(kAdd, kSub)) {
      const auto part = [&](int slot) {
        Parts own = Split(node.input(slot));
        if (const Lowered other = Lower(node.input(1 - slot)); own.scores && other.absorbs()) {
          own.scores = b_.Emit(own.scores * Keep(other));
        }
        return own;
      };
      const Parts left = part(0);
      const Parts right = part(1);
      return {Join(node.code(), left.scores, right.scores),
              Join(node.code(), left.mask, right.mask)};
    }
    if (const std::optional<analysis::WithNumber> scaling = analysis::ReadScaling(node)) {
      const auto [scores, mask] = Split(scaling->x);
      return {scores ? Times(b_, scores, scaling->number) : scores,
              mask ? Times(b_, mask, scaling->number) : mask};
    }
    if (analysis::MovedOperands(node) == Values{node.input(0)}) {
      const auto [scores, mask] = Split(node.input(0));
      const auto moved = [&](Value part) {
        if (!part) return part;
        return b_.Rebuild(node, node.inputs_with(0, b_.BroadcastTo(part, node.input(0).shape())));
      };
      return {moved(scores), moved(mask)};
    }
    if (node.code() != kSelectV2) return {.scores = lowered.value};
    const Parts chosen = Split(node.input(1));
    const Parts other = Split(node.input(2));
    const auto select = [&](Value first, Value second) {
      const Value zero = b_.Scalar(Type::kF32, 0);
      return b_.Emit(kSelectV2, {node.input(0), first ? first : zero, second ? second : zero});
    };
    return {select(chosen.scores, other.scores), select(chosen.mask, other.mask)};
  }

  const std::vector<double>& magnitudes_;
  const bool proportional_ = KeepsProportions();
  Builder& b_;
  absl::flat_hash_map<TensorId, Lowered> lowered_;
  std::map<TensorId, Value> keeps_;
  int depth_ = 0;
  int splits_left_ = 0;
};

// The maximum of a row is that of its open elements, if it has any.
Candidate LowerBeforeMaximum(const Node& maximum, Builder& b, const Request& /*request*/) {
  const Value x = maximum.input(0);
  ASSIGN_OR_RETURN(const std::vector<bool> reduced, ops::ReadReducedAxes(maximum));
  ASSIGN_OR_RETURN(const MaskRegion region, FindMaskRegion(x));
  if (region.magnitudes.empty() || reduced.empty() || !reduced.back() ||
      analysis::OrdinaryRange(x).most >= kHugeNumber)
    return Decline("it is not over a masked last axis");
  const Value lowered = Lowering(region, b).WithOpenRows(x);
  if (!lowered) return Decline("a row may be masked throughout");
  return b.Rebuild(maximum, {lowered, maximum.input(1)});
}

template <bool kExact>
Candidate LowerMask(const Node& node, Builder& b, const Request& /*request*/) {
  ASSIGN_OR_RETURN(const MaskRegion region,
                   FindMaskRegion(node.code() == kSoftmax ? node.input(0) : node.output()));
  if (region.magnitudes.empty() || std::ranges::none_of(region.ends, IsSoftmax))
    return Decline("it is no mask of a SOFTMAX");
  if ((region.magnitudes.front() >= kAbsorbsAll) != kExact)
    return Decline("the mask has the other size");
  Lowering lowering(region, b);
  for (const Node& end : region.ends) {
    if (!ops::IsUnderstood(end)) return Decline("an op that reads the mask is not understood");
    if (end.code() == kSoftmax && end.option(opt::kBeta) * kLevel < kLeastLevel)
      return Decline("beta is too small");
    b.Replace(end.output(), lowering.End(end));
  }
  return NewOutputs();
}

constexpr auto kMayMask = AnyOf<kAdd, kMul, kSelect, kSelectV2, kSoftmax, kSub>;
constexpr Purpose kPurpose =
    Guards<rules::kConstantOverflows, rules::kInfiniteMaximum, rules::kMaskOverflows>();
constexpr absl::string_view kName = "lower-mask";
constexpr absl::string_view kSummary = "Gives a mask a size that fp16 holds.";

}  // namespace

extern const Rewrite kLowerMask = {
    {kName, kSummary}, kMayMask, LowerMask<true>, kPurpose, eval::Seeds::kNone};
extern const Rewrite kLowerMaskOfMaximum = {
    {kName, kSummary}, AnyOf<kReduceMax>, LowerBeforeMaximum, kPurpose};
// Float32 keeps some digits of a score beside such a mask.
extern const Rewrite kLowerMildMask = {{kName, kSummary, Fidelity::kRounding},
                                       kMayMask,
                                       LowerMask<false>,
                                       kPurpose,
                                       eval::Seeds::kNone};

}  // namespace litefit::rewrites
