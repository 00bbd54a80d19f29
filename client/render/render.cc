#include "client/render/render.h"

#include "absl/strings/str_replace.h"
#include "client/render/text_report.h"
#include "google/protobuf/util/json_util.h"

namespace litefit::render {
namespace {

std::string JsonReport(const v1::Report& report) {
  google::protobuf::util::JsonPrintOptions options;
  options.add_whitespace = true;
  options.always_print_primitive_fields = true;
  options.preserve_proto_field_names = true;
  std::string json;
  // Only Any fields and other well-known types can fail to convert, and a report has none.
  static_cast<void>(google::protobuf::util::MessageToJsonString(report, &json, options));
  return json;
}

std::string HtmlReport(const v1::Report& report) {
  return "<!doctype html>\n<meta charset=\"utf-8\">\n<title>litefit report</title>\n<pre>" +
         absl::StrReplaceAll(TextReport(report, {.verbose = true}),
                             {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}}) +
         "</pre>\n";
}

}  // namespace

std::string Render(const v1::Report& report, Format format, const Style& style) {
  if (format == Format::kJson) return JsonReport(report);
  if (format == Format::kHtml) return HtmlReport(report);
  return TextReport(report, style);
}

}  // namespace litefit::render
