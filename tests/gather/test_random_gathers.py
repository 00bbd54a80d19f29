"""Random gathers against the LiteRT interpreter and the real accelerator."""

import pytest

from tests.gather.random_gathers import FAMILIES, patterned_indices, runtime_indices
from tests.kit import Call, CpuModel, assert_same

GATHERS = {"GATHER", "GATHER_ND", "EMBEDDING_LOOKUP"}
RANKING = ["full", "partial", "fails", "wrong"]


def seeds(quick, thorough):
    marks = pytest.mark.sweep
    return [*range(quick), *(pytest.param(seed, marks=marks) for seed in range(quick, thorough))]


def rewritten(litefit, tmp_path, case, *flags):
    """Also checks the values, and that a second run changes nothing."""
    model = tmp_path / "gather.tflite"
    model.write_bytes(case.data)
    result = litefit.rewrite(model, *flags)
    before = {entry["before"]["verdict"] for entry in result.report["targets"]}
    assert result.rewrites or before == {"VERDICT_FULL"} or result.report["skipped_rewrites"]
    interface = "changed" if "--narrow-io" in flags else "same"
    exact = all(entry["fidelity"] == "FIDELITY_EXACT" for entry in result.report["rewrites"])
    how = {"calls": case.calls, "interface": interface, "rtol": 0 if exact else 1e-6}
    assert_same(model, result.path, unvarying_ok=True, **how)
    assert litefit.rewrite(result.path, *flags).path.read_bytes() == result.path.read_bytes()
    skipped = [entry["reason"] for entry in result.report["skipped_rewrites"]]
    assert not [reason for reason in skipped if "differ" in reason]
    return result


def fitted_calls(case, path):
    inputs = CpuModel(path).inputs(None)
    return [
        Call({key: feed[key].astype(d["dtype"]).reshape(d["shape"]) for key, d in inputs.items()})
        for feed, _ in case.calls
    ]


def assert_runs_as_reported(accelerator, case, result):
    run = accelerator.run(result.path, calls=fitted_calls(case, result.path))
    assert (run.verdict, run.unchecked) == (result.verdict("mldrift"), ""), run


@pytest.mark.parametrize("seed", seeds(12, 150))
@pytest.mark.parametrize("family", FAMILIES)
def test_runs_on_the_accelerator(litefit, accelerator, tmp_path, family, seed):
    case = family(seed)
    result = rewritten(litefit, tmp_path, case, "--target", "mldrift", "--narrow-io")
    run = accelerator.run(result.path, calls=fitted_calls(case, result.path))
    ops = CpuModel(result.path).op_names
    if case.rank <= 4:
        assert run.ok, (ops, run)
    else:
        assert run.verdict in ("full", "partial") and not run.unchecked, (ops, run)
    if family is patterned_indices:
        assert not GATHERS & set(ops)


@pytest.mark.parametrize("seed", seeds(5, 100))
@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(
    "flags", [[], ["--require-full-gpu", "--narrow-io"]], ids=["plain", "full"]
)
def test_suits_both_targets(litefit, accelerator, tmp_path, family, flags, seed):
    case = family(1000 + seed)
    result = rewritten(litefit, tmp_path, case, *flags)
    for target in ("mldrift", "classic"):
        before, after = (RANKING.index(result.verdict(target, w)) for w in ("before", "after"))
        assert after <= min(before, RANKING.index("partial"))
    assert_runs_as_reported(accelerator, case, result)


@pytest.mark.parametrize("seed", seeds(5, 100))
def test_slices_leave_no_gather(litefit, tmp_path, seed):
    result = rewritten(
        litefit, tmp_path, runtime_indices(2000 + seed), "--gather-strategy", "slices"
    )
    assert not GATHERS & set(CpuModel(result.path).op_names)


@pytest.mark.parametrize("seed", seeds(4, 60))
@pytest.mark.parametrize("family", FAMILIES)
def test_runs_without_gather(litefit, accelerator, tmp_path, family, seed):
    case = family(3000 + seed)
    flags = ["--target", "mldrift", "--deny-op", "GATHER", "--narrow-io"]
    result = rewritten(litefit, tmp_path, case, *flags)
    # A computed table has no other form, nor has a wide one in fp16.
    assert result.verdict("mldrift") in ("full", "partial")
    if "GATHER" in CpuModel(result.path).op_names:
        assert result.verdict("mldrift") == "partial"
    else:
        assert_runs_as_reported(accelerator, case, result)


def test_most_gathers_have_a_form_without_gather(litefit, tmp_path):
    flags = ["--target", "mldrift", "--deny-op", "GATHER", "--narrow-io"]
    cases = [family(3000 + seed) for family in FAMILIES for seed in range(4)]
    verdicts = [rewritten(litefit, tmp_path, case, *flags).verdict("mldrift") for case in cases]
    assert verdicts.count("full") > len(cases) / 2
