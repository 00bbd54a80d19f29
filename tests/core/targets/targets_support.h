#pragma once

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/targets/target.h"
#include "tests/core/test_support.h"
#include "tests/text_ir/parse.h"

namespace litefit::targets {

inline const Target& Named(absl::string_view name) { return *FindTarget(name); }

inline const Target& MldriftTarget() { return Named("mldrift"); }
inline const Target& ClassicTarget() { return Named("classic"); }

inline const Target& NativeTarget() { return Named("mldrift-native"); }
inline const Target& WebTarget() { return Named("mldrift-web"); }
inline const Target& OpenGlTarget() { return Named("classic-opengl"); }
inline const Target& MetalTarget() { return Named("classic-metal"); }

// A model of one graph, whose output is %y.
inline ir::Model ModelOf(absl::string_view inputs, absl::string_view body) {
  return Unwrap(ir::Parse(absl::StrCat("graph main(", inputs, ") -> (%y) {", body, "}")));
}

// The ids of what Inspect finds in the main graph, in order and with spaces between.
inline std::string Inspected(const Target& target, const ir::Model& model,
                             const Settings& settings = {}) {
  std::vector<absl::string_view> ids;
  for (const ir::OpId op : model.graphs[0].Schedule()) {
    for (const Rule* rule : target.Inspect(model.graphs[0], op, settings)) ids.push_back(rule->id);
  }
  return absl::StrJoin(ids, " ");
}

inline std::string Ids(const Assessment& assessment) {
  return absl::StrJoin(assessment.findings, " ", [](std::string* out, const Finding& finding) {
    absl::StrAppend(out, finding.rule->id);
  });
}

}  // namespace litefit::targets
