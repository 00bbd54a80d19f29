#pragma once

// What TensorFlow's ops do with variables and lookup tables.

#include <string>

#include "absl/strings/string_view.h"
#include "core/saved_model/program.h"

namespace litefit::saved_model {

// Whether the node makes a variable.
bool IsVariable(const tf::Node& node);
// One of TensorFlow 1 that has no handle: ordinary ops read it as it is.
bool IsReferenceVariable(const tf::Node& node);
// Whether it makes a table that is filled once.
bool IsStaticTable(const tf::Node& node);

// Whether the op reads through the handle that is its first input.
bool IsPlainRead(absl::string_view op);
// Whether, by its name, it changes the resource that it gets.
bool IsWrite(absl::string_view op);
// Whether it is TensorFlow 1 control flow whose outputs are its first input.
bool PassesHandleOn(const tf::Node& node);
// Whether `user` is known to leave `resource`, its input in `slot`, as it is.
bool OnlyReads(const tf::Node& user, int slot, const tf::Node& resource, const Program& program);

// For messages.
std::string DescribeOp(const tf::Node& node);

}  // namespace litefit::saved_model
