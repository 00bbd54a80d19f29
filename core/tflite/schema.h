#pragma once

// The generated view of a file, and helpers that take an absent vector for an empty one.

#include <algorithm>
#include <cstring>
#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "core/ir/op_code.h"
#include "core/tflite/model_generated.h"

namespace reflection {
struct Schema;
}

namespace litefit::tflite {

inline constexpr uint32_t kFormatVersion = 3;

// No offset inside a flatbuffer reaches further.
inline constexpr size_t kFlatbufferLimit = FLATBUFFERS_MAX_BUFFER_SIZE - 1;

// model.fbs and options.fbs.
const reflection::Schema& Schema();

int FieldCount(const char* table_name);

// The lowest field number from `first` on that a verified table sets.
std::optional<int> FirstSetField(const void* table, int first);

// The size of a verified table's list of fields.
size_t VtableBytes(const void* table);

// The refusal to write a table anew that sets a field which the schema lacks.
absl::Status CannotRebuild(absl::string_view what, int field);

inline ir::OpCode CodeOf(const fb::OperatorCode& code) {
  return static_cast<ir::OpCode>(std::max<int32_t>(code.short_code(), code.code()));
}

template <typename T>
size_t Size(const flatbuffers::Vector<T>* vector) {
  return vector != nullptr ? vector->size() : 0;
}

// Of a string, or a vector of scalars.
template <typename T>
absl::string_view Bytes(const flatbuffers::Vector<T>* vector) {
  if (vector == nullptr) return {};
  return {reinterpret_cast<const char*>(vector->Data()), vector->size() * sizeof(T)};
}

// Real files hold misaligned vectors of 64-bit numbers, so the elements are copied as bytes.
template <typename T>
std::vector<T> Numbers(const flatbuffers::Vector<T>* vector) {
  std::vector<T> numbers(Size(vector));
  if (!numbers.empty()) std::memcpy(numbers.data(), vector->Data(), numbers.size() * sizeof(T));
  return numbers;
}

template <typename T>
std::vector<const T*> Tables(const flatbuffers::Vector<flatbuffers::Offset<T>>* vector) {
  std::vector<const T*> tables(Size(vector));
  for (size_t i = 0; i < tables.size(); ++i) tables[i] = vector->Get(i);
  return tables;
}

// An absent vector or string stays absent.
template <typename T>
flatbuffers::Offset<flatbuffers::Vector<T>> Copy(const flatbuffers::Vector<T>* vector,
                                                 flatbuffers::FlatBufferBuilder& builder) {
  if (vector == nullptr) return 0;
  return builder.CreateVector(Numbers(vector));
}

inline flatbuffers::Offset<flatbuffers::String> Copy(const flatbuffers::String* text,
                                                     flatbuffers::FlatBufferBuilder& builder) {
  return builder.CreateString(text);
}

}  // namespace litefit::tflite
