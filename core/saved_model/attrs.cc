#include "core/saved_model/attrs.h"

#include <algorithm>
#include <string>

namespace litefit::saved_model {

const tf::AttrValue* FindAttr(const Attrs& attrs, absl::string_view name) {
  for (const tf::Attr& attr : attrs) {
    if (attr.name() == name) return &attr.value();
  }
  return nullptr;
}

tf::AttrValue* FindAttr(Attrs& attrs, absl::string_view name) {
  for (tf::Attr& attr : attrs) {
    if (attr.name() == name) return attr.mutable_value();
  }
  return nullptr;
}

const tf::AttrValue& GetAttr(const tf::Node& node, absl::string_view name) {
  const tf::AttrValue* value = FindAttr(node.attrs(), name);
  return value != nullptr ? *value : tf::AttrValue::default_instance();
}

tf::AttrValue& AddAttr(tf::Node& node, absl::string_view name) {
  tf::Attr& attr = *node.add_attrs();
  attr.set_name(std::string(name));
  return *attr.mutable_value();
}

void EraseAttrs(Attrs& attrs, std::initializer_list<absl::string_view> names) {
  const auto is_named = [&](const tf::Attr& attr) {
    return std::ranges::count(names, attr.name()) > 0;
  };
  attrs.erase(std::remove_if(attrs.begin(), attrs.end(), is_named), attrs.end());
}

std::vector<tf::FunctionName*> FunctionsOf(tf::Node& node) {
  std::vector<tf::FunctionName*> functions;
  for (tf::Attr& attr : *node.mutable_attrs()) {
    if (attr.value().has_function()) functions.push_back(attr.mutable_value()->mutable_function());
    for (int i = 0; i < attr.value().list().functions_size(); ++i) {
      functions.push_back(attr.mutable_value()->mutable_list()->mutable_functions(i));
    }
  }
  return functions;
}

}  // namespace litefit::saved_model
