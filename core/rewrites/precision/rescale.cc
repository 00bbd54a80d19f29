// With ranges, tensors that overflow or vanish in fp16 hold their values times a power of two. The
// ops around them take it into their constants, so the CPU rounds as before, but for a logarithm.
//
//   FULLY_CONNECTED(RELU(FULLY_CONNECTED(x, v)), w)  =>  the same, with v / 256 and w * 256
//   LOG(SQUARE(x))                                   =>  LOG(SQUARE(x / 16)) + log(256)

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <numbers>

#include "core/analysis/bounds.h"
#include "core/analysis/range.h"
#include "core/analysis/weighted_sums.h"
#include "core/rewrites/precision/formula.h"

namespace litefit::rewrites {
namespace {

using analysis::BoundsOf;

// A scaled tensor's bound lies just below 2 to this power, which leaves room for a sum or two.
constexpr int kTopExponent = 14;
// One that vanished is raised less far, since it may yet be squared.
constexpr int kRaisedExponent = 4;
// With a looser bound, ordinary values would be scaled down until they vanish.
constexpr float kLeastFill = 0x1p-19F;
// The largest weight stays within this many doublings of 1, if it was.
constexpr int kWeightRoom = 8;
constexpr size_t kMaxTensors = 256;

// The power of two by which the value fits; 0 if it does as it is. An even one passes through a
// square.
int ExponentFor(Value value) {
  if (!value || value.type() != Type::kF32 || StoredConstant(value)) return 0;
  const ir::Bounds bounds = BoundsOf(value);
  if (!std::isfinite(bounds.peak) || bounds.magnitude() == 0) return 0;
  const int size = std::ilogb(bounds.peak) + 1;
  if (bounds.peak > kLargestHalf) return (kTopExponent - size) & ~1;
  return bounds.magnitude() < kSmallestNormalHalf ? std::max(kRaisedExponent - size, 0) & ~1 : 0;
}

// The operands by whose common factor the op's result is scaled too.
Values ProportionalOperands(const Node& node) {
  if (node.Is(kAdd, kAddN, kMaximum, kMinimum, kSub)) return node.inputs();
  if (node.Is(kAbs, kAveragePool2D, kCumsum, kDepthToSpace, kLeakyRelu, kMaxPool2D, kMean, kNeg,
              kPad, kPrelu, kReduceMax, kReduceMin, kRelu, kResizeBilinear, kResizeNearestNeighbor,
              kSpaceToDepth, kSum)) {
    return {node.input(0)};
  }
  return analysis::MovedOperands(node);
}

// For an op that multiplies by a constant, where it has that.
std::optional<analysis::ProductSlots> WeightedSlots(const Node& node) {
  std::optional<analysis::ProductSlots> slots = analysis::SlotsOfProduct(node.code());
  if (node.Is(kMul, kDiv)) slots = analysis::ProductSlots();
  if (node.code() == kMul && StoredConstant(node.input(0))) slots = {.data = 1, .weights = 0};
  return slots && StoredConstant(node.input(slots->weights)) ? slots : std::nullopt;
}

bool PassesAPower(const Node& node) {
  return !ProportionalOperands(node).empty() || WeightedSlots(node) ||
         analysis::SquaredOperand(node) ||
         node.Is(kBatchMatmul, kDiv, kLog, kMul, kRsqrt, kSign, kSqrt, kSquaredDifference);
}

// Whether the value has to be as it is, and may well fit though its bound does not.
bool StaysUnscaled(Value value) {
  const ir::Bounds bounds = BoundsOf(value);
  return !bounds.reached && bounds.peak > kLargestHalf &&
         (value.is_graph_output() || !std::ranges::all_of(value.users(), PassesAPower));
}

// The highest power of two that the value may be scaled by.
int Headroom(Value value) {
  const float peak = BoundsOf(value).peak;
  if (peak == 0) return std::numeric_limits<float>::max_exponent;
  const int room = std::isfinite(peak) ? kTopExponent - std::ilogb(peak) : 0;
  return ExponentFor(value) < 0 && !StaysUnscaled(value) ? room : std::max(room, 0);
}

class Rescaler {
 public:
  explicit Rescaler(Builder& b) : b_(b) {}

