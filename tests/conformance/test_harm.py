"""With no flags, nothing that was right stops being so, and no verdict is false."""

import shutil

import litert_lm_builder
import numpy as np
import pytest
from ai_edge_litert.compiled_model import CompiledModel

from litefit.verify.edits import at_stored_sizes
from tests.conformance.faults import LEFT_TO_THE_CPU, MENDED
from tests.conformance.measured import REAL, SMALL
from tests.exports.test_containers import sections
from tests.kit import (
    CASES,
    REPO,
    Call,
    CpuModel,
    Graph,
    assert_same,
    assessment,
    seeded_calls,
    verdict,
)
from tests.kit.accelerator import BUILDS, PRECISIONS, TOLERANCES, gpu_call
from tests.kit.interpreter import REFUSALS
from tests.kit.package import verify
from tests.kit.reference import at_sizes_of, is_right, reference, worst_error
from tests.sweep.chains import Shape
from tests.sweep.file_features import with_external_weights

HARM = CASES / "harm"
EXTERNAL = HARM / "external_int8_weights.tflite"
OPENGL = "classic-opengl@2.16"
RIGHT = ("full", "partial")


def findings(report, target, when=""):
    return {finding["id"] for finding in assessment(report, target, when)["findings"]}


def assert_right(accelerator, data, calls, verdict, builds=BUILDS):
    for build in builds:
        for precision in PRECISIONS:
            run = accelerator.execute(data, build, precision, calls)
            assert run.verdict == verdict, run
            assert worst_error(calls, run.outputs) <= TOLERANCES[precision], run


@pytest.mark.parametrize("size", [3, 8, 10])
@pytest.mark.parametrize(
    ("fault", "verdict"),
    [*[(fault, "full") for fault in MENDED], *[(fault, "partial") for fault in LEFT_TO_THE_CPU]],
)
def test_each_fault_ends_right(fault, verdict, size, litefit, accelerator, tmp_path):
    g = Graph()
    outputs, feed = fault(g, size)
    model = g.save(tmp_path / "fault.tflite", *outputs)
    result = litefit.rewrite(model)
    assert result.verdict("mldrift") == verdict
    # XNNPACK itself gets one of the originals wrong, so LiteRT's own kernels give the answers.
    calls = [gpu_call(CpuModel(model), Call(feed))]
    for xnnpack in (False, True):
        assert worst_error(calls, [CpuModel(result.path, xnnpack).run(feed)]) <= 1e-5
    assert_right(accelerator, result.path.read_bytes(), calls, result.verdict("mldrift"))


@pytest.mark.parametrize(
    "model",
    [pytest.param(m, id=m.stem, marks=[pytest.mark.sweep] * (m in REAL)) for m in SMALL + REAL],
)
def test_what_was_right_on_the_shipped_opengl_stays_so(model, litefit, accelerator):
    result = litefit.rewrite(model)
    try:
        calls = reference(model, 0) if result.rewrites else []
    except REFUSALS:
        calls = []
    # Such an original writes outside its memory, and is right on some runs by chance.
    if "tiled-mean" in findings(litefit.analyze(model, "--target", OPENGL), OPENGL):
        calls = []
    if calls and is_right(accelerator, model.read_bytes(), "android-opengl", "fp16", calls):
        assert is_right(accelerator, result.path.read_bytes(), "android-opengl", "fp16", calls)


def test_sparse_weights_are_known_to_start_on_opengl(litefit, accelerator, corpus):
    """A model that is thought to fail there gets no protection."""
    model = corpus / "models" / "face_detection_sparse.tflite"
    assert verdict(litefit.analyze(model, "--target", OPENGL), OPENGL) == "full"
    assert accelerator.compile(model, "android-opengl").verdict == "full"


def test_the_former_results_are_one_flag_away(litefit, accelerator):
    model = HARM / "instance_norm.tflite"
    safe, bold = litefit.rewrite(model), litefit.rewrite(model, "--target", "mldrift,classic")
    assert safe.verdict("mldrift") == bold.verdict("mldrift") == bold.verdict("classic") == "full"
    calls = reference(model)
    assert is_right(accelerator, safe.path.read_bytes(), "android-opengl", "fp16", calls)
    assert not is_right(accelerator, bold.path.read_bytes(), "android-opengl", "fp16", calls)


def test_the_quick_start_ends_full_with_no_warning(litefit, accelerator):
    model = REPO / "deploy" / "example" / "embedding.tflite"
    result = litefit.rewrite(model)
    assert result.verdict("mldrift") == "full"
    assert not result.report["warnings"]
    assert accelerator.run(result.path).ok
    data, calls = result.path.read_bytes(), reference(model)
    assert is_right(accelerator, data, "android-opengl", "fp16", calls)


