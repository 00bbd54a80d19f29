#pragma once

#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/string_view.h"

namespace litefit::saved_model {

// Hands out names that TensorFlow accepts for a node, each once.
class Names {
 public:
  // `wish` if it is valid and free; otherwise with "_" for bad characters, or a suffix such as
  // "_1".
  std::string Take(absl::string_view wish);

 private:
  // For each name that is taken, the last suffix that was tried.
  absl::flat_hash_map<std::string, int> suffixes_;
};

}  // namespace litefit::saved_model
