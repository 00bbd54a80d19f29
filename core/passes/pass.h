#pragma once

// What a pass is written with. To add one, define its Pass, and give that its place in plan.cc.

#include "core/engine/pass.h"
#include "core/engine/transaction.h"
#include "core/ops/infer.h"
#include "core/ops/options.h"

namespace litefit::passes {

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
using ir::AnyOf;
using ir::Dims;
using ir::DimSpan;
using ir::Node;
using ir::OpCode;
using ir::Type;
using ir::Value;
using ir::Values;
using ops::Builder;
using ops::Cost;
using ops::CostOf;
using ops::CostSince;

}  // namespace litefit::passes