@pytest.mark.parametrize("name", ["wide_bilinear_resize", "gamma_of_black"])
def test_opengl_is_called_wrong_where_it_is_and_is_mended(name, litefit, accelerator):
    model = HARM / f"{name}.tflite"
    calls = reference(model)
    result = litefit.rewrite(model, "--target", OPENGL)
    assert result.verdict(OPENGL, "before") == "wrong"
    assert not is_right(accelerator, model.read_bytes(), "android-opengl", "fp16", calls)
    assert result.verdict(OPENGL) in RIGHT
    assert is_right(accelerator, result.path.read_bytes(), "android-opengl", "fp16", calls)


@pytest.mark.parametrize("classes", [2, 7, 1001])
@pytest.mark.parametrize(
    ("build", "target"), [("android-opencl", "classic"), ("android-opengl", OPENGL)]
)
def test_low_logits_are_mended_on_the_delegate(
    build, target, classes, litefit, accelerator, tmp_path
):
    g = Graph()
    model = g.save(tmp_path / "m.tflite", g.op("SOFTMAX", g.input("x", [1, classes]), beta=1.0))
    logits = np.random.default_rng(0).integers(-4, 4, [1, classes]).astype(np.float32)
    calls = [gpu_call(CpuModel(model), Call({"x": logits + shift})) for shift in (0, -200, 200)]
    assert not is_right(accelerator, model.read_bytes(), build, "fp32", calls)
    result = litefit.rewrite(model, *["--target", target] * (target == OPENGL))
    assert (result.verdict(target, "before"), result.verdict(target)) == ("wrong", "full")
    assert_right(accelerator, result.path.read_bytes(), calls, "full", [build, "native"])


def attention(g, heads, tokens, mask):
    """Scores that a layer makes, plus `mask`, through a softmax and a product."""
    x, keys = g.input("x", [1, heads, tokens, 8]), g.input("keys", [1, heads, 8, tokens])
    scores = g.op("BATCH_MATMUL", x, keys, shape=[1, heads, tokens, tokens])
    shares = g.op("SOFTMAX", g.op("ADD", scores, mask), beta=1.0)
    return g.op("BATCH_MATMUL", shares, x, shape=[1, heads, tokens, 8])


@pytest.mark.parametrize("low", [-1e4, -1e9])
@pytest.mark.parametrize(("heads", "tokens"), [(1, 7), (4, 7), (2, 77)])
def test_a_row_that_is_masked_throughout(heads, tokens, low, litefit, accelerator, tmp_path):
    g = Graph()
    shape = [1, heads, tokens, tokens]
    hidden = g.op("SUB", g.constant(np.float32([1])), g.input("seen", shape), shape=shape)
    mask = g.op("MUL", hidden, g.constant(np.float32([low])))
    model = g.save(tmp_path / "m.tflite", attention(g, heads, tokens, mask))
    x = np.random.default_rng(0).integers(-1, 2, [1, heads, tokens, 8]).astype(np.float32)
    left_padded = np.tril(np.ones(shape, np.float32), -1)
    feed = {"x": x, "keys": x.swapaxes(2, 3).copy(), "seen": left_padded}
    calls = [gpu_call(CpuModel(model), Call(feed))]
    assert not is_right(accelerator, model.read_bytes(), "android-opencl", "fp32", calls)
    result = litefit.rewrite(model)
    assert (result.verdict("classic", "before"), result.verdict("classic")) == ("wrong", "full")
    for build in ("android-opencl", "native"):
        assert is_right(accelerator, result.path.read_bytes(), build, "fp32", calls)


@pytest.mark.parametrize("heads", [1, 4])
@pytest.mark.parametrize(("diagonal", "expected"), [(1, "full"), (0, "wrong")])
def test_a_constant_mask_is_wrong_only_if_it_hides_a_row(
    diagonal, expected, heads, litefit, accelerator, tmp_path
):
    g = Graph()
    mask = g.constant(np.triu(np.full([1, heads, 7, 7], -200, np.float32), diagonal))
    model = g.save(tmp_path / "m.tflite", attention(g, heads, 7, mask))
    assert verdict(litefit.analyze(model), "classic") == expected
    calls = reference(model)
    ran_rightly = is_right(accelerator, model.read_bytes(), "android-opencl", "fp32", calls)
    assert ran_rightly == (expected == "full")


