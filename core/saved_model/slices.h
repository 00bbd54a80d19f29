#pragma once

// A checkpoint may store a tensor as several boxes of its elements.

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/base/buffer.h"
#include "core/base/monitor.h"
#include "core/base/tensorflow.pb.h"

namespace litefit::saved_model {

// Nothing if a size is negative, or the product passes 2^48.
std::optional<int64_t> ElementCount(const tf::Shape& shape);

// The key of the slice's own entry.
std::string SliceKey(absl::string_view tensor_key, const tf::Slice& slice);

// From the form in a restore op, such as "10 4 0,5:-": the whole shape, then "start,length" or "-"
// for each axis.
std::optional<tf::Slice> ParseSliceSpec(absl::string_view spec);

struct StoredSlice {
  const tf::Slice* slice;
  absl::string_view bytes;
};

// The whole tensor, which is copied only if the slices cut its rows. INVALID_ARGUMENT, with a
// clause, unless they make it up.
absl::StatusOr<Pieces> JoinSlices(const tf::Shape& shape, int element_size,
                                  const std::vector<StoredSlice>& slices, Monitor& monitor);

}  // namespace litefit::saved_model
