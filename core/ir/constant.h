#pragma once

// Reading and making constants.

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/types/span.h"
#include "core/ir/tensor.h"

namespace litefit::ir {

// Whether `data` holds every element, densely and in whole bytes.
bool HasPlainData(const Tensor& tensor);

// Whether LoadNumber and StoreNumber take the type: bool, whole-byte integers, f16, f32 and f64.
bool IsNumeric(Type type);

// The stored number, with no scale applied. Integers above 2^53 are rounded.
double LoadNumber(Type type, const char* data, int64_t index);

// Rounds to a float type; truncates and saturates to an integer type.
void StoreNumber(Type type, double value, char* data, int64_t index);

// The same for a run of numbers.
void LoadNumbers(Type type, const char* data, int64_t first, absl::Span<double> values);
void StoreNumbers(Type type, absl::Span<const double> values, char* data, int64_t first);

// Nothing unless the tensor has plain data of an integer type.
std::optional<std::vector<int64_t>> ReadInts(const Tensor& tensor);

// The same, for axes, sizes and other short lists. Nothing for more than 64 elements.
std::optional<Dims> ReadDims(const Tensor& tensor);

// The stored numbers. Nothing unless the tensor has plain data of a numeric type.
std::optional<std::vector<double>> ReadNumbers(const Tensor& tensor);

// Nothing unless the tensor has plain data of a numeric type. The tensor remembers the answer.
std::optional<Extremes> ReadExtremes(const Tensor& tensor);

// Each takes one value per element of the static `shape`.
Tensor MakeConstant(Type type, DimSpan shape, Buffer data);
Tensor MakeInts(Type type, DimSpan shape, absl::Span<const int64_t> values);
Tensor MakeNumbers(Type type, DimSpan shape, absl::Span<const double> values);

}  // namespace litefit::ir
