"""Seeded chains of data movement and broadcasts at ranks 1 to 6, against the real runtimes."""

import math
import random

import numpy as np
import pytest

from tests.kit import Graph, assert_same

MAX_ELEMENTS = 3000


def reshape(g, r, x):
    left, shape = math.prod(x.shape), []
    for _ in range(r.randrange(6)):
        shape.append(r.choice([n for n in range(1, 7) if left % n == 0]))
        left //= shape[-1]
    return g.reshape(x, r.sample([*shape, left], len(shape) + 1))


def transpose(g, r, x):
    order = r.sample(range(len(x.shape)), len(x.shape))
    return g.op("TRANSPOSE", x, order, shape=[x.shape[axis] for axis in order], version=6)


def broadcast(g, r, x):
    shape = [r.choice([1, size if size > 1 else r.randint(1, 3)]) for size in x.shape]
    shape = shape[r.randrange(len(shape)) :]
    other = g.random(shape)
    if r.random() < 0.5:
        other = g.reshape(g.input(f"in{len(g.table.inputs)}", [1, math.prod(shape)]), shape)
    codes = ["ADD", "MUL"] + ["SUB", "MAXIMUM"] * (len(x.shape) <= 4)
    return g.op(r.choice(codes), *r.sample([x, other], 2))


def cut(g, r, x):
    if len(x.shape) > 5:
        return x
    begin = [r.randrange(size) * (r.random() < 0.4) for size in x.shape]
    stride = [r.choice([1, 1, 1, 2, -1]) for _ in x.shape]
    shape = np.empty(x.shape)[tuple(slice(b, None, s) for b, s in zip(begin, stride, strict=True))]
    ends = [0] * len(begin)
    return g.op(
        "STRIDED_SLICE",
        x,
        begin,
        ends,
        stride,
        shape=shape.shape,
        version=4,
        end_mask=2 ** len(begin) - 1,
    )


def pad(g, r, x):
    if len(x.shape) > 5:
        return x
    amounts = [[r.choice([0, 0, 0, 1]), r.choice([0, 0, 0, 2])] for _ in x.shape]
    shape = [size + sum(pair) for size, pair in zip(x.shape, amounts, strict=True)]
    return g.op("PAD", x, amounts, shape=shape, version=4)


def expand(g, r, x):
    shape = [r.randint(1, 3) if size == 1 else size for size in x.shape]
    return g.op("BROADCAST_TO", x, shape, shape=shape, version=2)


def pack(g, r, x):
    if len(x.shape) > 5:
        return x
    axis = r.randint(0, len(x.shape))
    shape = [*x.shape[:axis], 2, *x.shape[axis:]]
    return g.op("PACK", x, g.op("TANH", x), shape=shape, values_count=2, axis=axis)


def unpack(g, r, x):
    axis = r.randrange(len(x.shape))
    if len(x.shape) == 1 or x.shape[axis] > 4:
        return x
    parts = [g.tensor(x.shape[:axis] + x.shape[axis + 1 :]) for _ in range(x.shape[axis])]
    g.add("UNPACK", [x], parts, num=len(parts), axis=axis)
    return g.op("ADD", parts[0], parts[-1])


def reduce_max(g, r, x):
    axes = r.sample(range(len(x.shape)), r.randint(1, min(2, len(x.shape))))
    shape = [1 if axis in axes else size for axis, size in enumerate(x.shape)]
    return g.op("REDUCE_MAX", x, axes, shape=shape, keep_dims=True)


STEPS = [
    reshape,
    reshape,
    transpose,
    broadcast,
    broadcast,
    cut,
    pad,
    expand,
    pack,
    unpack,
    reduce_max,
]


def check_chain(seed, litefit, accelerator, folder):
    r, g = random.Random(seed), Graph(seed=seed)
    x = reshape(g, r, g.input("x", [r.choice([6, 8, 12]), r.choice([6, 12, 20])]))
    for _ in range(r.randint(1, 5)):
        if math.prod(x.shape) <= MAX_ELEMENTS:
            x = r.choice(STEPS)(g, r, x)
    model = g.save(folder / f"chain{seed}.tflite", g.reshape(x, [1, math.prod(x.shape)]))

    result = litefit.rewrite(model, "--target", "mldrift,classic")

    assert [result.verdict(target) for target in ("mldrift", "classic")] == ["full", "full"]
    assert not result.report["skipped_rewrites"]
    assert_same(model, result.path, unvarying_ok=True)
    run = accelerator.run(result.path)
    assert run.ok, run


@pytest.mark.parametrize("seed", range(40))
def test_chain_ends_on_the_gpu(seed, litefit, accelerator, tmp_path):
    check_chain(seed, litefit, accelerator, tmp_path)


@pytest.mark.sweep
@pytest.mark.parametrize("seed", range(40, 400))
def test_many_chains_end_on_the_gpu(seed, litefit, accelerator, tmp_path):
    check_chain(seed, litefit, accelerator, tmp_path)
