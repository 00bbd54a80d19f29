#pragma once

#include <vector>

#include "core/base/buffer.h"
#include "litefit/v1/report.pb.h"

namespace litefit {

struct Outcome {
  v1::Report report;
  // May point into the input, which must outlive it.
  Pieces output;
  // In place of `output`, one for each of Report.results.
  std::vector<Pieces> outputs;
};

}  // namespace litefit
