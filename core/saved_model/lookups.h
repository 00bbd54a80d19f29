#pragma once

// A lookup in a constant table needs no resource. Unique numbers equal keys alike, so among the
// table's keys and then those that are asked for, the first with a key's number is its row:
//
//   numbers = Unique(Concat(keys, asked))
//   rows    = Gather(UnsortedSegmentMin(Range(Size(numbers)), numbers), numbers)[Size(keys):]
//   result  = Gather(Concat(values, [default]), Minimum(rows, Size(keys)))

#include "absl/status/status.h"
#include "core/saved_model/body.h"
#include "core/saved_model/load_time.h"

namespace litefit::saved_model {

// Makes node `id`, a LookupTableFind or a LookupTableSize, use `table`, whose values are in `body`.
absl::Status ReplaceLookup(int id, const LoadTime::Table& table, const tf::Node& maker,
                           bool in_function, Body& body);

}  // namespace litefit::saved_model
