// What the rewrites and the rules declare of one another.

#include "core/rewrites/catalogue.h"

#include <set>

#include "core/passes/plan.h"
#include "gtest/gtest.h"

namespace litefit::rewrites {
namespace {

TEST(Catalogue, EachRepairSaysWhatItAnswers) {
  for (const Rewrite* rewrite : LoopRewrites()) {
    const bool is_for_any =
        rewrite->role() == Role::kCleanUp || rewrite->role() == Role::kLastResort;
    EXPECT_EQ(rewrite->purpose.rules.empty(), is_for_any) << rewrite->label.name;
  }
}

TEST(Catalogue, EachHazardHasARepairOrIsMarkedAsHavingNone) {
  std::set<const targets::Rule*> answered;
  for (const Rewrite* rewrite : LoopRewrites())
    answered.insert(rewrite->purpose.rules.begin(), rewrite->purpose.rules.end());
  for (const engine::Pass* pass : passes::StandardPlan().before_loop)
    answered.insert(pass->answers.begin(), pass->answers.end());
  for (const targets::Rule* rule : rules::kAll)
    EXPECT_EQ(rule->Is(targets::Rule::kNoRepair), IsHazard(rule) && !answered.contains(rule))
        << rule->id;
}

}  // namespace
}  // namespace litefit::rewrites
