"""Random ops that move data. Each takes a tensor, or raises Unfit before it adds anything."""

import math

import numpy as np

from tests.kit.builder import Tensor
from tests.sweep.draft import Draft, ints, is_float, is_number, need, resized, without


def reshape(d: Draft, x: Tensor) -> Tensor:
    shape = [1] * d.choice([1, 2, 3, 3, 4, 4, 4, 5])
    for size in x.shape:
        shape[d.randrange(len(shape))] *= size
    return d.graph.reshape(x, shape)


def squeeze(d: Draft, x: Tensor) -> Tensor:
    if 1 in x.shape and d.chance(0.6):
        axis = d.choice([n for n, size in enumerate(x.shape) if size == 1])
        return d.op("SQUEEZE", x, shape=without(x.shape, axis), squeeze_dims=[axis])
    need(len(x.shape) < 5)
    axis = d.randint(0, len(x.shape))
    return d.op("EXPAND_DIMS", x, axis, shape=[*x.shape[:axis], 1, *x.shape[axis:]])


def flatten_by_shape(d: Draft, x: Tensor) -> Tensor:
    """As converters write it, with the first size read at run time."""
    need(len(x.shape) >= 2)
    sizes = d.op("SHAPE", x, shape=[len(x.shape)], dtype=np.int32, out_type=2)
    first = d.op("STRIDED_SLICE", sizes, [0], [1], [1], shape=[], shrink_axis_mask=1)
    wanted = d.op("PACK", first, -1, shape=[2], values_count=2)
    return d.op("RESHAPE", x, wanted, shape=[x.shape[0], math.prod(x.shape[1:])])


def broadcast(d: Draft, x: Tensor) -> Tensor:
    need(1 in x.shape)
    shape = [d.size() if size == 1 else size for size in x.shape]
    return d.op("BROADCAST_TO", x, shape, shape=shape, version=2)


def transpose(d: Draft, x: Tensor) -> Tensor:
    need(x.shape)
    order = d.sample(range(len(x.shape)), len(x.shape))
    return d.op("TRANSPOSE", x, order, shape=[x.shape[axis] for axis in order])


def plain_slice(d: Draft, x: Tensor) -> Tensor:
    need(x.shape)
    begins = [d.randrange(extent) * d.chance(0.5) for extent in x.shape]
    rests = [extent - begin for extent, begin in zip(x.shape, begins, strict=True)]
    sizes = [d.choice([rest, -1, d.randint(1, rest)]) for rest in rests]
    shape = [rest if size < 0 else size for rest, size in zip(rests, sizes, strict=True)]
    return d.op("SLICE", x, begins, sizes, shape=shape)


def strided_slice(d: Draft, x: Tensor) -> Tensor:
    need(x.shape)
    begins = [d.choice([0, 0, d.randrange(-extent, extent)]) for extent in x.shape]
    ends = [d.choice([extent] * 5 + [-1, d.randint(1, extent + 1)]) for extent in x.shape]
    strides = [d.choice([1, 1, 1, 2, 3]) for _ in x.shape]
    begin_mask, end_mask = (d.getrandbits(len(x.shape)) * d.chance(0.5) for _ in range(2))
    cuts = [
        slice(None if begin_mask >> n & 1 else begin, None if end_mask >> n & 1 else end, stride)
        for n, (begin, end, stride) in enumerate(zip(begins, ends, strides, strict=True))
    ]
    shape = [len(range(extent)[cut]) for extent, cut in zip(x.shape, cuts, strict=True)]
    need(all(shape))
    masks = {"begin_mask": begin_mask, "end_mask": end_mask}
    return d.op("STRIDED_SLICE", x, begins, ends, strides, shape=shape, version=1, **masks)


def index(d: Draft, x: Tensor) -> Tensor:
    """x[:, i], or x[:, ::-1]."""
    need(x.shape)
    axis, rank = d.randrange(len(x.shape)), len(x.shape)
    every = (1 << rank) - 1
    if d.chance(0.3):
        bounds = [[0] * rank, [0] * rank, resized([1] * rank, axis, -1)]
        return d.op("STRIDED_SLICE", x, *bounds, shape=x.shape, begin_mask=every, end_mask=every)
    at = d.randrange(x.shape[axis])
    bounds = [resized([0] * rank, axis, at), resized(x.shape, axis, at + 1), [1] * rank]
    return d.op(
        "STRIDED_SLICE", x, *bounds, shape=without(x.shape, axis), shrink_axis_mask=1 << axis
    )


