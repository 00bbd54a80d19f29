// The catalogue of rules: name, stable id, severity, cause, the change at the source that avoids it,
// and any traits.

// clang-format off

// Ops that stay on the CPU.
LITEFIT_RULE(kUnknownOp, "unknown-op", kRefused,
    "The op, or one of its options, is newer than the rules, so it is not taken to be supported.",
    "Export the model with builtin ops that the runtime lists.")
LITEFIT_RULE(kUnsupportedOp, "unsupported-op", kRefused,
    "The runtime has no GPU kernel for this op.",
    "Express it with ops that the runtime has.", Rule::kAboutTheOp)
LITEFIT_RULE(kDeniedOp, "denied-op", kRefused,
    "The op is treated as refused, as --deny-op asked.",
    "Avoid the op.", Rule::kAboutTheOp)
LITEFIT_RULE(kOpVersion, "op-version", kRefused,
    "The op's version number is above the highest that the runtime accepts, whatever its types.",
    "Stamp the lowest version that the operands need, or avoid the type or option that raises it.")
LITEFIT_RULE(kRankAbove4, "rank-above-4", kRefused,
    "The GPU holds no tensor of more than four axes.",
    "Merge the axes that move together, and give them fixed sizes.")
LITEFIT_RULE(kInt64Tensor, "int64-tensor", kRefused,
    "The GPU has no 64-bit integers, not even as the input of a CAST.",
    "Use int32.", Rule::kAboutTheOp)
LITEFIT_RULE(kTensorType, "tensor-type", kRefused,
    "The op's GPU kernel does not take a tensor of this type.",
    "Compute this part in float32.", Rule::kAboutTheOp)
LITEFIT_RULE(kResourceVariable, "resource-variable", kRefused,
    "Variables live on the CPU.",
    "Turn those that are only read into constants, and the rest into inputs and outputs.")
LITEFIT_RULE(kPerChannelActivation, "per-channel-activation", kRefused,
    "A quantised runtime tensor must have one scale for all its elements.",
    "Quantise activations per tensor.")
LITEFIT_RULE(kConstantOperands, "constant-operands", kRefused,
    "The kernel needs a runtime tensor where this op has a constant.",
    "Fold the op into a constant, or make the constant its right-hand side.")
LITEFIT_RULE(kRuntimeParameter, "runtime-parameter", kRefused,
    "An axis, size, shape or weight that the kernel needs at start-up is computed at run time.",
    "Make it a constant; if it follows from input shapes, fix those.")
LITEFIT_RULE(kOperandRank, "operand-rank", kRefused,
    "The op's GPU kernel does not take operands of this rank.",
    "Reshape them to rank 4 with a leading 1.")
LITEFIT_RULE(kOperandShape, "operand-shape", kRefused,
    "The op's GPU kernel does not take this number of operands, or these shapes.",
    "Give the operands the shape of the result, or split the op into simpler ones.")
LITEFIT_RULE(kOpOption, "op-option", kRefused,
    "The op's GPU kernel lacks one of the options that are set.",
    "Express the option with separate ops.")
LITEFIT_RULE(kSameOperandTwice, "same-operand-twice", kRefused,
    "Only ADD and MUL may take one tensor as both operands.",
    "Pass one operand through a copy.")
LITEFIT_RULE(kUnequalRanks, "unequal-ranks", kRefused,
    "The runtime does not broadcast between operands of these ranks.",
    "Reshape both operands to the rank of the result.")
LITEFIT_RULE(kGatherIndicesRank, "gather-indices-rank", kRefused,
    "GATHER runs on the GPU only with 1-D indices.",
    "Flatten the indices and reshape the result, with at most one dynamic dimension.")
LITEFIT_RULE(kGatherFloat16Table, "gather-float16-table", kRefused,
    "The runtime folds DEQUANTIZE into the float16 table, whose type then differs from the "
    "result's.",
    "Store the table as float32, or copy it on each inference.")
LITEFIT_RULE(kGatherTableOnCpu, "gather-table-on-cpu", kRefused,
    "The runtime cannot gather from a constant table; a version above 1 keeps the op on the CPU, "
    "where it would otherwise fail the model.",
    "Look the rows up outside the model; or leave it, since a lookup is cheap on the CPU.")
LITEFIT_RULE(kSliceMasks, "slice-masks", kRefused,
    "STRIDED_SLICE runs on the GPU only without shrink, ellipsis and new-axis masks.",
    "Use SLICE and RESHAPE.")
LITEFIT_RULE(kSliceBounds, "slice-bounds", kRefused,
    "Slices run on the GPU only with positive strides and int32 bounds that lie within the axis.",
    "Clamp the bounds, and reverse an axis with GATHER.")
LITEFIT_RULE(kBoolConsumers, "bool-consumers", kRefused,
    "A comparison must feed exactly one CAST or SELECT, and a CAST from bool exactly one op.",
    "Cast the comparison to float once, and reuse that.", Rule::kAboutTheOp)
LITEFIT_RULE(kSectionForCpu, "section-for-cpu", kRefused,
    "The section's backend_constraint leaves out the GPU, so the model stays as it is.",
    "Pack the model with a constraint that allows the GPU.", Rule::kAboutTheOp)
LITEFIT_RULE(kOutsidePartition, "outside-partition", kRefused,
    "The op is accepted, but refused ops cut it off from the one partition that goes to the GPU.",
    "Mend the other findings.",
    Rule::kFollowsFromOthers)
LITEFIT_RULE(kFloat16WeightsOnCpu, "float16-weights-on-cpu", kRefused,
    "DEQUANTIZE of float16 weights counts as delegated only when every other op is; it runs only "
    "once.",
    "Mend the other findings.",
    Rule::kFollowsFromOthers)

// The runtime gives up on the model.
LITEFIT_RULE(kDynamicTensor, "dynamic-tensor", kFatal,
    "The size of the op's result is known only at run time, and the GPU needs every size at "
    "start-up.",
    "Fix the shapes of the inputs; if the size depends on values, pad to a fixed size.",
    Rule::kGeneral)
