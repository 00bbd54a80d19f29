#include "core/passes/batch/size_lists.h"

#include <algorithm>

#include "core/ir/names.h"
#include "core/ops/parameters.h"
#include "core/ops/traits.h"

namespace litefit::passes {
namespace {

constexpr int64_t kMaxLength = 16;

bool IsList(Value value) {
  return (value.type() == Type::kI32 || value.type() == Type::kI64) && value.is_static() &&
         value.rank() <= 1 && value.element_count() <= kMaxLength;
}

std::optional<int64_t> Known(int64_t size) { return size < 0 ? std::nullopt : std::optional(size); }

// Nothing for the square of the number of rows.
std::optional<Size> Product(const SizeList& sizes) {
  if (RowEntries(sizes).size() > 1) return std::nullopt;
  int64_t factor = 1;
  for (const Size& size : sizes) factor = ir::Times(factor, size.factor.value_or(kUnknown));
  return Size{Known(factor), !RowEntries(sizes).empty()};
}

std::optional<SizeList> Pick(const SizeList& list, DimSpan indices) {
  SizeList picked;
  for (const int64_t index : indices) {
    if (index < 0 || index >= std::ssize(list)) return std::nullopt;
    picked.push_back(list[index]);
  }
  return picked;
}

std::optional<SizeList> Slice(const SizeList& list, const Node& slice) {
  const absl::StatusOr<ops::SliceSpec> spec = ops::ReadSlice(slice);
  if (!spec.ok() || spec->count.size() != 1) return std::nullopt;
  Dims indices;
  for (int64_t i = 0; i < spec->count[0]; ++i) {
    indices.push_back(spec->begin[0] + i * spec->stride[0]);
  }
  return Pick(list, indices);
}

}  // namespace

std::vector<int> RowEntries(const SizeList& list) {
  std::vector<int> entries;
  for (int entry = 0; entry < std::ssize(list); ++entry) {
    if (list[entry].counts_rows) entries.push_back(entry);
  }
  return entries;
}

SizeList SizeLists::Of(Value value) const {
  if (const auto found = lists_.find(value.id()); found != lists_.end()) return found->second;
  if (!IsList(value)) return {};
  SizeList list(value.element_count());
  if (const std::optional<Dims> constant = ReadDims(value.tensor())) {
    for (size_t i = 0; i < list.size(); ++i) list[i].factor = (*constant)[i];
  }
  return list;
}

bool SizeLists::CountsRows(Value value) const {
  const auto found = lists_.find(value.id());
  return found != lists_.end() && !RowEntries(found->second).empty();
}

void SizeLists::AddShape(const Node& shape, int axis, int64_t per_row) {
  SizeList list;
  for (const int64_t size : shape.input(0).shape()) list.push_back({Known(size)});
  list[axis] = {Known(per_row), true};
  lists_[shape.output().id()] = std::move(list);
}

std::optional<SizeList> SizeLists::Compute(const Node& node) const {
  SizeList first = Of(node.input(0));
  SizeList all;
  for (const Value& input : node.inputs()) {
    const SizeList part = Of(input);
    all.insert(all.end(), part.begin(), part.end());
  }
  const auto product = [](const SizeList& sizes) -> std::optional<SizeList> {
    const std::optional<Size> size = Product(sizes);
    return size ? std::optional(SizeList{*size}) : std::nullopt;
  };
  if (node.Is(kPack, kConcatenation)) return all;
  if (node.code() == kMul) {
    const bool plain = !node.has_activation();
    return plain && all.size() == 2 ? product(all) : std::nullopt;
  }
  // The other ops take parameters, which must not vary with the batch.
  if (RowEntries(all).size() != RowEntries(first).size()) return std::nullopt;
  switch (node.code()) {
    case kCast:
    case kUnpack:
      return first;
    case kSlice:
    case kStridedSlice:
      return Slice(first, node);
    case kGather: {
      const std::optional<Dims> places = ReadDims(node.input(1).tensor());
      return places ? Pick(first, *places) : std::nullopt;
    }
    case kReduceProd:
      return product(first);
    default:
      return ops::IsReshape(node.code()) ? std::optional(first) : std::nullopt;
  }
}

bool SizeLists::Add(const Node& node) {
  if (!ops::IsUnderstood(node) || !std::ranges::all_of(node.inputs(), IsList) ||
      !std::ranges::all_of(node.outputs(), IsList)) {
    return false;
  }
  const std::optional<SizeList> list = Compute(node);
  const int64_t each = node.output().element_count();
  if (!list || std::ssize(*list) != each * std::ssize(node.op().outputs)) return false;
  for (auto next = list->begin(); const TensorId output : node.op().outputs) {
    lists_[output] = SizeList(next, next + each);
    next += each;
  }
  return true;
}

}  // namespace litefit::passes
