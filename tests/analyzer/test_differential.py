"""Random graphs through the analyzer and the real `mldrift` accelerator."""

from collections import Counter

import pytest

from tests.analyzer.random_models import random_model
from tests.kit import assert_same, assessment, verdict

BROKEN = {"fails", "wrong"}


@pytest.mark.parametrize(
    "seeds",
    [
        pytest.param(range(120), id="short"),
        pytest.param(range(10_000, 13_000), id="long", marks=pytest.mark.sweep),
    ],
)
def test_analyzer_predicts_the_accelerator(litefit, accelerator, tmp_path, seeds):
    """A hazard may spare a run by luck, so the analyzer may be too wary, but never too trusting."""
    pairs, misses = Counter(), []
    for seed in seeds:
        model = tmp_path / f"{seed}.tflite"
        model.write_bytes(random_model(seed))
        run = accelerator.run(model)
        if run.unchecked:  # The CPU has no kernel for some ops at some types and ranks.
            continue
        report = litefit.analyze(model, "--target", "mldrift", "--precision", "fp32")
        ours, gpu_ops = verdict(report, "mldrift"), assessment(report, "mldrift")["gpu_ops"]
        pairs[ours, run.verdict] += 1
        if ours not in BROKEN and (ours, gpu_ops) != (run.verdict, run.gpu_ops):
            misses.append(f"{model}: analyzer {ours} {gpu_ops}; accelerator {run}")

    agreed = sum(count for (ours, real), count in pairs.items() if ours == real)
    print(f"{agreed} of {pairs.total()} agree; (analyzer, accelerator): {dict(pairs)}")
    assert not misses, "\n".join(misses)
    assert pairs.total() >= 0.9 * len(seeds)
    assert {real for _, real in pairs} == {"full", "partial", *BROKEN}
    assert agreed >= 0.95 * pairs.total()


@pytest.mark.parametrize(
    "seeds",
    [
        pytest.param(range(1000, 1040), id="short"),
        pytest.param(range(20_000, 21_000), id="long", marks=pytest.mark.sweep),
    ],
)
def test_rewrites_do_not_just_fool_the_analyzer(litefit, accelerator, tmp_path, seeds):
    """The rewrite loop searches for graphs with no finding, so it finds the gaps in the rules."""
    judged = 0
    for seed in seeds:
        model = tmp_path / f"{seed}.tflite"
        model.write_bytes(random_model(seed))
        result = litefit.rewrite(model, "--target", "mldrift", "--precision", "fp32")
        if not result.rewrites or result.verdict("mldrift") in BROKEN:
            continue
        run = accelerator.run(result.path)
        if not run.unchecked:
            judged += 1
            assert run.verdict == result.verdict("mldrift"), f"{result.path}: {run}"
            assert_same(model, result.path, atol=1e-4, rtol=1e-4, unvarying_ok=True)
    assert judged >= len(seeds) / 5