LITEFIT_RULE(kUnknownOpVersion, "unknown-op-version", kFatal,
    "The interpreter has no kernel for this op in this version, so it does not load the model.",
    "Export with a converter that is no newer than the runtime.")
LITEFIT_RULE(kExternalUnread, "external-unread", kFatal,
    "This interpreter is older than constants that lie in another file.",
    "Keep the weights in the model file.", Rule::kNoRepair)
LITEFIT_RULE(kUnresolvedCustomOp, "unresolved-custom-op", kFatal,
    "The runtime has no kernel for this custom or Flex op.",
    "Export with builtin ops only, or move this step out of the model.")
LITEFIT_RULE(kMediaPipeOp, "mediapipe-op", kFatal,
    "The interpreter loads this op of MediaPipe's only if the app registers a kernel for it.",
    "Export with builtin ops only.")
LITEFIT_RULE(kCpuOpsInLanguageModel, "cpu-ops-in-language-model", kFatal,
    "LiteRT-LM starts a language model on the GPU only if no op stays on the CPU.",
    "Mend the other findings, or run this model with the CPU back end.",
    Rule::kNoRepair)
LITEFIT_RULE(kCpuOpsUnbound, "cpu-ops-unbound", kFatal,
    "MediaPipe binds every input and output to Metal, which fails where ops stay on the CPU.",
    "Mend the other findings, or run this model with the CPU delegate.",
    Rule::kNoRepair)
LITEFIT_RULE(kQuantizedInput, "quantized-input", kFatal,
    "MediaPipe feeds no quantised input to Metal.",
    "Export with a float input.",
    Rule::kNoRepair)
LITEFIT_RULE(kVariableTensor, "variable-tensor", kFatal,
    "The loader refuses tensors that ops update in place, such as the state of a fused LSTM or "
    "SVDF.",
    "Export the recurrence unrolled, with its state as inputs and outputs.")
LITEFIT_RULE(kVariantTensor, "variant-tensor", kFatal,
    "The loader refuses variant tensors, such as tensor lists.",
    "Export with static shapes, so that the converter lowers the lists.", Rule::kNoRepair)
LITEFIT_RULE(kIncompleteSignature, "incomplete-signature", kFatal,
    "The loader refuses a signature that lacks one of its subgraph's inputs or outputs.",
    "Export the model again with every input and output named.", Rule::kNoRepair)
LITEFIT_RULE(kReshapeInt64Shape, "reshape-int64-shape", kFatal,
    "The interpreter reads the shape of a RESHAPE only as int32.",
    "Store the shape as int32.")
LITEFIT_RULE(kEmptyTensor, "empty-tensor", kFatal,
    "The GPU cannot allocate a tensor with no elements.",
    "Remove the empty tensor.", Rule::kGeneral)
LITEFIT_RULE(kScalarTensor, "scalar-tensor", kFatal,
    "The runtime claims the op, but cannot hold a runtime tensor of rank 0.",
    "Give the tensor the shape [1].", Rule::kGeneral)
LITEFIT_RULE(kUnscaledInt8, "unscaled-int8", kFatal,
    "The runtime claims the op, but reads an 8-bit tensor only if it has exactly one scale.",
    "Quantise the tensor per tensor, or make it float32.", Rule::kNoRepair)
LITEFIT_RULE(kNoShader, "no-shader", kFatal,
    "The runtime claims the op, but its OpenGL back end has no shader for it in this form.",
    "Avoid the op.",
    Rule::kSurvivesCopies | Rule::kAboutTheOp | Rule::kGeneral)
LITEFIT_RULE(kShaderBroadcast, "shader-broadcast", kFatal,
    "The op's OpenGL shader does not take an operand of this shape.",
    "Give both operands the result's shape, or make one a single number or a row of channels.")
LITEFIT_RULE(kBatchSizesDiffer, "batch-sizes-differ", kFatal,
    "OpenGL needs one size for the first axis of all tensors, and the op changes it.",
    "Keep a first axis of 1 throughout.",
    Rule::kSurvivesCopies | Rule::kGeneral)
LITEFIT_RULE(kTooManyBuffers, "too-many-buffers", kFatal,
    "The op, with the elementwise ops that are fused into it, binds more than 16 buffers.",
    "Join fewer tensors at a time.", Rule::kGeneral)
LITEFIT_RULE(kScalarInfinite, "scalar-infinite", kFatal,
    "A scalar is printed into the shader's text, which has no word for an infinity or a NaN.",
    "Use a large finite number.")
LITEFIT_RULE(kShaderTooLong, "shader-too-long", kFatal,
    "OpenGL joins channels with a statement for every four, and more than 4096 channels take the "
    "driver minutes and gigabytes to compile.",
    "Concatenate along the width instead.")
LITEFIT_RULE(kShaderRedeclares, "shader-redeclares", kFatal,
    "The op's text is pasted twice into the shader of a 1x1 convolution, which then declares a "
    "name twice.",
    "Give the layer an odd number of columns, or put another op between the two.")
LITEFIT_RULE(kEdgeType, "edge-type", kFatal,
    "The back end copies only floats between the CPU and the GPU, and this tensor is none.",
    "Give the model float32 inputs and outputs.",
    Rule::kSurvivesCopies | Rule::kGeneral | Rule::kNoRepair)
LITEFIT_RULE(kMissingKernel, "missing-kernel", kFatal,
    "The runtime claims the op, but its OpenCL and Metal back ends have no kernel for it.",
    "Avoid the op.", Rule::kGeneral | Rule::kNoRepair)
LITEFIT_RULE(kConstantData, "constant-data", kFatal,
    "The runtime claims the op, then finds a constant where it needs a runtime tensor.",
    "Fold the op into a constant, or make the constant its right-hand side.", Rule::kGeneral)
LITEFIT_RULE(kRuntimeWeights, "runtime-weights", kFatal,
    "The runtime claims the op, then finds a runtime tensor where it needs constant weights or a "
    "constant bias.",
    "Apply that operand with a separate elementwise op.")
