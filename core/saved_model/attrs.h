#pragma once

#include <initializer_list>
#include <vector>

#include "absl/strings/string_view.h"
#include "core/base/tensorflow.pb.h"

namespace litefit::saved_model {

using Attrs = google::protobuf::RepeatedPtrField<tf::Attr>;

// Null if absent.
const tf::AttrValue* FindAttr(const Attrs& attrs, absl::string_view name);
tf::AttrValue* FindAttr(Attrs& attrs, absl::string_view name);

// An empty value if absent.
const tf::AttrValue& GetAttr(const tf::Node& node, absl::string_view name);

// `node` must not have it yet.
tf::AttrValue& AddAttr(tf::Node& node, absl::string_view name);

void EraseAttrs(Attrs& attrs, std::initializer_list<absl::string_view> names);

// The functions that the node's attributes name: a loop's body, say.
std::vector<tf::FunctionName*> FunctionsOf(tf::Node& node);

}  // namespace litefit::saved_model
