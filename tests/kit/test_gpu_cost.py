"""The counts follow what a model makes the runtimes do."""

import subprocess
import sys
from typing import get_args

import pytest

from tests.kit import CASES, REPO, Graph
from tests.kit.gpu_cost import CountedBuild, kernels, measure

on_both_builds = pytest.mark.parametrize("build", get_args(CountedBuild))


def convolution(folder, *then, channels=8, size=8, signature="serving_default"):
    g = Graph(signature)
    x = g.input("x", [1, size, size, channels])
    operands = g.random([channels, 1, 1, channels]), g.random([channels])
    steps = {"stride_h": 1, "stride_w": 1, "dilation_h_factor": 1, "dilation_w_factor": 1}
    x = g.op("CONV_2D", x, *operands, shape=x.shape, **steps)
    for code in then:
        x = g.op(code, x, **{"beta": 1.0} if code == "SOFTMAX" else {})
    return g.save(folder / "m.tflite", x)


@on_both_builds
def test_a_fused_op_takes_no_dispatch_and_equal_kernels_share_a_shader(build, tmp_path):
    fused = measure(convolution(tmp_path, "RELU"), build)
    apart = measure(convolution(tmp_path, "SOFTMAX"), build)
    twice = measure(convolution(tmp_path, "SOFTMAX", "SOFTMAX", signature=None), build)
    # The input and the output are each converted by a kernel.
    assert (fused.dispatches, apart.dispatches, twice.dispatches) == (3, 4, 5)
    assert fused.shaders + 1 == apart.shaders == twice.shaders


@pytest.mark.parametrize(("build", "float_bytes"), [("native", 2), ("android-opencl", 4)])
def test_memory_follows_the_weights(build, float_bytes, tmp_path):
    small, large = (measure(convolution(tmp_path, channels=n, size=2), build) for n in (512, 1024))
    weights = (1024**2 - 512**2) * float_bytes
    assert large.gpu_bytes - small.gpu_bytes == pytest.approx(weights, rel=0.05)


@on_both_builds
def test_a_model_on_the_cpu_takes_no_dispatch(build, tmp_path):
    g = Graph()
    model = g.save(tmp_path / "m.tflite", g.op("RANK", g.input("x", [1, 4]), shape=[], dtype="i4"))
    assert measure(model, build).dispatches == 0


@on_both_builds
def test_a_model_that_does_not_start_has_no_cost(build, tmp_path):
    model = convolution(tmp_path, "NoSuchOp")
    assert measure(model, build) is None


def test_kernels_are_listed_as_fused_with_their_bytes(tmp_path):
    first, second = kernels(convolution(tmp_path, "RELU", "SOFTMAX"))
    assert first.name.startswith("convolution") and first.name.endswith(" -> relu")
    assert second.name.startswith("softmax")
    # It reads and writes 8 x 8 x 8 halves.
    assert second.bytes == pytest.approx(2 * 8 * 8 * 8 * 2, rel=0.01)


def test_the_command_prints_each_model(tmp_path):
    models = convolution(tmp_path, "RELU"), CASES / "loops/fused_lstm.tflite"
    command = [sys.executable, "-m", "tests.kit.gpu_cost", "--kernels", *models]
    cost, kernel, refused = subprocess.check_output(command, cwd=REPO, text=True).splitlines()
    assert cost.startswith(f"{models[0]}: 3 dispatches, 3 shaders, ")
    assert kernel.endswith(" -> relu")
    assert refused == f"{models[1]}: does not start or run"