def concatenate(d: Draft, x: Tensor) -> Tensor:
    axis = d.axis(len(x.shape))
    sizes = [d.choice([x.shape[axis], d.size()]) for _ in range(d.choice([0, 1, 1, 1, 2]))]
    parts = [x, *(d.operand(resized(x.shape, axis, size), x.dtype) for size in sizes)]
    d.shuffle(parts)
    shape = resized(x.shape, axis, x.shape[axis] + sum(sizes))
    return d.op("CONCATENATION", *parts, shape=shape, axis=axis)


def _packed(d: Draft, parts: list[Tensor], axis: int) -> Tensor:
    shape = [*parts[0].shape[:axis], len(parts), *parts[0].shape[axis:]]
    return d.op("PACK", *parts, shape=shape, axis=axis, values_count=len(parts))


def pack(d: Draft, x: Tensor) -> Tensor:
    need(x.dtype != bool and len(x.shape) < 5)
    parts = [x, *(d.operand(x.shape, x.dtype) for _ in range(d.randint(0, 2)))]
    return _packed(d, parts, d.randint(0, len(x.shape)))


def _parts(d: Draft, x: Tensor, shapes: list[list[int]]) -> list[Tensor]:
    return [d.graph.tensor(shape, x.dtype, x.quantization) for shape in shapes]


def _rejoined(d: Draft, parts: list[Tensor], axis: int) -> Tensor:
    """One of the parts, or some of them put together again."""
    d.values += parts
    if d.chance(0.7) or not parts[0].shape:
        return d.choice(parts)
    chosen = parts if d.chance(0.5) else d.sample(parts, d.randint(1, len(parts)))
    shape = resized(parts[0].shape, axis, sum(part.shape[axis] for part in chosen))
    return d.op("CONCATENATION", *chosen, shape=shape, axis=axis)


