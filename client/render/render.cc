#include "client/render/render.h"

#include "client/render/html_report.h"
#include "client/render/node_data.h"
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

v1::Report WithoutListings(v1::Report report) {
  if (report.has_input()) report.mutable_input()->clear_listing();
  if (report.has_output()) report.mutable_output()->clear_listing();
  for (v1::Part& part : *report.mutable_parts())
    *part.mutable_report() = WithoutListings(std::move(*part.mutable_report()));
  return report;
}

}  // namespace

std::string Render(const v1::Report& report, Format format, const Style& style) {
  if (format == Format::kJson) {
    return style.verbose ? JsonReport(report) : JsonReport(WithoutListings(report));
  }
  if (format == Format::kHtml) return HtmlReport(report, style);
  if (format == Format::kNodeData) return NodeData(report);
  return TextReport(report, style);
}

}  // namespace litefit::render
