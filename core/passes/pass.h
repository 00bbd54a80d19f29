#pragma once

// What a pass is written with. To add one, define its Pass, and give that its place in plan.cc.

#include <vector>

#include "core/base/status.h"
#include "core/engine/apply.h"
#include "core/engine/pass.h"
#include "core/engine/scoring.h"
#include "core/ir/edit.h"
#include "core/ir/names.h"
#include "core/ops/infer.h"
#include "core/ops/options.h"
#include "core/ops/parameters.h"
#include "core/ops/traits.h"
#include "core/targets/rules.h"
#include "litefit/v1/options.pb.h"

namespace litefit::passes {

namespace rules = targets::rules;
using enum engine::Need;
using engine::Decline;
using engine::Fidelity;
using engine::Job;
using engine::Journal;
using engine::Label;
using engine::Pass;
using engine::Request;
using engine::Site;
using engine::SiteOf;
using engine::Transaction;
using engine::Trigger;
using ops::Builder;
using ops::Cost;
using ops::CostOf;
using ops::CostSince;

// Drops those of `bodies` that no op runs any more. A runtime would still compile them.
void DropUnusedBodies(const std::vector<int>& bodies, ir::Model& model);

}  // namespace litefit::passes