@pytest.mark.parametrize(("rows", "repair"), [(1, "softmax-of-copies"), (9, "copy-operand")])
def test_measured_ranges_settle_the_logits_of_a_layer(rows, repair, litefit, accelerator, tmp_path):
    g = Graph()
    x, weights = g.input("x", [1, rows, 4]), g.constant(np.eye(3, 4, dtype=np.float32))
    logits = g.op("FULLY_CONNECTED", x, weights, None, shape=[1, rows, 3], keep_num_dims=True)
    shares, values = g.op("SOFTMAX", logits, beta=1.0), g.input("values", [1, 3, 4])
    model = g.save(tmp_path / "m.tflite", g.op("BATCH_MATMUL", shares, values, shape=[1, rows, 4]))
    assert findings(litefit.analyze(model), "classic") == {"softmax-unproven"}
    for shift, is_low in [(0, False), (-200, True)]:
        feed = {
            "x": np.tile(np.float32([0, 1, 2, 3]), [1, rows, 1]) + shift,
            "values": np.eye(3, 4, dtype=np.float32)[None],
        }
        np.savez(sample := tmp_path / "sample.npz", **feed)
        ranges = tmp_path / f"{shift}.json"
        assert verify(model, "--inputs", sample, "--save-ranges", ranges, gpu=False).returncode == 0
        result = litefit.rewrite(model, "--target", "classic", "--ranges", ranges)
        assert (repair in result.rewrites) == is_low
        assert not findings(result.report, "classic")
        calls = [gpu_call(CpuModel(model), Call(feed))]
        assert is_right(accelerator, result.path.read_bytes(), "android-opencl", "fp32", calls)


@pytest.mark.parametrize("batch", [1, 3, 4])
def test_an_open_batch_is_judged_at_other_sizes(batch, litefit, accelerator):
    model = HARM / "open_batch_prelu.tflite"
    cpu = CpuModel(model)
    shapes = {key: [batch, *port["shape"][1:]] for key, port in cpu.inputs(cpu.entries[0]).items()}
    calls = [gpu_call(cpu, call) for call in seeded_calls(cpu, cpu.entries[0], 1, shapes)]
    result = litefit.rewrite(model)
    data = at_stored_sizes(at_sizes_of(result.path.read_bytes(), calls[0]))
    assert all(is_right(accelerator, data, build, "fp16", calls) for build in BUILDS)


@pytest.mark.parametrize("flags", [[], ["--target", "mldrift", "--optimize"]])
def test_external_weights_keep_their_layer(flags, litefit, tmp_path):
    result = litefit.rewrite(EXTERNAL, *flags)
    shutil.copy(EXTERNAL.with_suffix(".bin"), tmp_path)
    (x,) = np.load(EXTERNAL.with_suffix(".npz")).values()
    (want,) = np.load(EXTERNAL.with_suffix(".expected.npz")).values()
    model = CompiledModel.from_file(str(result.path))
    inputs, outputs = model.create_input_buffers(0), model.create_output_buffers(0)
    inputs[0].write(x)
    model.run_by_index(0, inputs, outputs)
    np.testing.assert_allclose(outputs[0].read(want.size, np.float32), want.ravel(), atol=1e-5)


@pytest.mark.parametrize("channels", [6, 8])
def test_external_constants_reach_the_gpu(channels, litefit, accelerator, tmp_path):
    """Not those of a layer, on which the wheel crashes with or without a rewrite."""
    inside = Shape(channels, (("MUL", "POW", "PRELU"),)).model()
    outside, weights = with_external_weights(inside, str(tmp_path / "weights.bin"))
    (tmp_path / "weights.bin").write_bytes(weights)
    (model := tmp_path / "outside.tflite").write_bytes(outside)
    result = litefit.rewrite(model)
    assert "power-as-product" in result.rewrites
    cpu = CpuModel(inside)
    calls = [gpu_call(cpu, call) for call in seeded_calls(cpu, cpu.entries[0], 2)]
    run = accelerator.execute(result.path.read_bytes(), "native", "fp32", calls)
    assert run.verdict == result.verdict("mldrift") == "full", run
    assert worst_error(calls, run.outputs) <= TOLERANCES["fp32"]


def test_external_weights_keep_their_layer_in_a_container(litefit, tmp_path):
    weights, kind = EXTERNAL.with_suffix(".bin"), litert_lm_builder.TfLiteModelType.EMBEDDER
    builder = litert_lm_builder.LitertLmFileBuilder().add_tflite_model(str(EXTERNAL), kind)
    with (container := tmp_path / "model.litertlm").open("wb") as file:
        builder.add_tflite_weights(str(weights), kind).build(file)
    found = [data for _, data, _ in sections(litefit.rewrite(container).path)]
    alone = litefit.rewrite(EXTERNAL, "--target", "litert-lm")
    assert found == [alone.path.read_bytes(), weights.read_bytes()]


