#include "core/eval/compare.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <ranges>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/base/status.h"
#include "core/eval/region.h"
#include "core/eval/tracer.h"
#include "core/ops/reader_parts.h"
#include "core/ops/traits.h"

namespace litefit::eval {
namespace {

// In reads: what comparing every element may take, and what a sample aims at. Then, in reads for
// remembered values: where a sample of ordinary and of extreme numbers ends, and where it gives up.
constexpr int64_t kFullWork = int64_t{1} << 16;
constexpr int64_t kSampleWork = int64_t{1} << 12;
constexpr int64_t kRowWork = int64_t{1} << 15;
constexpr int64_t kExtremeWork = int64_t{1} << 8;
constexpr int64_t kMostWork = int64_t{1} << 21;
constexpr int64_t kFewestSamples = 8;
constexpr double kRoundingTolerance = 1e-4;
// An element that takes more reads is remembered, since a whole row may need it.
constexpr int64_t kWorthRemembering = 16;

// Floats are seeded from -2 to 2, then scaled and shifted. Every exponential of the extreme ones is
// still a normal float, so the original is exact enough to judge by.
struct Regime {
  double scale = 1;
  double shift = 0;
};
constexpr Regime kExtremes[] = {{.scale = 0}, {.scale = 20}, {.shift = -38}, {.scale = 1e-3}};

// What the readers of one comparison share.
class Probe {
 public:
  const Regime& regime() const { return regime_; }
  // What one element of each remembered value takes.
  int64_t work() const { return work_; }
  // Since the regime began.
  int64_t reads() const { return reads_; }

  void Begin(const Regime& regime) {
    regime_ = regime;
    reads_ = 0;
    for (Memo& memo : memos_) memo.clear();
  }

  // The reader gives nothing once the regime has taken too long.
  ops::Reader Metered(ops::Reader reader) {
    if (reader.work < kWorthRemembering) return reader;
    work_ = ops::MoreWork(work_, reader.work);
    return {[this, own = reader.work, at = std::move(reader.at),
             &memo = memos_.emplace_back()](int64_t index) {
              if (const auto known = memo.find(index); known != memo.end()) return known->second;
              reads_ += own;
              if (reads_ > kMostWork) return ops::Element();
              const ops::Element element = at(index);
              return memo[index] = element;
            },
            1};
  }

 private:
  using Memo = absl::flat_hash_map<int64_t, ops::Element>;

