"""What depends on no input is folded, to the values that the interpreter gives."""

import itertools

import numpy as np
import pytest

from tests.exports.judge import mended
from tests.kit import CpuModel, Graph, assert_same, assessment

IMAGE = [2, 7, 6, 4]


def window(size, stride, dilation, valid):
    return -(-(size - valid * 2 * dilation) // stride)


def one_ops():
    """The op, its operands after the image, its options, and the shape of its result."""
    for valid, stride, dilation, activation in [
        (0, 1, 1, 0),
        (1, 2, 1, 1),
        (0, 2, 1, 3),
        (0, 1, 2, 2),
    ]:
        common = {"padding": valid, "stride_h": stride, "stride_w": 1}
        common["fused_activation_function"] = activation
        dilated = common | {"dilation_h_factor": dilation}
        size = [2, window(7, stride, dilation, valid), window(6, 1, 1, valid)]
        yield "CONV_2D", [(6, 3, 3, 4), (6,)], dilated, [*size, 6]
        yield "CONV_2D", [(6, 3, 3, 2), (6,)], dilated, [*size, 6]
        yield (
            "DEPTHWISE_CONV_2D",
            [(1, 3, 3, 8), (8,)],
            dilated | {"depth_multiplier": 2},
            [*size, 8],
        )
        for code in ("AVERAGE_POOL_2D", "MAX_POOL_2D"):
            yield code, [], common | {"filter_height": 3, "filter_width": 3}, [*size, 4]
    for code, size, option in itertools.product(
        ["RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"],
        [[13, 4], [1, 12]],
        [{}, {"align_corners": True}, {"half_pixel_centers": True}],
    ):
        yield code, [size], option, [2, *size, 4]
    yield "DEPTH_TO_SPACE", [], {"block_size": 2}, [2, 14, 12, 1]
    yield "SOFTMAX", [], {"beta": 2.5}, IMAGE
    yield "LOG_SOFTMAX", [], {}, IMAGE


def test_each_kernel_gives_the_interpreters_values(litefit, tmp_path):
    g = Graph()
    x, image = g.input("x", [1]), g.random(IMAGE)
    results = [
        g.op(
            code,
            image,
            *(g.random(o) if isinstance(o, tuple) else o for o in more),
            shape=shape,
            **how,
        )
        for code, more, how, shape in one_ops()
    ]
    results.append(
        g.op("SPACE_TO_DEPTH", g.random([2, 6, 4, 3]), shape=[2, 3, 2, 12], block_size=2)
    )
    model = g.save(tmp_path / "m.tflite", *(g.op("MUL", x, result) for result in results))
    result = litefit.rewrite(model, "--target", "mldrift")
    assert not {code for code, _ in g.codes} - {"MUL"} & set(CpuModel(result.path).op_names)
    assert_same(model, result.path, rtol=2e-6)


def causal_mask(path, length):
    g = Graph()
    places = g.op("RANGE", 0, length, 1, shape=[length])
    rows, columns = g.reshape(places, [length, 1]), g.reshape(places, [1, length])
    later = g.op("CAST", g.op("LESS", rows, columns, dtype=bool), dtype=np.float32)
    return g.save(path, g.op("ADD", g.input("x", [1, 2, length, length]), g.op("MUL", later, -1e4)))


def test_a_causal_mask_becomes_one_constant(litefit, accelerator, tmp_path):
    result = mended(litefit, accelerator, causal_mask(tmp_path / "m.tflite", 33))
    assert CpuModel(result.path).op_names == ["ADD"]


def test_a_mask_beyond_the_budget_is_not_stored(litefit, tmp_path):
    result = litefit.rewrite(causal_mask(tmp_path / "m.tflite", 20_000), "--target", "mldrift")
    assert result.path.stat().st_size < 1 << 20
    assert assessment(result.report, "mldrift")["total_ops"] > 1


@pytest.mark.parametrize("code", ["MUL", "SUB"])
def test_a_broadcast_is_left_to_its_reader(litefit, accelerator, tmp_path, code):
    g, shape = Graph(), [1, 2, 9, 4]
    wide = g.op("BROADCAST_TO", g.input("y", [1, 2, 1, 4]), shape, shape=shape, version=2)
    model = g.save(tmp_path / "m.tflite", g.op(code, g.input("x", shape), wide))
    assert CpuModel(mended(litefit, accelerator, model).path).op_names == [code]
