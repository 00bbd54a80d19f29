#pragma once

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace litefit::saved_model {

using EntryVisitor =
    absl::FunctionRef<absl::Status(absl::string_view key, absl::string_view value)>;

// Visits each entry of a table in LevelDB's file format, without compression, as TensorFlow writes
// it. A damaged table is INVALID_ARGUMENT, with a clause on what is wrong. LevelDB's own reader
// trusts the sizes in the file, so it cannot be given an upload.
absl::Status ScanSortedTable(absl::string_view file, EntryVisitor visit);

}  // namespace litefit::saved_model
