#include "core/tflite/schema.h"

#include "core/base/status.h"
#include "core/tflite/options_bfbs_generated.h"
#include "flatbuffers/reflection_generated.h"

namespace litefit::tflite {
namespace {

// A vtable starts with its own size and that of the table.
constexpr int kVtableHeaderSlots = 2;

const uint8_t* Vtable(const void* table) {
  return static_cast<const flatbuffers::Table*>(table)->GetVTable();
}

}  // namespace

const reflection::Schema& Schema() { return *reflection::GetSchema(fb::ModelBinarySchema::data()); }

int FieldCount(const char* table_name) {
  return static_cast<int>(Schema().objects()->LookupByKey(table_name)->fields()->size());
}

size_t VtableBytes(const void* table) {
  return flatbuffers::ReadScalar<flatbuffers::voffset_t>(Vtable(table));
}

std::optional<int> FirstSetField(const void* table, int first) {
  constexpr size_t kSlot = sizeof(flatbuffers::voffset_t);
  const int count = static_cast<int>(VtableBytes(table) / kSlot) - kVtableHeaderSlots;
  for (int field = first; field < count; ++field) {
    const uint8_t* slot = Vtable(table) + (field + kVtableHeaderSlots) * kSlot;
    if (flatbuffers::ReadScalar<flatbuffers::voffset_t>(slot) != 0) return field;
  }
  return std::nullopt;
}

absl::Status CannotRebuild(absl::string_view what, int field) {
  return BadInput("cannot rewrite this model safely: ", what,
                  " must be written anew, but sets field ", field,
                  ", which is newer than this version of litefit");
}

}  // namespace litefit::tflite
