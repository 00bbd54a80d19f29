#pragma once

#include <compare>
#include <cstdint>
#include <string>

#include "absl/strings/string_view.h"
#include "core/engine/rewrite.h"
#include "core/ir/model.h"
#include "core/ops/cost.h"
#include "litefit/v1/report.pb.h"

namespace litefit::engine {

using ops::Cost;

// The op of the input file that a change stems from.
struct Site {
  // As the input file numbers them; -1 for a change to the whole model.
  int graph = -1;
  int op = -1;

  auto operator<=>(const Site&) const = default;
};

// Collects what passes and rewrites did, grouped by name, as the report's entries.
class Journal {
 public:
  // `input` is the model as it was read, and must outlive the journal.
  explicit Journal(const ir::Model& input) : input_(&input) {}

  void Applied(const Label& label, Site site = {}, const Cost& cost = {},
               v1::Check check = v1::CHECK_SHAPES);
  // Adds a sentence to the entry of a rewrite that was applied.
  void Note(const Label& label, absl::string_view note);
  void Skipped(const Label& label, const absl::Status& decline, Site site = {},
               const Cost& cost = {});
  void Warn(absl::string_view warning);
  void InterfaceChanged(absl::string_view flag, absl::string_view name, absl::string_view before,
                        absl::string_view after, absl::string_view note = {});

  // How many times Applied and InterfaceChanged were called.
  int64_t changes() const { return changes_; }
  // For changes that were undone. What was skipped or warned of since stays.
  void ForgetChangesSince(const Journal& earlier);
  void ForgetSkipped();

  // A change was made that would not have been, had this been granted.
  void MadeDoWithout(Needs needs) { needs_of_changes_ |= needs; }
  // Of all that was skipped or made do, whether or not the report has room for it.
  Needs needs() const { return needs_of_skipped_ | needs_of_changes_; }

  // For the fields that a pass has to itself. Their text must be Printable.
  v1::Report& report() { return report_; }
  const v1::Report& report() const { return report_; }

 private:
  v1::AppliedRewrite& Entry(const Label& label);
  void AddSite(Site site, google::protobuf::RepeatedPtrField<v1::Site>& sites) const;

  const ir::Model* input_;
  v1::Report report_;
  int64_t changes_ = 0;
  Needs needs_of_skipped_ = 0;
  Needs needs_of_changes_ = 0;
};

}  // namespace litefit::engine
