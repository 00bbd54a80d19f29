"""A frozen graph, run by the real TensorFlow."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from tests.kit import Arrays, CpuModel, Litefit

v1 = tf.compat.v1

IDS = tf.TensorSpec([None], tf.int32, name="ids")
SOME_IDS = np.array([0, 9, 4, 4, 7], np.int32)


def table(*shape: int, name: str = "table", seed: int = 0) -> Any:
    return tf.Variable(np.random.default_rng(seed).normal(size=shape).astype(np.float32), name=name)


class Frozen:
    def __init__(self, litefit: Litefit, folder: Path, path: Path, *flags: str) -> None:
        done = litefit.run("freeze", folder, "-o", path, "--format", "json", *flags)
        assert done.returncode == 0, done.stderr
        self.folder = folder
        self.path = path
        self.report = json.loads(done.stdout)["frozen_graph"]
        self.warnings = json.loads(done.stdout)["warnings"]
        self.graph = v1.GraphDef.FromString(path.read_bytes())
        bodies = [function.node_def for function in self.graph.library.function]
        self.nodes = [node for body in [self.graph.node, *bodies] for node in body]
        self.ops = [node.op for node in self.nodes]
        self.variables = [variable["name"] for variable in self.report["variables"]]

    def tensors(self, side: str) -> dict[str, str]:
        return {port["name"]: port["node"] + ":0" for port in self.report[side]}

    def run(self, feed: Arrays) -> Any:
        with tf.Graph().as_default(), v1.Session() as session:
            tf.import_graph_def(self.graph, name="")
            inputs = self.tensors("inputs")
            return session.run(self.tensors("outputs"), {inputs[k]: v for k, v in feed.items()})

    def check(self, *feeds: Arrays) -> None:
        """No trace of a resource, and the SavedModel's outputs."""
        assert not [op for op in self.ops if "Var" in op or "Resource" in op or "Call" in op]
        for node in self.nodes:
            for value in node.attr.values():
                assert tf.resource.as_datatype_enum not in [value.type, *value.list.type], node
        loaded = tf.saved_model.load(self.folder)
        for feed in feeds:
            arguments = {key: tf.constant(value) for key, value in feed.items()}
            expected = loaded.signatures[self.report["signature"]](**arguments)
            actual = self.run(feed)
            assert actual.keys() == expected.keys()
            for key, value in expected.items():
                if value.dtype.is_floating:
                    np.testing.assert_allclose(actual[key], value, rtol=1e-5, atol=1e-6)
                else:
                    np.testing.assert_array_equal(actual[key], value.numpy())

    def to_tflite(self, **settings: object) -> Path:
        inputs, outputs = ([p["node"] for p in self.report[side]] for side in ("inputs", "outputs"))
        shapes = {p["node"]: [abs(int(n)) for n in p["shape"]] for p in self.report["inputs"]}
        converter = v1.lite.TFLiteConverter.from_frozen_graph(self.path, inputs, outputs, shapes)
        vars(converter).update(settings)
        path = self.path.with_suffix(".tflite")
        path.write_bytes(converter.convert())
        return path


X = np.array([[1, -2, 0.5], [0, 3, -1]], np.float32)


def loaded_outputs(folder: Path, feed: Arrays) -> Any:
    """By TensorFlow 1's loader, which runs the init op."""
    with tf.Graph().as_default(), v1.Session() as session:
        signature = v1.saved_model.load(session, ["serve"], str(folder)).signature_def[
            "serving_default"
        ]
        return session.run(
            {key: port.name for key, port in signature.outputs.items()},
            {signature.inputs[key].name: value for key, value in feed.items()},
        )


def check_old(frozen: Frozen, feed: Arrays) -> None:
    assert not [op for op in frozen.ops if "Var" in op or op.startswith(("Ref", "Resource"))]
    actual = frozen.run(feed)
    for key, expected in loaded_outputs(frozen.folder, feed).items():
        np.testing.assert_allclose(actual[key], expected, rtol=1e-5, atol=1e-6)


def weights(name: str, shape: Sequence[int] = (3,), **options: object) -> Any:
    return v1.get_variable(name, shape, **options)


def check_converted(frozen: Frozen, feed: Arrays, litefit: Litefit) -> None:
    model = frozen.to_tflite()
    (expected,) = frozen.run(feed).values()
    for path in (model, litefit.rewrite(model).path):
        (actual,) = CpuModel(path).run(feed).values()
        np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-5)
