#pragma once

// One use of one rewrite, with no search.

#include "absl/functional/function_ref.h"
#include "core/engine/job.h"

namespace litefit::engine {

using Form = absl::FunctionRef<Candidate(const Node& node, Builder& b, const Request& request)>;

// Puts `form` in the op's place. With `check`, it is first compared with what it replaces, as
// `rewrite` says. After an error, the caller's transaction has edits to undo.
absl::StatusOr<v1::Check> Build(Graph& graph, OpId op, const Rewrite& rewrite, Form form,
                                const Request& request, bool check, Job& job);

// Builds, checks, scores and journals a change that a pass asks for, or journals why not. The loop
// repairs what it emits, and the round's guard judges the whole.
absl::Status Apply(Graph& graph, OpId op, const Label& label, Form form, Job& job);
// The same, if the rewrite takes such an op.
absl::Status Force(Graph& graph, OpId op, const Rewrite& rewrite, Job& job);

}  // namespace litefit::engine
