#pragma once

#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "core/ops/ir_names.h"
#include "tests/core/test_support.h"
#include "tests/text_ir/parse.h"

namespace litefit::ops {

// A graph of one op. `inputs` are tensors parted by "; ", which `op` calls %a, %b and so on.
// `op` ends with its results, as in the text form.
inline Graph OneOp(absl::string_view inputs, absl::string_view op, int results = 1) {
  std::vector<std::string> parameters = absl::StrSplit(inputs, "; ", absl::SkipEmpty());
  for (size_t i = 0; i < parameters.size(); ++i) {
    parameters[i] = absl::StrCat("%", std::string(1, 'a' + i), ": ", parameters[i]);
  }
  std::vector<std::string> labels(results);
  for (int i = 0; i < results; ++i) labels[i] = absl::StrCat("%result", i);
  const std::string outputs = absl::StrJoin(labels, ", ");
  return Unwrap(ir::Parse(absl::StrCat("graph main(", absl::StrJoin(parameters, ", "), ") -> (",
                                       outputs, ") { ", outputs, " = ", op, " }")))
      .graphs[0];
}

}  // namespace litefit::ops
