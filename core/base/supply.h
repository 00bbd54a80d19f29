#pragma once

// Inputs whose bytes arrive only when they are read. Such an input has its whole size in memory,
// and whatever reads a part of it brings that part first. Buffer does so by itself.

#include <cstdint>
#include <vector>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"

namespace litefit {

// Each method passes over memory that is not the input's. Once one has failed, no byte of the input
// changes any more, and the call's monitor gives the error.
class Supplier {
 public:
  // Makes `supplier` that of this thread's calls into core.
  class Scope {
   public:
    explicit Scope(Supplier* supplier) { current_ = supplier; }
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { current_ = nullptr; }
  };

  virtual ~Supplier() = default;

  // Null where the whole input is at hand.
  static Supplier* current() { return current_; }

  // Quick.
  virtual bool Lacks(absl::string_view part) const = 0;
  // In one round trip.
  virtual void Bring(absl::Span<const absl::string_view> parts) = 0;
  // The CRC-32 of each part, in one round trip that brings none of them.
  virtual std::vector<uint32_t> Crcs(absl::Span<const absl::string_view> parts) = 0;

 private:
  static inline thread_local Supplier* current_ = nullptr;
};

inline bool IsMissing(absl::string_view part) {
  return Supplier::current() != nullptr && Supplier::current()->Lacks(part);
}

inline void Bring(absl::Span<const absl::string_view> parts) {
  if (Supplier::current() != nullptr) Supplier::current()->Bring(parts);
}

// `part`, ready to be read.
inline absl::string_view Brought(absl::string_view part) {
  if (IsMissing(part)) Bring({part});
  return part;
}

}  // namespace litefit
