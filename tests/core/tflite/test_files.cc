#include "tests/core/tflite/test_files.h"

#include <deque>
#include <stdexcept>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "core/tflite/reader.h"
#include "core/tflite/writer.h"
#include "flatbuffers/idl.h"
#include "flatbuffers/util.h"
#include "tests/core/test_support.h"

namespace litefit::tflite {
namespace {

std::string SchemaText(const std::string& name) {
  std::string text;
  flatbuffers::LoadFile((LITEFIT_SOURCE_DIR "/core/tflite/" + name).c_str(), false, &text);
  for (size_t at = 0; (at = text.find("\ntable ", at + 1)) != std::string::npos;) {
    text.insert(text.find('}', at), "future: string;");
  }
  return text;
}

std::string FutureSchema() {
  return absl::StrCat(
      absl::StrReplaceAll(SchemaText("options.fbs"),
                          {{"include \"model.fbs\";", ""},
                           {"root_type Model;", "table Future { tensor: int; }"},
                           {"= 126,", "= 126, FUTURE: Future = 200,"}}),
      absl::StrReplaceAll(
          SchemaText("model.fbs"),
          {{"options_type: ubyte; options: AnyTable;", "options: Options;"},
           {"more_options_type: ubyte; more_options: AnyTable;", "more_options: MoreOptions;"}}));
}

flatbuffers::Parser& GetParser() {
  static auto* const kParser = [] {
    flatbuffers::IDLOptions options;
    options.lang_to_generate = flatbuffers::IDLOptions::kCpp;
    options.indent_step = -1;
    options.no_warnings = true;
    auto* parser = new flatbuffers::Parser(options);
    if (!parser->Parse(FutureSchema().c_str())) throw std::runtime_error(parser->error_);
    return parser;
  }();
  return *kParser;
}

const std::string& Keep(std::string bytes) {
  static auto* const kFiles = new std::deque<std::string>();
  return kFiles->emplace_back(std::move(bytes));
}

}  // namespace

const std::string& FileOf(absl::string_view fields) {
  flatbuffers::Parser& parser = GetParser();
  if (!parser.ParseJson(absl::StrCat("{version: 3, ", fields, "}").c_str())) {
    throw std::runtime_error(parser.error_);
  }
  return Keep({reinterpret_cast<const char*>(parser.builder_.GetBufferPointer()),
               parser.builder_.GetSize()});
}

const std::string& FileWithOp(absl::string_view code, absl::string_view op,
                              absl::string_view tensors, absl::string_view more) {
  return FileOf(absl::StrCat("operator_codes: [{", code, "}], subgraphs: [{tensors: [", tensors,
                             "], inputs: [0], outputs: [1], operators: [{", op, "}]}], ", more));
}

std::string JsonOf(const std::string& file) {
  std::string json;
  flatbuffers::GenerateText(GetParser(), file.data(), &json);
  return absl::StrReplaceAll(json, {{": ", ":"}, {", ", ","}});
}

absl::StatusOr<ir::Model> ReadFile(absl::string_view file) {
  Monitor monitor;
  return Read(Buffer::Borrow(file), monitor);
}

const std::string& Saved(const ir::Model& model) { return Keep(Join(Unwrap(Write(model)).pieces)); }

const std::string& Resaved(absl::string_view file) { return Saved(Unwrap(ReadFile(file))); }

}  // namespace litefit::tflite
