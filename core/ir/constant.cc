#include "core/ir/constant.h"

#include <fp16.h>

#include <cmath>
#include <cstring>
#include <limits>
#include <string>
#include <type_traits>
#include <utility>

namespace litefit::ir {
namespace {

constexpr int64_t kMaxDimsLength = 64;

struct Half {
  uint16_t bits;
};

// Calls visit(T{}) with the storage type of a numeric `type`, and says whether it is one.
template <typename Visitor>
bool WithStorageType(Type type, const Visitor& visit) {
  // clang-format off
  switch (type) {
    case Type::kF16: visit(Half{}); return true;
    case Type::kF32: visit(float{}); return true;
    case Type::kF64: visit(double{}); return true;
    case Type::kI8: visit(int8_t{}); return true;
    case Type::kI16: visit(int16_t{}); return true;
    case Type::kI32: visit(int32_t{}); return true;
    case Type::kI64: visit(int64_t{}); return true;
    case Type::kBool:
    case Type::kU8: visit(uint8_t{}); return true;
    case Type::kU16: visit(uint16_t{}); return true;
    case Type::kU32: visit(uint32_t{}); return true;
    case Type::kU64: visit(uint64_t{}); return true;
    default: return false;
  }
  // clang-format on
}

template <typename To, typename From>
To Convert(From value) {
  if constexpr (std::is_same_v<From, Half>) {
    return Convert<To>(fp16_ieee_to_fp32_value(value.bits));
  } else if constexpr (std::is_same_v<To, Half>) {
    return {fp16_ieee_from_fp32_value(static_cast<float>(value))};
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    using Limits = std::numeric_limits<To>;
    if (std::isnan(value)) return 0;
    if (value >= static_cast<From>(Limits::max())) return Limits::max();
    return value <= static_cast<From>(Limits::min()) ? Limits::min() : static_cast<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

template <typename T>
void Load(Type type, const char* data, absl::Span<T> values) {
  WithStorageType(type, [&](auto stored) {
    for (size_t i = 0; i < values.size(); ++i) {
      std::memcpy(&stored, data + i * sizeof stored, sizeof stored);
      values[i] = Convert<T>(stored);  // NOLINT(bugprone-signed-char-misuse): int8 is a number.
    }
  });
}

template <typename T>
void Store(Type type, absl::Span<const T> values, char* data) {
  if (type == Type::kBool) {
    std::ranges::transform(values, data, [](T value) { return value != 0; });
    return;
  }
  WithStorageType(type, [&](auto stored) {
    for (size_t i = 0; i < values.size(); ++i) {
      stored = Convert<decltype(stored)>(values[i]);
      std::memcpy(data + i * sizeof stored, &stored, sizeof stored);
    }
  });
}

template <typename List>
std::optional<List> Read(const Tensor& tensor) {
  if (!HasPlainData(tensor) || !IsNumeric(tensor.type)) return std::nullopt;
  List values(ElementCount(tensor.shape));
  Load(tensor.type, tensor.data.data(), absl::MakeSpan(values));
  return values;
}

template <typename T>
Tensor Make(Type type, DimSpan shape, absl::Span<const T> values) {
  std::string bytes(values.size() * ByteWidth(type), '\0');
  Store(type, values, bytes.data());
  return MakeConstant(type, shape, Buffer::Own(std::move(bytes)));
}

}  // namespace

bool HasPlainData(const Tensor& tensor) {
  if (!tensor.constant || tensor.sparsity || !tensor.is_static()) return false;
  const int width = ByteWidth(tensor.type);
  return width > 0 &&
         std::cmp_greater_equal(tensor.data.size(), ElementCount(tensor.shape) * width);
}

bool IsNumeric(Type type) {
  return WithStorageType(type, [](auto /*stored*/) {});
}

double LoadNumber(Type type, const char* data, int64_t index) {
  double value = 0;
  Load(type, data + index * ByteWidth(type), absl::MakeSpan(&value, 1));
  return value;
}

void StoreNumber(Type type, double value, char* data, int64_t index) {
  Store(type, absl::MakeConstSpan(&value, 1), data + index * ByteWidth(type));
}

void LoadNumbers(Type type, const char* data, int64_t first, absl::Span<double> values) {
  Load(type, data + first * ByteWidth(type), values);
}

void StoreNumbers(Type type, absl::Span<const double> values, char* data, int64_t first) {
  Store(type, values, data + first * ByteWidth(type));
}

std::optional<std::vector<int64_t>> ReadInts(const Tensor& tensor) {
  return IsInteger(tensor.type) ? Read<std::vector<int64_t>>(tensor) : std::nullopt;
}

std::optional<Dims> ReadDims(const Tensor& tensor) {
  if (!IsInteger(tensor.type) || ElementCount(tensor.shape) > kMaxDimsLength) return std::nullopt;
  return Read<Dims>(tensor);
}

std::optional<std::vector<double>> ReadNumbers(const Tensor& tensor) {
  return Read<std::vector<double>>(tensor);
}

struct Tensor::Reading {
  Buffer data;
  Type type;
  Extremes extremes;
};

std::optional<Extremes> ReadExtremes(const Tensor& tensor) {
  if (!HasPlainData(tensor) || !IsNumeric(tensor.type)) return std::nullopt;
  const Tensor::Reading* known = tensor.reading.get();
  if (known != nullptr && known->type == tensor.type &&
      known->data.place().data() == tensor.data.place().data() &&
      known->data.size() == tensor.data.size()) {
    return known->extremes;
  }
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  Extremes found = {kInfinity, -kInfinity};
  WithStorageType(tensor.type, [&, data = tensor.data.data()](auto stored) {
    Extremes own = found;
    for (int64_t i = 0, count = ElementCount(tensor.shape); i < count; ++i) {
      std::memcpy(&stored, data + i * sizeof stored, sizeof stored);
      // Few numbers are new ends, so this is quicker than a minimum and a maximum.
      if (const auto value = Convert<double>(stored); !(value >= own.least && value <= own.most))
        own = {std::min(own.least, value), std::max(own.most, value), own.nan || std::isnan(value)};
    }
    found = own;
  });
  if (found.least > found.most) found.least = found.most = 0;
  tensor.reading = std::make_shared<Tensor::Reading>(tensor.data, tensor.type, found);
  return found;
}

Tensor MakeConstant(Type type, DimSpan shape, Buffer data) {
  Tensor tensor{.type = type, .constant = true, .data = std::move(data)};
  tensor.set_shape(shape);
  return tensor;
}

Tensor MakeInts(Type type, DimSpan shape, absl::Span<const int64_t> values) {
  return Make(type, shape, values);
}

Tensor MakeNumbers(Type type, DimSpan shape, absl::Span<const double> values) {
  return Make(type, shape, values);
}

}  // namespace litefit::ir
