#include "core/tflite/options.h"

#include <bit>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_split.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "flatbuffers/reflection_generated.h"

namespace litefit::tflite {
namespace {

using flatbuffers::FlatBufferBuilder;
using flatbuffers::Table;
using flatbuffers::uoffset_t;
using reflection::Field;
using Value = ir::Attributes::Value;

// Byte vectors hold FlexBuffers, whose numbers may be this wide.
constexpr size_t kByteVectorAlignment = 8;

struct Catalogue {
  absl::flat_hash_map<std::pair<int, uint8_t>, OptionsType> by_tag;
  absl::flat_hash_map<ir::OpCode, OptionsType> by_op;
};

const reflection::KeyValue* Annotation(
    const flatbuffers::Vector<flatbuffers::Offset<reflection::KeyValue>>* all, const char* key) {
  return all != nullptr ? all->LookupByKey(key) : nullptr;
}

Catalogue MakeCatalogue() {
  constexpr const char* kUnions[kOptionSlots] = {"litefit.tflite.fb.Options",
                                                 "litefit.tflite.fb.MoreOptions"};
  Catalogue catalogue;
  for (int slot = 0; slot < kOptionSlots; ++slot) {
    for (const auto* member : *Schema().enums()->LookupByKey(kUnions[slot])->values()) {
      if (member->value() == 0) continue;
      const reflection::Object& layout = *Schema().objects()->Get(member->union_type()->index());
      const OptionsType type(slot, static_cast<uint8_t>(member->value()), layout);
      catalogue.by_tag.emplace(std::pair(slot, type.tag()), type);
      if (type.field_count() == 0) continue;
      std::string ops = member->name()->str();
      if (const auto* also = Annotation(layout.attributes(), "also")) {
        absl::StrAppend(&ops, " ", Bytes(also->value()));
      }
      for (const absl::string_view op : absl::StrSplit(ops, ' ')) {
        catalogue.by_op.emplace(ir::ParseOpCode(op).value(), type);
      }
    }
  }
  return catalogue;
}

const Catalogue& GetCatalogue() {
  static const auto* const kCatalogue = new Catalogue(MakeCatalogue());
  return *kCatalogue;
}

bool IsList(const Field& field) {
  const reflection::BaseType type = field.type()->base_type();
  return type == reflection::Vector || type == reflection::String;
}

// Whether the attribute is a string.
bool IsBytes(const Field& field) {
  const reflection::BaseType element = field.type()->element();
  return field.type()->base_type() == reflection::String || element == reflection::UByte ||
         element == reflection::Float;
}

// Calls `visit` with a zero of the type that the field, or each of its elements, is stored as.
template <typename Visitor>
auto WithStoredType(const Field& field, const Visitor& visit) {
  switch (IsList(field) ? field.type()->element() : field.type()->base_type()) {
    case reflection::Byte:
      return visit(int8_t{});
    case reflection::Int:
      return visit(int32_t{});
    case reflection::UInt:
      return visit(uint32_t{});
    case reflection::Long:
      return visit(int64_t{});
    case reflection::Float:
      return visit(float{});
    default:
      return visit(uint8_t{});
  }
}

template <typename T>
const flatbuffers::Vector<T>* ListIn(const Table& table, const Field& field) {
  return table.GetPointer<const flatbuffers::Vector<T>*>(field.offset());
}

// Nothing for a field that is zero or absent, unless its default is not zero.
template <typename T>
std::optional<Value> ReadField(const Table& table, const Field& field) {
  if (IsList(field)) {
    const auto* list = ListIn<T>(table, field);
    if (list == nullptr) return std::nullopt;
    if (IsBytes(field)) return std::string(Bytes(list));
    const std::vector<T> numbers = Numbers(list);
    return std::vector<int64_t>(numbers.begin(), numbers.end());
  }
  const T value = table.GetField<T>(field.offset(), static_cast<T>(field.default_integer()));
  if constexpr (std::is_floating_point_v<T>) {
    if (std::bit_cast<uint32_t>(value) == 0) return std::nullopt;
    return double{value};
  } else {
    if (value == 0 && field.default_integer() == 0) return std::nullopt;
    return int64_t{value};
  }
}

// Nothing if the value is of the wrong kind.
template <typename T>
std::optional<uoffset_t> WriteList(const Field& field, const Value& value,
                                   FlatBufferBuilder& builder) {
  if (const auto* bytes = std::get_if<std::string>(&value); bytes != nullptr && IsBytes(field)) {
    if (field.type()->base_type() == reflection::String) return builder.CreateString(*bytes).o;
    std::vector<T> elements(bytes->size() / sizeof(T));
    bytes->copy(reinterpret_cast<char*>(elements.data()), elements.size() * sizeof(T));
    builder.ForceVectorAlignment(elements.size(), sizeof(T), kByteVectorAlignment);
    return builder.CreateVector(elements).o;
  }
  const auto* numbers = std::get_if<std::vector<int64_t>>(&value);
  if (numbers == nullptr || IsBytes(field)) return std::nullopt;
  return builder.CreateVector(std::vector<T>(numbers->begin(), numbers->end())).o;
}

// False if the value is of the wrong kind or out of range.
template <typename T>
bool WriteScalar(const Field& field, const Value& value, FlatBufferBuilder& builder) {
  const auto* whole = std::get_if<int64_t>(&value);
  if constexpr (std::is_floating_point_v<T>) {
    const auto* real = std::get_if<double>(&value);
    if (whole == nullptr && real == nullptr) return false;
    builder.AddElement(field.offset(), real ? static_cast<T>(*real) : static_cast<T>(*whole));
  } else {
    if (whole == nullptr || !std::in_range<T>(*whole)) return false;
    builder.AddElement(field.offset(), static_cast<T>(*whole),
                       static_cast<T>(field.default_integer()));
  }
  return true;
}

const Table& AsTable(const fb::AnyTable& table) { return reinterpret_cast<const Table&>(table); }

}  // namespace

std::array<StoredOptions, kOptionSlots> OptionsOf(const fb::Operator& op) {
  return {{{op.options_type(), op.options_type() != 0 ? op.options() : nullptr},
           {op.more_options_type(), op.more_options_type() != 0 ? op.more_options() : nullptr}}};
}

const OptionsType* OptionsType::Find(int slot, uint8_t tag) {
  const auto found = GetCatalogue().by_tag.find(std::pair(slot, tag));
  return found != GetCatalogue().by_tag.end() ? &found->second : nullptr;
}

const OptionsType* OptionsType::Of(ir::OpCode code) {
  const auto found = GetCatalogue().by_op.find(code);
  return found != GetCatalogue().by_op.end() ? Find(found->second.slot_, found->second.tag_)
                                             : nullptr;
}

int OptionsType::field_count() const { return static_cast<int>(layout_->fields()->size()); }

bool OptionsType::HasField(const std::string& name) const {
  return layout_->fields()->LookupByKey(name.c_str()) != nullptr;
}

std::optional<size_t> OptionsType::Verify(const fb::AnyTable& options,
                                          flatbuffers::Verifier& verifier) const {
  const Table& table = AsTable(options);
  size_t bytes = 0;
  for (const Field* field : *layout_->fields()) {
    if (!table.CheckField(field->offset())) continue;
    bytes += sizeof(ir::Attributes::Entry);
    const bool sound = WithStoredType(*field, [&]<typename T>(T) {
      if (!IsList(*field)) return table.VerifyField<T>(verifier, field->offset(), sizeof(T));
      if (!table.VerifyOffset(verifier, field->offset())) return false;
      const auto* list = ListIn<T>(table, *field);
      if (!verifier.VerifyVector(list)) return false;
      bytes += Size(list) * (IsBytes(*field) ? sizeof(T) : sizeof(int64_t));
      return true;
    });
    if (!sound) return std::nullopt;
  }
  return bytes;
}

ir::Attributes OptionsType::Read(const fb::AnyTable& table) const {
  ir::Attributes attributes;
  for (const Field* field : *layout_->fields()) {
    std::optional<Value> value =
        WithStoredType(*field, [&]<typename T>(T) { return ReadField<T>(AsTable(table), *field); });
    if (value) attributes.Set(Bytes(field->name()), *std::move(value));
  }
  return attributes;
}

bool OptionsType::Understands(const ir::Attributes& attributes) const {
  for (const auto& [name, value] : attributes.entries()) {
    const Field& field = *layout_->fields()->LookupByKey(name.c_str());
    if (Annotation(field.attributes(), "opaque") &&
        !attributes.Get(ir::Option<absl::string_view>{name}).empty())
      return false;
    const int enumeration = field.type()->index();
    if (enumeration >= 0 && !Schema()
                                 .enums()
                                 ->Get(enumeration)
                                 ->values()
                                 ->LookupByKey(attributes.Get(ir::Option<int64_t>{name}))) {
      return false;
    }
  }
  return true;
}

absl::StatusOr<uoffset_t> OptionsType::Write(const ir::Attributes& attributes,
                                             FlatBufferBuilder& builder) const {
  const Field* unfit = nullptr;
  std::vector<std::pair<flatbuffers::voffset_t, uoffset_t>> lists;
  for (const Field* field : *layout_->fields()) {
    const Value* value = IsList(*field) ? attributes.Find(Bytes(field->name())) : nullptr;
    if (value == nullptr) continue;
    const std::optional<uoffset_t> list = WithStoredType(
        *field, [&]<typename T>(T) { return WriteList<T>(*field, *value, builder); });
    if (!list) unfit = field;
    lists.emplace_back(field->offset(), list.value_or(0));
  }
  const uoffset_t start = builder.StartTable();
  for (const auto& [field, list] : lists) builder.AddOffset(field, flatbuffers::Offset<void>(list));
  for (const Field* field : *layout_->fields()) {
    const Value* value = IsList(*field) ? nullptr : attributes.Find(Bytes(field->name()));
    if (value == nullptr) continue;
    const bool fits = WithStoredType(
        *field, [&]<typename T>(T) { return WriteScalar<T>(*field, *value, builder); });
    if (!fits) unfit = field;
  }
  const uoffset_t table = builder.EndTable(start);
  if (unfit != nullptr) return Bug("option ", Quoted(Bytes(unfit->name())), " has an unfit value");
  return table;
}

absl::Status CheckAttributesFit(const OptionsType* type, const ir::Attributes& attributes) {
  for (const auto& [name, value] : attributes.entries()) {
    if ((type == nullptr || !type->HasField(name)) && value != Value(int64_t{0})) {
      return Bug("there is no option ", Quoted(name));
    }
  }
  return absl::OkStatus();
}

}  // namespace litefit::tflite
