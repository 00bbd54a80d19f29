#pragma once

#include "absl/status/status.h"
#include "server/admission.h"
#include "server/call_record.h"
#include "server/methods.h"
#include "server/stream.h"

namespace litefit::server {

// Runs once, on the thread of a call that turns out to be slow.
using OnSlow = void (*)();

// One streaming call from its header to its last piece: declare, admit, receive, work, reply. Notes
// what it learns in `record`. By the time it returns, the call holds no memory.
absl::Status ServeCall(
    const Method& method, const Limits& limits, Admission& admission, Stream& stream,
    CallRecord& record, OnSlow on_slow = [] {});

}  // namespace litefit::server
