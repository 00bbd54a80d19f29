#include "core/containers/container.h"

#include <algorithm>
#include <utility>

#include "core/base/status.h"

namespace litefit::containers {

absl::Status Within(const Member& member, const absl::Status& status) {
  // Any other comes from the caller's monitor, and goes back as it is.
  if (!absl::IsInvalidArgument(status) && !absl::IsInternal(status)) return status;
  absl::Status named(status.code(), absl::StrCat(member.name, ": ", status.message()));
  status.ForEachPayload(
      [&](absl::string_view type, const absl::Cord& payload) { named.SetPayload(type, payload); });
  return named;
}

absl::StatusOr<std::optional<Container>> Container::Open(const Buffer& file, Monitor& monitor,
                                                         int depth) {
  const bool is_zip = IsZip(file);
  if (!is_zip && !IsLitertLm(file)) return std::nullopt;
  if (depth > kMaxDepth) return BadInput("containers are nested more than ", kMaxDepth, " deep");
  Container container;
  ASSIGN_OR_RETURN(container.format_, is_zip ? ReadTask(file, monitor) : ReadLitertLm(file));
  if (container.format_->members().empty()) {
    if (is_zip) return std::nullopt;
    return BadInput("the .litertlm file holds no .tflite model");
  }
  for (const Member& member : container.format_->members()) {
    absl::StatusOr<std::optional<Container>> inner = Open(member.bytes, monitor, depth + 1);
    if (!inner.ok()) return Within(member, inner.status());
    container.inner_.push_back(*inner ? std::make_unique<Container>(**std::move(inner)) : nullptr);
    if (container.inner_.back() == nullptr) {
      container.models_.emplace_back(member).loader =
          is_zip ? Member::kMediaPipe : Member::kLitertLm;
    } else {
      for (const Member& model : container.inner_.back()->models_)
        container.models_.emplace_back(model).name = absl::StrCat(member.name, ", ", model.name);
    }
    if (container.models_.size() > kMaxModels)
      return BadInput("the file holds more than the limit of ", kMaxModels, " models");
  }
  return container;
}

absl::StatusOr<std::optional<Pieces>> Container::With(const Contents& contents) const {
  if (std::ranges::none_of(contents, &std::optional<Pieces>::has_value)) return std::nullopt;
  Contents own;
  auto next = contents.begin();
  for (const std::unique_ptr<Container>& inner : inner_) {
    const auto first = std::exchange(next, next + (inner ? std::ssize(inner->models_) : 1));
    ASSIGN_OR_RETURN(own.emplace_back(), inner ? inner->With({first, next}) : *first);
  }
  return format_->With(own);
}

}  // namespace litefit::containers
