#pragma once

// LiteRT-LM picks a model's context and prefill lengths when it loads it. The file holds a prime
// for each, and the loader patches its multiples: in every shape, and in one operand of a few ops.
// Here such a size is dynamic, so no rewrite counts on it.

#include "core/ir/names.h"

namespace litefit::containers {

// Tells each graph of the placeholders, and marks them in its tensors.
void FindPlaceholders(ir::Model& model);

bool IsPlaceholderSize(const Graph& graph, int64_t size);

// Makes the sizes of a computed tensor that are placeholders dynamic, or numbers again.
void MarkPlaceholders(const Graph& graph, Tensor& tensor);
void UnmarkPlaceholders(Tensor& tensor);

// Whether the loader's patch leaves the op right: what varies with a placeholder is a multiple of
// one, and nothing else is. `is_original` says that its patched operand may stem from the file.
bool FollowsPlaceholders(const Graph& graph, const Op& op, bool is_original);

// Whether the tensor is a constant that the loader would cut short, or a list that it may patch.
bool DependsOnPlaceholder(const Graph& graph, const Tensor& tensor);

// Whether the op reads such a constant, apart from the operand that is patched for it.
bool ReadsPlaceholderAsData(const Graph& graph, const Op& op);

}  // namespace litefit::containers
