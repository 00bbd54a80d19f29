#pragma once

// Reads the text form of the IR, in which tests write their models. docs/ir.md has the grammar.

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/ir/text.h"

namespace litefit::ir {

// An error names the line. A constant with no values gets seeded ones.
absl::StatusOr<Model> Parse(absl::string_view text);

}  // namespace litefit::ir
