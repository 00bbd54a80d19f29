"""A slice of the differential sweep, and proof that its judge and its shrinker can tell."""

from dataclasses import replace

import pytest

from tests.kit import CpuModel, Litefit
from tests.kit.builder import operator_code, pack
from tests.kit.interpreter import op_name
from tests.sweep.promises import judge
from tests.sweep.random_models import random_case
from tests.sweep.shrink import shrink, size

SEEDS = range(60)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_promises_hold(seed, accelerator, tmp_path):
    outcome = judge(random_case(seed), tmp_path, accelerator)
    assert outcome.faults == []
    assert outcome.after is not None


def test_most_of_the_slice_is_rewritten(litefit, tmp_path):
    def is_changed(seed):
        (model := tmp_path / f"{seed}.tflite").write_bytes(random_case(seed).model)
        return litefit.rewrite(model).path.read_bytes() != model.read_bytes()

    assert sum(map(is_changed, SEEDS)) > 2 * len(SEEDS) / 3


def case_with(code):
    cases = (replace(random_case(seed), flags=[]) for seed in range(100, 1000))
    return next(c for c in cases if code in CpuModel(c.model).op_names and size(c)[0] > 8)


def test_a_changed_answer_is_found_and_shrunk_to_its_op(accelerator, tmp_path, monkeypatch):
    def rewrite_badly(self, model, *flags):
        result = rewrite(self, model, *flags)
        spoilt = replace(case, model=model.read_bytes()).unpacked()
        for n, code in enumerate(spoilt.operatorCodes):
            if op_name(code) == "TANH":
                spoilt.operatorCodes[n] = operator_code("LOGISTIC", code.version)
        result.path.write_bytes(pack(spoilt))
        return result

    def fails(smaller):
        faults = judge(smaller, tmp_path, accelerator, builds=()).faults
        return any(fault.kind.startswith("changed answer") for fault in faults)

    case, rewrite = case_with("TANH"), Litefit.rewrite
    assert not fails(case)
    monkeypatch.setattr(Litefit, "rewrite", rewrite_badly)
    assert fails(case)
    assert CpuModel(shrink(case, fails).model).op_names == ["TANH"]


def test_a_false_full_is_found(accelerator, tmp_path, monkeypatch):
    def claim_full(self, model, *flags):
        result = rewrite(self, model, *flags)
        result.path.write_bytes(model.read_bytes())
        for target in result.report["targets"]:
            target["after"]["verdict"] = "VERDICT_FULL"
        return result

    rewrite = Litefit.rewrite
    monkeypatch.setattr(Litefit, "rewrite", claim_full)
    kinds = {fault.kind for fault in judge(case_with("GATHER_ND"), tmp_path, accelerator).faults}
    assert {"false FULL after, native", "false FULL after, web"} <= kinds
