"""What Android apps link, against the real releases and MediaPipe."""

import struct

import numpy as np
import pytest

from tests.kit import Call, CpuModel, Graph, assert_same, assessment, verdict
from tests.kit.accelerator import TARGET_OF
from tests.kit.corpus import find_case

ANDROID, MEDIAPIPE = "classic-android@2.16", "mediapipe-android"
OPENCL_212, OPENGL_212 = "android-opencl@2.12", "android-opengl@2.12"


def findings(report, target, when=""):
    return {finding["id"] for finding in assessment(report, target, when)["findings"]}


def both_verdicts(result, when):
    return [result.verdict(target, when) for target in (ANDROID, "classic-opengl@2.16")]


def on_both(accelerator, model):
    builds = "android-opencl", "android-opengl"
    return [accelerator.run(model, "fp16", build=build).verdict for build in builds]


@pytest.mark.parametrize(
    "case",
    [
        "android/depth_multiplier",
        "android/int8_mean",
        "android/int8_transpose",
        "android/outer_product",
        "android/spelt_out_softmax",
        "exporters/convolution_of_constant",
        "quantised/dynamic_range_residual",
        "quantised/fully_connected_version_12",
    ],
)
def test_a_case_ends_right_on_both_back_ends(case, litefit, accelerator):
    model = find_case(case)
    result = litefit.rewrite(model, "--target", ANDROID)
    assert both_verdicts(result, "after") == on_both(accelerator, result.path) == ["full"] * 2
    # That mean writes outside its memory, and is right on some runs by chance.
    if "int8_mean" not in case:
        assert both_verdicts(result, "before") == on_both(accelerator, model) != ["full"] * 2
    assert_same(model, result.path, rtol=1e-5, atol=1e-5)
    assert litefit.rewrite(result.path, "--target", ANDROID).rewrites == []


def test_opencl_does_not_pay_much_for_opengl(litefit, accelerator):
    model = find_case("android/attention_block")
    result = litefit.rewrite(model, "--target", ANDROID)
    assert both_verdicts(result, "after") == on_both(accelerator, result.path) == ["full", "fails"]
    text = litefit.run("analyze", result.path, "--target", ANDROID).stdout
    assert "on OpenGL: FAILS (no-shader), so the app must use the CPU there" in text


def test_the_accelerator_does_not_pay_for_opengl(litefit):
    result = litefit.rewrite(find_case("android/attention_block"), "--target", "all")
    assert (result.verdict("mldrift"), result.verdict("classic-opengl")) == ("full", "partial")


def test_an_op_that_ends_on_the_cpu_gets_no_form_for_opengl(litefit, accelerator, tmp_path):
    g = Graph()
    x = g.op("TRANSPOSE", g.input("x", [1, 64, 4, 8]), np.int32([0, 1, 3, 2]), shape=[1, 64, 8, 4])
    x = g.op(
        "BATCH_MATMUL", g.reshape(x, [1, 256, 8]), g.input("y", [1, 8, 4096]), shape=[1, 256, 4096]
    )
    for _ in range(40):
        x = g.op("TANH", x)
    result = litefit.rewrite(g.save(tmp_path / "m.tflite", x), "--target", "classic-opengl@2.16")
    assert "transpose-by-slices" not in result.rewrites
    assert accelerator.compile(result.path, "android-opengl").verdict == "partial"


@pytest.mark.parametrize("name", ["spelt_out_softmax", "int8_mean", "int8_transpose"])
def test_mediapipe_gets_all_on_the_gpu(name, litefit, accelerator):
    result = litefit.rewrite(find_case(f"android/{name}"), "--target", MEDIAPIPE)
    assert result.verdict(MEDIAPIPE) == "full"
    assert (run := accelerator.run(result.path, build="mediapipe")).ok, run


def test_an_op_on_the_cpu_ruins_mediapipe(litefit, accelerator, tmp_path):
    g = Graph()
    model = g.save(tmp_path / "m.tflite", g.op("CEIL", g.op("TANH", g.input("x", [1, 2, 2, 4]))))
    run = accelerator.run(model, "fp32", build="mediapipe")
    assert (
        run.verdict == verdict(litefit.analyze(model, "--target", MEDIAPIPE), MEDIAPIPE) == "wrong"
    )


def image(g, name="x", shape=(1, 3, 5, 6)):
    return g.input(name, list(shape))


def also_read(g):
    return (x := g.op("MAX_POOL_2D", image(g), **POOL)), g.op("MAX_POOL_2D", x, **POOL)


