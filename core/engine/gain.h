#pragma once

// Which of two states of a model is the better one.

#include <vector>

#include "core/engine/score.h"
#include "core/targets/target.h"

namespace litefit::engine {

// One per chosen target.
using Assessments = std::vector<targets::Assessment>;

// Of the warnings, only those about wrong values count.
Findings CountFindings(const targets::Assessment& assessment);

// Whether some target has fewer ops that fail or go wrong, or may do so in fp16.
bool Mends(const Assessments& before, const Assessments& after);

// The estimated times of the targets without their hand-offs, added up.
double SecondsOf(const Assessments& assessments);

// Whether the targets take less time, and fewer kernels or a hundredth less.
bool IsSaving(const Assessments& before, const Assessments& after);

// By more than the estimate may err.
bool IsClearlyFaster(const Assessments& one, const Assessments& other);

// Whether `offer` has fewer hazards than `best` or, with as many, is faster. Of two that are about
// as fast, the one with less on the CPU is better, unless a later target gains and another only
// gets slower.
bool IsBetterBuy(const Assessments& offer, const Assessments& best);

// Whether for some target the verdict is better, the CPU has less to do, there are fewer
// findings, or the same ops take fewer kernels.
bool IsGain(const Assessments& before, const Assessments& after);

}  // namespace litefit::engine