LITEFIT_RULE(kConstantRank, "constant-rank", kFatal,
    "The runtime claims the op, then cannot read a constant of this shape.",
    "Give the constant rank 4 with a leading 1, or rank 2 for BATCH_MATMUL.",
    Rule::kSurvivesCopies | Rule::kGeneral)
LITEFIT_RULE(kConstantType, "constant-type", kFatal,
    "The runtime claims the op, then aborts on a constant of this type.",
    "Store the constant as float32 or int32.", Rule::kGeneral | Rule::kNoRepair)
LITEFIT_RULE(kBlockwiseWeights, "blockwise-weights", kFatal,
    "The runtime claims the op, then aborts on weights that have a scale for each block.",
    "Quantise these weights with one scale for each row.")
LITEFIT_RULE(kBlockwiseOnWeb, "blockwise-on-web", kFatal,
    "The browser's build aborts on a layer whose weights have a scale for each block, though the "
    "native build runs it.",
    "For the browser, quantise with one scale for each row; else fit the native build alone.",
    Rule::kNoRepair)
LITEFIT_RULE(kCompositeCrashes, "composite-crashes", kFatal,
    "The accelerator in the ai-edge-litert wheel crashes on every composite op that it accepts.",
    "Export the op's body in its place.")
LITEFIT_RULE(kCacheStorage, "cache-storage", kFatal,
    "The kernel needs its cache in a GPU buffer, which the browser's build does not give it.",
    "Export the model without GPU composites.")
LITEFIT_RULE(kFloat16Kernel, "float16-kernel", kFatal,
    "The CPU's kernel for this op rejects float16 activations before the GPU is asked.",
    "Compute this op in float32.")
LITEFIT_RULE(kRepeatedOperand, "repeated-operand", kFatal,
    "The runtime claims the op, then cannot take one tensor as two of its operands.",
    "Pass one operand through a copy.", Rule::kGeneral)
LITEFIT_RULE(kGatherConstantTable, "gather-constant-table", kFatal,
    "The runtime claims a GATHER with 1-D indices, then cannot read a constant table.",
    "Look the rows up outside the model.",
    Rule::kSurvivesCopies)
LITEFIT_RULE(kGatherConstantIndices, "gather-constant-indices", kFatal,
    "The runtime claims a GATHER with several constant indices, then lays them along the wrong "
    "axis.",
    "Use slices, or pass the indices through a CONCATENATION.",
    Rule::kSurvivesCopies)
LITEFIT_RULE(kLookupOperands, "lookup-operands", kFatal,
    "EMBEDDING_LOOKUP aborts the runtime unless its ids are a runtime tensor and its table has "
    "rank 2.",
    "Use GATHER.")
LITEFIT_RULE(kBroadcastBatch, "broadcast-batch", kFatal,
    "One operand has a batch axis on the GPU that the kernel which reads it lacks.",
    "Reshape both operands to rank 4 with a leading 1.")
LITEFIT_RULE(kMirrorPadBatch, "mirror-pad-batch", kFatal,
    "The kernel of MIRROR_PAD does not compile if the first axis is longer than 1.",
    "Pad each item of the batch, or update the delegate.", Rule::kGeneral)
LITEFIT_RULE(kSelectConditionRank, "select-condition-rank", kFatal,
    "The condition has fewer axes than the result, so its first axis lands in the batch.",
    "Reshape the condition to the rank of the result.")
LITEFIT_RULE(kFullyConnectedReshapes, "fully-connected-reshapes", kFatal,
    "The runtime claims a FULLY_CONNECTED that also flattens its input, but its kernel cannot.",
    "Reshape the input first, or set keep_num_dims.")
LITEFIT_RULE(kSliceBoundsMisread, "slice-bounds-misread", kFatal,
    "The runtime claims the slice, then misreads negative strides, bounds past the end, or the "
    "first axis at rank 3.",
    "Use SLICE at rank 4.")
LITEFIT_RULE(kConcatWithoutBatch, "concat-without-batch", kFatal,
    "A one-input CONCATENATION is compiled along a batch axis that this tensor lacks.",
    "Remove it, or concatenate two halves.")
LITEFIT_RULE(kSplitConcatInput, "split-concat-input", kFatal,
    "The runtime drops a SPLIT whose parts go straight into one CONCATENATION, and loses the "
    "value if no GPU op made it.",
    "Use SLICE in place of SPLIT.")
LITEFIT_RULE(kPreluBatch, "prelu-batch", kFatal,
    "PRELU with one alpha per element does not compile for a batch above 1.",
    "Use RELU, MINIMUM and MUL, or a batch of 1.")
LITEFIT_RULE(kSingleSplit, "single-split", kFatal,
    "A SPLIT into one part aborts the runtime.",
    "Remove it.")
LITEFIT_RULE(kTopKShortAxis, "top-k-short-axis", kFatal,
    "TOPK_V2 over fewer than four values aborts the runtime.",
    "Pad the last axis to 4 with the lowest float.")
LITEFIT_RULE(kCumsumInFp16, "cumsum-in-fp16", kFatal,
    "The kernel of CUMSUM does not build in fp16.",
    "Write it as sums of shifted copies, or run the GPU in fp32.", Rule::kFailsOnlyInHalf)
LITEFIT_RULE(kPadValueInfinite, "pad-value-infinite", kFatal,
    "The value of PADV2 is printed into its kernel's text, where an infinity or a NaN does not "
    "compile.",
    "Use CONCATENATION with a constant.")
LITEFIT_RULE(kSizeOnGpu, "size-on-gpu", kFatal,
    "The runtime claims an op that computes a size, which is then no longer known at start-up.",
    "Fix the shapes of the inputs.", Rule::kGeneral | Rule::kNoRepair)
LITEFIT_RULE(kRejectedOperands, "rejected-operands", kFatal,
    "The CPU's kernel rejects the op's operands or its subgraph, so the model starts nowhere.",
    "Express this step with other ops.", Rule::kNoRepair)
