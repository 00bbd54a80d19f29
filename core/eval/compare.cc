#include "core/eval/compare.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/base/rehearsal.h"
#include "core/base/status.h"
#include "core/eval/region.h"
#include "core/eval/tracer.h"
#include "core/ops/reader_parts.h"
#include "core/ops/traits.h"

namespace litefit::eval {
namespace {

using ir::Dims;
using ir::Type;
using ir::Value;

// In reads: what comparing every element may take, and what a sample aims at and may take at most.
constexpr int64_t kFullWork = int64_t{1} << 16;
constexpr int64_t kSampleWork = int64_t{1} << 12;
constexpr int64_t kMostWork = int64_t{1} << 21;
constexpr int64_t kFewestSamples = 8;
constexpr double kRoundingTolerance = 1e-4;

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

ops::Reader SeededTensor(Value value, const Dims& bounds) {
  return {[stream = value.id(), type = value.type(), bounds,
           count = ir::ElementCount(ops::SizesOf(value))](int64_t index) {
    const uint64_t bits = Seeded(stream, index);
    if (!bounds.empty()) return ops::Represent(type, SeededIndex(bounds, count, index, bits));
    if (IsFloat(type)) return ops::Represent(type, static_cast<double>(bits >> 40) / (1 << 22) - 2);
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

bool Agree(double expected, ops::Element actual, bool exact) {
  if (!actual) return false;
  if (expected == *actual || (std::isnan(expected) && std::isnan(*actual))) return true;
  return !exact && std::abs(expected - *actual) <= kRoundingTolerance * (1 + std::abs(expected));
}

Value BeforeReshapes(Value value) {
  while (ops::IsReshape(value.producer().code())) value = value.producer().input(0);
  return value;
}

absl::StatusOr<Coverage> CompareOnce(Value old_value, Value new_value, ir::TensorId first_new,
                                     bool exact) {
  const Dims& shape = ops::SizesOf(old_value);
  if (shape != ops::SizesOf(new_value)) {
    return Bug("it failed its check: it gives ", ir::ToString(ops::SizesOf(new_value)), " for ",
               ir::ToString(shape));
  }
  const int64_t count = ir::ElementCount(shape);
  if (count == 0 || BeforeReshapes(old_value) == BeforeReshapes(new_value)) {
    return Coverage::kEveryElement;
  }
  const std::optional<RegionInputs> inputs = FindRegionInputs(old_value, new_value, first_new);
  if (!inputs) return Coverage::kNothing;
  Tracer tracer([&](Value value) -> std::optional<ops::Reader> {
    const auto input = inputs->find(value.id());
    if (input == inputs->end()) return std::nullopt;
    return SeededTensor(value, input->second);
  });
  const ops::Reader& before = tracer.Read(old_value);
  const ops::Reader& after = tracer.Read(new_value);
  const int64_t work = std::max<int64_t>(ops::MoreWork(before.work, after.work), 1);
  if (work > kMostWork / kFewestSamples) return Coverage::kNothing;

  const bool whole = ir::Times(count, work) <= kFullWork;
  const std::vector<int64_t> sample =
      whole ? std::vector<int64_t>()
            : Sample(shape, count, std::max(kSampleWork / work, kFewestSamples));
  int64_t compared = 0;
  for (int64_t i = 0; i < (whole ? count : std::ssize(sample)); ++i) {
    const int64_t index = whole ? i : sample[i];
    // The original does not accept this input, so nothing is promised.
    const ops::Element expected = before.at(index);
    if (!expected) continue;
    if (!Agree(*expected, after.at(index), exact)) {
      return Bug("it failed its check: element ", index, " of ", ir::ToString(shape), " differs");
    }
    ++compared;
  }
  if (compared == 0) return Coverage::kNothing;
  return whole && compared == count ? Coverage::kEveryElement : Coverage::kSample;
}

}  // namespace

absl::StatusOr<Coverage> Compare(Value old_value, Value new_value, ir::TensorId first_new,
                                 bool exact) {
  return Rehearsal::Of([&] { return CompareOnce(old_value, new_value, first_new, exact); });
}

}  // namespace litefit::eval
