"""Freezing, --keep-signature and --state-as-io on LiteRT's interpreter and accelerator."""

import numpy as np
import pytest

from tests.kit import Call, CpuModel, Graph, assert_same, build, seeded_calls
from tests.state.carrying import carried

VARIABLE_OPS = {"CALL_ONCE", "VAR_HANDLE", "READ_VARIABLE", "ASSIGN_VARIABLE"}


def handle(g, name):
    return g.add("VAR_HANDLE", [], [g.tensor([], object)], shared_name=name, container="")[0]


def read(g, name, shape):
    return g.op("READ_VARIABLE", handle(g, name), shape=shape, dtype=np.float32)


def write(g, name, value):
    g.add("ASSIGN_VARIABLE", [handle(g, name), value], [])


def entry_graph(init_index, signature="serving_default"):
    g = Graph(signature)
    g.add("CALL_ONCE", [], [], init_subgraph_index=init_index)
    return g


def save(tmp_path, *graphs):
    path = tmp_path / "m.tflite"
    path.write_bytes(build(*graphs))
    return path


def lookup(tmp_path, counter):
    g, init = entry_graph(1), Graph(None)
    write(init, "table", init.random([2000, 300]))
    ids = g.input("ids", [20], np.int32)
    rows = g.op("GATHER", read(g, "table", [2000, 300]), ids, shape=[20, 300])
    if counter:
        write(init, "calls", [2.0])
        calls = g.op("ADD", read(g, "calls", [1]), [1.0])
        write(g, "calls", calls)
        rows = g.op("MUL", rows, calls)
    return save(tmp_path, g.output(rows), init)


def rewrite_twice(litefit, model, *flags):
    result = litefit.rewrite(model, *flags)
    assert litefit.rewrite(result.path, *flags).path.read_bytes() == result.path.read_bytes()
    return result


def assert_same_with_state_fed_back(model, result, calls=None):
    """Ten calls, with the state started and carried on as the report says."""
    original, threaded = CpuModel(model), CpuModel(result.path)
    assert not VARIABLE_OPS & set(threaded.op_names)
    calls = calls or seeded_calls(original, original.entries[0], 10)
    outputs = carried(result, calls, lambda call: threaded.run(*call))
    for call, got in zip(calls, outputs, strict=True):
        for key, want in original.run(*call).items():
            np.testing.assert_array_equal(got[key], want)
    assert any(
        np.any(got[pair["output"]] != pair["initial_value"][0])
        for pair in result.report["state_variables"]
        for got in outputs
        if pair["output"] in got
    )


def test_a_read_only_table_is_frozen_and_runs_on_the_accelerator(litefit, accelerator, tmp_path):
    model = lookup(tmp_path, counter=False)
    result = rewrite_twice(litefit, model)
    frozen = CpuModel(result.path)
    assert not VARIABLE_OPS & set(frozen.op_names)
    assert frozen.root.SubgraphsLength() == 1
    assert result.path.stat().st_size < model.stat().st_size + 1000
    assert_same(model, result.path)
    assert accelerator.run(result.path).ok


def test_a_counter_stays_a_variable(litefit, tmp_path):
    model = lookup(tmp_path, counter=True)
    result = rewrite_twice(litefit, model)
    assert CpuModel(result.path).op_names.count("READ_VARIABLE") == 1
    assert_same(model, result.path)
    assert any("--state-as-io" in entry["reason"] for entry in result.report["skipped_rewrites"])


def test_a_counter_becomes_the_last_input_and_output(litefit, accelerator, tmp_path):
    model = lookup(tmp_path, counter=True)
    result = rewrite_twice(litefit, model, "--state-as-io")
    (pair,) = result.report["state_variables"]
    assert (pair["input"], pair["output"], pair["initial_value"]) == ("calls_in", "calls_out", [2])
    runtime = CpuModel(result.path).runtime
    assert [port["name"] for port in runtime.get_input_details()] == ["ids", "calls_in"]
    assert runtime.get_output_details()[1]["name"] == "calls_out"
    assert_same_with_state_fed_back(model, result)
    assert accelerator.run(result.path).ok


def test_computed_initial_values_are_frozen(litefit, tmp_path):
    g, init = entry_graph(1), Graph(None)
    write(init, "a", init.random([4]))
    write(init, "a", init.op("FILL", [4], 1.5, shape=[4], dtype=np.float32))
    write(init, "b", init.op("MUL", read(init, "a", [4]), init.random([4])))
    write(
        init, "c", init.op("DEQUANTIZE", init.random([4], np.float16), dtype=np.float32, version=3)
    )
    y = g.input("x", [1, 4])
    for name in "abc":
        y = g.op("MUL", y, read(g, name, [4]))
    model = save(tmp_path, g.output(y), init)
    result = rewrite_twice(litefit, model)
    assert not VARIABLE_OPS & set(CpuModel(result.path).op_names)
    assert_same(model, result.path)


def trainable(tmp_path):
    train, infer, init = entry_graph(2, "train"), entry_graph(2, "infer"), Graph(None)
    write(init, "scale", init.random([1, 4]))
    write(init, "steps", [0.0])
    scale = train.op("ADD", read(train, "scale", [1, 4]), train.input("x", [1, 4]))
    write(train, "scale", scale)
    write(train, "steps", train.op("ADD", read(train, "steps", [1]), [1.0]))
    y = infer.op("MUL", infer.input("x", [1, 4]), read(infer, "scale", [1, 4]))
    return save(tmp_path, train.output(scale), infer.output(y), init)


