#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "core/base/text.h"
#include "core/tflite/reader_steps.h"

namespace litefit::tflite {
namespace {

constexpr absl::string_view kConvert = "convert it to .tflite first";
constexpr absl::string_view kUnpack = "unpack it and pass the .tflite file inside";

struct Magic {
  size_t offset;
  absl::string_view bytes;
  absl::string_view kind;
  absl::string_view advice;
};

constexpr Magic kMagics[] = {
    {0, "version https://git-lfs", "a Git LFS pointer", "fetch the model with 'git lfs pull'"},
    {0, "PK\x03\x04", "a zip archive with no model in it, as .keras and PyTorch files are",
     kConvert},
    {0, "PK\x05\x06", "an empty zip archive", "pass a .tflite file"},
    {0, "\x1f\x8b", "a gzip archive", kUnpack},
    {257, "ustar", "a tar archive", kUnpack},

    {0, "\x89HDF", "an HDF5 file, such as a Keras model", kConvert},
    {0, "GGUF", "a GGUF model", kConvert},
    {4, "ORTM", "an ONNX Runtime model", kConvert},
    {4, "ET1", "an ExecuTorch program", kConvert},
    {0, "\x80\x02", "a Python pickle, such as a PyTorch checkpoint", kConvert},
    // Protocol buffers have no magic, but these start with their first two fields.
    {0, "\x08\x01\x12", "the saved_model.pb of a TensorFlow SavedModel",
     "convert its folder to .tflite first, or pass the folder to 'litefit freeze'"},
};

// Field 1, a small IR version, then the tag of another field of ModelProto.
bool LooksLikeOnnx(absl::string_view file) {
  constexpr absl::string_view kNextTags = "\x12\x1a\x22\x28\x32\x3a\x42";
  return file.size() > 2 && file[0] == '\x08' && file[1] > 1 && file[1] < 32 &&
         kNextTags.find(file[2]) != absl::string_view::npos;
}

// Field 1, a node, whose own first field is its name.
bool LooksLikeGraphDef(absl::string_view file) {
  return file.size() > 4 && file[0] == '\n' &&
         (file[2] == '\n' || (file[1] & 0x80 && file[3] == '\n'));
}

bool IsText(absl::string_view start) {
  return std::ranges::all_of(start, [](unsigned char c) {
    return absl::ascii_isspace(c) || (c >= ' ' && c != 0x7f && c < 0xf8);
  });
}

std::string Seems(absl::string_view kind, absl::string_view advice) {
  return absl::StrCat("it seems to be ", kind, "; ", advice);
}

}  // namespace

std::string DescribeForeignFile(absl::string_view file) {
  if (file.empty()) return "the file is empty";
  for (const Magic& magic : kMagics) {
    if (absl::StartsWith(absl::ClippedSubstr(file, magic.offset), magic.bytes)) {
      return Seems(magic.kind, magic.advice);
    }
  }
  if (LooksLikeOnnx(file)) return Seems("an ONNX model", kConvert);
  const absl::string_view start = file.substr(0, 256);
  if (IsText(start)) {
    const absl::string_view text = absl::StripLeadingAsciiWhitespace(start);
    if (absl::StartsWith(text, "<")) return Seems("an HTML or XML page", "check the download");
    return absl::StrCat("it seems to be text, starting ", Quoted(text.substr(0, 40)));
  }
  if (absl::StartsWith(absl::ClippedSubstr(file, 8), "{\"")) {
    return Seems("a safetensors file", kConvert);
  }
  if (LooksLikeGraphDef(file)) return Seems("a TensorFlow GraphDef", kConvert);
  if (file.size() < 8)
    return absl::StrCat("it seems to be truncated: it has ", file.size(), " bytes");
  return absl::StrCat("it is of an unknown kind: bytes 4 to 7 are ", Quoted(file.substr(4, 4)),
                      " instead of 'TFL3'");
}

}  // namespace litefit::tflite
