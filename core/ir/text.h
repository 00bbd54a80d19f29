#pragma once

// A text form of the IR, in which rewrites are tested. docs/ir.md has the grammar.
//
//   graph main(%ids: i32[1,?]) -> (%rows) {
//     %table = const f32[50,8]
//     %rows = GATHER(%table, %ids) {axis=0} : f32[1,?,8]
//   }

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/ir/model.h"

namespace litefit::ir {

// An error names the line. A constant with no values gets seeded ones.
absl::StatusOr<Model> Parse(absl::string_view text);

std::string Print(const Model& model);

}  // namespace litefit::ir
