#pragma once

#include <string>

#include "absl/strings/string_view.h"

namespace litefit::tflite {

// No more of a file is looked at.
inline constexpr size_t kSniffedBytes = 512;

// What a file that lacks the .tflite identifier seems to be, and what to do about it: a clause such
// as "it seems to be an ONNX model; convert it to .tflite first".
std::string DescribeForeignFile(absl::string_view file);

}  // namespace litefit::tflite
