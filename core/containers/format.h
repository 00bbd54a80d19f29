#pragma once

// One level of a file that holds models.

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/buffer.h"
#include "core/base/monitor.h"

namespace litefit::containers {

inline constexpr size_t kMaxEntries = 4096;

// A model, or another container.
struct Member {
  // Printable, such as "section 2 (tf_lite_embedder)".
  std::string name;
  Buffer bytes;
  // What loads it.
  enum Loader : uint8_t { kApp, kMediaPipe, kLitertLm } loader = kApp;
  // As a section's properties say.
  bool stays_on_cpu = false;
  bool prefers_fp32 = false;
};

// One per member. Nothing for one that stays as it is.
using Contents = std::vector<std::optional<Pieces>>;

class Format {
 public:
  virtual ~Format() = default;

  // In the order of the file. They do not overlap.
  virtual const std::vector<Member>& members() const = 0;
  // The file with other contents. All else keeps its bytes and its alignment.
  virtual absl::StatusOr<Pieces> With(const Contents& contents) const = 0;
};

bool IsLitertLm(const Buffer& file);
absl::StatusOr<std::unique_ptr<Format>> ReadLitertLm(const Buffer& file);

bool IsZip(const Buffer& file);
absl::StatusOr<std::unique_ptr<Format>> ReadTask(const Buffer& file, Monitor& monitor);

}  // namespace litefit::containers
