#pragma once

// How the text and HTML reports spell a report's values. Nothing here escapes anything.

#include <cstdint>
#include <string>

#include "absl/strings/string_view.h"
#include "litefit/v1/report.pb.h"

namespace litefit::render {

// Such as "1,024".
std::string Number(int64_t number);

// Such as "1 op" or "2 ops".
std::string Counted(int64_t count, absl::string_view noun);

// Such as "GATHER" or "GATHER x3".
std::string Repeated(absl::string_view name, int64_t count);

// Such as "640 B" or "1.5 MB".
std::string Bytes(int64_t bytes);

// To two digits at most, such as "0.3 ms", "45 ms" or "1.2 s".
std::string Time(double seconds);

// Such as "42%". Only FULL is "100%", and only nothing is "0%".
std::string GpuShare(v1::Verdict verdict, double share);
inline std::string GpuShare(const v1::Assessment& assessment) {
  return GpuShare(assessment.verdict(), assessment.gpu_work_share());
}

// What a bad verdict means, or such as "2 CPU-GPU crossings of 1.5 MB", or nothing.
std::string Remark(const v1::Assessment& assessment);

// Such as "i64[1,4] -> i32[1,4]" or "added: f32[2]".
std::string Describe(const v1::InterfaceChange& change);

// `after` alone if the two are equal, else such as "5 -> 6".
std::string Change(absl::string_view before, absl::string_view after);

// Such as "FULL".
absl::string_view Name(v1::Verdict verdict);
// What the verdict means, in a few words.
absl::string_view Meaning(v1::Verdict verdict);
// What it means for the app, as a heading.
absl::string_view Consequence(v1::Severity severity);
// Such as "refused".
absl::string_view Name(v1::Severity severity);
absl::string_view Name(v1::Fidelity fidelity);
absl::string_view Name(v1::Check check);

// Such as "+2 ops, +1.5 MB moved", or "none".
std::string Describe(const v1::Cost& cost);

// Such as "f32[1,?,8]".
std::string TypeAndShape(const v1::TensorInfo& tensor);

// Such as "op 3", or "subgraph 1, op 3".
std::string Place(int subgraph, int op_index);

// Such as "const f32[50,8], i32[1,6] -> f32[1,6,8]".
std::string Operands(const v1::Occurrence& occurrence);

// Such as "5 ops, 640 kB". For a rewrite, what became of each.
std::string SizeSummary(const v1::Report& report);

// What the target makes of the last model in the report.
inline const v1::Assessment& Latest(const v1::TargetReport& target) {
  return target.has_after() ? target.after() : target.before();
}

}  // namespace litefit::render
