#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "core/engine/rewrite.h"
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

// A log of what passes and rewrites did. It only grows, until a Transaction takes its end back.
class Journal {
 public:
  using Writer = std::function<void(v1::Report&)>;
  struct Entry {
    // A detail is undone with the changes around it. A skip holds until the next round begins.
    enum Kind : uint8_t { kChange, kDetail, kSkip, kWarning, kNewRound } kind;
    Writer write;
    Needs needs = 0;
  };

  // `input` is the model as it was read, and must outlive the journal.
  explicit Journal(const ir::Model& input) : input_(&input) {}

  void Applied(const Label& label, Site site = {}, const Cost& cost = {},
               v1::Check check = v1::CHECK_SHAPES);
  // Adds a sentence to the entry of a rewrite that was applied.
  void Note(const Label& label, std::string note);
  void Skipped(const Label& label, const absl::Status& decline, Site site = {},
               const Cost& cost = {});
  void Warn(std::string warning, Entry::Kind kind = Entry::kWarning);
  void InterfaceChanged(absl::string_view flag, absl::string_view name, absl::string_view before,
                        absl::string_view after, absl::string_view note = {});
  // For the fields that a pass has to itself. Their text must be Printable.
  void Record(Writer write) { Add({Entry::kDetail, std::move(write)}); }
  // A change was made that would not have been, had this been granted.
  void MadeDoWithout(Needs needs) { Add({.kind = Entry::kDetail, .needs = needs}); }
  void BeginRound() { Add({Entry::kNewRound}); }

  // How many times Applied and InterfaceChanged were called.
  int64_t changes() const { return changes_; }
  // Of all that was skipped or made do, whether or not the report has room for it.
  Needs needs() const;
  // Grouped by name.
  v1::Report Report() const;

  size_t size() const { return entries_.size(); }
  void Add(Entry entry);
  // Removes the entries from `first` on, and gives them.
  std::vector<Entry> Cut(size_t first);

 private:
  std::vector<const Entry*> Current() const;

  const ir::Model* input_;
  std::vector<Entry> entries_;
  int64_t changes_ = 0;
};

}  // namespace litefit::engine
