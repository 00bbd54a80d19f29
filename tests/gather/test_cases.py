"""The gather cases and real models, on the LiteRT interpreter and the real accelerator."""

import numpy as np
import pytest

from tests.kit import CASES, Call, CpuModel, Graph, assert_same, assessment, build

GATHERS = {"GATHER", "GATHER_ND", "EMBEDDING_LOOKUP"}
MLDRIFT = ("--target", "mldrift")
ALL = sorted((CASES / "gather").glob("*.tflite"))
CONSTANT = [case for case in ALL if case.stem.startswith(("nd_is_", "constant_"))]
ABOVE_RANK_4 = ("embedding_ids_rank4", "embedding_ids_rank5")


def each(cases):
    return pytest.mark.parametrize("model", cases, ids=lambda case: case.stem)


def settled(litefit, model, *flags):
    result = litefit.rewrite(model, *flags)
    assert litefit.rewrite(result.path, *flags).path.read_bytes() == result.path.read_bytes()
    return result


def refused_ops(result, target="mldrift"):
    return {finding["op"] for finding in assessment(result.report, target)["findings"]}


@pytest.fixture
def large_embedding(tmp_path):
    g = Graph()
    ids = g.input("ids", [1, 384, 1], np.int32)
    rows = g.op("GATHER", g.random([30522, 16]), ids, shape=[1, 384, 1, 16])
    return g.save(tmp_path / "embedding.tflite", rows)


@each(ALL)
def test_runs_on_the_accelerator(litefit, accelerator, model):
    result = settled(litefit, model, *MLDRIFT, "--narrow-io")
    assert_same(model, result.path, interface="changed")
    before, after = CpuModel(model).op_names, CpuModel(result.path).op_names
    run = accelerator.run(result.path)
    assert run.ok, run
    if model.stem.startswith("nd_is_"):
        assert not GATHERS & set(after)
        assert result.path.stat().st_size < model.stat().st_size
    elif model not in CONSTANT:
        assert len(after) - (len(before) - 1) <= 8
    if model.stem.startswith("embedding_"):
        assert result.path.stat().st_size < model.stat().st_size + 2000
        half = accelerator.run(result.path, "fp16", tolerance=0.004)
        assert half.verdict == run.verdict and not half.unchecked, half


@each(ALL)
def test_default_targets(litefit, model):
    result = settled(litefit, model)
    assert_same(model, result.path)
    for target in ("mldrift", "classic"):
        sure = model in CONSTANT or result.verdict(target, "before") == "full"
        assert result.verdict(target) in (["full"] if sure else ["full", "partial"])


def test_large_table_suits_both_targets_on_request(litefit, accelerator, large_embedding):
    flags = ("--target", "mldrift,classic", "--narrow-io", "--require-full-gpu")
    result = settled(litefit, large_embedding, *flags)
    assert result.status == 0
    assert_same(large_embedding, result.path, interface="changed")
    assert accelerator.run(result.path, "fp16", tolerance=0.004).ok


@each([case for case in ALL if case.stem in ("embedding_ids_rank2", *ABOVE_RANK_4)])
def test_slices(litefit, model):
    result = settled(litefit, model, "--gather-strategy", "slices")
    assert_same(model, result.path)
    assert not GATHERS & set(CpuModel(result.path).op_names)


@pytest.mark.parametrize("name", ["embedding_ids_rank2", "embedding_int8", "constant_permutation"])
def test_one_hot(litefit, accelerator, name):
    model = CASES / "gather" / f"{name}.tflite"
    result = settled(litefit, model, *MLDRIFT, "--gather-strategy", "one-hot")
    assert_same(model, result.path)
    assert not GATHERS & set(CpuModel(result.path).op_names)
    assert accelerator.run(result.path).ok


def test_float16_weights_halve_a_table(litefit, accelerator, large_embedding):
    result = settled(litefit, large_embedding, "--float16-weights")
    assert result.path.stat().st_size <= 0.51 * large_embedding.stat().st_size
    assert_same(large_embedding, result.path, rtol=1e-3)
    assert accelerator.run(result.path).ok


def test_gather_in_a_branch(litefit, tmp_path):
    def branch(seed):
        g = Graph(signature=None, seed=seed)
        at = g.input("at", [3, 2], np.int32)
        return g.output(g.op("GATHER_ND", g.random([9, 9, 4]), at, shape=[3, 4]))

    main = Graph()
    operands = main.input("which", [1], np.bool_), main.input("at", [3, 2], np.int32)
    branches = {"then_subgraph_index": 1, "else_subgraph_index": 2}
    main.output(main.op("IF", *operands, shape=[3, 4], dtype=np.float32, **branches))
    model = tmp_path / "branches.tflite"
    model.write_bytes(build(main, branch(1), branch(2)))
    result = settled(litefit, model, *MLDRIFT)
    at = np.array([[8, 8], [0, 0], [3, 7]], np.int32)
    calls = [Call({"which": np.array([which]), "at": at}) for which in (True, False)]
    assert_same(model, result.path, calls=calls)
    assert refused_ops(result) == {"IF"}


@pytest.mark.parametrize("ids", [None, [4, 3, 2, 1], [5, 0, 3, 3, 1, 4, 0, 2, 5, 1, 0, 4]], ids=str)
def test_dynamic_batch_is_kept(litefit, accelerator, tmp_path, ids):
    g = Graph()
    x = g.input("x", [-1, 6, 4])
    indices = g.constant([ids]) if ids else g.input("ids", [1, 5], np.int32)
    model = tmp_path / "dynamic.tflite"
    g.save(model, g.op("GATHER", x, indices, shape=[-1, *indices.shape, 4], axis=1))
    result = settled(litefit, model, *MLDRIFT)
    assert_same(model, result.path)
    assert accelerator.run(result.path).ok


@pytest.mark.parametrize("returned", [False, True])
def test_empty_result(litefit, tmp_path, returned):
    g = Graph()
    x = g.input("x", [6, 4])
    none = g.op("GATHER", x, np.zeros([0], np.int32), shape=[0, 4])
    joined = g.op("CONCATENATION", g.op("ABS", x), none, x, shape=[12, 4])
    model = g.save(tmp_path / "empty.tflite", joined, *[none] * returned)
    result = settled(litefit, model)
    assert_same(model, result.path, unvarying_ok=returned)
    assert ("GATHER" in CpuModel(result.path).op_names) == returned


@pytest.mark.parametrize("name", ["speech_commands_toco", "movenet_lightning_int8"])
def test_real_models_leave_no_gather_on_the_cpu(litefit, accelerator, corpus, name):
    model = corpus / "models" / f"{name}.tflite"
    result = settled(litefit, model, *MLDRIFT, "--precision", "fp32")
    assert_same(model, result.path)
    assert accelerator.compile(result.path).verdict == "full"


@pytest.mark.parametrize(
    "name", ["speech_commands_toco", "dtln_1_unrolled", "recommender_history10"]
)
def test_float16_weights_keep_the_verdicts_of_real_models(litefit, accelerator, corpus, name):
    model = corpus / "models" / f"{name}.tflite"
    plain, half = litefit.rewrite(model), settled(litefit, model, "--float16-weights")
    for target in ("mldrift", "classic"):
        assert half.verdict(target) in (plain.verdict(target), "full")
    assert half.path.stat().st_size < 0.56 * plain.path.stat().st_size
    # In fp16, scores that are nearly equal change places.
    run = accelerator.run(half.path, "fp32" if "recommender" in name else None)
    assert run.verdict == half.verdict("mldrift"), run
