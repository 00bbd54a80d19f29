"""An IF becomes both branches and a select, where that is safe and pays."""

import numpy as np
import pytest

from tests.exports.judge import mended, skipped
from tests.kit import Call, CpuModel, Graph, build


def choice(path, if_so, if_not, shape, flag=None):
    """By default, on whether all of x is positive."""
    g, branches = Graph(), [Graph(signature=None), Graph(signature=None)]
    x = g.input("x", shape)
    for branch, formula in zip(branches, [if_so, if_not], strict=True):
        branch.output(formula(branch, branch.input("x", shape)))
    if flag is None:
        flag = g.op(
            "GREATER", g.op("REDUCE_MIN", x, [*range(len(shape))], shape=[]), 0.0, dtype=bool
        )
    y = g.op(
        "IF", flag, x, shape=shape, dtype=np.float32, then_subgraph_index=1, else_subgraph_index=2
    )
    path.write_bytes(build(g.output(y), *branches))
    return path


def same(g, x):
    return x


@pytest.mark.parametrize("shape", [[1, 8], [3, 5], [2, 3, 6], [1, 4, 4, 3]])
@pytest.mark.parametrize("code", ["LOG", "RSQRT"])
def test_a_nan_in_the_other_branch_does_not_leak(litefit, accelerator, tmp_path, shape, code):
    model = choice(tmp_path / "m.tflite", lambda g, x: g.op(code, x), same, shape)
    x = np.random.default_rng(0).uniform(0.1, 4, shape).astype(np.float32)
    calls = [Call({"x": values}) for values in (x, -x, 0 * x)]
    assert "select-branches" in mended(litefit, accelerator, model, calls=calls).rewrites


@pytest.mark.parametrize(("flag", "code"), [(True, "TANH"), (False, "ABS")])
def test_a_constant_condition_leaves_one_branch(litefit, accelerator, tmp_path, flag, code):
    model = choice(
        tmp_path / "m.tflite",
        lambda g, x: g.op("TANH", x),
        lambda g, x: g.op("ABS", x),
        [1, 8],
        flag,
    )
    assert CpuModel(mended(litefit, accelerator, model).path).op_names == [code]


def test_a_branch_that_could_fail_stays_behind_its_condition(litefit, tmp_path):
    def look_up(g, x):
        return g.op("GATHER", g.random([50]), g.op("CAST", x, dtype=np.int32), shape=x.shape)

    result = litefit.rewrite(choice(tmp_path / "m.tflite", look_up, same, [8]))
    assert "GATHER could fail" in skipped(result)["select-branches"]
    (got,) = CpuModel(result.path).run({"x": np.full(8, -3, np.float32)}).values()
    assert (got == -3).all()


def test_a_dear_branch_is_always_run_only_when_asked(litefit, tmp_path):
    def layer(g, x):
        return g.op("FULLY_CONNECTED", x, g.random([600, 600]), None, shape=x.shape)

    model = choice(tmp_path / "m.tflite", layer, same, [64, 600])
    assert "--require-full-gpu" in skipped(litefit.rewrite(model))["select-branches"]
    assert litefit.rewrite(model, "--target", "mldrift", "--require-full-gpu").status == 0
