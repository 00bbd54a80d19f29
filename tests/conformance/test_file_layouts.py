"""Each way in which the writer lays a file out, loaded by LiteRT's real runtimes."""

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tests.kit import CpuModel, Graph, assert_same, build
from tests.kit.builder import pack

VOCABULARY = {"vocab.txt": b"one\ntwo\n"}
FUTURE_OPTIONS = 200


def lookup():
    """Its ids have two axes, so a rewrite has work to do."""
    g = Graph()
    ids = g.input("ids", [1, 6], np.int32)
    rows = g.op("GATHER", g.random([500, 8]), ids, shape=[1, 6, 8], axis=0)
    return g.output(g.op("TANH", rows))


def unpack(path):
    return schema.ModelT.InitFromPackedBuf(path.read_bytes(), 0)


def test_a_new_structure_in_front_of_the_original(litefit, accelerator, tmp_path):
    g = lookup()
    g.table.operators[-1].builtinOptionsType = FUTURE_OPTIONS
    g.table.operators[-1].builtinOptions = schema.GatherOptionsT(axis=7)
    model = tmp_path / "newer.tflite"
    model.write_bytes(build(g, metadata={"note": b"kept"}, attachments=VOCABULARY))

    result = litefit.rewrite(model, "--target", "mldrift")
    assert result.rewrites
    assert "no longer used" in " ".join(result.report["warnings"])
    graph = schema.Model.GetRootAs(result.path.read_bytes()).Subgraphs(0)
    last = graph.Operators(graph.OperatorsLength() - 1)
    options = schema.GatherOptions()
    options.Init(last.BuiltinOptions().Bytes, last.BuiltinOptions().Pos)
    assert (last.BuiltinOptionsType(), options.Axis()) == (FUTURE_OPTIONS, 7)
    assert CpuModel(result.path).attachments() == VOCABULARY
    assert_same(model, result.path)
    run = accelerator.run(result.path)
    assert run.ok, run
    assert litefit.rewrite(result.path, "--target", "mldrift").path.read_bytes() == (
        result.path.read_bytes()
    )


def test_weights_after_the_flatbuffer(litefit, tmp_path):
    inside = tmp_path / "inside.tflite"
    inside.write_bytes(build(lookup()))
    tables = unpack(inside)
    table = tables.buffers[1].data.tobytes()
    start = 4096
    tables.buffers[1] = schema.BufferT(offset=start, size=len(table))
    outside = tmp_path / "outside.tflite"
    outside.write_bytes(pack(tables).ljust(start, b"\0") + table)

    result = litefit.rewrite(outside, "--target", "mldrift")
    assert result.verdict("mldrift") == "full"
    (stored,) = (buffer for buffer in unpack(result.path).buffers if buffer.size == len(table))
    assert stored.offset % 16 == 0
    assert_same(inside, result.path)