LITEFIT_RULE(kBufferTooLarge, "buffer-too-large", kFatal,
    "One of the op's tensors fits no texture, and takes more than the 128 MiB that a buffer may "
    "hold.",
    "Compute the op in parts.")

// Accepted and miscomputed.
LITEFIT_RULE(kBroadcastLayout, "broadcast-layout", kWrong,
    "The GPU puts a runtime tensor's first axis in the batch but aligns constants from the right,"
    " so the operands do not line up.",
    "Reshape both operands to rank 4 with a leading 1.")
LITEFIT_RULE(kBroadcastConstantBatch, "broadcast-constant-batch", kWrong,
    "The kernel takes its batch from the runtime operand, which has a smaller one than the "
    "constant.",
    "TILE the runtime operand along the first axis.")
LITEFIT_RULE(kAddExpandsFirstOperand, "add-expands-first-operand", kWrong,
    "ADD does not broadcast its first operand.",
    "Put the full-size operand first, or TILE the first.")
LITEFIT_RULE(kIntegerConstantFirst, "integer-constant-first", kWrong,
    "The kernel swaps the operands of an integer op whose first operand is a constant of several "
    "elements.",
    "Put the runtime operand first.")
LITEFIT_RULE(kQuantizedUnequalRanks, "quantized-unequal-ranks", kWrong,
    "The shader for quantised operands of unequal rank does not build, and the outputs stay "
    "unwritten.",
    "Reshape both operands to one rank.")
LITEFIT_RULE(kTooManyTextures, "too-many-textures", kWrong,
    "The runtime fuses a chain of elementwise ops into one shader that reads more tensors than "
    "WebGPU allows.",
    "Break the chain with a copy, or sum in a balanced tree.")
LITEFIT_RULE(kGatherBatchDims, "gather-batch-dims", kWrong,
    "GATHER ignores batch_dims.",
    "Merge the batch into the gathered axis and add offsets to the indices.")
LITEFIT_RULE(kGatherLastAxis, "gather-last-axis", kWrong,
    "GATHER on the last axis reads past runtime indices whose count is not a multiple of 4.",
    "TRANSPOSE the gathered axis away from the end.")
LITEFIT_RULE(kLookupTable, "lookup-table", kWrong,
    "EMBEDDING_LOOKUP reads only a constant table, with one scale per row if quantised.",
    "Use GATHER, or repeat the scale for each row.")
LITEFIT_RULE(kOneHotIndices, "one-hot-indices", kWrong,
    "ONE_HOT finds an index for each row only along one axis, and these indices lie along another"
    " or none.",
    "Flatten the indices to 1-D.")
LITEFIT_RULE(kOneHotNonFinite, "one-hot-non-finite", kWrong,
    "A one-hot product multiplies every row of the table by 0, so one Inf or NaN there spoils all"
    " lookups.",
    "Use GATHER, or make the table finite.", Rule::kNoRepair)
LITEFIT_RULE(kMatmulBroadcast, "matmul-broadcast", kWrong,
    "BATCH_MATMUL does not broadcast a batch or head axis.",
    "TILE the smaller operand, and give both the same rank.")
LITEFIT_RULE(kMatmulAdjoint, "matmul-adjoint", kWrong,
    "BATCH_MATMUL ignores adj_x and adj_y here.",
    "TRANSPOSE the operand instead.")
LITEFIT_RULE(kPadFirstAxis, "pad-first-axis", kWrong,
    "The kernel shifts the first axis of a rank-3 tensor, and does not pad a first axis of size "
    "1.",
    "Reshape to rank 4, with a leading 1 that is not padded.")
LITEFIT_RULE(kReverseLastAxis, "reverse-last-axis", kWrong,
    "REVERSE_V2 misplaces channels when the last axis is above 4 and not a multiple of 4.",
    "Append a unit axis first, or use GATHER.")
LITEFIT_RULE(kLastAxisMisplaced, "last-axis-misplaced", kWrong,
    "The op works along the GPU's channels, which do not hold the axis that the model means.",
    "Reshape the input so that this axis is the last of two or more.")
LITEFIT_RULE(kCumsumOptions, "cumsum-options", kWrong,
    "CUMSUM ignores exclusive and reverse, and misplaces a negative axis or the first one.",
    "Use a plain CUMSUM along an inner axis, counted from 0, and shift or reverse around it.")
LITEFIT_RULE(kMeanLayout, "mean-layout", kWrong,
    "MEAN goes wrong over the batch, and where dropping the reduced axes moves the others.",
    "Reshape to a leading 1, reduce an inner axis with keep_dims, and reshape the result.")
LITEFIT_RULE(kSplitConcatOrder, "split-concat-order", kWrong,
    "The runtime drops a CONCATENATION that reads only one SPLIT, even if it rearranges the "
    "parts.",
    "Use SLICE in place of SPLIT.")
LITEFIT_RULE(kSingleConcat, "single-concat", kWrong,
    "The shader of a one-input CONCATENATION whose first axis is 1 does not build, and the "
    "outputs stay unwritten.",
    "Remove it, or concatenate two halves.")
LITEFIT_RULE(kTopKTail, "top-k-tail", kWrong,
    "TOPK_V2 never sees the last values of an axis whose size is not a multiple of 4.",
    "Pad the last axis to a multiple of 4 with the lowest float.")
LITEFIT_RULE(kArgMaxPadding, "arg-max-padding", kWrong,
    "ARG_MAX over a last axis that is not a multiple of 4 also looks at the padding, which wins "
    "over negative values.",
    "Append a unit axis, so that the op reduces an inner one.")
LITEFIT_RULE(kCpuOpsSkipped, "cpu-ops-skipped", kWrong,
    "MediaPipe runs only the GPU's partition, so with an op on the CPU the outputs are zeros.",
    "Mend the other findings, or run this model with the CPU delegate.",
    Rule::kNoRepair)
LITEFIT_RULE(kGroupedAttention, "grouped-attention", kWrong,
    "LiteRT-LM's attention kernel answers wrongly where several heads of queries share one of keys.",
    "Export the model without GPU composites.")

