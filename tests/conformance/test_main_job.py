"""A real model goes in over gRPC and comes back running on the GPU."""

import math

import numpy as np
import pytest

from tests.kit import CASES, CpuModel, Graph, assert_same
from tests.kit.interpreter import operators

VOCABULARY, WIDTH = 30522, 128


@pytest.mark.parametrize(
    "name",
    [
        "models/movie_review_wordvec",
        "models/regex_text_embedder_meta",
        "models/recommender_history10",
        "cases/gather/embedding_bert",
    ],
)
def test_a_lookup_goes_wholly_onto_the_accelerator(name, corpus, remote, accelerator):
    model = corpus / f"{name}.tflite"
    result = remote.rewrite(model, "--target", "mldrift")
    # The recommender's TOPK_V2 can miss its last few items.
    assert result.verdict("mldrift", "before") == ("wrong" if "recommender" in name else "partial")
    assert result.verdict("mldrift") == "full"
    assert_same(model, result.path)
    assert accelerator.compile(model).verdict == "partial"
    # In fp16, scores that are nearly equal change places.
    run = accelerator.run(result.path, "fp32" if "recommender" in name else None)
    assert run.ok, run


def test_the_vocabulary_stays_attached(corpus, remote):
    model = corpus / "models/regex_text_embedder_meta.tflite"
    result = remote.rewrite(model, "--target", "mldrift")
    assert result.rewrites
    vocabulary = CpuModel(model).attachments()
    assert vocabulary
    assert CpuModel(result.path).attachments() == vocabulary


def test_a_squeezed_operand_gets_its_rank_back(remote, accelerator):
    model = CASES / "shape/residual_squeezed.tflite"
    result = remote.rewrite(model, "--target", "classic")
    assert result.verdict("classic", "before") == "partial"
    assert result.verdict("classic") == "full"
    assert_same(model, result.path)
    run = accelerator.run(result.path)
    assert run.ok, run


@pytest.fixture(params=["built", "converted"])
def bert_lookup(request, tmp_path):
    if request.param == "converted":
        return request.getfixturevalue("corpus") / "cases/gather/embedding_bert.tflite"
    g = Graph()
    ids = g.input("ids", [1, 384, 1], np.int32)
    rows = g.op("GATHER", g.random([VOCABULARY, WIDTH]), ids, shape=[1, 384, 1, WIDTH])
    return g.save(tmp_path / "lookup.tflite", rows)


def test_a_lookup_takes_a_few_ops_however_many_its_indices(bert_lookup, remote):
    result = remote.rewrite(bert_lookup, "--target", "mldrift")
    assert result.verdict("mldrift") == "full"
    assert len(CpuModel(result.path).op_names) <= 4


def test_a_lookup_suits_both_targets_without_copying_its_table(bert_lookup, remote, accelerator):
    result = remote.rewrite(bert_lookup)
    assert (result.verdict("mldrift"), result.verdict("classic")) == ("full", "partial")
    largest_result = max(
        math.prod(graph.Tensors(op.Outputs(0)).ShapeAsNumpy().tolist())
        for _, graph, op in operators(result.path.read_bytes())
    )
    assert largest_result <= 384 * WIDTH
    assert_same(bert_lookup, result.path)
    run = accelerator.run(result.path)
    assert run.ok, run
