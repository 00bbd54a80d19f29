#include "core/passes/custom/custom_op.h"

#include <cstring>
#include <vector>

#include "absl/strings/match.h"
#include "core/base/tensorflow.pb.h"
#include "flatbuffers/flexbuffers.h"

namespace litefit::passes {
namespace {

// Entries may share their bytes, so a small buffer could otherwise stand for a great many.
constexpr size_t kMaxOptionBytes = 4096;

absl::Status Unreadable() { return Decline("its options cannot be read"); }

// A vector of the op's name and its node.
absl::StatusOr<Attributes> ReadNode(flexbuffers::Reference root) {
  tf::Node node;
  if (!root.IsUntypedVector() || !root.AsVector()[1].IsString() ||
      !node.ParseFromString(root.AsVector()[1].AsString().str()))
    return Unreadable();
  Attributes options;
  for (const tf::Attr& attr : node.attrs()) {
    const tf::AttrValue& value = attr.value();
    if (value.has_number()) options.Set(attr.name(), value.number());
    if (value.has_text()) options.Set(attr.name(), value.text());
    if (const auto& numbers = value.list().numbers(); !numbers.empty())
      options.Set(attr.name(), std::vector<int64_t>(numbers.begin(), numbers.end()));
  }
  return options;
}

absl::StatusOr<Attributes> ReadMap(flexbuffers::Reference root) {
  if (!root.IsMap()) return Unreadable();
  const flexbuffers::Map map = root.AsMap();
  Attributes options;
  for (size_t i = 0; i < map.size(); ++i) {
    const absl::string_view name = map.Keys()[i].AsKey();
    const flexbuffers::Reference value = map.Values()[i];
    if (value.IsFloat()) options.Set(name, value.AsDouble());
    if (value.IsIntOrUint() || value.IsBool()) options.Set(name, value.AsInt64());
    if (value.IsString()) options.Set(name, value.AsString().str());
    if (value.GetType() != flexbuffers::FBT_VECTOR_INT) continue;
    std::vector<int64_t> numbers(value.AsTypedVector().size());
    for (size_t j = 0; j < numbers.size(); ++j) numbers[j] = value.AsTypedVector()[j].AsInt64();
    options.Set(name, std::move(numbers));
  }
  return options;
}

// The bytes of a C struct, whose padding is 1 for SAME and 2 for VALID.
absl::StatusOr<Attributes> ReadWindowStruct(absl::string_view bytes) {
  struct {
    int32_t padding, stride_w, stride_h;
  } window = {};
  if (bytes.size() != sizeof(window)) return Unreadable();
  std::memcpy(&window, bytes.data(), sizeof(window));
  if (window.padding != 1 && window.padding != 2) return Unreadable();
  return Attributes{opt::kPadding(window.padding == 1 ? opt::Padding::kSame : opt::Padding::kValid),
                    opt::kStrideW(window.stride_w), opt::kStrideH(window.stride_h)};
}

}  // namespace

absl::StatusOr<Attributes> ReadCustomOptions(const Op& op) {
  const absl::string_view view = op.custom_options.view();
  if (op.custom_name == kTransposeConvWithBias) return ReadWindowStruct(view);
  if (view.size() > kMaxOptionBytes) return Unreadable();
  const std::vector<uint8_t> bytes(view.begin(), view.end());
  std::vector<uint8_t> visited;
  if (!flexbuffers::VerifyBuffer(bytes.data(), bytes.size(), &visited)) return Unreadable();
  const flexbuffers::Reference root = flexbuffers::GetRoot(bytes);
  return absl::StartsWith(op.custom_name, "Flex") ? ReadNode(root) : ReadMap(root);
}

}  // namespace litefit::passes
