#include "core/engine/journal.h"

#include <algorithm>

#include "absl/algorithm/container.h"
#include "core/base/text.h"

namespace litefit::engine {
namespace {

// However large the model, a report stays readable.
constexpr int kMaxSites = 8;
constexpr int kMaxNotes = 16;
constexpr int kMaxWarnings = 64;
constexpr int kMaxSkipped = 64;

v1::Fidelity ToProto(Fidelity fidelity) {
  switch (fidelity) {
    case Fidelity::kExact:
      return v1::FIDELITY_EXACT;
    case Fidelity::kRounding:
      return v1::FIDELITY_ROUNDING;
    case Fidelity::kLossy:
      return v1::FIDELITY_LOSSY;
  }
  return v1::FIDELITY_UNSPECIFIED;
}

void Add(const Cost& cost, v1::Cost& total) {
  total.set_bytes_moved(total.bytes_moved() + cost.bytes_moved);
  total.set_multiply_adds(total.multiply_adds() + cost.multiply_adds);
  total.set_constant_bytes(total.constant_bytes() + cost.constant_bytes);
  total.set_ops(total.ops() + static_cast<int32_t>(cost.ops));
}

void AddOnce(absl::string_view text, int most,
             google::protobuf::RepeatedPtrField<std::string>& list) {
  std::string printable = Printable(text);
  if (list.size() < most && !absl::c_linear_search(list, printable)) list.Add(std::move(printable));
}

}  // namespace

v1::AppliedRewrite& Journal::Entry(const Label& label) {
  for (v1::AppliedRewrite& entry : *report_.mutable_rewrites()) {
    if (entry.name() == label.name) return entry;
  }
  v1::AppliedRewrite& entry = *report_.add_rewrites();
  entry.set_name(std::string(label.name));
  entry.set_summary(std::string(label.summary));
  entry.set_fidelity(ToProto(label.fidelity));
  return entry;
}

void Journal::AddSite(Site site, google::protobuf::RepeatedPtrField<v1::Site>& sites) const {
  if (sites.size() >= kMaxSites || site.graph < 0 || site.graph >= std::ssize(input_->graphs)) {
    return;
  }
  const Graph& graph = input_->graphs[site.graph];
  const auto is_listed = [site](const v1::Site& listed) {
    return listed.subgraph() == site.graph && listed.op_index() == site.op;
  };
  if (site.op < 0 || site.op >= graph.op_id_limit() || absl::c_any_of(sites, is_listed)) return;
  const Node node(graph, site.op);
  v1::Site& entry = *sites.Add();
  entry.set_subgraph(site.graph);
  entry.set_op_index(site.op);
  entry.set_op(DisplayName(node.op()));
  entry.set_tensor(BoundedName(node.output().tensor().name));
}

void Journal::Applied(const Label& label, Site site, const Cost& cost, v1::Check check) {
  ++changes_;
  v1::AppliedRewrite& entry = Entry(label);
  entry.set_check(entry.count() == 0 ? check : std::min(entry.check(), check));
  entry.set_count(entry.count() + 1);
  entry.set_fidelity(std::max(entry.fidelity(), ToProto(label.fidelity)));
  AddSite(site, *entry.mutable_sites());
  Add(cost, *entry.mutable_cost());
}

void Journal::Note(const Label& label, absl::string_view note) {
  AddOnce(note, kMaxNotes, *Entry(label).mutable_notes());
}

void Journal::Skipped(const Label& label, const absl::Status& decline, Site site,
                      const Cost& cost) {
  needs_of_skipped_ |= NeedsOf(decline);
  const std::string printable = Printable(decline.message());
  auto& entries = *report_.mutable_skipped_rewrites();
  const auto found = absl::c_find_if(entries, [&](const v1::SkippedRewrite& entry) {
    return entry.name() == label.name && entry.reason() == printable;
  });
  if (found == entries.end() && entries.size() >= kMaxSkipped) return;
  v1::SkippedRewrite& entry = found != entries.end() ? *found : *entries.Add();
  entry.set_name(std::string(label.name));
  entry.set_reason(printable);
  entry.set_count(entry.count() + 1);
  AddSite(site, *entry.mutable_sites());
  Add(cost, *entry.mutable_cost());
}

void Journal::Warn(absl::string_view warning) {
  AddOnce(warning, kMaxWarnings, *report_.mutable_warnings());
}

void Journal::InterfaceChanged(absl::string_view flag, absl::string_view name,
                               absl::string_view before, absl::string_view after,
                               absl::string_view note) {
  ++changes_;
  v1::InterfaceChange& change = *report_.add_interface_changes();
  change.set_flag(std::string(flag));
  change.set_name(BoundedName(name));
  change.set_before(Printable(before));
  change.set_after(Printable(after));
  change.set_note(Printable(note));
}

void Journal::ForgetChangesSince(const Journal& earlier) {
  v1::Report later = std::exchange(report_, earlier.report_);
  report_.mutable_skipped_rewrites()->Swap(later.mutable_skipped_rewrites());
  report_.mutable_warnings()->Swap(later.mutable_warnings());
  changes_ = earlier.changes_;
  needs_of_changes_ = earlier.needs_of_changes_;
}

void Journal::ForgetSkipped() {
  report_.clear_skipped_rewrites();
  needs_of_skipped_ = 0;
}

}  // namespace litefit::engine