  // Finds the tensors that do not fit and are joined to `start`.
  absl::Status Collect(Value start) {
    Reach(start);
    for (size_t next = 0; next < unfit_.size(); ++next) {
      const Value value = unfit_[next];
      if (unfit_.size() > kMaxTensors) return Decline("too many tensors in a row do not fit");
      if (value.is_graph_output() || !value.producer())
        return DeclineAloud("an input or output of the model does not fit fp16");
      if (exponents_[value.id()] < 0 && BoundsOf(value).fill < kLeastFill) {
        return DeclineAloud("the bounds are too loose to scale by; --ranges gives measured ones");
      }
      std::ranges::for_each(value.producer().inputs(), [this](Value operand) { Reach(operand); });
      for (const Node& user : value.users()) Reach(user.output());
    }
    return unfit_.empty() ? Decline("no power of two makes its values fit") : absl::OkStatus();
  }

  // Rebuilds each op that turns them into a tensor which fits.
  void ReplaceEnds() {
    std::map<OpId, Node> ends;
    for (const Value& value : unfit_) {
      for (const Node& user : value.users()) {
        if (!exponents_.contains(user.output().id())) ends.emplace(user.id(), user);
      }
    }
    for (const auto& [id, end] : ends) b_.Replace(end.output(), Make(end, 0));
  }

  bool took_a_logarithm() const { return took_a_logarithm_; }

 private:
  void Reach(Value value) {
    const int exponent = ExponentFor(value);
    if (exponent == 0 || exponents_.contains(value.id()) || StaysUnscaled(value)) return;
    exponents_.emplace(value.id(), exponent);
    unfit_.push_back(value);
  }

  int Own(Value value) const {
    const auto found = exponents_.find(value.id());
    return found == exponents_.end() ? 0 : found->second;
  }

  Value Named(Value scaled, Value original, int exponent) {
    if (exponent != 0)
      b_.Describe(scaled, analysis::ScaledName(original.tensor().name, exponent),
                  analysis::Scaled(BoundsOf(original), exponent));
    return scaled;
  }

  // value * 2^exponent
  Value At(Value value, int exponent) {
    if (!b_.status().ok() || (exponent == 0 && Own(value) == 0)) return value;
    if (StoredConstant(value))
      return MapConstant(b_, value, [&](double number) { return std::ldexp(number, exponent); });
    if (const auto known = made_.find({value.id(), exponent}); known != made_.end())
      return known->second;
    if (exponent > Headroom(value))
      return b_.Fail(Decline("an operand would overflow in its turn"));
    const Node maker = value.producer();
    // Before a reshape, the factor joins the kernel that made the values.
    if (Own(value) == 0 && maker.Is(kReshape) && Own(maker.input(0)) == 0 && value.is_static()) {
      const Value scaled = TimesPowerOfTwo(b_, maker.input(0), exponent);
      const Value view = b_.Copy(Named(scaled, maker.input(0), exponent), value.shape());
      return made_[{value.id(), exponent}] = Named(view, value, exponent);
    }
    const bool absorbs = analysis::SoleReader(value) &&
                         (Own(value) != 0 || (WeightedSlots(maker) && IsScalable(maker)));
    const Value scaled = absorbs || exponent == Own(value)
                             ? Make(maker, exponent)
                             : TimesPowerOfTwo(b_, At(value, Own(value)), exponent - Own(value));
    return made_[{value.id(), exponent}] = Named(scaled, value, exponent);
  }

  static bool IsScalable(const Node& node) {
    return ops::IsUnderstood(node) && node.op().outputs.size() == 1 &&
           node.output().type() == Type::kF32 && node.activation() <= ir::Activation::kRelu;
  }