LITEFIT_RULE(kInt16AsIntegers, "int16-as-integers", kWrong,
    "The GPU computes with quantised int16 values as whole numbers, and ignores their scales.",
    "Quantise activations to 8 bits, or keep them in float.")

LITEFIT_RULE(kIntegerPad, "integer-pad", kWrong,
    "The shader of a PAD of integers does not build, and the outputs stay unwritten.",
    "Use CONCATENATION with a constant.")
LITEFIT_RULE(kPadMerged, "pad-merged", kWrong,
    "The runtime merges the PAD into the next op's own padding, which has another value, or into "
    "an ADD that must broadcast.",
    "Copy the tensor between the two, or use the next op's SAME padding.")
LITEFIT_RULE(kBlocksBatch, "blocks-batch", kWrong,
    "The shaders of SPACE_TO_DEPTH and DEPTH_TO_SPACE do not build for a batch above 1.",
    "Merge the batch into the height.")
LITEFIT_RULE(kBiasDropped, "bias-dropped", kWrong,
    "FULLY_CONNECTED with runtime weights ignores its bias.",
    "Add the bias with a separate ADD.")
LITEFIT_RULE(kGroupedConvolution, "grouped-convolution", kWrong,
    "The kernel needs constant weights, and groups of a multiple of 4 channels in and out. "
    "OpenGL's takes no groups.",
    "Use one CONV_2D per group between SPLIT and CONCATENATION.")
LITEFIT_RULE(kDepthwiseMultiplier, "depthwise-multiplier", kWrong,
    "With a multiplier above 1, DEPTHWISE_CONV_2D misreads its weights.",
    "Repeat each input channel first, and use a multiplier of 1.")
LITEFIT_RULE(kTransposeConvPadding, "transpose-conv-padding", kWrong,
    "TRANSPOSE_CONV works out SAME padding from its input's size, not its output's, and so shifts"
    " the result.",
    "Use VALID padding, and SLICE the result.")
LITEFIT_RULE(kUpdateSliceLayout, "update-slice-layout", kWrong,
    "DYNAMIC_UPDATE_SLICE aligns its start indices from the right, but its operand's first axis "
    "lies in the batch.",
    "Reshape the operands to rank 4.")
LITEFIT_RULE(kUpdateSliceNegative, "update-slice-negative", kWrong,
    "The CPU takes a negative start of DYNAMIC_UPDATE_SLICE for 0, and the GPU does not.",
    "Pass the start through MAXIMUM with 0.")
LITEFIT_RULE(kAddFusedIntoReduction, "add-fused-into-reduction", kWrong,
    "The runtime fuses an ADD of two runtime tensors into REDUCE_MAX or REDUCE_MIN, and gets the "
    "result wrong.",
    "Copy the sum between the two.")
LITEFIT_RULE(kIdleOpDropped, "idle-op-dropped", kWrong,
    "The runtime drops a slice, resize or concatenation that changes nothing, and mixes up the "
    "results of the op before it.",
    "Remove the op.", Rule::kGeneral)
LITEFIT_RULE(kSpareChannelsNan, "spare-channels-nan", kWrong,
    "The GPU stores channels in fours; an earlier op leaves an infinity or a NaN in the spare "
    "ones, and this op multiplies them by zero.",
    "Copy the input through a RESHAPE first, which clears them, or multiply by the reciprocal.",
    Rule::kGeneral)
LITEFIT_RULE(kSpareChannelsPadded, "spare-channels-padded", kWrong,
    "The GPU stores channels in fours, and PAD copies what the spare ones hold into the padding.",
    "Copy the input through a RESHAPE first, which clears them.", Rule::kGeneral)
LITEFIT_RULE(kConcatInFloat16, "concat-in-float16", kWrong,
    "A concatenation whose first input is a float16 constant rounds the others to float16 too.",
    "Store that constant as float32.", Rule::kNoRepair)
LITEFIT_RULE(kSparseWeights, "sparse-weights", kWrong,
    "Weights that DENSIFY unpacks on the CPU do not reach the GPU intact.",
    "Store the weights dense.")
LITEFIT_RULE(kCpuOutputOnGpu, "cpu-output-on-gpu", kWrong,
    "A model output that is computed on the CPU and also read on the GPU is left unwritten.",
    "Move its op to the GPU, or export the value through a copy.", Rule::kGeneral)
LITEFIT_RULE(kOldCpuKernel, "old-cpu-kernel", kWrong,
    "This release's CPU kernel aborts on a broadcast of this rank, reads one scale of a table's "
    "many, or lets a quantised sum wrap around.",
    "Give the operands one shape, the table one scale, or the sum a scale of its own.", Rule::kGeneral)
LITEFIT_RULE(kGatherUnitBatch, "gather-unit-batch", kFatal,
    "The kernel of GATHER does not build for a first axis of size 1.",
    "Gather along an inner axis.", Rule::kGeneral)
LITEFIT_RULE(kSelectOneValue, "select-one-value", kFatal,
    "The runtime claims a select, then aborts on a computed operand of one element.",
    "Tile that operand to the result's shape.", Rule::kGeneral)
LITEFIT_RULE(kConstantTooLong, "constant-too-long", kFatal,
    "The op's indices, row of constants or weights do not fit a texture of 16,384 texels a side.",
    "Compute the op in parts.")
LITEFIT_RULE(kLinkedNamesClash, "linked-names-clash", kFatal,
    "A PRELU and a later LEAKY_RELU, or on release 2.12 a diamond of elementwise chains, are fused "
    "into one kernel, which does not build.",
    "Copy an operand of the last op.")
LITEFIT_RULE(kOutputAlsoRead, "output-also-read", kWrong,
    "Release 2.12 does not return a result that another op reads on the GPU.",
    "Export the value through a copy of its own.", Rule::kGeneral)
LITEFIT_RULE(kOutputMovedLast, "output-moved-last", kWrong,
    "MediaPipe on Android returns an output that an op reads after those that none reads.",
    "Export the value through a copy of its own.", Rule::kGeneral)