def test_keep_signature_freezes_what_only_the_others_wrote(litefit, accelerator, tmp_path):
    model = trainable(tmp_path)
    assert "freeze-variables" not in litefit.rewrite(model).rewrites
    result = rewrite_twice(litefit, model, "--keep-signature", "infer")
    kept = CpuModel(result.path)
    assert (kept.entries, kept.op_names) == (["infer"], ["MUL"])
    assert any("'scale'" in warning for warning in result.report["warnings"])
    assert_same(model, result.path, interface="changed")
    assert accelerator.run(result.path).ok


def test_signatures_share_their_state_through_the_caller(litefit, tmp_path):
    model = trainable(tmp_path)
    result = rewrite_twice(litefit, model, "--state-as-io")
    assert list(CpuModel(result.path).outputs("infer")) == ["output_0"]
    rng = np.random.default_rng(0)
    calls = [Call({"x": rng.random((1, 4), np.float32)}, key) for key in ["infer", "train"] * 5]
    assert_same_with_state_fed_back(model, result, calls)


def test_state_that_is_an_input_a_constant_or_an_output_gets_its_own_output(litefit, tmp_path):
    g, init = entry_graph(1), Graph(None)
    x = g.input("x", [1, 4])
    for name in ("last", "started", "swapped"):
        write(init, name, init.random([1, 4]))
    last, started, swapped = (read(g, name, [1, 4]) for name in ("last", "started", "swapped"))
    write(g, "last", x)
    write(g, "started", np.ones((1, 4), np.float32))
    write(g, "swapped", last)
    y = g.op("ADD", g.op("MUL", started, swapped), read(g, "last", [1, 4]))
    model = save(tmp_path, g.output(y, last), init)
    assert_same_with_state_fed_back(model, rewrite_twice(litefit, model, "--state-as-io"))


def with_loop(tmp_path):
    """Three times a call, the body scales x by a table that it is given, and adds to a total."""
    g, init, condition, body = entry_graph(1), Graph(None), Graph(None), Graph(None)
    write(init, "table", init.random([4]))
    write(init, "total", init.random([4]))
    kinds = {"i": ([], np.int32), "x": ([4], np.float32), "table": ([], object)}
    (turn, _, _), (i, x, table) = (
        [graph.input(name, *kind) for name, kind in kinds.items()] for graph in (condition, body)
    )
    condition.output(condition.op("LESS", turn, 3, dtype=bool))
    x = body.op("MUL", x, body.op("READ_VARIABLE", table, shape=[4], dtype=np.float32))
    write(body, "total", body.op("ADD", read(body, "total", [4]), x))
    body.output(body.op("ADD", i, 1), x, table)
    results = [g.tensor(*kind) for kind in kinds.values()]
    operands = [0, g.input("x", [4]), handle(g, "table")]
    g.add("WHILE", operands, results, cond_subgraph_index=2, body_subgraph_index=3)
    y = g.op("ADD", results[1], read(g, "total", [4]))
    return save(tmp_path, g.output(y), init, condition, body)


def test_state_is_carried_through_a_loop(litefit, tmp_path):
    model = with_loop(tmp_path)
    result = rewrite_twice(litefit, model, "--state-as-io")
    assert [pair["variable"] for pair in result.report["state_variables"]] == ["total"]
    assert_same_with_state_fed_back(model, result)


def test_state_is_carried_through_either_branch(litefit, tmp_path):
    g, init, adds, skips = entry_graph(1), Graph(None), Graph(None), Graph(None)
    write(init, "total", init.random([4]))
    x = adds.input("x", [4])
    write(adds, "total", adds.op("ADD", read(adds, "total", [4]), x))
    adds.output(adds.op("NEG", x))
    skips.output(skips.op("ABS", skips.input("x", [4])))
    operands = g.input("add", [1], bool), g.input("x", [4])
    (y,) = g.add("IF", operands, [g.tensor([4])], then_subgraph_index=2, else_subgraph_index=3)
    model = save(tmp_path, g.output(g.op("ADD", y, read(g, "total", [4]))), init, adds, skips)
    assert_same_with_state_fed_back(model, rewrite_twice(litefit, model, "--state-as-io"))


@pytest.mark.parametrize("name", ["lyra_encoder_f32_vars", "wakeword_okay_nabu_v2"])
def test_real_streaming_models_compile_wholly(litefit, accelerator, corpus, name):
    model = corpus / "models" / f"{name}.tflite"
    result = rewrite_twice(litefit, model, "--state-as-io")
    assert_same_with_state_fed_back(model, result)
    assert accelerator.compile(result.path).verdict == "full"


def test_a_real_trainable_model_compiles_wholly_for_inference(litefit, accelerator, corpus):
    model = corpus / "models" / "emg_on_device_training_3sig.tflite"
    result = rewrite_twice(litefit, model, "--keep-signature", "infer", "--pin-shapes")
    assert_same(model, result.path, interface="changed", atol=1e-5)
    assert accelerator.run(result.path).ok
