"""Random graphs through the analyzer and the real `mldrift` accelerator."""

from collections import Counter

import pytest

from tests.analyzer.random_models import random_model
from tests.kit import assessment, verdict

BROKEN = {"fails", "wrong"}


@pytest.mark.parametrize(
    "seeds",
    [
        pytest.param(range(150), id="short"),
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
