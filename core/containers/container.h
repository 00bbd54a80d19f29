#pragma once

// A .litertlm or .task file, and the models in it, however they are nested.

#include <memory>
#include <optional>
#include <vector>

#include "core/containers/format.h"

namespace litefit::containers {

class Container {
 public:
  static constexpr size_t kMaxModels = 64;
  static constexpr int kMaxDepth = 4;

  // Nothing for any other file, and for a zip archive that holds no model. `file` must outlive it.
  static absl::StatusOr<std::optional<Container>> Open(const Buffer& file, Monitor& monitor,
                                                       int depth = 1);

  const std::vector<Member>& models() const { return models_; }

  // The file with one content for each model. Nothing if none of them changes.
  absl::StatusOr<std::optional<Pieces>> With(const Contents& contents) const;

 private:
  std::unique_ptr<Format> format_;
  // For each of its members, the container that it is, if it is one.
  std::vector<std::unique_ptr<Container>> inner_;
  std::vector<Member> models_;
};

// `status`, with the member's name before its message.
absl::Status Within(const Member& member, const absl::Status& status);

}  // namespace litefit::containers