def quantised_also_read(g):
    x = g.op("MAX_POOL_2D", g.input("x", [1, 3, 5, 4], np.int8, (0.05, 0)), **POOL)
    return x, g.op("MAX_POOL_2D", x, **POOL)


def integer_product(g):
    return [g.op("MUL", g.input("x", [2, 1, 2, 3, 4], np.int32), g.input("y", [4], np.int32))]


def sliced(begin, size):
    return lambda g: [g.op("SLICE", image(g), np.int32(begin), np.int32(size), shape=size)]


def constant_first(code):
    def form(g):
        x = g.op("ADD", g.op("ABS", image(g)), 1.0)
        return [g.op(code, g.constant(np.float32(2)), x, shape=x.shape)]

    return form


def one_value(g):
    x = image(g, shape=[1, 1, 6])
    chosen = g.op("SELECT_V2", g.input("c", x.shape, bool), x, g.input("y", [1]), dtype=np.float32)
    return [chosen]


def one_choice(shape, constant=False):
    def form(g):
        x = g.input("x", shape)
        positive = g.op("GREATER", x, np.float32(0), dtype=bool)
        other = np.float32(7) if constant else g.input("y", shape)
        return [g.op("SELECT_V2", positive, g.op("TANH", x), other, dtype=np.float32)]

    return form


def many_indices(g):
    ids = np.arange(16_388, dtype=np.int32) * 37 % 101
    return [g.op("GATHER", g.input("x", [1, 101, 2]), ids, axis=1, shape=[1, ids.size, 2])]


def layer(inputs, outputs):
    def form(g):
        weights = g.random([outputs, inputs])
        return [g.op("FULLY_CONNECTED", g.input("x", [1, inputs]), weights, shape=[1, outputs])]

    return form


def diamond(top, left, right):
    def chain(g, x, length):
        for code in ("TANH", "SIN", "COS")[:length]:
            x = g.op(code, x)
        return x

    def form(g):
        x = chain(g, image(g), top)
        return [g.op("ADD", chain(g, x, left), chain(g, x, right))]

    return form


def two_slopes(g):
    x = g.op("PRELU", g.op("MAX_POOL_2D", image(g), **POOL), g.random([6]))
    return [g.op("LEAKY_RELU", g.op("TANH", x), alpha=0.2)]


def filled(g):
    size = g.op("SHAPE", x := g.op("TANH", image(g)), shape=[4], dtype=np.int32, out_type=2)
    return [g.op("ADD", x, g.op("FILL", size, np.float32(2), shape=x.shape, dtype=np.float32))]


def quantised_pad(g):
    x, amounts = g.input("x", [1, 2, 3, 4], np.int8, (0.05, 5)), [[0, 0], [1, 1], [0, 0], [0, 0]]
    fill = g.constant(np.int8(100), (0.05, 5))
    return [g.op("PADV2", x, np.int32(amounts), fill, shape=[1, 4, 3, 4])]


def float16_pad(g):
    fill = g.op("DEQUANTIZE", np.float16(-1.5), dtype=np.float32, version=3)
    amounts = np.int32([[0, 0], [1, 1], [0, 0], [0, 0]])
    return [g.op("PADV2", image(g), amounts, fill, shape=[1, 5, 5, 6])]


def same_behind_reshapes(g):
    far = x = g.op("TANH", image(g))
    for _ in range(64):
        far = g.reshape(far, x.shape)
    return [g.op("MAXIMUM", far, x)]


def odd_transpose_conv(g):
    operands = np.int32([1, 5, 9, 8]), g.random([8, 3, 3, 6]), image(g)
    window = {"stride_h": 2, "stride_w": 2, "shape": [1, 5, 9, 8], "dtype": np.float32}
    return [g.op("TRANSPOSE_CONV", *operands, **window)]


def constant_gather(g):
    return [g.op("GATHER", image(g), np.int32([4, 0, 0, 2]), axis=2, shape=[1, 3, 4, 6])]


def padded_sum(g):
    amounts = np.int32([[0, 0], [0, 0], [0, 0], [0, 2]])
    wider = g.op("PAD", image(g, shape=[1, 3, 5, 8]), amounts, shape=[1, 3, 5, 10])
    return [g.op("ADD", wider, image(g, "y", wider.shape))]


def binary(code, first, second, constant=False, **options):
    def form(g):
        other = g.random(second) if constant else image(g, "y", second)
        shape = np.broadcast_shapes(first, second)
        return [g.op(code, image(g, shape=first), other, shape=shape, **options)]

    return form


