"""Models of any size, for the benchmarks."""

from pathlib import Path

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tests.kit import Graph, build
from tests.kit.builder import pack

WIDTH = 1024
IDS = 8
_MAX_TABLE_BYTES = 256 << 20
_FIRST_OFFSET = 1 << 16


def large_lookup(path: Path, size: int) -> Path:
    """Sums lookups in tables of `size` bytes in all, which are stored after the flatbuffer.

    In every table, row r is filled with r.
    """
    count = -(-size // _MAX_TABLE_BYTES)
    rows = size // count // (4 * WIDTH)
    g = Graph()
    ids = g.input("ids", [1, IDS], np.int32)
    tables = [g.tensor([rows, WIDTH]) for _ in range(count)]
    total, *others = (g.op("GATHER", t, ids, shape=[1, IDS, WIDTH], axis=0) for t in tables)
    for other in others:
        total = g.op("ADD", total, other)

    data = np.repeat(np.arange(rows, dtype=np.float32), WIDTH)
    model = schema.ModelT.InitFromPackedBuf(build(g.output(total)))
    for n, table in enumerate(tables):
        model.subgraphs[0].tensors[table.index].buffer = len(model.buffers)
        model.buffers.append(
            schema.BufferT(offset=_FIRST_OFFSET + n * data.nbytes, size=data.nbytes)
        )
    with path.open("wb") as file:
        file.write(pack(model).ljust(_FIRST_OFFSET, b"\0"))
        for _ in tables:
            file.write(data.data)
    return path


def many_lookups(path: Path, ops: int) -> Path:
    """A chain in which half the ops need a rewrite: a lookup, and an ADD of unequal ranks."""
    g = Graph()
    ids, bias = g.input("ids", [1, 6], np.int32), g.input("bias", [6, 8])
    x = g.input("x", [1, 6, 8])
    for _ in range(ops // 4):
        rows = g.op("GATHER", g.random([16, 8]), ids, shape=[1, 6, 8], axis=0)
        x = g.op("TANH", g.op("ADD", g.op("MUL", x, rows), bias))
    return g.save(path, x)


def wide_concatenation(path: Path, inputs: int) -> Path:
    """One op that joins many lookups, each of which needs a rewrite."""
    g = Graph()
    rows = [
        g.op("GATHER", g.random([16, 8]), g.input(f"ids{n}", [1, 1], np.int32), shape=[1, 1, 8])
        for n in range(inputs)
    ]
    return g.save(path, g.op("CONCATENATION", *rows, shape=[1, inputs, 8], axis=1))


def huge_fold(path: Path, size: int) -> Path:
    """A small file whose four FILLs, which no GPU runtime takes, fold to `size` bytes in all."""
    g = Graph()
    shape = [1, size // (4 * 4 * WIDTH * 4), WIDTH, 4]
    x = g.input("x", shape)
    for value in range(2, 6):
        x = g.op("ADD", x, g.op("FILL", shape, np.float32(value), shape=shape, dtype=np.float32))
    return g.save(path, x)
