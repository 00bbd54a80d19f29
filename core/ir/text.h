#pragma once

// A text form of the IR. docs/ir.md has the grammar.
//
//   graph main(%ids: i32[1,?]) -> (%rows) {
//     %table = const f32[50,8]
//     %rows = GATHER(%table, %ids) {axis=0} : f32[1,?,8]
//   }

#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "core/ir/model.h"

namespace litefit::ir {

// Other names are quoted.
inline bool IsWordChar(char c) { return absl::ascii_isalnum(c) || absl::StrContains("_.+-", c); }

std::string Print(const Model& model);

}  // namespace litefit::ir