POOL = {"stride_h": 1, "stride_w": 1, "filter_height": 2, "filter_width": 2}
FAULTS = [
    ("android-opencl", "broadcast-layout", binary("MUL", [2, 9, 5], [9, 5])),
    ("android-opencl", "old-cpu-kernel", binary("FLOOR_MOD", [2, 1, 2, 3, 4], [3, 1])),
    ("android-opencl", "select-one-value", one_value),
    ("android-opencl", "select-one-value", one_choice([1])),
    ("android-opencl", "select-one-value", one_choice([1, 1])),
    ("android-opencl", "select-one-value", one_choice([1, 1, 1, 1], constant=True)),
    ("android-opencl", "constant-too-long", many_indices),
    ("android-opencl", "constant-too-long", layer(16_388, 4)),
    ("android-opencl", "constant-too-long", layer(4, 65_540)),
    ("android-opencl", "constant-too-long", binary("SUB", [1, 65_540], [65_540], constant=True)),
    ("android-opencl", "linked-names-clash", two_slopes),
    ("android-opencl", "pad-value-ignored", quantised_pad),
    ("android-opencl", "repeated-operand", same_behind_reshapes),
    ("android-opencl", "pad-value-ignored", float16_pad),
    ("android-opencl", "gather-unit-batch", lambda g: [g.op("GATHER", image(g), np.int32([0]))]),
    ("android-mali", "miscopied-tensor", binary("MUL", [3, 2, 5, 1], [3, 2, 5, 4])),
    ("android-opencl", "transpose-conv-padding", odd_transpose_conv),
    ("android-opengl", "output-fused-away", quantised_also_read),
    ("mediapipe", "output-moved-last", also_read),
    ("native@2.1", "negative-base", lambda g: [g.op("POW", image(g), 2.0)]),
    ("native@2.1", "gather-constant-indices", constant_gather),
    (OPENCL_212, "pad-merged", padded_sum),
    (OPENCL_212, "dynamic-tensor", filled),
    (OPENCL_212, "linked-names-clash", diamond(2, 1, 1)),
    (OPENCL_212, "linked-names-clash", diamond(1, 2, 3)),
    (OPENCL_212, "old-cpu-kernel", binary("ADD", [2, 1, 2, 3, 4], [3, 1])),
    (OPENCL_212, "old-cpu-kernel", integer_product),
    (OPENCL_212, "output-also-read", also_read),
    (OPENCL_212, "broadcast-misread", binary("MUL", [1, 1, 1, 3], [1, 9, 1, 3], constant=True)),
    (OPENCL_212, "clamp-from-zero", binary("ADD", [1, 8], [1, 8], fused_activation_function=2)),
    (OPENGL_212, "shader-broadcast", binary("MUL", [1, 4, 1, 9], [1, 4, 1, 1], constant=True)),
    (OPENGL_212, "shader-broadcast", binary("MUL", [1, 4, 2, 4], [1, 1, 1, 1])),
    (OPENGL_212, "constant-first", constant_first("SUB")),
    (OPENGL_212, "constant-first", constant_first("DIV")),
    (OPENGL_212, "constant-first", constant_first("POW")),
    (OPENGL_212, "slice-first-channel", sliced([0, 0, 0, 1], [1, 3, 5, 4])),
    (OPENGL_212, "slice-first-channel", sliced([0, 1, 2, 0], [1, 2, 2, 6])),
]


@pytest.mark.parametrize(("build", "rule", "form"), FAULTS, ids=lambda v: getattr(v, "__name__", v))
def test_a_fault_of_a_release_is_real_and_is_mended(
    build, rule, form, litefit, accelerator, tmp_path
):
    g, target = Graph(), TARGET_OF[build]
    model = g.save(tmp_path / "m.tflite", *form(g))
    result = litefit.rewrite(model, "--target", target, "--precision", "fp32")
    assert rule in findings(result.report, target, "before")
    before, after = (accelerator.run(path, "fp32", build=build) for path in (model, result.path))
    assert before.verdict == result.verdict(target, "before") in ("fails", "wrong"), before
    assert after.verdict == result.verdict(target) in ("full", "partial"), after
    assert_same(model, result.path, rtol=1e-5)


@pytest.mark.parametrize("constant", [1, 2])
def test_a_select_of_a_constant_matrix_is_refused(constant, litefit, accelerator, tmp_path):
    g = Graph()
    operands = [g.op("GREATER", x := g.input("x", [1, 8]), np.float32(0), dtype=bool), x, x]
    operands[constant] = g.random([1, 8])
    model = g.save(tmp_path / "m.tflite", g.op("SELECT_V2", *operands, dtype=np.float32))
    result = litefit.rewrite(model, "--target", "classic@2.16")
    real = [accelerator.run(p, build="android-opencl").verdict for p in (model, result.path)]
    said = [result.verdict("classic@2.16", when) for when in ("before", "after")]
    assert real == said == ["partial", "full"]
    assert_same(model, result.path)