def test_the_report_says_that_external_values_were_not_seen(litefit):
    assert "external-constant" in findings(litefit.analyze(EXTERNAL), "mldrift")


@pytest.mark.parametrize("rows", [135_000, pytest.param(270_001, marks=pytest.mark.sweep)])
def test_an_int8_table_above_128_mib_is_split(rows, litefit, accelerator, tmp_path):
    g = Graph()
    values = np.random.default_rng(0).integers(-127, 128, [rows, 1024], np.int8)
    table = g.constant(values, (np.full(rows, 0.01), np.zeros(rows, int), 0))
    ids = g.input("ids", [4], np.int32)
    found = g.op("EMBEDDING_LOOKUP", ids, table, shape=[4, 1024], dtype=np.float32, version=3)
    model = g.save(tmp_path / "table.tflite", found)
    result = litefit.rewrite(model, "--target", "mldrift")
    assert "table-too-large" in findings(result.report, "mldrift", "before")
    feed = {"ids": np.int32([0, rows // 2 - 1, rows // 2 + 1, rows - 1])}
    calls = [gpu_call(CpuModel(model), Call(feed))]
    data = result.path.read_bytes()
    assert_right(accelerator, data, calls, result.verdict("mldrift"), ["native"])


@pytest.mark.sweep
@pytest.mark.parametrize("code", ["FULLY_CONNECTED", "GATHER"])
def test_float_weights_above_128_mib_are_split(code, litefit, accelerator, tmp_path):
    g, rows = Graph(), 17_000
    weights = g.random([rows, 2048])
    if code == "GATHER":
        feed = {"x": np.int32([0, rows // 2 - 1, rows // 2 + 1, rows - 1])}
        y = g.op(code, weights, g.input("x", [4], np.int32), shape=[4, 2048])
    else:
        feed = {"x": np.random.default_rng(0).standard_normal([1, 2048], np.float32)}
        y = g.op(code, g.input("x", [1, 2048]), weights, None, shape=[1, rows])
    model = g.save(tmp_path / "wide.tflite", y)
    calls = [gpu_call(CpuModel(model), Call(feed))]
    result = litefit.rewrite(model, "--target", "mldrift", "--precision", "fp32")
    assert (result.verdict("mldrift", "before"), result.verdict("mldrift")) == ("fails", "full")
    run = accelerator.execute(result.path.read_bytes(), "native", "fp32", calls)
    assert run.verdict == "full", run
    assert worst_error(calls, run.outputs) <= TOLERANCES["fp32"]
    assert accelerator.compile(model, "native").verdict == "fails"


def test_a_returned_variable_is_not_copied(litefit, tmp_path):
    g = Graph()
    x, state = g.input("x", [1, 4]), g.input("state", [1, 4])
    g.table.tensors[state.index].isVariable = True
    layer = [g.random([4, 4]), g.random([4, 4]), g.random([4])]
    model = g.save(tmp_path / "m.tflite", g.op("RNN", x, *layer, state, shape=[1, 4]), state)
    result = litefit.rewrite(model)
    assert "copy-shared-output" not in result.rewrites
    assert_same(model, result.path)


def test_a_tone_is_no_less_exact_after_the_rewrite(litefit, accelerator, corpus):
    model = corpus / "models" / "speech_commands_toco.tflite"
    cpu = CpuModel(model)
    ((key, port),) = cpu.inputs(cpu.entries[0]).items()
    tone = 0.5 * np.sin(np.arange(port["shape"][-1]) * 2 * np.pi * 440 / 44100)
    calls = [gpu_call(cpu, Call({key: np.float32(tone).reshape(port["shape"])}))]
    before, after = (
        worst_error(calls, accelerator.execute(path.read_bytes(), "native", "fp16", calls).outputs)
        for path in (model, litefit.rewrite(model).path)
    )
    assert after <= max(1.5 * before, 2**-9)


@pytest.mark.parametrize(("code", "version"), [("BROADCAST_TO", 1), ("TILE", 99)])
def test_what_the_cpu_cannot_load_fails(code, version, litefit, tmp_path):
    g = Graph()
    y = g.op(code, g.input("x", [1, 1]), [2, 4], shape=[2, 4], version=version)
    model = g.save(tmp_path / "unloadable.tflite", y)
    with pytest.raises(REFUSALS):
        CpuModel(model)
    result = litefit.rewrite(model)
    assert {result.verdict(target, "before") for target in ("mldrift", "classic")} == {"fails"}