  Regime regime_;
  int64_t work_ = 0;
  int64_t reads_ = 0;
  std::deque<Memo> memos_;
};

// SplitMix64: the same numbers on every platform, for any index without those before it.
uint64_t Seeded(uint64_t stream, uint64_t index) {
  uint64_t x = (stream << 48) + index + 0x9e3779b97f4a7c15;
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

// Indices reach both ends of their range: the first is the highest, and the last is 0.
double SeededIndex(const Dims& bounds, int64_t count, int64_t index, uint64_t bits) {
  const int64_t bound = std::max<int64_t>(bounds[index % bounds.size()], 1);
  if (index < ir::Rank(bounds)) return static_cast<double>(bound - 1);
  return index >= count - ir::Rank(bounds) ? 0 : static_cast<double>(bits % bound);
}

ops::Reader SeededTensor(Value value, int64_t stream, const Dims& bounds, const Regime& regime) {
  return {[&regime, stream, type = value.type(), bounds,
           count = ElementCount(value.sizes())](int64_t index) {
    const uint64_t bits = Seeded(stream, index);
    if (!bounds.empty()) return ops::Represent(type, SeededIndex(bounds, count, index, bits));
    const double ordinary = static_cast<double>(bits >> 40) / (1 << 22) - 2;
    if (IsFloat(type)) return ops::Represent(type, ordinary * regime.scale + regime.shift);
    return ops::Represent(type, static_cast<double>(bits % (type == Type::kBool ? 2 : 127)));
  }};
}

// The first and last element, both ends of each axis from there, then seeded ones.
std::vector<int64_t> Sample(const Dims& shape, int64_t count, int64_t size) {
  const int64_t last = count - 1;
  std::vector<int64_t> indices = {0, last};
  const Dims strides = ir::Strides(shape);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const int64_t span = (shape[axis] - 1) * strides[axis];
    if (span > 0) indices.insert(indices.end(), {span, last - span});
  }
  for (int64_t i = 0; i < size; ++i) indices.push_back(Seeded(0, i) % (last + 1));
  return indices;
}

// A rewrite that rounds may give a number where the original overflows, and another step of a
// quantised one.
bool Agree(Value value, double expected, ops::Element actual, bool exact, const Regime& regime) {
  if (!exact && !std::isfinite(expected)) return true;
  if (!actual) return false;
  if (expected == *actual || (std::isnan(expected) && std::isnan(*actual))) return true;
  const double size = std::max(regime.scale, 1.0) + std::abs(regime.shift) + std::abs(expected);
  return !exact &&
         std::abs(expected - *actual) <= (ops::IsUnscaled(value) ? kRoundingTolerance * size : 1);
}

Value BeforeReshapes(Value value) {
  while (ops::IsReshape(value.producer().code())) value = value.producer().input(0);
  return value;
}

absl::StatusOr<Coverage> CompareOnce(Value old_value, Value new_value, const RegionInputs& inputs,
                                     bool exact, Seeds seeds, Pieces* lacked) {
  const Dims& shape = old_value.sizes();
  const int64_t count = ElementCount(shape);
  Probe probe;
  bool has_floats = false;
  Tracer tracer(
      [&](Value value) -> std::optional<ops::Reader> {
        const auto input = inputs.find(value.id());
        if (input == inputs.end()) return ops::ReadConstant(value.tensor(), lacked);
        has_floats |= IsFloat(value.type()) && input->second.empty();
        return SeededTensor(value, std::distance(inputs.begin(), input), input->second,
                            probe.regime());
      },
      [&](ops::Reader reader) { return probe.Metered(std::move(reader)); });
  const ops::Reader& before = tracer.Read(old_value);
  const ops::Reader& after = tracer.Read(new_value);
  const int64_t work = std::max<int64_t>(before.work + after.work + probe.work(), 1);

  // How many of the elements it compared, until it had taken `most_reads`.
  const auto compare = [&](const Regime& regime, const auto& indices,
                           int64_t most_reads) -> absl::StatusOr<int64_t> {
    probe.Begin(regime);
    int64_t compared = 0;
    for (const int64_t index : indices) {
      const ops::Element expected = before.at(index);
      const ops::Element actual = after.at(index);
      if (probe.reads() > kMostWork) break;
      // The original does not accept this input, so nothing is promised.
      if (!expected) continue;
      if (!Agree(old_value, *expected, actual, exact, regime))
        return Bug("it failed its check: element ", index, " of ", ir::ToString(shape), " differs");
      ++compared;
      if (probe.reads() > most_reads) break;
    }
    return compared;
  };
  int64_t compared = 0;
  if (ir::Times(count, work) <= kFullWork) {
    ASSIGN_OR_RETURN(compared, compare({}, std::views::iota(int64_t{0}, count), kMostWork));
  }
  const bool whole = compared == count;
  if (!whole) {
    const std::vector<int64_t> sample =
        Sample(shape, count, std::max(kSampleWork / work, kFewestSamples));
    ASSIGN_OR_RETURN(compared, compare({}, sample, kRowWork));
    if (compared == 0) return Coverage::kNothing;
  }
  if (has_floats && seeds == Seeds::kAny) {
    const std::vector<int64_t> sample = Sample(shape, count, kFewestSamples);
    for (const Regime& regime : kExtremes)
      RETURN_IF_ERROR(compare(regime, sample, kExtremeWork).status());
  }
  return whole ? Coverage::kEveryElement : Coverage::kSample;
}

}  // namespace

absl::StatusOr<Coverage> Compare(Value old_value, Value new_value, TensorId first_new, bool exact,
                                 Seeds seeds, CheckMemo& memo) {
  if (seeds == Seeds::kNone) return Coverage::kNothing;
  const Dims& shape = old_value.sizes();
  if (shape != new_value.sizes()) {
    return Bug("it failed its check: it gives ", ir::ToString(new_value.sizes()), " for ",
               ir::ToString(shape));
  }
  if (ElementCount(shape) == 0 || BeforeReshapes(old_value) == BeforeReshapes(new_value)) {
    return Coverage::kEveryElement;
  }
  const std::optional<RegionInputs> inputs = FindRegionInputs(old_value, new_value, first_new);
  if (!inputs) return Coverage::kNothing;
  const auto [known, is_new] =
      memo.try_emplace(absl::HashOf(HashRegion(old_value, new_value, *inputs), exact, seeds));
  if (!is_new) return known->second;
  Pieces lacked;
  known->second = CompareOnce(old_value, new_value, *inputs, exact, seeds, &lacked);
  if (lacked.empty()) return known->second;
  Prefetch(lacked);
  return known->second = CompareOnce(old_value, new_value, *inputs, exact, seeds, nullptr);
}

}  // namespace litefit::eval
