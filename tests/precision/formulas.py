"""Formulas that go wrong in fp16, as converters spell them."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from tests.kit import Graph
from tests.kit.builder import Operand, Tensor

Axes = Sequence[int]
LOWEST = float(np.finfo(np.float32).min)


def reduce(g: Graph, code: str, x: Tensor, axes: Axes, keep: bool = True) -> Tensor:
    shape = [1 if n in axes else size for n, size in enumerate(x.shape) if keep or n not in axes]
    return g.op(code, x, list(axes), shape=shape, keep_dims=keep)


def rows(x: Tensor, axes: Axes) -> list[int]:
    return [1 if n in axes else size for n, size in enumerate(x.shape)]


def dense(
    g: Graph, x: Tensor, weights: npt.NDArray[Any], bias: Operand = None, **options: Any
) -> Tensor:
    shape = [*x.shape[:-1], len(weights)]
    weights = weights.astype(np.float32)
    return g.op(
        "FULLY_CONNECTED", x, weights, bias, shape=shape, keep_num_dims=True, version=5, **options
    )


def _variance(g: Graph, x: Tensor, mean: Tensor, axes: Axes, keep: bool = True) -> Tensor:
    return reduce(g, "MEAN", g.op("SQUARED_DIFFERENCE", x, mean), axes, keep)


def tensorflow_norm(g: Graph, x: Tensor, axes: Axes, epsilon: float) -> Tensor:
    mean = reduce(g, "MEAN", x, axes)
    scale = g.op("RSQRT", g.op("ADD", _variance(g, x, mean, axes), epsilon))
    return g.op("MUL", g.op("SUB", x, mean), scale)


def keras_norm(g: Graph, x: Tensor, axes: Axes, epsilon: float) -> Tensor:
    """The gain goes into the scale, and the mean into the offset."""
    mean = reduce(g, "MEAN", x, axes)
    scale = g.op("RSQRT", g.op("ADD", _variance(g, x, mean, axes), epsilon))
    scale = g.op("MUL", scale, g.random(x.shape[-1:]))
    offset = g.op("SUB", g.random(x.shape[-1:]), g.op("MUL", mean, scale))
    return g.op("ADD", g.op("MUL", x, scale), offset)


def torch_norm(g: Graph, x: Tensor, axes: Axes, epsilon: float) -> Tensor:
    mean = reduce(g, "MEAN", x, axes, keep=False)
    variance = _variance(g, x, g.reshape(mean, rows(x, axes)), axes, keep=False)
    scale = g.op("RSQRT", g.op("ADD", variance, epsilon))
    offset = g.reshape(g.op("SUB", 0.0, g.op("MUL", scale, mean)), rows(x, axes))
    return g.op("ADD", g.op("MUL", x, g.reshape(scale, rows(x, axes))), offset)


def flax_norm(g: Graph, x: Tensor, axes: Axes, epsilon: float) -> Tensor:
    mean = reduce(g, "MEAN", x, axes)
    variance = g.op("SUB", reduce(g, "MEAN", g.op("SQUARE", x), axes), g.op("SQUARE", mean))
    scale = g.op("RSQRT", g.op("ADD", g.op("MAXIMUM", variance, 0.0), epsilon))
    return g.op("MUL", g.op("SUB", x, mean), scale)


def two_pass_norm(g: Graph, x: Tensor, axes: Axes, epsilon: float) -> Tensor:
    """As Keras 3 corrects the variance for the error of the mean."""
    d = g.op("SUB", x, reduce(g, "MEAN", x, axes))
    error = g.op("SQUARE", reduce(g, "MEAN", d, axes))
    squares = reduce(g, "MEAN", g.op("SQUARE", d), axes)
    variance = g.op("SUB", squares, error, fused_activation_function=1)
    scale = g.op("RSQRT", g.op("ADD", variance, epsilon))
    return g.op("MUL", d, g.op("MUL", scale, g.random(x.shape[-1:])))


def onnx_norm(g: Graph, x: Tensor, axes: Axes, epsilon: float) -> Tensor:
    d = g.op("SUB", x, reduce(g, "MEAN", x, axes))
    variance = reduce(g, "MEAN", g.op("POW", d, 2.0), axes)
    return g.op("DIV", d, g.op("SQRT", g.op("ADD", variance, epsilon)))


def rms_norm(g: Graph, x: Tensor, axes: Axes, epsilon: float) -> Tensor:
    """As a sum that is then divided."""
    terms = np.prod([x.shape[n] for n in axes])
    mean = g.op("MUL", reduce(g, "SUM", g.op("MUL", x, x), axes), float(1 / terms))
    return g.op("MUL", g.op("POW", g.op("ADD", mean, epsilon), -0.5), x)


def l2_norm(g: Graph, x: Tensor, axes: Axes, epsilon: float) -> Tensor:
    total = g.op("MAXIMUM", reduce(g, "SUM", g.op("SQUARE", x), axes), epsilon)
    return g.op("MUL", x, g.op("RSQRT", total))


def torch_normalize(g: Graph, x: Tensor, axes: Axes, epsilon: float) -> Tensor:
    """The epsilon is outside the root."""
    length = g.op("SQRT", reduce(g, "SUM", g.op("MUL", x, x), axes))
    return g.op("DIV", x, g.op("MAXIMUM", length, epsilon))


def shared_scale_norm(g: Graph, x: Tensor, axes: Axes, epsilon: float) -> Tensor:
    """The scale serves another tensor than the one that it is taken of."""
    mean = reduce(g, "MEAN", g.op("MUL", x, x), axes)
    return g.op("MUL", g.op("NEG", x), g.op("RSQRT", g.op("ADD", mean, epsilon)))


def dot_norm(g: Graph, x: Tensor, axes: Axes, epsilon: float) -> Tensor:
    """As einsum writes it. It takes the trailing axes from the first that is named."""
    count, terms = int(np.prod(x.shape[: axes[0]])), int(np.prod(x.shape[axes[0] :]))
    row, column = g.reshape(x, [count, 1, terms]), g.reshape(x, [count, terms, 1])
    total = g.op("BATCH_MATMUL", row, column, shape=[count, 1, 1])
    return g.op("DIV", row, g.op("SQRT", g.op("ADD", total, epsilon)))


NORMS = [tensorflow_norm, keras_norm, torch_norm, flax_norm, onnx_norm]
NORMS += [rms_norm, l2_norm, torch_normalize, shared_scale_norm, two_pass_norm, dot_norm]


def _is_open(g: Graph, mask: Tensor) -> Tensor:
    return g.op("GREATER", mask, 0.5, dtype=bool)


def _select(g: Graph, condition: Tensor, a: Operand, b: Operand, shape: Sequence[int]) -> Tensor:
    return g.op("SELECT_V2", condition, a, b, shape=shape, dtype=np.float32)


def _hidden(g: Graph, mask: Tensor, huge: float) -> Tensor:
    return g.op("MUL", g.op("SUB", 1.0, mask), huge)


def _causal(scores: Tensor, huge: float) -> npt.NDArray[np.float32]:
    """Its first row is masked throughout."""
    table = np.where(np.tri(scores.shape[-2], scores.shape[-1], -1), 0, huge).astype(np.float32)
    return table.reshape([1] * (len(scores.shape) - 2) + list(table.shape))


def added_product(g: Graph, scores: Tensor, mask: Tensor, huge: float) -> Tensor:
    return g.op("ADD", scores, _hidden(g, mask, huge))


def subtracted_product(g: Graph, scores: Tensor, mask: Tensor, huge: float) -> Tensor:
    return g.op("SUB", scores, _hidden(g, mask, -huge))


def added_selection(g: Graph, scores: Tensor, mask: Tensor, huge: float) -> Tensor:
    return g.op("ADD", scores, _select(g, _is_open(g, mask), 0.0, huge, mask.shape))


def filled(g: Graph, scores: Tensor, mask: Tensor, huge: float) -> Tensor:
    return _select(g, _is_open(g, mask), scores, huge, scores.shape)


def blended(g: Graph, scores: Tensor, mask: Tensor, huge: float) -> Tensor:
    return g.op("ADD", g.op("MUL", scores, mask), _hidden(g, mask, huge))


def constant(g: Graph, scores: Tensor, _: Tensor, huge: float) -> Tensor:
    return g.op("ADD", scores, _causal(scores, huge))


def causal_and_padding(g: Graph, scores: Tensor, mask: Tensor, huge: float) -> Tensor:
    return added_product(g, constant(g, scores, mask, huge), mask, huge)


def scaled_after(g: Graph, scores: Tensor, mask: Tensor, huge: float) -> Tensor:
    return g.op("MUL", added_product(g, scores, mask, huge), 0.125)


def biased(g: Graph, scores: Tensor, mask: Tensor, huge: float) -> Tensor:
    bias = _select(g, _is_open(g, mask), g.op("TANH", scores), huge, scores.shape)
    return g.op("ADD", scores, bias)


def unmasked_where_empty(g: Graph, scores: Tensor, mask: Tensor, huge: float) -> Tensor:
    """As transformers does for rows that would attend to nothing."""
    hidden = _select(g, _is_open(g, mask), 0.0, huge, mask.shape)
    is_open = g.op("CAST", g.op("NOT_EQUAL", hidden, huge, dtype=bool), dtype=np.float32)
    return g.op("ADD", scores, g.op("MUL", hidden, reduce(g, "REDUCE_MAX", is_open, _last(mask))))


def soft_padding(g: Graph, scores: Tensor, mask: Tensor, huge: float) -> Tensor:
    """As in GPT-2: a padded place still ranks above one in the future."""
    past = np.tri(scores.shape[-2], scores.shape[-1]).reshape(_causal(scores, 0).shape)
    causal = g.op("ADD", scores, np.where(past, 0, huge).astype(np.float32))
    return g.op("ADD", causal, _select(g, _is_open(g, mask), 0.0, -1e4, mask.shape))


MASKS = [added_product, subtracted_product, added_selection, filled, blended, constant]
MASKS += [causal_and_padding, scaled_after, biased, unmasked_where_empty, soft_padding]


def _one_plus_exp(g: Graph, x: Tensor) -> Tensor:
    return g.op("ADD", g.op("EXP", x), 1.0)


def _softplus(g: Graph, x: Tensor) -> Tensor:
    return g.op("LOG", _one_plus_exp(g, x))


def _last(x: Tensor) -> list[int]:
    return [len(x.shape) - 1]


def _plain_softmax(g: Graph, x: Tensor) -> Tensor:
    powers = g.op("EXP", x)
    return g.op("DIV", powers, reduce(g, "SUM", powers, _last(x)))


def _ratio(g: Graph, x: Tensor, offset: bool) -> Tensor:
    powers = g.op("EXP", x)
    return g.op("DIV", g.op("SUB", powers, 1.0) if offset else powers, g.op("ADD", powers, 1.0))


EXPONENTIALS: dict[str, Callable[[Graph, Tensor], Tensor]] = {
    "softplus": _softplus,
    "mish": lambda g, x: g.op("MUL", x, g.op("TANH", _softplus(g, x))),
    "offset softplus": lambda g, x: g.op("LOG", g.op("ADD", 0.25, g.op("EXP", x))),
    "log of two": lambda g, x: g.op(
        "LOG", g.op("ADD", g.op("EXP", x), g.op("EXP", g.op("NEG", x)))
    ),
    "log sigmoid": lambda g, x: g.op("LOG", g.op("LOGISTIC", x)),
    "swish": lambda g, x: g.op("DIV", x, _one_plus_exp(g, g.op("NEG", x))),
    "sigmoid": lambda g, x: _ratio(g, x, offset=False),
    "tanh": lambda g, x: _ratio(g, x, offset=True),
    "log softmax": lambda g, x: g.op("LOG", g.op("SOFTMAX", x, beta=1.0)),
    "log sum exp": lambda g, x: g.op("LOG", reduce(g, "SUM", g.op("EXP", x), _last(x), keep=False)),
    "softmax": _plain_softmax,
}