  // The op's result * 2^exponent
  Value Make(const Node& node, int exponent) {
    const std::optional<analysis::ProductSlots> weighted = WeightedSlots(node);
    // An op that takes the power into its weights may end in any activation.
    const bool absorbs =
        weighted && exponent == 0 && ops::IsUnderstood(node) && node.output().type() == Type::kF32;
    if (!absorbs && !IsScalable(node)) return Refuse(node);
    if (weighted) return MakeWeighted(node, *weighted, exponent);
    Values operands = node.inputs();
    // That of the op on the scaled operands.
    int natural = 0;
    if (const Values proportional = ProportionalOperands(node); !proportional.empty()) {
      natural = exponent;
      for (const Value& operand : proportional)
        natural = std::min(natural, Own(operand) < 0 ? Own(operand) : Headroom(operand));
      for (Value& operand : operands) {
        if (std::ranges::count(proportional, operand) > 0) operand = At(operand, natural);
      }
    } else if (const Value x = analysis::SquaredOperand(node);
               x || node.code() == kSquaredDifference) {
      natural = exponent & ~1;
      operands[0] = At(operands[0], natural / 2);
      if (node.code() == kMul) operands[1] = operands[0];
      if (!x) operands[1] = At(operands[1], natural / 2);
    } else if (node.Is(kMul, kBatchMatmul, kDiv)) {
      const int sign = node.code() == kDiv ? -1 : 1;
      const int second =
          Own(operands[1]) + (sign > 0 ? (exponent - Own(operands[0]) - Own(operands[1])) / 2 : 0);
      const int first = std::min(exponent - sign * second, Headroom(operands[0]));
      operands = {At(operands[0], first), At(operands[1], second)};
      natural = first + sign * second;
    } else if (node.Is(kSqrt, kRsqrt)) {
      const int even = Own(operands[0]) & ~1;
      operands[0] = At(operands[0], even);
      natural = node.code() == kSqrt ? even / 2 : -even / 2;
    } else if (node.code() == kSign) {
      operands[0] = At(operands[0], Own(operands[0]));
    } else if (node.code() == kLog && exponent == 0) {
      took_a_logarithm_ = true;
      const int own = Own(operands[0]);
      return b_.Emit(Log(At(operands[0], own)) + (-own * std::numbers::ln2));
    } else {
      return Refuse(node);
    }
    return TimesPowerOfTwo(b_, Named(b_.Rebuild(node, operands), node.output(), natural),
                           exponent - natural);
  }

  Value MakeWeighted(const Node& node, const analysis::ProductSlots& slots, int exponent) {
    Values operands = node.inputs();
    const Value data = operands[slots.data];
    const Value weights = operands[slots.weights];
    const int sign = node.code() == kDiv ? -1 : 1;
    const float largest = BoundsOf(weights).magnitude();
    // Weights that are stored small stay so.
    int shift = 0;
    if (weights.is_constant() && weights.type() == Type::kF32 && largest > 0 &&
        std::isfinite(largest)) {
      const int size = std::ilogb(largest);
      const int room = weights.element_count() == 1 ? kTopExponent : kWeightRoom;
      shift = std::clamp(size + sign * (exponent - Own(data)), std::min(size, -room),
                         std::max(size, kTopExponent)) -
              size;
    }
    operands[slots.weights] = At(weights, shift);
    const int before = std::min(exponent - sign * shift, Headroom(data));
    const int natural = before + sign * shift;
    if (natural != exponent && !IsScalable(node)) return Refuse(node);
    operands[slots.data] = At(data, before);
    if (node.input(slots.bias)) operands[slots.bias] = At(operands[slots.bias], natural);
    return TimesPowerOfTwo(b_, b_.Rebuild(node, operands), exponent - natural);
  }

  Value Refuse(const Node& node) {
    return b_.Fail(DeclineAloud(
        absl::StrCat("no power of two can be moved through ", DisplayName(node.op()))));
  }

  Builder& b_;
  std::vector<Value> unfit_;
  std::map<TensorId, int> exponents_;
  std::map<std::pair<TensorId, int>, Value> made_;
  bool took_a_logarithm_ = false;
};

template <bool kWithLogarithm>
Candidate Rescale(const Node& node, Builder& b, const Request& request) {
  if (!request.settings.has_ranges) return Decline("no ranges were given");
  Rescaler rescaler(b);
  RETURN_IF_ERROR(rescaler.Collect(node.output()));
  rescaler.ReplaceEnds();
  if (rescaler.took_a_logarithm() != kWithLogarithm) return Decline("the other form applies");
  return NewOutputs();
}

constexpr Purpose kPurpose =
    Guards<rules::kValuesOverflow, rules::kValuesMayOverflow, rules::kValuesMayVanish>();
constexpr absl::string_view kName = "rescale";
constexpr absl::string_view kSummary =
    "Moves powers of two between ops, so that the tensors between them fit fp16.";

}  // namespace

extern const Rewrite kRescale = {{kName, kSummary}, AnyOp, Rescale<false>, kPurpose};
extern const Rewrite kRescaleBeforeLog = {
    {kName, kSummary, Fidelity::kRounding}, AnyOp, Rescale<true>, kPurpose};

}  // namespace litefit::rewrites
