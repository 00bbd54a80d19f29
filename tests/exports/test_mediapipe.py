"""What MediaPipe's tasks ran as it came, they run after the rewrite."""

import zipfile

import flatbuffers
import mediapipe
import numpy as np
import pytest
from mediapipe.tasks.metadata import metadata_schema_py_generated as schema
from mediapipe.tasks.python import BaseOptions, text, vision
from mediapipe.tasks.python.metadata.metadata_writers.model_asset_bundle_utils import (
    create_model_asset_bundle,
)

from tests.kit import Graph, build
from tests.kit.corpus import from_corpus

ANCHORS, LANDMARKS = 896, 478


def metadata(outputs):
    image = schema.TensorMetadataT()
    unit, options = schema.ProcessUnitT(), schema.NormalizationOptionsT()
    options.mean = options.std = [127.5]
    unit.optionsType, unit.options = schema.ProcessUnitOptions.NormalizationOptions, options
    image.processUnits = [unit]
    graph, model = schema.SubGraphMetadataT(), schema.ModelMetadataT()
    graph.inputTensorMetadata = [image]
    graph.outputTensorMetadata = [schema.TensorMetadataT() for _ in range(outputs)]
    model.subgraphMetadata = [graph]
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"M001")
    return bytes(builder.Output())


def described(size, heads):
    """A model of an image, with metadata. Each output is a constant, moved by the colours."""
    g = Graph(signature=None)
    colours = g.op("MEAN", g.input("image", [1, size, size, 3]), [1, 2], shape=[1, 3])
    for head in map(np.float32, heads):
        moved = g.op(
            "FULLY_CONNECTED", colours, g.random([head.size, 3]), head.ravel(), shape=[1, head.size]
        )
        # No GPU takes a SQUEEZE.
        g.output(
            g.op("SQUEEZE", g.reshape(moved, [1, *head.shape]), shape=head.shape, squeeze_dims=[0])
        )
    return build(g, metadata={"TFLITE_METADATA": metadata(len(heads))})


def landmarks(path):
    pixels = np.random.default_rng(0).integers(0, 200, [96, 96, 3], np.uint8)
    options = vision.FaceLandmarkerOptions(BaseOptions(str(path)))
    with vision.FaceLandmarker.create_from_options(options) as task:
        (face,) = task.detect(mediapipe.Image(mediapipe.ImageFormat.SRGB, pixels)).face_landmarks
    return np.array([[point.x, point.y] for point in face])


def test_a_face_landmarker_finds_the_same_points(litefit, tmp_path):
    boxes = np.tile([0, 0, 40, 40, -9, -9, 9, -9, *[0] * 8], [1, ANCHORS, 1])
    scores = np.where(np.arange(ANCHORS) == 272, 9, -9).reshape(1, -1, 1)
    points = np.linspace(20, 200, 3 * LANDMARKS).reshape(1, 1, 1, -1)
    models = {
        "face_detector.tflite": described(128, [boxes, scores]),
        "face_landmarks_detector.tflite": described(192, [points, np.full([1, 1, 1, 1], 9)]),
    }
    create_model_asset_bundle(models, str(path := tmp_path / "faces.task"))
    result = litefit.rewrite(path)
    assert (result.verdict("mldrift", "before"), result.verdict("mldrift")) == ("partial", "full")
    with zipfile.ZipFile(result.path) as archive:
        assert all(archive.read(name) != model for name, model in models.items())
    want = landmarks(path)
    assert want.std() > 0.01
    np.testing.assert_allclose(landmarks(result.path), want, atol=1e-5)


def class_scores(path):
    pixels = np.random.default_rng(0).integers(0, 200, [96, 96, 3], np.uint8)
    with vision.ImageClassifier.create_from_model_path(str(path)) as task:
        (head,) = task.classify(mediapipe.Image(mediapipe.ImageFormat.SRGB, pixels)).classifications
    return np.array([one.score for one in sorted(head.categories, key=lambda one: one.index)])


def embedding(path):
    with text.TextEmbedder.create_from_model_path(str(path)) as task:
        return np.array(task.embed("the film is a real delight").embeddings[0].embedding)


@pytest.mark.parametrize(
    ("name", "task"),
    [("mobilenet_v1_025_meta", class_scores), ("regex_text_embedder_meta", embedding)],
)
@pytest.mark.parametrize(
    "target", ["", "mediapipe-android", "mediapipe-ios", "classic-android@2.16", "mldrift", "all"]
)
def test_a_task_opens_each_result_and_each_advised_one(name, task, target, litefit):
    model, flags = from_corpus(f"models/{name}.tflite"), ["--target", target] * bool(target)
    result = litefit.rewrite(model, *flags)
    advice = [result.report.get(kind, {}) for kind in ("suggestion", "faster")]
    commands = [flags + one.get("flags", []) for one in advice]
    commands += [one["flags"] for one in advice[0].get("single_targets", [])]
    want = task(model)
    assert want.std() > 0
    for command in commands:
        np.testing.assert_allclose(task(litefit.rewrite(model, *command).path), want, atol=1e-5)