def split(d: Draft, x: Tensor) -> Tensor:
    need(x.dtype != bool)
    axis = d.axis(len(x.shape))
    count = d.choice([n for n in range(1, 10) if x.shape[axis] % n == 0])
    parts = _parts(d, x, [resized(x.shape, axis, x.shape[axis] // count)] * count)
    d.graph.add("SPLIT", [axis, x], parts, num_splits=count)
    return _rejoined(d, parts, axis)


def split_v(d: Draft, x: Tensor) -> Tensor:
    axis = d.axis(len(x.shape))
    need(x.dtype != bool and x.shape[axis] > 1)
    first = d.randrange(1, x.shape[axis])
    sizes = [first, x.shape[axis] - first]
    parts = _parts(d, x, [resized(x.shape, axis, size) for size in sizes])
    d.graph.add("SPLIT_V", [x, sizes, axis], parts, num_splits=2)
    return _rejoined(d, parts, axis)


def unpack(d: Draft, x: Tensor) -> Tensor:
    axis = d.axis(len(x.shape))
    need(x.dtype != bool and x.shape[axis] < 10)
    parts = _parts(d, x, [without(x.shape, axis)] * x.shape[axis])
    d.graph.add("UNPACK", [x], parts, num=len(parts), axis=axis)
    d.values += parts
    return _packed(d, parts, d.randrange(len(x.shape))) if d.chance(0.3) else d.choice(parts)


def tile(d: Draft, x: Tensor) -> Tensor:
    need(x.shape)
    multiples = [d.choice([1, 1, 2, 3]) for _ in x.shape]
    return d.op("TILE", x, multiples, shape=np.multiply(x.shape, multiples).tolist())


def reverse(d: Draft, x: Tensor) -> Tensor:
    return d.op("REVERSE_V2", x, [d.axis(len(x.shape))], shape=x.shape)


def pad(d: Draft, x: Tensor) -> Tensor:
    need(x.dtype != bool and x.shape)
    code = d.choice(["PAD", "PAD", "PADV2", "MIRROR_PAD"])
    limits = [min(extent, 3) if code == "MIRROR_PAD" else 3 for extent in x.shape]
    padded = [n in (1, 2) or d.chance(0.3) for n in range(len(x.shape))]
    paddings = ints([[d.randrange(limit), d.randrange(limit)] for limit in limits])
    paddings *= ints(padded)[:, None]
    value = [d.constant((), x.dtype)] if code == "PADV2" else []
    mode = {"mode": d.randrange(2)} if code == "MIRROR_PAD" else {}
    return d.op(code, x, paddings, *value, shape=(paddings.sum(1) + x.shape).tolist(), **mode)


def gather(d: Draft, x: Tensor) -> Tensor:
    axis = d.axis(len(x.shape))
    shape = d.shape(d.choice([0, 1, 1, 1, 1, 1, 2]))
    result = [*x.shape[:axis], *shape, *x.shape[axis:][1:]]
    return d.op("GATHER", x, d.indices(shape, x.shape[axis], wide=True), shape=result, axis=axis)


def gather_batched(d: Draft, x: Tensor) -> Tensor:
    need(len(x.shape) >= 2)
    shape = resized(x.shape, 1, d.size())
    ids = d.indices(shape[:2], x.shape[1])
    return d.op("GATHER", x, ids, shape=shape, axis=1, batch_dims=1, version=5)


def gather_nd(d: Draft, x: Tensor) -> Tensor:
    need(is_number(x) and x.shape)
    depth, picked = d.randint(1, len(x.shape)), d.shape(d.choice([1, 1, 2]))
    at = d.indices([*picked, depth], x.shape[:depth], wide=True)
    return d.op("GATHER_ND", x, at, shape=[*picked, *x.shape[depth:]])


def lookup(d: Draft, x: Tensor) -> Tensor:
    need(is_float(x) and 2 <= len(x.shape) <= 3)
    shape = [9, x.shape[-1]]
    if len(x.shape) != 2 or d.chance(0.5):
        table = d.int8(shape, 1) if d.chance(0.2) else d.operand(shape)
        rows = d.op("GATHER", table, d.indices(x.shape[:-1], 9, wide=True), shape=x.shape)
        return d.op("ADD", x, rows if is_float(rows) else d.op("DEQUANTIZE", rows, dtype=x.dtype))
    table = d.int8(shape, 1, d.choice([None, 0])) if d.chance(0.3) else d.operand(shape)
    ids = d.indices(x.shape[:1], 9)
    return d.op("ADD", x, d.op("EMBEDDING_LOOKUP", ids, table, shape=x.shape, dtype=x.dtype))


def one_hot(d: Draft, x: Tensor) -> Tensor:
    need(x.dtype == np.int32)
    depth = d.size()
    return d.op("ONE_HOT", x, depth, 2.0, -1.0, shape=[*x.shape, depth], dtype=np.float32, axis=-1)


def update_slice(d: Draft, x: Tensor) -> Tensor:
    need(is_number(x) and x.shape)
    update = d.operand([d.choice([extent, d.randint(1, extent)]) for extent in x.shape], x.dtype)
    return d.op(
        "DYNAMIC_UPDATE_SLICE", x, update, d.indices([len(x.shape)], x.shape), shape=x.shape
    )


def move_blocks(d: Draft, x: Tensor) -> Tensor:
    need(is_float(x) and len(x.shape) == 4)
    batch, height, width, channels = x.shape
    if math.gcd(height, width) % 2 == 0:
        shape = [batch, height // 2, width // 2, channels * 4]
        return d.op("SPACE_TO_DEPTH", x, shape=shape, block_size=2)
    need(channels % 4 == 0)
    shape = [batch, height * 2, width * 2, channels // 4]
    return d.op("DEPTH_TO_SPACE", x, shape=shape, block_size=2)


DATA_OPS = [
    *[reshape, reshape, transpose, plain_slice, strided_slice, concatenate, pack, split, split_v],
    *[unpack, tile, reverse, pad, gather, lookup, one_hot, update_slice, move_blocks],
    *[squeeze, flatten_by_shape, broadcast, index, gather_batched, gather_nd],
]