def test_a_norm_of_lifted_rows_gets_guards_of_its_own_shape(litefit, tmp_path):
    g = Graph()
    x = g.op("TRANSPOSE", g.input("x", [-1, 2, 32]), np.int32([0, 1, 2]))
    mean = g.op("MEAN", g.op("MUL", x, x), np.int32([2]), keep_dims=True, shape=[-1, 2, 1])
    unit = g.op("MUL", x, g.op("RSQRT", g.op("ADD", mean, 0.01)))
    for tensor in g.table.tensors:
        if tensor.shapeSignature:
            tensor.shape[0] = 4
    model = g.save(tmp_path / "m.tflite", unit)
    result = litefit.rewrite(model, "--target", ANDROID)
    assert "failed its check" not in str(result.report)
    assert_same(model, result.path, rtol=1e-5, atol=1e-5)


def test_a_sum_stays_off_an_old_cpu_on_which_it_wraps(litefit, accelerator, tmp_path):
    g = Graph()
    x = g.input("x", [1, 33, 5], np.int8, (0.05, 0))
    model = g.save(tmp_path / "m.tflite", g.op("SUM", x, np.int32([1]), shape=[1, 5]))
    result = litefit.rewrite(model, "--target", TARGET_OF[OPENGL_212])
    real = accelerator.run(result.path, "fp32", build=OPENGL_212).verdict
    assert real == result.verdict(TARGET_OF[OPENGL_212]) != "wrong"


@pytest.mark.parametrize("same", [True, False])
@pytest.mark.parametrize(("side", "kernel", "stride"), [(4, 2, 2), (5, 3, 2), (6, 4, 2), (5, 3, 1)])
def test_mediapipes_transposed_convolution_is_lowered(
    same, side, kernel, stride, litefit, accelerator, tmp_path
):
    g, last = Graph(), side - 1
    size = last * stride + (min(kernel, last % stride + 1) if same else kernel)
    operands = image(g, shape=[1, side, side, 3]), g.random([5, kernel, kernel, 3]), g.random([5])
    y = g.op("Convolution2DTransposeBias", *operands, shape=[1, size, size, 5])
    g.table.operators[-1].customOptions = list(struct.pack("<3i", 1 if same else 2, stride, stride))
    model = g.save(tmp_path / "m.tflite", y)
    assert litefit.rewrite(model, "--target", MEDIAPIPE).rewrites == []
    result = litefit.rewrite(model, "--target", ANDROID)
    assert both_verdicts(result, "before") == ["fails"] * 2
    assert on_both(accelerator, result.path) == ["full"] * 2
    feed = {"x": np.random.default_rng(0).standard_normal([1, side, side, 3], np.float32)}
    (want,) = CpuModel(model, xnnpack=True).run(feed).values()
    np.testing.assert_allclose(CpuModel(result.path).run(feed)["output_0"], want, atol=1e-5)


def test_a_layer_keeps_its_int8_weights_for_an_old_release(litefit):
    model = find_case("quantised/fully_connected_version_12")
    result = litefit.rewrite(model, "--target", ANDROID)
    assert result.rewrites == ["separate-scales"]
    cpu = CpuModel(model)
    ((key, port),) = cpu.inputs(cpu.entries[0]).items()
    calls = [Call({key: np.full(port["shape"], value, np.float32)}) for value in (0, 1e-20, -1e4)]
    assert_same(model, result.path, rtol=1e-5, calls=calls)
    assert result.path.stat().st_size < model.stat().st_size + 2000
    assert litefit.rewrite(model, "--target", ANDROID, "--exact-only").verdict(ANDROID) == "fails"


@pytest.mark.parametrize("typed", ["classic-android@2.16.1", " Classic_Android@V2.16"])
def test_a_release_is_named_as_its_dependency_is(typed, litefit):
    report = litefit.analyze(find_case("android/outer_product"), "--target", typed)
    assert [entry["target"] for entry in report["targets"]] == [ANDROID]


def test_an_unknown_release_is_refused_with_the_known_ones(litefit):
    done = litefit.run("analyze", find_case("android/outer_product"), "--target", "classic@2.14")
    assert done.returncode == 2
    assert "classic@2.16, classic@2.12" in done.stderr


def test_an_old_release_yields_to_a_flag_with_a_warning(litefit):
    result = litefit.rewrite(find_case("batch/dynamic_rows"), "--max-batch", "4")
    assert "split-batch" in result.rewrites
    assert any("may fail or answer wrongly on" in line for line in result.report["warnings"])
