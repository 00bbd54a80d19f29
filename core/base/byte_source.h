#pragma once

#include <cstdint>
#include <vector>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"

namespace litefit {

// Fills in an input that has its whole size in memory, but whose bytes arrive only when they are
// asked for. Each Buffer of such an input knows its source.
//
// A source serves one thread at a time. Once a method has failed, no byte of the input changes any
// more, and the call's monitor gives the error, so that no result is returned.
class ByteSource {
 public:
  virtual ~ByteSource() = default;

  // Quick.
  virtual bool Lacks(absl::string_view part) const = 0;
  // In one round trip.
  virtual void Bring(absl::Span<const absl::string_view> parts) = 0;
  // The CRC-32 of each part, in one round trip that brings none of them.
  virtual std::vector<uint32_t> Crcs(absl::Span<const absl::string_view> parts) = 0;
};

}  // namespace litefit
