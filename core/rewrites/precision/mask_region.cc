#include "core/rewrites/precision/mask_region.h"

#include <set>

#include "core/analysis/half_forms.h"
#include "core/analysis/range.h"

namespace litefit::rewrites {
namespace {

constexpr size_t kMaxTensors = 4096;
constexpr size_t kMaxMagnitudes = 8;
constexpr int kMaxFlagOps = 32;

absl::Status AddMagnitudes(const Tensor& constant, std::set<double>& magnitudes) {
  if (!HasPlainData(constant) || !IsFloat(constant.type)) return Decline("the mask is quantised");
  double last = 0;
  for (int64_t index = 0, count = ElementCount(constant.shape); index < count; ++index) {
    const double size = MaskSize(ir::LoadNumber(constant.type, constant.data.data(), index));
    if (size >= kHugeNumber && std::exchange(last, size) != size) magnitudes.insert(size);
    if (magnitudes.size() > kMaxMagnitudes)
      return Decline("its large constants are too many to be a mask");
  }
  return absl::OkStatus();
}

bool IsMadeOfFlags(Value value, int& ops_left) {
  if (!IsFloat(value.type())) return !value.is_quantized();
  if (const Value stored = StoredConstant(value)) {
    const std::optional<ir::Extremes> ends = ir::ReadExtremes(stored.tensor());
    return ends && !stored.is_quantized() && std::max(-ends->least, ends->most) == 1;
  }
  const Node maker = value.producer();
  if (!maker) return true;
  Values operands = analysis::MovedOperands(maker);
  if (maker.Is(kAbs, kAdd, kBatchMatmul, kCast, kMaximum, kMinimum, kMul, kNeg, kPad, kRelu, kSub))
    operands = maker.inputs();
  if (maker.Is(kReduceMax, kReduceMin)) operands = {maker.input(0)};
  const auto is_flags = [&](Value operand) {
    return analysis::UniformValue(operand) == 0 || IsMadeOfFlags(operand, ops_left);
  };
  return --ops_left >= 0 &&
         (maker.code() == kSign || (!operands.empty() && std::ranges::all_of(operands, is_flags)));
}

}  // namespace

bool IsHuge(Value value) {
  return value && value.type() == Type::kF32 &&
         analysis::OrdinaryRange(value).magnitude() >= kHugeNumber;
}

absl::StatusOr<MaskRegion> FindMaskRegion(Value start) {
  Values values;
  std::set<TensorId> seen;
  const auto reach = [&](Value value) {
    if (value && seen.insert(value.id()).second && IsHuge(value)) values.push_back(value);
  };
  reach(start);
  std::set<OpId> ends;
  std::set<double> magnitudes;
  for (size_t next = 0; next < values.size(); ++next) {
    if (seen.size() > kMaxTensors) return Decline("the mask reaches too far");
    const Value value = values[next];
    if (const Value stored = StoredConstant(value)) {
      RETURN_IF_ERROR(AddMagnitudes(stored.tensor(), magnitudes));
    } else {
      std::ranges::for_each(value.producer().inputs(), reach);
    }
    for (const Node& user : value.users()) {
      if (IsSoftmax(user) || ops::IsComparison(user.code())) ends.insert(user.id());
      if (ops::IsComparison(user.code())) std::ranges::for_each(user.inputs(), reach);
      std::ranges::for_each(user.outputs(), reach);
    }
  }
  const auto too_near = [](double less, double more) { return more - less < kHugeNumber; };
  if (std::ranges::adjacent_find(magnitudes, too_near) != magnitudes.end())
    return Decline("its large constants are too near each other to be masks");
  MaskRegion region{.magnitudes = {magnitudes.begin(), magnitudes.end()}};
  for (const OpId id : ends) region.ends.emplace_back(start.graph(), id);
  return region;
}

bool IsSoftmax(const Node& node) {
  return node.code() == kSoftmax ||
         (node.code() == kExp && analysis::SubtractsLargest(node.input(0).producer()));
}

bool IsMadeOfFlags(Value value) {
  int ops_left = kMaxFlagOps;
  return IsMadeOfFlags(value, ops_left);
}

}  // namespace litefit::rewrites
