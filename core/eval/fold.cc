#include "core/eval/fold.h"

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "core/base/status.h"
#include "core/eval/tracer.h"
#include "core/ir/names.h"
#include "core/ops/reader_parts.h"

namespace litefit::eval {
namespace {

// A fold may take this many reads, and more in proportion to the elements that it takes and makes.
constexpr int64_t kFreeWork = int64_t{1} << 20;
constexpr int64_t kWorkPerElement = 8;

constexpr int64_t kReadsPerPoll = int64_t{1} << 16;

std::optional<ops::Reader> NoEdge(Value /*value*/) { return std::nullopt; }

bool ReadsOnlyShapes(OpCode code) { return code == kShape || code == kRank || code == kZerosLike; }

int64_t Elements(const Values& values) {
  int64_t total = 0;
  for (const Value& value : values) total = ops::MoreWork(total, ElementCount(value.sizes()));
  return total;
}

}  // namespace

ops::Support FoldSupport(const Node& node) {
  ops::Support support = ops::Support::kExact;
  for (const TensorId id : node.op().inputs) {
    const Value input(node.graph(), id);
    if (!input || node.code() == kRank) continue;
    if (ReadsOnlyShapes(node.code()) ? !input.is_static()
                                     : !HasPlainData(StoredConstant(input).tensor())) {
      return ops::Support::kNone;
    }
    if (!ReadsOnlyShapes(node.code()) && !input.is_constant()) {
      support = std::min(support, ops::SupportFor(input.producer()));
    }
  }
  if (!std::ranges::all_of(node.outputs(), &Value::is_static)) return ops::Support::kNone;
  return std::min(support, ops::SupportFor(node));
}

int64_t FoldedBytes(const Node& node) {
  int64_t total = 0;
  for (const Value& output : node.outputs())
    total = ops::MoreWork(total, StoredBytes(output.tensor()));
  return total;
}

bool GrowsTooMuch(const Node& node) {
  constexpr int64_t kMaxGrowthFactor = 4;
  int64_t read = 0;
  for (const Value& input : node.inputs()) read += std::ssize(StoredConstant(input).tensor().data);
  return FoldedBytes(node) > std::max(kMaxGrowthBytes, kMaxGrowthFactor * read);
}

int64_t FoldReads(const Node& node) {
  Tracer tracer(NoEdge);
  int64_t reads = 0;
  for (const Value& output : node.outputs()) {
    reads = ops::MoreWork(reads, ir::Times(output.element_count(), tracer.Read(output).work));
  }
  return reads;
}

absl::StatusOr<std::vector<Tensor>> Fold(const Node& node, Monitor* monitor) {
  Tracer tracer(NoEdge);
  const int64_t most_work =
      kFreeWork + kWorkPerElement * (Elements(node.inputs()) + Elements(node.outputs()));
  std::vector<Tensor> constants;
  for (const Value& output : node.outputs()) {
    const ops::Reader& reader = tracer.Read(output);
    const int64_t count = output.element_count();
    if (monitor == nullptr && ir::Times(count, reader.work) > most_work) {
      return absl::FailedPreconditionError("it is too much work to fold");
    }
    std::string bytes(count * ByteWidth(output.type()), '\0');
    const int64_t step =
        std::clamp<int64_t>(kReadsPerPoll / std::max<int64_t>(reader.work, 1), 1, ops::kMaxRun);
    std::array<double, ops::kMaxRun> values;
    for (int64_t first = 0, unpolled = 0; first < count; first += step) {
      unpolled += step * reader.work;
      if (monitor != nullptr && unpolled > kReadsPerPoll) {
        RETURN_IF_ERROR(monitor->Poll());
        unpolled = 0;
      }
      const absl::Span<double> run(values.data(), std::min(step, count - first));
      if (!reader.Run(first, run))
        return absl::FailedPreconditionError("the op would fail on these constants");
      StoreNumbers(output.type(), run, bytes.data(), first);
    }
    constants.push_back(MakeConstant(output.type(), output.shape(), Buffer::Own(std::move(bytes))));
    constants.back().quantization = output.tensor().quantization;
  }
  return constants;
}

}  // namespace litefit::eval