LITEFIT_RULE(kClampFromZero, "clamp-from-zero", kWrong,
    "Release 2.12 takes a fused RELU_N1_TO_1 for a clamp from 0 to 1.",
    "Make the activation an op of its own.")
LITEFIT_RULE(kConstantFirst, "constant-first", kWrong,
    "On OpenGL, release 2.12 takes a constant for the second operand, even where it is the first.",
    "Put the runtime operand first.")
LITEFIT_RULE(kSliceFirstChannel, "slice-first-channel", kWrong,
    "On OpenGL, release 2.12 leaves a slice's first channel undefined, and may read only channel 0.",
    "Slice a view that has one channel.")
LITEFIT_RULE(kOutputFusedAway, "output-fused-away", kWrong,
    "The runtime fuses the op with its consumer, though its result must also leave the GPU.",
    "Export the value through a copy of its own.", Rule::kGeneral)
LITEFIT_RULE(kBatchAbove1, "batch-above-1", kFatal,
    "OpenGL copies no tensor whose first axis is above 1.",
    "Keep a first axis of 1 throughout.",
    Rule::kSurvivesCopies | Rule::kGeneral)
LITEFIT_RULE(kBroadcastMisread, "broadcast-misread", kWrong,
    "The op's kernel reads the wrong elements of an operand that it broadcasts.",
    "Give both operands the result's shape.")
LITEFIT_RULE(kTiledMean, "tiled-mean", kWrong,
    "Where both sides of an image are multiples of 8, OpenGL's mean takes them for 64, and skips "
    "pixels or writes outside its memory.",
    "Reshape the pixels to one row first.",
    Rule::kAlwaysShows)
LITEFIT_RULE(kScalarRounded, "scalar-rounded", kWrong,
    "A scalar is printed into the shader's text with nine decimals, which are too few for this one.",
    "Repeat it for each channel.")
LITEFIT_RULE(kGeluApproximated, "gelu-approximated", kWrong,
    "OpenGL computes every GELU by its tanh form, which is off by up to 5e-4; that shows in fp32.",
    "Use the approximate GELU.", Rule::kNoRepair)
LITEFIT_RULE(kPadValueIgnored, "pad-value-ignored", kWrong,
    "OpenGL pads with zeros, whatever value PADV2 has. So does OpenCL, unless it is a float32.",
    "Subtract the value, pad with zeros, and add it again.")
LITEFIT_RULE(kPadValue, "pad-value", kWrong,
    "The value of PADV2 is printed into its kernel's text, which keeps six decimals and takes "
    "nothing that the GPU's floats cannot hold.",
    "Use CONCATENATION with a constant.")
LITEFIT_RULE(kCorrelationFused, "correlation-fused", kWrong,
    "The runtime takes dot products of slices that are then concatenated for one correlation, and"
    " keeps nothing of their differences but a shift in height and width.",
    "Copy one of the products before the concatenation.")
LITEFIT_RULE(kGroupedScale, "grouped-scale", kWrong,
    "A product with a constant vector is folded into the weights of the grouped convolution after"
    " it, with the first group's factors for all.",
    "Copy the tensor between the two, or convolve each group apart.")
LITEFIT_RULE(kIgnoredActivation, "ignored-activation", kWrong,
    "The CPU ignores a fused TANH, and the GPU applies it.",
    "Remove the activation, or make it an op of its own if it was meant.")
LITEFIT_RULE(kLeakySlope, "leaky-slope", kWrong,
    "LEAKY_RELU is computed in a way that holds only for a slope from 0 to 1.",
    "Use MAXIMUM or MINIMUM of x and its multiple.")
LITEFIT_RULE(kMaxPoolFloor, "max-pool-floor", kWrong,
    "MAX_POOL_2D never gives less than -10000, and the model's constants lead below that.",
    "Scale down before the pool, and up after it.")
LITEFIT_RULE(kNormFarMean, "norm-far-mean", kWrong,
    "The runtime fuses a layer norm into a kernel that subtracts squares, and the model's "
    "constants put the mean far above the spread.",
    "Copy the mean, so that the ops are not fused.")
LITEFIT_RULE(kNormOtherInput, "norm-other-input", kWrong,
    "The runtime takes these ops for a layer norm, though the mean is of another tensor than the "
    "one that it is subtracted from.",
    "Copy one of the two tensors.")
LITEFIT_RULE(kSliceBeginUnclamped, "slice-begin-unclamped", kWrong,
    "A begin of STRIDED_SLICE that lies before the axis is not clamped to it.",
    "Clamp the begin.")
LITEFIT_RULE(kSplitAdd, "split-add", kWrong,
    "The runtime drops an ADD of two parts of one split.",
    "Copy one operand, or use SLICE in place of the split.")
LITEFIT_RULE(kTransposeConvActivation, "transpose-conv-activation", kWrong,
    "TRANSPOSE_CONV ignores its fused activation.",
    "Make the activation an op of its own.")
LITEFIT_RULE(kWideningMerged, "widening-merged", kWrong,
    "An op that widens one channel by a constant vector is folded into its neighbour's weights, "
    "and nothing then widens the tensor.",
    "TILE the single channel first.")
LITEFIT_RULE(kInfiniteMaximum, "infinite-maximum", kWrong,
    "A maximum along the channels, as in SOFTMAX, gives NaN or misses values beside minus "
    "infinity, which the model's constants or a logarithm of 0 reach; in fp16 anything below "
    "-65504 does.",
    "Take the maximum along another axis, or use a mask that the GPU's floats hold.")
LITEFIT_RULE(kQuantizedWeightsFlatten, "quantized-weights-flatten", kWrong,
    "FULLY_CONNECTED with quantised weights does not merge its input's leading axes.",
    "Reshape the input to a matrix first.")
LITEFIT_RULE(kUnusedQuantizedResult, "unused-quantized-result", kWrong,
    "The runtime crashes on a quantised result that nothing reads.",
    "Use SLICE for the parts that are read.")
LITEFIT_RULE(kUnreadResult, "unread-result", kWrong,
    "An unread result takes the place of any output that the GPU also reads, and each run fails.",
    "Use SLICE for the parts that are read.")
