"""A composite op stays whole where the target runs it, and is inlined elsewhere."""

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers

from tests.exports.judge import mended, skipped
from tests.kit import CASES, CpuModel, Graph, assert_same, assessment, build, verdict
from tests.kit.builder import pack

SHAPE = [1, 4, 8]
COMPOSITE = "STABLEHLO_COMPOSITE"


def call(g, name, body, *operands, results=1):
    outputs = [g.tensor(SHAPE) for _ in range(results)]
    options = {
        "decomposition_subgraph_index": body,
        "composite_attributes": list(flexbuffers.Dumps({})),
    }
    return g.add(COMPOSITE, operands, outputs, name=name, **options)


def findings(report, target):
    return [finding["id"] for finding in assessment(report, target)["findings"]]


def chain(path, names, calls=1):
    """Each body calls the next so many times. The last holds an op that no GPU has."""
    graphs = [Graph(), *(Graph(signature=None) for _ in names)]
    for index, g in enumerate(graphs):
        x = g.input("x", SHAPE)
        for _ in range(calls if index < len(names) else 0):
            (x,) = call(g, names[index], index + 1, x)
        g.output(x if index < len(names) else g.op("LOG_SOFTMAX", g.op("MUL", x, g.random([8]))))
    path.write_bytes(build(*graphs))
    return path


def test_nested_and_shared_bodies_are_inlined_and_mended(litefit, accelerator, tmp_path):
    model = chain(tmp_path / "m.tflite", ["outer", "inner"], calls=2)
    result = mended(litefit, accelerator, model, rtol=1e-5)
    assert not {COMPOSITE, "LOG_SOFTMAX"} & set(CpuModel(result.path).op_names)
    assert schema.Model.GetRootAs(result.path.read_bytes(), 0).SubgraphsLength() == 1


def test_a_body_may_return_its_operand_or_one_value_twice(litefit, accelerator, tmp_path):
    g, body = Graph(), Graph(signature=None)
    x = body.input("x", SHAPE)
    y = body.op("TANH", x)
    same, first, second = call(g, "mine", 1, g.op("ABS", g.input("x", SHAPE)), results=3)
    total = g.op("SUB", g.op("MUL", first, same), second)
    model = tmp_path / "m.tflite"
    model.write_bytes(build(g.output(total), body.output(x, y, y)))
    result, x = litefit.rewrite(model), np.linspace(-2, 2, 32, dtype=np.float32).reshape(SHAPE)
    # The interpreter leaves such a result of a body unwritten, so it cannot be the judge.
    (got,) = CpuModel(result.path).run({"x": x}).values()
    np.testing.assert_allclose(got, np.tanh(abs(x)) * (abs(x) - 1), atol=1e-6)
    assert accelerator.run(result.path).ok


def test_side_effects_keep_their_order(litefit, tmp_path):
    g, outer, inner = Graph(), Graph(signature=None), Graph(signature=None)
    x, y = outer.input("x", SHAPE), inner.input("y", SHAPE)
    state = inner.op("VAR_HANDLE", shape=[], dtype=object, shared_name="state")
    inner.add("ASSIGN_VARIABLE", [state, y], [])
    (result,) = call(outer, "write", 2, x)
    state = outer.op("VAR_HANDLE", shape=[], dtype=object, shared_name="state")
    read = outer.op("READ_VARIABLE", state, shape=SHAPE, dtype=np.float32)
    outer.output(outer.op("ADD", read, result))
    model = tmp_path / "m.tflite"
    g.output(*call(g, "write_then_read", 1, g.input("x", SHAPE)))
    model.write_bytes(build(g, outer, inner.output(inner.op("TANH", y))))
    result = litefit.rewrite(model)
    assert COMPOSITE not in CpuModel(result.path).op_names
    assert_same(model, result.path)


@pytest.mark.parametrize("name", ["odml.cpu_call", "odml.npu_call"])
def test_a_body_that_its_author_placed_stays_there(litefit, tmp_path, name):
    model = chain(tmp_path / "m.tflite", [name])
    result = litefit.rewrite(model)
    assert COMPOSITE in CpuModel(result.path).op_names
    assert_same(model, result.path, rtol=1e-5)


def test_inlining_stops_at_its_limit(litefit, tmp_path):
    result = litefit.rewrite(
        chain(tmp_path / "m.tflite", ["n"] * 40, calls=2),
        "--target",
        "classic",
        "--require-full-gpu",
    )
    assert "200000" in skipped(result)["inline-composite"]
    assert result.verdict("classic") != "full"


