#include "core/saved_model/slices.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "core/base/status.h"

namespace litefit::saved_model {
namespace {

constexpr int64_t kMostElements = int64_t{1} << 48;

void AppendBigEndian(uint64_t value, int bytes, std::string& key) {
  while (bytes-- > 0) key.push_back(static_cast<char>(value >> (8 * bytes)));
}

// Keys are in an encoding that sorts as their values do. This is its length, then its bytes.
void AppendUnsigned(uint64_t value, std::string& key) {
  int bytes = 0;
  while (bytes < 8 && value >> (8 * bytes) != 0) ++bytes;
  key.push_back(static_cast<char>(bytes));
  AppendBigEndian(value, bytes, key);
}

// The fewest bytes that hold it at 7 bits each, with as many leading bits flipped.
void AppendSigned(int64_t value, std::string& key) {
  const uint64_t magnitude = value < 0 ? ~value : value;
  int bytes = 1;
  while (bytes < 8 && magnitude >> (7 * bytes - 1) != 0) ++bytes;
  const uint64_t flipped = ((uint64_t{1} << bytes) - 1) << (7 * bytes);
  AppendBigEndian(static_cast<uint64_t>(value) ^ flipped, bytes, key);
}

// A slice, as stretches of equal length that are contiguous in the whole tensor. In elements.
struct Box {
  int64_t first = 0;
  int64_t stretch = 1;
  int64_t stretches = 1;
  // The count and the stride of each axis along which stretches repeat, innermost first.
  std::vector<std::pair<int64_t, int64_t>> repeats;
  absl::string_view bytes;
};

// `shape` has elements.
std::optional<Box> MakeBox(const tf::Shape& shape, int element_size, const StoredSlice& stored) {
  if (stored.slice->extents_size() != shape.dims_size()) return std::nullopt;
  Box box = {.bytes = stored.bytes};
  int64_t stride = 1;
  for (int axis = shape.dims_size() - 1; axis >= 0; --axis) {
    const int64_t size = shape.dims(axis).size();
    const tf::Slice::Extent& extent = stored.slice->extents(axis);
    const int64_t length = extent.length() == -1 ? size : extent.length();
    if (length < 0 || extent.start() < 0 || extent.start() > size - length) return std::nullopt;
    box.first += extent.start() * stride;
    if (box.stretch == stride) {
      box.stretch *= length;
    } else if (length != 1) {
      box.repeats.emplace_back(length, stride);
      box.stretches *= length;
    }
    stride *= size;
  }
  if (box.stretch * box.stretches * element_size != box.bytes.size()) return std::nullopt;
  return box;
}

void CopyBox(const Box& box, int element_size, std::string& whole) {
  const size_t stretch_bytes = box.stretch * element_size;
  for (int64_t index = 0; index < box.stretches; ++index) {
    int64_t position = box.first;
    for (int64_t rest = index; const auto& [count, stride] : box.repeats) {
      position += rest % count * stride;
      rest /= count;
    }
    box.bytes.copy(&whole[position * element_size], stretch_bytes, index * stretch_bytes);
  }
}

absl::Status Misfit() { return BadInput("its slices do not make up the whole"); }

}  // namespace

std::optional<int64_t> ElementCount(const tf::Shape& shape) {
  int64_t count = 1;
  for (const tf::Shape::Dim& dim : shape.dims()) {
    if (dim.size() < 0 || (dim.size() > 0 && count > kMostElements / dim.size()))
      return std::nullopt;
    count *= dim.size();
  }
  return count;
}

std::string SliceKey(absl::string_view tensor_key, const tf::Slice& slice) {
  std::string key;
  AppendUnsigned(0, key);
  for (const char byte : tensor_key) {
    key.push_back(byte);
    if (byte == '\0' || byte == '\xff') key.push_back(static_cast<char>(~byte));
  }
  key.append({'\0', '\1'});
  AppendUnsigned(slice.extents_size(), key);
  for (const tf::Slice::Extent& extent : slice.extents()) {
    AppendSigned(extent.start(), key);
    AppendSigned(extent.length(), key);
  }
  return key;
}

std::optional<tf::Slice> ParseSliceSpec(absl::string_view spec) {
  constexpr int kMostAxes = 254;
  tf::Slice slice;
  for (const absl::string_view axis : absl::StrSplit(spec.substr(spec.rfind(' ') + 1), ':')) {
    if (slice.extents_size() == kMostAxes) return std::nullopt;
    tf::Slice::Extent& extent = *slice.add_extents();
    if (axis == "-") continue;
    const std::pair<absl::string_view, absl::string_view> parts = absl::StrSplit(axis, ',');
    int64_t start = 0;
    int64_t length = 0;
    if (!absl::SimpleAtoi(parts.first, &start) || !absl::SimpleAtoi(parts.second, &length)) {
      return std::nullopt;
    }
    extent.set_start(start);
    extent.set_length(length);
  }
  return slice;
}

absl::StatusOr<Pieces> JoinSlices(const tf::Shape& shape, int element_size,
                                  const std::vector<StoredSlice>& slices, Monitor& monitor) {
  const std::optional<int64_t> count = ElementCount(shape);
  if (!count) return Misfit();
  if (*count == 0) return Pieces();
  std::vector<Box> boxes;
  int64_t missing = *count * element_size;
  for (const StoredSlice& stored : slices) {
    std::optional<Box> box = MakeBox(shape, element_size, stored);
    missing -= std::ssize(stored.bytes);
    if (!box || missing < 0) return Misfit();
    if (!stored.bytes.empty()) boxes.push_back(*std::move(box));
  }
  if (missing != 0) return Misfit();

  if (std::ranges::all_of(boxes, [](const Box& box) { return box.stretches == 1; })) {
    std::ranges::sort(boxes, {}, &Box::first);
    Pieces pieces;
    for (int64_t next = 0; const Box& box : boxes) {
      if (box.first != next) return Misfit();
      next += box.stretch;
      pieces.push_back(Buffer::Borrow(box.bytes));
    }
    return pieces;
  }
  RETURN_IF_ERROR(monitor.Charge(*count * element_size));
  std::string whole(*count * element_size, '\0');
  for (const Box& box : boxes) {
    RETURN_IF_ERROR(monitor.Poll());
    CopyBox(box, element_size, whole);
  }
  return Pieces{Buffer::Own(std::move(whole))};
}

}  // namespace litefit::saved_model