LITEFIT_RULE(kMiscopiedTensor, "miscopied-tensor", kWrong,
    "A tensor with a batch above 1 and at most two channels is scrambled on its way between the "
    "CPU and a texture.",
    "Give it a leading 1, or more channels.",
    Rule::kGeneral | Rule::kNoRepair | Rule::kSurvivesCopies)
LITEFIT_RULE(kSelectFirstColumn, "select-first-column", kWrong,
    "SELECT reads only the first column of its condition.",
    "Multiply by the condition as floats, or update the delegate.",
    Rule::kAlwaysShows | Rule::kGeneral)
LITEFIT_RULE(kSelectNarrowCondition, "select-narrow-condition", kWrong,
    "SELECT does not broadcast a condition of one channel over two to four.",
    "TILE what the condition compares.")
LITEFIT_RULE(kSoftmaxLowLogits, "softmax-low-logits", kWrong,
    "A SOFTMAX of few rows also takes the exponential of the spare channels, which overflows when"
    " the inputs or the model's constants put all logits some 88 below them.",
    "Compute it along another axis, or pad the channels to a multiple of 4.",
    Rule::kShowsAsNan)
LITEFIT_RULE(kThinTransposeConv, "thin-transpose-conv", kWrong,
    "With at most four output channels and a kernel as large as its stride, TRANSPOSE_CONV leaves"
    " unwritten what no input reaches.",
    "Compute the exact size, and PAD that.")
LITEFIT_RULE(kSplitLinked, "split-linked", kWrong,
    "The runtime appends the op to the kernel of a split, which then reads a part that is not "
    "written yet.",
    "Copy one operand, or use SLICE in place of the split.")
LITEFIT_RULE(kOneHotAxis, "one-hot-axis", kWrong,
    "ONE_HOT is accepted with an axis that equals the last size of its indices, and then always "
    "puts the new axis last.",
    "Put the new axis last, and transpose the result.")
LITEFIT_RULE(kQuantizedPointwise, "quantized-pointwise", kWrong,
    "A 1x1 CONV_2D with int8 or int4 weights is run as FULLY_CONNECTED, which ignores its strides"
    " and groups.",
    "Take the stride with a slice of its own.")
LITEFIT_RULE(kCastOutputRead, "cast-output-read", kWrong,
    "In fp16, the native build keeps a returned CAST in float32, and most kernels that read it do"
    " not compile.",
    "Return a copy of the result.")
LITEFIT_RULE(kFloat16Operand, "float16-operand", kWrong,
    "In fp32, the native build does not convert a float16 constant for PACK or SELECT, and the "
    "kernel does not compile.",
    "Store that constant as float32.", Rule::kGeneral | Rule::kNoRepair)
LITEFIT_RULE(kSlopesLinked, "slopes-linked", kWrong,
    "A PRELU and a later LEAKY_RELU are fused into one kernel, which does not compile.",
    "Copy the tensor between the two.")
LITEFIT_RULE(kArgMaxTies, "arg-max-ties", kWrong,
    "Along a long axis, ARG_MAX does not give the first of equal maxima.",
    "Take the least index at which the data equals its maximum.")
LITEFIT_RULE(kWeightsTooWide, "weights-too-wide", kWrong,
    "The weights, or the matrices on the right of a product, do not fit the 8,192 by 8,192 "
    "texture that holds them, four to a texel each way.",
    "Compute the layer in parts.")
LITEFIT_RULE(kTableTooLarge, "table-too-large", kWrong,
    "The table takes more than the 128 MiB that a shader may read, and the outputs stay "
    "unwritten.",
    "Look the rows up in parts of the table.")
LITEFIT_RULE(kReductionTooDeep, "reduction-too-deep", kWrong,
    "A reduction over three axes, of which only the last is long, asks for more threads along it "
    "than the browser allows.",
    "Merge the reduced axes into one.")
LITEFIT_RULE(kFp16Index, "fp16-index", kWrong,
    "Indices above 2048 pass through a float here, and round when the GPU computes in fp16.",
    "Keep the indices in int32.",
    Rule::kAboutHalf | Rule::kCpuHolds | Rule::kNoRepair)
LITEFIT_RULE(kNegativeBase, "negative-base", kWrong,
    "The GPU's power is undefined for a negative base, even with a whole exponent.",
    "Multiply instead.")
LITEFIT_RULE(kNanTest, "nan-test", kWrong,
    "A value is compared with itself to find NaN, and on the GPU it is always equal.",
    "Test the operands that would give the NaN.", Rule::kNoRepair)
LITEFIT_RULE(kAngleOfZero, "angle-of-zero", kWrong,
    "The GPU's ATAN2 of two zeros is undefined, where the CPU's is 0.",
    "Add a small number to the second operand.")
LITEFIT_RULE(kLogOfZero, "log-of-zero", kWrong,
    "OpenGL's LOG of 0 is NaN, where the CPU gives an infinity that a later op makes finite.",
    "Add an epsilon to the operand.", Rule::kNoRepair)
LITEFIT_RULE(kCastSaturates, "cast-saturates", kWrong,
    "The GPU clamps an integer that the new type cannot hold, where the CPU wraps it.",
    "Clamp the value first, or cast to a wider type.", Rule::kNoRepair)
LITEFIT_RULE(kBitcastWidth, "bitcast-width", kWrong,
    "The GPU keeps the bits only of a type that it stores in 32, and in fp16 no float is one.",
    "Do this step outside the model.", Rule::kNoRepair)
LITEFIT_RULE(kResizePlacesRound, "resize-places-round", kWrong,
    "In fp16, OpenGL rounds the place that each pixel is taken from, which shows at this size and"
    " scale.",
    "Resize a smaller image, or by a power of two.", Rule::kNoRepair)
LITEFIT_RULE(kSpectrumInHalf, "spectrum-in-half", kWrong,
    "The op is a step to the logarithm of a power spectrum. In fp16 its loud bins overflow, and "
    "its quiet ones hold only rounding.",
    "Compute the spectrum outside the model.",
    Rule::kAboutHalf | Rule::kCpuHolds | Rule::kNoRepair)
