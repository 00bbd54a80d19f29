#pragma once

// Op options to and from ir::Attributes, driven by options.fbs.

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "core/ir/attributes.h"
#include "core/ir/op_code.h"
#include "core/tflite/schema.h"

namespace reflection {
struct Object;
}

namespace litefit::tflite {

// An op has two fields for options, each with its own numbering of tables.
inline constexpr int kOptionSlots = 2;

// What a file holds in one of them.
struct StoredOptions {
  uint8_t tag = 0;
  // Null if there are no options.
  const fb::AnyTable* table = nullptr;
};

std::array<StoredOptions, kOptionSlots> OptionsOf(const fb::Operator& op);

// One table of options.fbs.
class OptionsType {
 public:
  OptionsType(int slot, uint8_t tag, const reflection::Object& layout)
      : slot_(slot), tag_(tag), layout_(&layout) {}

  // Null for a tag that is newer than the schema.
  static const OptionsType* Find(int slot, uint8_t tag);
  // Null for an op without options.
  static const OptionsType* Of(ir::OpCode code);

  int slot() const { return slot_; }
  uint8_t tag() const { return tag_; }
  int field_count() const;
  bool HasField(const std::string& name) const;

  // The memory that Read will take; nothing if the table is damaged.
  std::optional<size_t> Verify(const fb::AnyTable& table, flatbuffers::Verifier& verifier) const;

  // Of a verified table. A vector of floats becomes a string of its bytes.
  ir::Attributes Read(const fb::AnyTable& table) const;

  // Whether litefit knows what each value means.
  bool Understands(const ir::Attributes& attributes) const;

  absl::StatusOr<flatbuffers::uoffset_t> Write(const ir::Attributes& attributes,
                                               flatbuffers::FlatBufferBuilder& builder) const;

 private:
  int slot_;
  uint8_t tag_;
  const reflection::Object* layout_;
};

// Fails if `attributes` sets a field that `type`, which may be null, has no room for.
absl::Status CheckAttributesFit(const OptionsType* type, const ir::Attributes& attributes);

}  // namespace litefit::tflite