def runtime_bmm(path, signature):
    file = schema.ModelT.InitFromPackedBuf((CASES / "exporters/runtime_bmm.tflite").read_bytes(), 0)
    file.signatureDefs[0].signatureKey = signature
    file.signatureDefs[0].inputs[1].name = "kv_cache_k"
    path.write_bytes(pack(file))
    return path


def test_a_kernel_for_litert_lm_stays_whole_in_its_models(litefit, accelerator, tmp_path):
    model = runtime_bmm(tmp_path / "m.tflite", "decode")
    native = litefit.rewrite(model, "--target", "mldrift-native")
    assert (native.rewrites, native.verdict("mldrift-native")) == ([], "full")
    assert findings(native.report, "mldrift-native") == ["needs-litert-lm"]
    web = litefit.analyze(model, "--target", "mldrift-web")
    assert findings(web, "mldrift-web") == ["cache-storage"]
    assert verdict(web, "mldrift-web") == accelerator.compile(model, "web").verdict
    assert COMPOSITE in CpuModel(litefit.rewrite(model).path).op_names


def test_elsewhere_it_is_inlined_since_the_wheel_crashes(litefit, accelerator, tmp_path):
    model = runtime_bmm(tmp_path / "m.tflite", "serving_default")
    before = litefit.analyze(model, "--target", "mldrift-native")
    assert findings(before, "mldrift-native") == ["composite-crashes"]
    assert accelerator.compile(model, "native").verdict == "fails"
    assert "inline-composite" in mended(litefit, accelerator, model, rtol=1e-5).rewrites


def attention(path, rows, length, mask_rows):
    """Six heads of queries on two of keys, as litert-torch writes it."""
    g, body = Graph(signature="decode"), Graph(signature=None)
    shapes = [[1, 6, rows, 8], [1, 2, length, 8], [1, 2, 8, length], [1, 1, mask_rows, length]]
    outer, (q, k, v, mask) = (
        [
            each.input(name, shape)
            for name, shape in zip(["q", "kv_cache_k", "kv_cache_v", "m"], shapes, strict=True)
        ]
        for each in (g, body)
    )
    folded = [1, 2, 3 * rows]
    scores = body.op(
        "BATCH_MATMUL", body.reshape(q, [*folded, 8]), k, shape=[*folded, length], adj_y=True
    )
    masked = body.op("ADD", body.reshape(scores, [1, 6, rows, length]), mask)
    weights = body.reshape(body.op("SOFTMAX", masked, beta=1.0), [*folded, length])
    mixed = body.op("BATCH_MATMUL", weights, v, shape=[*folded, 8], adj_y=True)
    result = g.op(
        COMPOSITE,
        *outer,
        shape=shapes[0],
        name="odml.sdpa_transposed",
        decomposition_subgraph_index=1,
        composite_attributes=list(flexbuffers.Dumps({"is_causal": True, "k_ts_idx": 2})),
    )
    path.write_bytes(build(g.output(result), body.output(body.reshape(mixed, shapes[0]))))
    return path


# LiteRT-LM judges the values on the GPU, in the sweep of this folder. 8209 is a placeholder.
@pytest.mark.parametrize(("rows", "length"), [(1, 32), (4, 32), (4, 8209)])
def test_grouped_queries_become_rows(litefit, tmp_path, rows, length):
    model = attention(tmp_path / "m.tflite", rows, length, rows)
    result = litefit.rewrite(model, "--target", "mldrift-native")
    assert [result.verdict("mldrift-native", when) for when in ("before", "after")] == [
        "wrong",
        "full",
    ]
    assert "fold-query-groups" in result.rewrites
    assert_same(model, result.path)
    graph = schema.ModelT.InitFromPackedBuf(result.path.read_bytes(), 0).subgraphs[0]
    (op,) = (op for op in graph.operators if op.builtinOptions2)
    assert list(graph.tensors[op.inputs[0]].shape) == [1, 2, 3 * rows, 8]
    attributes = flexbuffers.Loads(bytes(op.builtinOptions2.compositeAttributes))
    assert attributes == {"is_causal": False, "k_ts_idx": 2}


def test_grouped_queries_that_cannot_be_folded_are_called_wrong(litefit, tmp_path):
    result = litefit.rewrite(
        attention(tmp_path / "m.tflite", 4, 32, 1), "--target", "mldrift-native"
    )
    assert result.verdict("mldrift-native") == "wrong"
    assert "a row for each" in skipped(result)["fold-query-groups"]
