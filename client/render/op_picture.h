#pragma once

#include "client/render/markup.h"
#include "litefit/v1/report.pb.h"

namespace litefit::render {

// The ops in order, coloured by where they run. They are named if `model` has a listing.
// `most_ops`, the count of the largest model on the page, sets one scale for all its pictures.
void DrawOps(const std::string& target, const v1::Assessment& assessment,
             const v1::ModelSummary& model, int most_ops, Markup& page);

// Explains the colours that the report's pictures use.
void DrawLegend(const v1::Report& report, Markup& page);

}  // namespace litefit::render
