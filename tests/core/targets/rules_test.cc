// Each rule on the smallest graph that breaks it, beside the repair that the rule names.

#include "core/targets/rules.h"

#include <gmock/gmock.h>

#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "core/analysis/bounds.h"
#include "tests/core/targets/targets_support.h"
#include "tests/text_ir/parse.h"

namespace litefit::targets {
namespace {

struct Example {
  absl::string_view inputs;
  absl::string_view body;
  // The ids that each target finds.
  absl::string_view mldrift;
  absl::string_view classic;
};

// clang-format off
constexpr Example kExamples[] = {
    // Acceptance.
    {"%x: f32[1,8]", "%y = ABS(%x) opaque : f32[1,8]", "unknown-op", "unknown-op"},
    {"%x: f32[1,8]", "%y = BUILTIN_900(%x) opaque : f32[1,8]", "unknown-op", "unknown-op"},
    {"%x: f32[1,8]", "%y = SQUEEZE(%x) : f32[8]", "unsupported-op", "unsupported-op"},
    {"%x: f32[1,8]", "%y = SUB.v3(%x, f32[]) : f32[1,8]", "op-version", "op-version"},
    {"%x: f32[1,1,1,2,8]", "%y = ABS(%x) : f32[1,1,1,2,8]", "rank-above-4", "rank-above-4"},
    {"%x: i64[8]", "%y = CAST(%x) : i32[8]", "int64-tensor", "int64-tensor"},
    {"%x: i32[1,8]", "%y = RESHAPE(%x, i32[1] [8]) : i32[8]", "", "tensor-type"},
    {"", "%v = VAR_HANDLE() : resource[] %y = READ_VARIABLE(%v) : f32[8]",
     "resource-variable resource-variable", "resource-variable resource-variable"},
    {"%x: i8[1,2] quant([0.5,0.1], [0,0], axis=1)", "%y = DEQUANTIZE(%x) : f32[1,2]",
     "per-channel-activation", "unscaled-int8"},
    {"", "%y = ADD(f32[1,8], f32[1,8]) : f32[1,8]", "constant-operands", "constant-data"},
    {"%x: f32[1,4,8], %b: i32[3]", "%y = SLICE(%x, %b, i32[3] [1,2,8]) : f32[1,2,8]",
     "runtime-parameter", "tensor-type"},
    {"%x: f32[4,8]", "%y = PAD(%x, i32[2,2] [0,0,1,1]) : f32[4,10]", "operand-rank", "operand-rank"},
    {"%x: i32[3,6]", "%y = ONE_HOT(%x, i32[] 9, f32[] 1, f32[] 0) {axis=-1} : f32[3,6,9]",
     "operand-shape", "operand-shape"},
    {"%x: f32[1,8]", "%y = SOFTMAX(%x) {beta=2.0} : f32[1,8]", "op-option", "op-option"},
    {"%x: f32[1,8]", "%y = SUB(%x, %x) : f32[1,8]", "same-operand-twice", "repeated-operand"},
    {"%x: f32[1,8]", "%b = LESS(%x, f32[]) : bool[1,8] %y = CAST(%b) : f32[1,8]", "", "bool-consumers"},
    {"%x: f32[1,8]", "%y = FLOOR(%x) : f32[1,8]", "", "missing-kernel"},

    // Loading.
    {"%x: f32[1,8], %s: i32[2]", "%y = RESHAPE(%x, %s) : f32[?,?]",
     "dynamic-tensor runtime-parameter", "dynamic-tensor tensor-type"},
    {"%x: f32[?,8]", "%s = SHAPE(%x) : i32[2] %y = FILL(%s, f32[]) : f32[?,8]",
     "unsupported-op unsupported-op", "unsupported-op unsupported-op"},
    {"%x: f32[1,8]", "%y = DIV.v3(%x, f32[]) : f32[1,8]", "unknown-op-version op-version", "unknown-op-version op-version"},
    {"%x: f32[1,8]", R"(%y = CUSTOM "FlexErf"(%x) : f32[1,8])",
     "unresolved-custom-op unsupported-op", "unsupported-op"},
    {"%x: f32[1,8]", "%s = variable f32[1,8] %y = SVDF(%x, %s) : f32[1,8]",
     "variable-tensor unsupported-op", "unsupported-op"},
    {"%x: variant[]", "%y = ZEROS_LIKE(%x) : variant[]", "variant-tensor unsupported-op", "unsupported-op"},
    {"%x: f32[1,8]", "%y = RESHAPE(%x, i64[1] [8]) : f32[8]", "reshape-int64-shape", "reshape-int64-shape"},
    {"%x: f16[1,8]", "%y = SQRT(%x) : f16[1,8]", "float16-kernel", "float16-kernel"},
    {"%x: f32[1,1,1,8]", "%y = CONCATENATION(%x, f32[1,1,1,0] []) {axis=3} : f32[1,1,1,8]", "empty-tensor", ""},
    {"%x: f32[0,8]", "%y = ABS(%x) : f32[0,8]", "empty-tensor", "empty-tensor"},

    // Gathers.
    {"%i: i32[1,6]", "%y = GATHER(f32[50,8], %i) : f32[1,6,8]", "gather-indices-rank", "gather-indices-rank"},
    {"%i: i32[6]", "%y = GATHER(f32[50,8], %i) : f32[6,8]", "", "gather-constant-table"},
    {"%i: i32[6]", "%y = GATHER.v2(f32[50,8], %i) : f32[6,8]", "", "gather-table-on-cpu"},
    {"%i: i32[6]", "%t = CONCATENATION(f32[1,1,25,8], f32[1,1,25,8]) {axis=2} : f32[1,1,50,8]"
                   "%y = GATHER(%t, %i) {axis=2} : f32[1,1,6,8]", "", ""},
    {"%i: i32[6]", "%t = DEQUANTIZE.v3(f16[50,8]) : f32[50,8] %y = GATHER(%t, %i) : f32[6,8]",
     "gather-float16-table", "gather-constant-table"},
    {"%i: i32[6]", "%t = DEQUANTIZE.v2(i8[50,8] quant(0.1, 0)) : f32[50,8] %y = GATHER(%t, %i) : f32[6,8]",
     "constant-rank", "constant-rank"},
    {"%i: i32[6]", "%t = DEQUANTIZE.v2(i8[1,1,50,8] quant(0.1, 0)) : f32[1,1,50,8]"
                   "%y = GATHER(%t, %i) {axis=2} : f32[1,1,6,8]", "", ""},
    {"%x: f32[9,8]", "%y = GATHER(%x, i32[2] [4,1]) : f32[2,8]", "gather-constant-indices", ""},
    {"%x: f32[9,8]", "%i = CONCATENATION(i32[2] [4,1]) : i32[2] %y = GATHER(%x, %i) : f32[2,8]",
     "", "constant-rank"},
    {"%x: f32[4,9], %i: i32[4]", "%y = GATHER(%x, %i) {axis=1, batch_dims=1} : f32[4]",
     "gather-batch-dims", "gather-batch-dims"},
    {"%x: f32[4,9], %i: i32[6]", "%y = GATHER(%x, %i) {axis=-1} : f32[4,6]", "", "gather-last-axis"},
    {"%x: f32[4,9], %i: i32[8]", "%y = GATHER(%x, %i) {axis=-1} : f32[4,8]", "", ""},
    {"%i: i32[6]", "%y = EMBEDDING_LOOKUP(%i, f32[50,2,4]) : f32[6,2,4]", "lookup-operands", "unsupported-op"},
    {"%i: i32[6], %t: f32[50,8]", "%y = EMBEDDING_LOOKUP(%i, %t) : f32[6,8]", "lookup-table", "unsupported-op"},
    {"%i: i32[1,6]", "%y = ONE_HOT(%i, i32[] 9, f32[] 1, f32[] 0) {axis=-1} : f32[1,6,9]", "", "one-hot-indices"},
    {"%i: i32[6]", "%h = ONE_HOT(%i, i32[] 2, f32[] 1, f32[] 0) {axis=-1} : f32[6,2]"
                   R"(%y = FULLY_CONNECTED(%h, f32[1,2] "\x00\x00\x00\x00\x00\x00\x80\x7f", _) : f32[6,1])",
     "one-hot-non-finite", "one-hot-non-finite"},
    {"%x: f32[2050,8], %f: f32[4]", "%i = CAST(%f) : i32[4] %y = GATHER(%x, %i) : f32[4,8]", "fp16-index", "fp16-index"},
    {"%x: f32[2049,8], %f: f32[4]", "%i = CAST(%f) : i32[4] %y = GATHER(%x, %i) : f32[4,8]", "", ""},

    // Broadcasts.
    {"%a: f32[1,20,8], %b: f32[20,8]", "%y = ADD(%a, %b) : f32[1,20,8]", "", "unequal-ranks"},
    {"%a: f32[1,20,8], %b: f32[20,8]", "%y = SUB(%a, %b) : f32[1,20,8]", "", "broadcast-batch"},
    {"%a: f32[1,20,8], %b: f32[20,8]", "%y = SUB(%b, %a) : f32[1,20,8]", "", "broadcast-layout"},
    {"%a: f32[1,20,8], %b: f32[]", "%y = MUL(%a, %b) : f32[1,20,8]", "unequal-ranks", "scalar-tensor"},
    {"%x: f32[20,8]", "%y = ADD(%x, f32[20,8]) : f32[20,8]", "broadcast-layout", "broadcast-layout"},
    {"%x: f32[20,8]", "%y = ADD(%x, f32[8]) : f32[20,8]", "", ""},
    {"%x: f32[1,1,20,8]", "%y = ADD(%x, f32[1,1,20,8]) : f32[1,1,20,8]", "", ""},
    {"%x: f32[1,2,3,8]", "%y = MUL(%x, f32[4,2,3,8]) : f32[4,2,3,8]", "broadcast-constant-batch", "constant-rank"},
    {"%x: f32[1,20,1]", "%y = ADD(%x, f32[8]) : f32[1,20,8]", "", "add-expands-first-operand"},
    {"%x: i32[3,5]", "%y = SUB(i32[3,5], %x) : i32[3,5]", "integer-constant-first", "tensor-type"},
    {"%a: i8[1,4,8] quant(0.1, 0), %b: i8[8] quant(0.1, 0)", "%y = ADD.v2(%a, %b) : i8[1,4,8] quant(0.2, 0)",
     "quantized-unequal-ranks", "broadcast-batch"},
    {"%c: bool[6,8], %x: f32[1,6,8]", "%y = SELECT_V2(%c, %x, f32[]) : f32[1,6,8]",
     "select-condition-rank", "select-condition-rank"},

    // Products and reductions.
    {"%a: f32[3,6,8], %b: f32[1,8,5]", "%y = BATCH_MATMUL(%a, %b) : f32[3,6,5]", "matmul-broadcast", "matmul-broadcast"},
    {"%a: f32[1,6,8], %b: f32[1,5,8]", "%y = BATCH_MATMUL(%a, %b) {adj_y=true} : f32[1,6,5]", "", "matmul-adjoint"},
    {"%x: f32[1,6,8]", "%y = FULLY_CONNECTED(%x, f32[5,8], _) : f32[6,5]", "", "fully-connected-reshapes"},
    {"%x: f32[1,8], %b: f32[5]", "%y = FULLY_CONNECTED(%x, f32[5,8], %b) : f32[1,5]", "runtime-weights", "runtime-weights"},
    {"%x: f32[9,1]", "%y = FULLY_CONNECTED(%x, f32[32769,1], _) : f32[9,32769]", "weights-too-wide", ""},
    {"%x: f32[8]", "%y = SOFTMAX(%x) {beta=1.0} : f32[8]", "last-axis-misplaced", "last-axis-misplaced"},
    {"%x: f32[1,6,8]", "%y = CUMSUM(%x, i32[] 1) {exclusive=true} : f32[1,6,8]", "cumsum-options", "cumsum-options cumsum-in-fp16"},
    {"%x: f32[10,5]", "%y = MEAN(%x, i32[] 0) : f32[5]", "", "mean-layout"},
    {"%x: f32[1,10,5]", "%y = MEAN(%x, i32[] 1) : f32[1,5]", "", ""},

    {"%x: f32[1,8], %w: f32[5,8]", "%y = FULLY_CONNECTED(%x, %w, f32[5]) : f32[1,5]", "bias-dropped", ""},
    {"%x: f32[1,5,5,6]", "%y = CONV_2D(%x, f32[8,1,1,3], f32[8]) {stride_h=1, stride_w=1} : f32[1,5,5,8]",
     "grouped-convolution", ""},
    {"%x: f32[1,5,5,4], %w: f32[1,1,1,8]",
     "%y = DEPTHWISE_CONV_2D(%x, %w, f32[8]) {stride_h=1, stride_w=1, depth_multiplier=2} : f32[1,5,5,8]",
     "depthwise-multiplier", "runtime-weights"},
    {"%x: f32[1,3,4,2]", "%y = TRANSPOSE_CONV(i32[4] [1,6,8,5], f32[5,3,3,2], %x) {stride_h=2, stride_w=2} : f32[1,6,8,5]",
     "transpose-conv-padding", "transpose-conv-padding"},
    {"%x: f32[1,2,4,2]", "%y = TRANSPOSE_CONV(i32[4] [1,4,8,5], f32[5,3,3,2], %x) {stride_h=2, stride_w=2} : f32[1,4,8,5]", "", ""},
    {"%x: f32[2,3,3,4]", "%y = PRELU(%x, f32[3,3,4]) : f32[2,3,3,4]", "prelu-batch", "prelu-batch"},
    {"%a: f32[1,3,8], %b: f32[1,3,8]", "%s = ADD(%a, %b) : f32[1,3,8] %y = REDUCE_MAX(%s, i32[] 1) : f32[1,8]",
     "add-fused-into-reduction", ""},
    {"%x: f32[4,7]", "%y = ARG_MAX(%x, i32[] -1) {output_type=2} : i32[4]", "arg-max-padding", "unsupported-op"},
    {"%x: f32[4,7,1]", "%y = ARG_MAX(%x, i32[] 1) {output_type=2} : i32[4,1]", "", "unsupported-op"},
    {"%x: f32[1,3]", "%y, %i = TOPK_V2(%x, i32[] 1) : f32[1,1], i32[1,1]", "top-k-short-axis", "unsupported-op"},
    {"%x: f32[1,50]", "%y, %i = TOPK_V2(%x, i32[] 5) : f32[1,5], i32[1,5]", "top-k-tail", "unsupported-op"},
    {"%x: f32[1,1001]", "%y, %i = TOPK_V2(%x, i32[] 5) : f32[1,5], i32[1,5]", "top-k-tail", "unsupported-op"},
    {"%x: f32[1,52]", "%y, %i = TOPK_V2(%x, i32[] 5) : f32[1,5], i32[1,5]", "", "unsupported-op"},
    {"%x: f32[4,3]", "%d = DIV(%x, f32[3]) : f32[4,3] %y = FULLY_CONNECTED(%d, f32[5,3], _) : f32[4,5]",
     "spare-channels-nan", "spare-channels-nan"},
    {"%x: f32[4,3]", "%d = DIV(%x, f32[]) : f32[4,3] %y = FULLY_CONNECTED(%d, f32[5,3], _) : f32[4,5]", "", ""},

    // Moving data.
    {"%x: f32[1,4,8]", "%r = RESHAPE(%x, i32[3] [1,4,8]) : f32[1,4,8] %y = MUL(%x, %r) : f32[1,4,8]",
     "", "repeated-operand"},
    {"%x: f32[1,1,2,3]", "%e = EXP(%x) : f32[1,1,2,3] %y = CONCATENATION(%e, f32[1,1,2,1] [0,0]) {axis=3} : f32[1,1,2,4]",
     "spare-channels-padded", "spare-channels-padded"},
    {"%x: f32[1,5,6]", "%e = EXP(%x) : f32[1,5,6] %y = PAD(%e, i32[3,2] [0,0,0,0,0,2]) : f32[1,5,8]",
     "spare-channels-padded", "spare-channels-padded"},
    {"%x: f32[1,5,6]", "%e = ABS(%x) : f32[1,5,6] %y = PAD(%e, i32[3,2] [0,0,0,0,0,2]) : f32[1,5,8]",
     "", "spare-channels-padded"},
    {"%a: i16[1,8] quant(0.1, 0), %b: i16[1,8] quant(0.1, 0)", "%y = MUL(%a, %b) : i16[1,8] quant(0.1, 0)",
     "int16-as-integers", "tensor-type"},
    
{"%x: i32[1,5,7]", "%y = PAD(%x, i32[3,2] [0,0,2,1,0,0]) : i32[1,8,7]", "integer-pad", "tensor-type"},
    {"%x: f32[1,2,2,4]", "%p = PAD(%x, i32[4,2] [0,0,1,1,1,1,0,0]) : f32[1,4,4,4]"
                         "%y = MAX_POOL_2D(%p) {padding=1, filter_height=4, filter_width=4} : f32[1,1,1,4]",
     "pad-merged", "pad-merged"},
    {"%x: f32[1,2,2,4]", "%r = RELU(%x) : f32[1,2,2,4] %p = PAD(%r, i32[4,2] [0,0,1,1,1,1,0,0]) : f32[1,4,4,4]"
                         "%y = MAX_POOL_2D(%p) {padding=1, filter_height=4, filter_width=4} : f32[1,1,1,4]", "", ""},
    {"%x: f32[2,2,2,1]", "%y = SPACE_TO_DEPTH(%x) {block_size=2} : f32[2,1,1,4]", "blocks-batch", "miscopied-tensor"},
    {"%x: f32[5,5], %u: f32[2,5], %s: i32[2]", "%y = DYNAMIC_UPDATE_SLICE(%x, %u, %s) : f32[5,5]",
     "update-slice-layout update-slice-negative", "unsupported-op"},
    {"%x: f32[1,1,5,4], %u: f32[1,1,2,4], %s: i32[4]", "%y = DYNAMIC_UPDATE_SLICE(%x, %u, %s) : f32[1,1,5,4]",
     "update-slice-negative", "unsupported-op"},
    {"%x: f32[1,8]", "%y = SPLIT(i32[] 1, %x) {num_splits=1} : f32[1,8]", "single-split", ""},
    {"%x: f32[1,2,8]", "%a, %b = SPLIT(i32[] 1, %x) {num_splits=2} : f32[1,1,8], f32[1,1,8]"
                       "%y = SLICE(%a, i32[3] [0,0,0], i32[3] [1,1,8]) : f32[1,1,8]",
     "idle-op-dropped", "idle-op-dropped"},
    {"%x: f32[1,2,2,4]", "%w = DENSIFY(f32[1,2,2,4]) : f32[1,2,2,4] %y = MUL(%x, %w) : f32[1,2,2,4]",
     "unsupported-op sparse-weights", ""},
    {"%x: f32[1,8]", "%y = LOG_SOFTMAX(%x) : f32[1,8] %t = ABS(%y) : f32[1,8]",
     "unsupported-op cpu-output-on-gpu", "unsupported-op"},
    {"%x: f32[1,8]", "%y = FULLY_CONNECTED(%x, f32[8,8], _) : f32[1,8] %t = ADD(%y, f32[8]) : f32[1,8]",
     "output-fused-away", "output-fused-away"},
    {"%i: i32[6]", "%y = GATHER.v4(i16[50,8], %i) : i16[6,8]", "constant-type", "tensor-type"},
    {"%x: f32[4,5,7]", "%y = PAD(%x, i32[3,2] [0,0,2,1,0,0]) : f32[4,8,7]", "pad-first-axis", "pad-first-axis"},
    {"%x: f32[1,5,6]", "%y = REVERSE_V2(%x, i32[1] [2]) : f32[1,5,6]", "reverse-last-axis", "unsupported-op"},
    {"%x: f32[1,4,8]", "%y = STRIDED_SLICE(%x, i32[3] [0,1,0], i32[3] [1,2,8], i32[3] [1,1,1])"
                       "{shrink_axis_mask=2} : f32[1,8]", "slice-masks", "slice-masks"},
    {"%x: f32[1,4,8]", "%y = STRIDED_SLICE(%x, i32[3] [0,1,0], i32[3] [1,99,8], i32[3] [1,1,1]) : f32[1,3,8]",
     "slice-bounds", "slice-bounds-misread"},
    {"", "%y = CONCATENATION(f32[1,1,4,8]) : f32[1,1,4,8]", "single-concat", "concat-without-batch"},
    {"%x: f32[1,6,8]", "%a, %b = SPLIT(i32[] 1, %x) {num_splits=2} : f32[1,3,8], f32[1,3,8]"
                       "%y = CONCATENATION(%a, %b) {axis=1} : f32[1,6,8]", "split-concat-input", ""},
    {"%x: f32[1,6,8]", "%t = ABS(%x) : f32[1,6,8] %a, %b = SPLIT(i32[] 1, %t) {num_splits=2} : f32[1,3,8], f32[1,3,8]"
                       "%c = CONCATENATION(%b, %a) {axis=1} : f32[1,6,8] %y = NEG(%c) : f32[1,6,8]",
     "split-concat-order", "split-concat-order"},
    {"%i: i32[1,1]", "%y = ONE_HOT(%i, i32[] 6, f32[] 1, f32[] 0) {axis=1} : f32[1,6,1]", "one-hot-axis", "one-hot-axis"},
    {"%x: f32[1,4,4,8]", "%y = PADV2(%x, i32[4,2] [0,0,1,1,0,0,0,0], f32[] 1e-7) : f32[1,6,4,8]", "pad-value", "pad-value"},
    {"%x: f32[1,4,4,8]", "%y = PADV2(%x, i32[4,2] [0,0,1,1,0,0,0,0], f32[] -inf) : f32[1,6,4,8]", "pad-value", "pad-value-infinite"},
    {"%x: f32[1,1,1,8]", "%y = STRIDED_SLICE(%x, i32[4] [0,0,0,-9], i32[4] [1,1,1,8], i32[4] [1,1,1,5]) : f32[1,1,1,2]",
     "slice-begin-unclamped", "slice-begin-unclamped"},
    {"%x: f32[?,8]", "%s = SHAPE(%x) : i32[2] %t = MUL(%s, i32[2] [1,1]) : i32[2] %y = FILL(%t, f32[]) : f32[?,8]",
     "unsupported-op size-on-gpu unsupported-op", "unsupported-op size-on-gpu broadcast-layout unsupported-op"},

    // Activations.
    {"%x: f32[1,8]", "%y = ADD(%x, f32[8]) {fused_activation_function=4} : f32[1,8]", "ignored-activation", "ignored-activation"},
    {"%x: f32[1,8]", "%y = LEAKY_RELU(%x) {alpha=1.5} : f32[1,8]", "leaky-slope", "leaky-slope"},
    {"%x: f32[1,2,2,4]", "%y = TRANSPOSE_CONV(i32[4] [1,4,4,8], f32[8,2,2,4], %x)"
                         "{stride_h=2, stride_w=2, fused_activation_function=1} : f32[1,4,4,8]",
     "transpose-conv-activation", "transpose-conv-activation"},

    {"%x: f32[1,8]", "%f = FULLY_CONNECTED(%x, f32[8,8], _) : f32[1,8] %p = PRELU(%f, f32[8]) : f32[1,8]"
                     "%y = LEAKY_RELU(%p) {alpha=0.2} : f32[1,8]", "slopes-linked", ""},

    // Kernels that are chosen by a shape or a type.
    {"%x: i8[1,1000] quant(0.1, 0)", "%y = ARG_MAX.v2(%x, i32[] 1) {output_type=2} : i32[1]", "arg-max-ties", "unsupported-op"},
    {"%x: i8[1,256] quant(0.1, 0)", "%y = ARG_MAX.v2(%x, i32[] 1) {output_type=2} : i32[1]", "", "unsupported-op"},
    {"%x: f32[1,2,2,4]", "%y = TRANSPOSE_CONV(i32[4] [1,5,5,3], f32[3,2,2,4], %x) {padding=1, stride_h=2, stride_w=2} : f32[1,5,5,3]",
     "", "thin-transpose-conv"},
    {"%x: f32[1,4,4,8]", "%y = CONV_2D.v2(%x, i8[8,1,1,8] quant(0.1, 0), f32[8]) {stride_h=2, stride_w=2} : f32[1,2,2,8]",
     "quantized-pointwise", ""},
    {"%x: f32[2,3,8]", "%y = FULLY_CONNECTED.v3(%x, i8[4,8] quant(0.1, 0), _) : f32[6,4]",
     "quantized-weights-flatten", "fully-connected-reshapes"},
    {"%x: i8[1,2,8] quant(0.1, 0)",
     "%y, %t = SPLIT.v2(i32[] 1, %x) {num_splits=2} : i8[1,1,8] quant(0.1, 0), i8[1,1,8] quant(0.1, 0)",
     "unused-quantized-result", ""},
    {"%i: i32[1,8], %x: f32[1,8]", "%y = CAST(%i) : f32[1,8] %t = SUB(%x, %y) : f32[1,8]", "cast-output-read", ""},
    {"%c: f32[1,6,1], %x: f32[1,6,4]", "%b = LESS(%c, f32[]) : bool[1,6,1] %y = SELECT_V2(%b, %x, f32[]) : f32[1,6,4]",
     "", "select-narrow-condition"},

    // Values that the constants lead to.
    {"%x: f32[1,4,4,8]", "%l = SUB(%x, f32[] 20000) : f32[1,4,4,8]"
                         "%y = MAX_POOL_2D(%l) {padding=1, filter_height=4, filter_width=4} : f32[1,1,1,8]",
     "max-pool-floor", "max-pool-floor"},
    {"%x: f32[1,4,4,2]", "%p = PRELU(%x, f32[2] [90,0.1]) : f32[1,4,4,2] %q = PRELU(%p, f32[2] [0.1,90]) : f32[1,4,4,2]"
                         "%y = MAX_POOL_2D(%q) {padding=1, filter_height=4, filter_width=4} : f32[1,1,1,2]",
     "", ""},
    {"%x: f32[1,4]", "%m = ADD(%x, f32[4] [0,0,-inf,-inf]) : f32[1,4] %y = SOFTMAX(%m) {beta=1.0} : f32[1,4]",
     "constant-overflows infinite-maximum mask-overflows", "infinite-maximum"},
    {"%x: f32[1,3]", "%m = ADD(%x, f32[3] [-200,-200,-200]) : f32[1,3] %y = SOFTMAX(%m) {beta=1.0} : f32[1,3]",
     "", "softmax-low-logits"},
    {"%x: f32[1,3]", "%y = SOFTMAX(%x) {beta=1.0} : f32[1,3]", "", "softmax-low-logits"},
    {"%x: f32[1,3]", "%t = TANH(%x) : f32[1,3] %y = SOFTMAX(%t) {beta=1.0} : f32[1,3]", "", ""},
    {"%x: f32[1,1]", "%l = FULLY_CONNECTED(%x, f32[3,1] [1,2,3], _) : f32[1,3] %y = SOFTMAX(%l) {beta=1.0} : f32[1,3]",
     "", "softmax-unproven"},
    {"%x: f32[1,4,3], %v: f32[1,3,4]", "%t = TANH(%x) : f32[1,4,3] %l = ADD(%t, f32[3] [-20,-20,-20]) : f32[1,4,3]"
     "%s = SOFTMAX(%l) {beta=1.0} : f32[1,4,3] %y = BATCH_MATMUL(%s, %v) : f32[1,4,4]", "", "spare-channels-nan"},
    {"%x: f32[1,4,3], %v: f32[1,3,4]", "%t = TANH(%x) : f32[1,4,3] %l = ADD(%t, f32[3] [-20,0,-20]) : f32[1,4,3]"
     "%s = SOFTMAX(%l) {beta=1.0} : f32[1,4,3] %y = BATCH_MATMUL(%s, %v) : f32[1,4,4]", "", ""},

    // Ops that are taken together.
    {"%x: f32[1,2,8]", "%a, %b = SPLIT(i32[] 1, %x) {num_splits=2} : f32[1,1,8], f32[1,1,8] %y = ADD(%a, %b) : f32[1,1,8]",
     "split-add", "split-add"},
    {"%x: f32[1,2,8]", "%a, %b = SPLIT(i32[] 1, %x) {num_splits=2} : f32[1,1,8], f32[1,1,8] %y = MUL(%b, %a) : f32[1,1,8]",
     "split-linked", ""},
    {"%x: f32[1,2,8]", "%a, %b = SPLIT(i32[] 1, %x) {num_splits=2} : f32[1,1,8], f32[1,1,8] %y = MUL(%a, %b) : f32[1,1,8]",
     "", ""},
    {"%x: f32[1,8,?]", "%y = FULLY_CONNECTED(%x, f32[4,8], _) : f32[?,4]", "last-axis-misplaced", "fully-connected-reshapes"},
    {"%x: f32[9]", "%a, %b = SPLIT_V(%x, i32[2] [8,1], i32[] 0) {num_splits=2} : f32[8], f32[1] %y = MUL(%a, %b) : f32[8]",
     "split-linked", ""},
    {"%x: f32[1,2,2,8]", "%m = MUL(%x, f32[8]) : f32[1,2,2,8]"
                         "%y = CONV_2D.v6(%m, f32[8,1,1,4], f32[8]) {stride_h=1, stride_w=1} : f32[1,2,2,8]",
     "grouped-scale", "grouped-scale"},
    {"%x: f32[1,8]", "%f = FULLY_CONNECTED(%x, f32[1,8], _) : f32[1,1] %y = MUL(%f, f32[8]) : f32[1,8]",
     "widening-merged", "widening-merged"},
    {"%x: f32[1,3,2,8], %m: f32[1,2,2,8], %n: f32[1,2,2,8]",
     "%a = SLICE(%x, i32[4] [0,0,0,0], i32[4] [1,2,2,8]) : f32[1,2,2,8] %p = MUL(%a, %m) : f32[1,2,2,8]"
     "%b = SLICE(%x, i32[4] [0,1,0,0], i32[4] [1,2,2,8]) : f32[1,2,2,8] %q = MUL(%b, %n) : f32[1,2,2,8]"
     "%s = SUM(%p, i32[1] [3]) {keep_dims=true} : f32[1,2,2,1] %t = SUM(%q, i32[1] [3]) {keep_dims=true} : f32[1,2,2,1]"
     "%y = CONCATENATION(%s, %t) {axis=3} : f32[1,2,2,2]", "correlation-fused", "correlation-fused"},
    {"%x: f32[1,8]", "%y = DIV(%x, f32[] 1e6) : f32[1,8]", "constant-overflows", "constant-overflows"},
    {"%x: f32[1,8]", "%y = MUL(%x, f32[] 1e-7) : f32[1,8]", "constant-vanishes", "constant-vanishes"},
    {"%x: f32[1,8]", "%y = MUL(%x, f32[] 3.0517578125e-05) : f32[1,8]", "", ""},
    {"%x: f32[1,8]", "%s = ADD(%x, f32[] 1e-8) : f32[1,8] %y = LOG(%s) : f32[1,8]", "epsilon-vanishes", "epsilon-vanishes"},
    {"%x: f32[1,8]", "%s = ADD(%x, f32[] 1e-6) : f32[1,8] %y = LOG(%s) : f32[1,8]", "", ""},
    {"%x: f32[1,8]", "%s = LOGISTIC(%x) : f32[1,8] %y = LOG(%s) : f32[1,8]", "exponential-unguarded", "exponential-unguarded"},
    {"%x: f32[1,8]", "%t = TANH(%x) : f32[1,8] %s = LOGISTIC(%t) : f32[1,8] %y = LOG(%s) : f32[1,8]", "", ""},
    {"%x: f32[1,8]", "%s = SQUARE(%x) : f32[1,8] %y = LOG(%s) : f32[1,8]", "power-unguarded", "power-unguarded"},
    {"%x: f32[1,8]", "%s = SQUARE(%x) : f32[1,8] %t = SUM(%s, i32[1] [1]) {keep_dims=true} : f32[1,1] %y = SQRT(%t) : f32[1,1]",
     "squares-unguarded", "squares-unguarded"},
    {"%x: f32[1,400]", "%t = SUM(%x, i32[1] [1]) {keep_dims=true} : f32[1,1] %y = MUL(%t, f32[] 0.0025) : f32[1,1]",
     "sum-unguarded", "sum-unguarded"},
    {"%x: f32[1,8]", "%y = ABS(%x) : f32[1,8] %t = TANH(%y) : f32[1,8]", "", "output-fused-away"},
    {"%x: f32[1,8]", "%a = ABS(%x) : f32[1,8] %y = MUL(%a, f32[] 1) : f32[1,8] %t = TANH(%a) : f32[1,8]", "", ""},

    // Special values.
    {"%x: f32[1,8]", "%c = RESHAPE(%x, i32[2] [1,8]) : f32[1,8] %y = NOT_EQUAL(%x, %c) : bool[1,8]",
     "nan-test", "bool-consumers"},
    {"%x: f32[1,8], %z: f32[1,8]", "%y = ATAN2(%x, %z) : f32[1,8]", "angle-of-zero", "unsupported-op"},
    {"%x: f32[1,8]", "%y = POW(%x, f32[] 5) : f32[1,8]", "negative-base", ""},
    {"%x: i32[1,8]", "%y = CAST(%x) : i8[1,8]", "cast-saturates", "tensor-type"},
    {"%x: i16[1,8]", "%y = BITCAST(%x) : u16[1,8]", "bitcast-width", "unsupported-op"},

    // Sizes.
    {"%x: f32[1,9000,9000,4]", "%y = ABS(%x) : f32[1,9000,9000,4]", "buffer-too-large", ""},
    {"%x: f32[1,1,2,512]", "%y = REDUCE_MAX(%x, i32[3] [1,2,3]) {keep_dims=true} : f32[1,1,1,1]",
     "reduction-too-deep", ""},
};
// clang-format on

TEST(Rules, FindWhatEachExampleBreaks) {
  for (const Example& example : kExamples) {
    SCOPED_TRACE(example.body);
    const ir::Model model = ModelOf(example.inputs, example.body);
    EXPECT_EQ(Inspected(MldriftTarget(), model), example.mldrift);
    EXPECT_EQ(Inspected(ClassicTarget(), model), example.classic);
  }
}

TEST(Rules, EachHasAnExample) {
  // These need other settings or a larger model, and have tests of their own.
  std::set<std::string> shown = {
      "float16-operand",      "norm-far-mean",       "norm-other-input",   "overwritten-on-cpu",
      "unknown-shape",        "concat-in-float16",   "denied-op",          "float16-weights-on-cpu",
      "incomplete-signature", "outside-partition",   "quantized-in-float", "too-many-textures",
      "may-be-undefined",     "values-may-overflow", "values-may-vanish",  "values-overflow",
      "blockwise-on-web",     "blockwise-weights",   "cache-storage",      "composite-crashes",
      "grouped-attention",    "needs-litert-lm",     "norm-flat-rows"};
  // tests/conformance has these, on the real runtimes.
  shown.insert({"external-constant", "external-unread", "input-is-output", "rejected-operands",
                "repeated-output", "mirror-pad-batch", "select-first-column", "spectrum-in-half",
                "stale-output-shape", "table-too-large", "unread-result"});
  // apps_test.cc has these.
  shown.insert(
      {"cpu-ops-skipped", "cpu-ops-unbound", "mediapipe-op", "quantized-input", "section-for-cpu"});
  // tests/exports/test_containers.py has this.
  shown.insert("cpu-ops-in-language-model");
  // tests/backends/test_android.py has these.
  shown.insert({"clamp-from-zero", "constant-first", "gather-unit-batch", "old-cpu-kernel",
                "output-also-read", "output-moved-last", "select-one-value", "constant-too-long",
                "linked-names-clash", "slice-first-channel"});
  // back_ends_test.cc has these.
  shown.insert({"log-of-zero", "resize-places-round", "batch-above-1", "batch-sizes-differ",
                "broadcast-misread", "edge-type", "gelu-approximated", "negative-base", "no-shader",
                "pad-value-ignored", "scalar-infinite", "scalar-rounded", "shader-broadcast",
                "shader-redeclares", "shader-too-long", "tiled-mean", "too-many-buffers"});
  for (const Example& example : kExamples) {
    const std::string ids = absl::StrCat(example.mldrift, " ", example.classic);
    for (const absl::string_view id : absl::StrSplit(ids, ' ', absl::SkipEmpty()))
      shown.emplace(id);
  }
  std::vector<std::string> ids;
  for (const Rule* rule : rules::kAll) ids.emplace_back(rule->id);
  EXPECT_THAT(ids, testing::UnorderedElementsAreArray(shown));
}

TEST(Rules, WithRangesFollowEveryValue) {
  const auto found = [](absl::string_view body, Interval range) {
    ir::Model model = ModelOf("%x: f32[1,8]", body);
    analysis::SetBounds(model, {.inputs = {{"x", range}}});
    return Inspected(MldriftTarget(), model, {.has_ranges = true});
  };
  EXPECT_EQ(found("%y = SQUARE(%x) : f32[1,8]", {-200, 200}), "");
  EXPECT_EQ(found("%y = SQUARE(%x) : f32[1,8]", {-300, 200}), "values-overflow");
  EXPECT_EQ(found("%y = SQUARE(%x) : f32[1,8]", {0, 1e-3}), "values-may-vanish");
  EXPECT_EQ(found("%y = RSQRT(%x) : f32[1,8]", {0, 1}), "values-may-overflow");
  EXPECT_EQ(found("%y = SQRT(%x) : f32[1,8]", {-1, 1}), "may-be-undefined");
}

// A layer norm of %x, with the mean of %m.
ir::Model NormOf(absl::string_view inputs, absl::string_view start) {
  return ModelOf(inputs, absl::StrCat(start, R"(
    %mean = MEAN(%m, i32[1] [2]) {keep_dims=true} : f32[1,4,1]
    %d = SUB(%x, %mean) : f32[1,4,8]
    %square = MUL(%d, %d) : f32[1,4,8]
    %variance = MEAN(%square, i32[1] [2]) {keep_dims=true} : f32[1,4,1]
    %sum = ADD(%variance, f32[] 0.001) : f32[1,4,1]
    %scale = RSQRT(%sum) : f32[1,4,1]
    %y = MUL(%d, %scale) : f32[1,4,8])"));
}

TEST(Rules, ALayerNormIsMatchedTooLoosely) {
  const ir::Model other = NormOf("%x: f32[1,4,8], %m: f32[1,4,8]", "");
  const ir::Model far = Unwrap(ir::Parse(absl::StrReplaceAll(
      ir::Print(NormOf("%m: f32[1,4,8]", "%x = ADD(%m, f32[] 3000) : f32[1,4,8]")),
      {{"MEAN(%m,", "MEAN(%x,"}})));
  for (const Target* target : AllTargets()) {
    if (absl::StartsWith(target->name(), "classic-opengl") || target->name() == "mediapipe-android")
      continue;
    EXPECT_EQ(Inspected(*target, other), "norm-other-input");
    EXPECT_EQ(Inspected(*target, far), "norm-far-mean");
  }
}

TEST(Rules, ALayerNormsRowsAreFlatUntilWeightsSetThemApart) {
  const auto inspected = [](absl::string_view body) {
    const ir::Model model = Unwrap(ir::Parse(absl::StrReplaceAll(
        ir::Print(NormOf("%m: f32[1,4,8]", body)), {{"MEAN(%m,", "MEAN(%x,"}})));
    return Inspected(ClassicTarget(), model);
  };
  EXPECT_EQ(inspected("%x = TANH(%m) : f32[1,4,8]"), "norm-flat-rows");
  EXPECT_EQ(inspected("%x = ADD(%m, f32[1,4,1] [1,2,3,4]) : f32[1,4,8]"), "norm-flat-rows");
  EXPECT_EQ(inspected("%x = ADD(%m, f32[8] [1,2,3,4,1,2,3,4]) : f32[1,4,8]"), "");
  EXPECT_EQ(inspected("%x = ADD(%m, f32[8] [0,0.01,0,0,0,0,0,0]) : f32[1,4,8]"), "norm-flat-rows");
  const auto layer = [&](double last) {
    std::vector<double> weights(63, 1);
    weights.push_back(last);
    return inspected(absl::StrCat("%x = FULLY_CONNECTED.v5(%m, f32[8,8] [",
                                  absl::StrJoin(weights, ","),
                                  "]) {keep_num_dims=true} : f32[1,4,8]"));
  };
  EXPECT_EQ(layer(1.01), "norm-flat-rows");
  EXPECT_EQ(layer(5), "");
}

TEST(Rules, TheCpuMayOverwriteAValueThatHasAnotherReader) {
  const ir::Model model = ModelOf("%x: f32[1,8]", R"(
    %t = TANH(%x) : f32[1,8]
    %sum = ADD(%t, f32[8]) : f32[1,8]
    %view = RESHAPE(%sum, i32[3] [1,1,8]) : f32[1,1,8]
    %scaled = MUL(%view, f32[8]) : f32[1,1,8]
    %y = SUB(%scaled, %sum) : f32[1,1,8])");
  EXPECT_THAT(Ids(MldriftTarget().Assess(model, {.denied_ops = {ir::OpCode::kMul}})),
              testing::HasSubstr("overwritten-on-cpu"));
}

TEST(Rules, AnUnknownShapeIsNotTakenForAScalar) {
  const ir::Model model = ModelOf("%x: f32[*]", "%y = ABS(%x) : f32[*]");
  EXPECT_EQ(Inspected(ClassicTarget(), model), "unknown-shape");
}

TEST(Rules, TheNativeBuildTakesWhatTheWebBuildRefuses) {
  const ir::Model model = ModelOf(
      "%i: i32[1,3,2]", "%y = ONE_HOT(%i, i32[] 6, f32[] 1, f32[] 0) {axis=-1} : f32[1,3,2,6]");
  EXPECT_EQ(Ids(MldriftTarget().Assess(model, {})), "operand-shape one-hot-indices");
  EXPECT_EQ(MldriftTarget().Assess(model, {}).verdict, Verdict::kWrong);
}

TEST(Rules, IndicesMayPassThroughFloatsInFp32) {
  const ir::Model model = ModelOf("%x: f32[5000,8], %f: f32[4]",
                                  "%i = CAST(%f) : i32[4] %y = GATHER(%x, %i) : f32[4,8]");
  EXPECT_EQ(Inspected(MldriftTarget(), model, {.fp16 = false}), "");
}

TEST(Rules, Float16RoundingCountsOnlyInFp32) {
  const ir::Model model = ModelOf("%x: f32[3,8]", R"(
    %c = DEQUANTIZE.v3(f16[4,8]) : f32[4,8]
    %y = CONCATENATION(%c, %x) : f32[7,8])");
  EXPECT_EQ(Inspected(MldriftTarget(), model, {.fp16 = false}), "concat-in-float16");
  EXPECT_EQ(Inspected(MldriftTarget(), model, {.fp16 = true}), "");
}

TEST(Rules, SelectConvertsNoFloat16ConstantInFp32) {
  const ir::Model model = ModelOf("%c: bool[1,8], %x: f32[1,8]", R"(
    %h = DEQUANTIZE.v3(f16[1,8]) : f32[1,8]
    %y = SELECT_V2(%c, %x, %h) : f32[1,8])");
  EXPECT_EQ(Inspected(MldriftTarget(), model, {.fp16 = false}), "float16-operand");
  EXPECT_EQ(Inspected(MldriftTarget(), model, {.fp16 = true}), "");
}

ir::Model SumOf(int terms) {
  std::string inputs = "%s0: f32[1,8]";
  std::string body;
  for (int i = 1; i < terms; ++i) {
    absl::StrAppend(&inputs, ", %x", i, ": f32[1,8]");
    absl::StrAppend(&body, " %s", i, " = ADD(%s", i - 1, ", %x", i, ") : f32[1,8]");
  }
  return ModelOf(inputs, absl::StrCat(body, " %y = ABS(%s", terms - 1, ") : f32[1,8]"));
}

TEST(Rules, AFusedChainReadsAtMostSixteenTensors) {
  EXPECT_EQ(Inspected(MldriftTarget(), SumOf(16)), "");
  EXPECT_EQ(Inspected(MldriftTarget(), SumOf(17)), "too-many-textures");
}

}  // namespace
}  // namespace litefit::targets