LITEFIT_RULE(kInputIsOutput, "input-is-output", kWrong,
    "An input is also an output, whose buffer the runtime then leaves unwritten.",
    "Return a copy of the input.")
LITEFIT_RULE(kRepeatedOutput, "repeated-output", kWrong,
    "One tensor is returned as two outputs, and the runtime writes the buffer of only one.",
    "Return a copy of it as the second.")
LITEFIT_RULE(kStaleOutputShape, "stale-output-shape", kWrong,
    "The file stores too small a shape for an output, and the browser's build allocates it by "
    "that.",
    "Export the model with its outputs' true shapes.")

// No effect on the verdict.
LITEFIT_RULE(kQuantizedInFloat, "quantized-in-float", kWarning,
    "The GPU computes quantised activations in float, so its outputs differ from the CPU's by "
    "rounding.",
    "Check accuracy on the GPU itself, or ship the float model.",
    Rule::kSaidOnce)
LITEFIT_RULE(kNeedsLitertLm, "needs-litert-lm", kWarning,
    "LiteRT-LM runs this composite op on the GPU, but the ai-edge-litert wheel crashes on it.",
    "Run the model with LiteRT-LM, or export it without GPU composites.")
LITEFIT_RULE(kOverwrittenOnCpu, "overwritten-on-cpu", kWarning,
    "Without XNNPACK, the CPU may write this op's result over an operand that another op has yet "
    "to read.",
    "Copy the operand first.")
LITEFIT_RULE(kUnknownShape, "unknown-shape", kWarning,
    "The file does not give the shape of one of the op's tensors, and it cannot be inferred, so "
    "the op's hazards were not checked.",
    "Export the model with a converter that records every shape.")
LITEFIT_RULE(kSoftmaxUnproven, "softmax-unproven", kWarning,
    "This SOFTMAX gives NaN if all logits of a row are below about -88, or -11 for a product that "
    "reads it in fp16, and the file does not say how low they go.",
    "Pad the channels to a multiple of 4, or measure the ranges so that litefit can tell.")
LITEFIT_RULE(kNormFlatRows, "norm-flat-rows", kWarning,
    "The runtime fuses a layer norm into a kernel that subtracts squares, and no weights set this "
    "row's elements apart. A flat row loses its digits, or gives NaN on OpenCL.",
    "Subtract the row's mean once more, before the norm.",
    Rule::kRisksValues)
LITEFIT_RULE(kExternalConstant, "external-constant", kWarning,
    "Constants of this op, and perhaps of later ones, lie in another file. The rules that read "
    "values, such as those on masks, epsilons and indices, did not see them. LiteRT's "
    "Python wheel can crash as it starts a layer of such a file on the GPU.",
    "Keep all but the large weights in the model file; litefit verify checks a model that holds "
    "them all.",
    Rule::kSaidOnce)

// Values that fp16 does not hold.
LITEFIT_RULE(kMaskOverflows, "mask-overflows", kWrong,
    "The model's constants take the op's input below -65504, which fp16 does not hold. A masked "
    "row may give NaN, as under padding on the left, even if this op is on the CPU.",
    "Use a mask of about -10000.",
    Rule::kAboutAFormula)
LITEFIT_RULE(kConstantOverflows, "constant-overflows", kWrong,
    "The op computes with a constant beyond 65504, which fp16 does not hold.",
    "Use a mask of about -10000, or apply a large factor in steps.",
    Rule::kAboutAFormula)
LITEFIT_RULE(kConstantVanishes, "constant-vanishes", kWrong,
    "The op multiplies or divides by a constant so small that fp16 loses its digits.",
    "Apply the factor in steps.",
    Rule::kAboutHalf)
LITEFIT_RULE(kEpsilonVanishes, "epsilon-vanishes", kWrong,
    "The epsilon that keeps this op's operand from 0 is itself 0 in fp16.",
    "Use an epsilon of at least 1e-6.",
    Rule::kAboutHalf)
LITEFIT_RULE(kValuesOverflow, "values-overflow", kWrong,
    "Within the given ranges, the op's values pass 65504, which fp16 does not hold.",
    "Scale the values down before this op.",
    Rule::kAboutHalf)
LITEFIT_RULE(kValuesMayOverflow, "values-may-overflow", kWarning,
    "The given ranges do not keep the op's values within 65504, the most that fp16 holds.",
    "Bound or scale the values, or measure the ranges of the inner tensors.",
    Rule::kAboutHalf)
LITEFIT_RULE(kValuesMayVanish, "values-may-vanish", kWarning,
    "Within the given ranges, all of the op's values are below 6.1e-5, where fp16 loses digits.",
    "Scale the values up before this op.",
    Rule::kAboutHalf)
LITEFIT_RULE(kMayBeUndefined, "may-be-undefined", kWarning,
    "With fp16's rounding, the given ranges do not keep the operands where the op is defined.",
    "Clamp the operand.",
    Rule::kAboutHalf)
LITEFIT_RULE(kSquaresUnguarded, "squares-unguarded", kWarning,
    "The squares under this root overflow fp16 from values of 256, and vanish below 2e-4.",
    "Divide each row by its largest magnitude first.",
    Rule::kAboutAFormula)
LITEFIT_RULE(kSumUnguarded, "sum-unguarded", kWarning,
    "A sum of so many terms may overflow fp16 before it is divided.",
    "Use MEAN.",
    Rule::kAboutAFormula)
LITEFIT_RULE(kExponentialUnguarded, "exponential-unguarded", kWarning,
    "An exponential on the way to this op overflows fp16 from 11, or vanishes below -10.",
    "Use a form that takes the exponential only of negative numbers, and no logarithm of it.",
    Rule::kAboutAFormula)
LITEFIT_RULE(kPowerUnguarded, "power-unguarded", kWarning,
    "The squares that this logarithm is taken of overflow fp16 from values of 256.",
    "Scale the signal down, or give the range of the input so that litefit can.",
    Rule::kAboutHalf)
