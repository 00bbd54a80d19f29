"""A remedy says what was tried, and the flags that it names work."""

import re
import shlex

import numpy as np
import pytest

from tests.kit import CASES, Graph, assessment


def findings(report, target):
    return {f["id"]: f for f in assessment(report, target)["findings"]}


@pytest.mark.parametrize(
    ("case", "given", "target", "finding", "words"),
    [
        ("shape/dynamic_batch", "", "mldrift", "dynamic-tensor", "with --pin-shapes"),
        ("gather/embedding_ids_int64", "", "mldrift", "int64-tensor", "with --narrow-io"),
        ("truth/big_state", "", "mldrift", "resource-variable", "with --state-as-io"),
        (
            "gather/embedding_ids_rank1",
            "--target mldrift,classic",
            "classic",
            "gather-table-on-cpu",
            "with --require-full-gpu",
        ),
        ("truth/argmin_ties", "", "mldrift", "unsupported-op", "with --target mldrift"),
        (
            "truth/l2_normalization_large",
            "--exact-only",
            "classic",
            "unsupported-op",
            "without --exact-only",
        ),
        (
            "shape/rank5_broadcast_to",
            "--disable broadcast-as-tile",
            "mldrift",
            "unsupported-op",
            "without --disable",
        ),
    ],
)
def test_the_flag_that_is_named_mends_the_finding(case, given, target, finding, words, litefit):
    model = CASES / f"{case}.tflite"
    remedy = findings(litefit.rewrite(model, *given.split()).report, target)[finding]["remedy"]
    on_cost = " The CPU is the faster choice: its form for the GPU costs too much."
    on_cost *= words == "with --require-full-gpu"
    assert remedy == f"Rewrite {words}; in a trial that mended it.{on_cost}"
    flags = (
        shlex.split(f"{given} {words.removeprefix('with ')}") if words.startswith("with ") else []
    )
    assert finding not in findings(litefit.rewrite(model, *flags).report, target)


def test_no_flag_is_named_that_does_not_help(litefit, tmp_path):
    g = Graph()
    positive = g.op("GREATER", g.input("x", [-1]), 0.0, dtype=bool)
    model = g.save(tmp_path / "m.tflite", g.op("WHERE", positive, shape=[-1, 1], dtype=np.int64))
    remedy = findings(litefit.rewrite(model).report, "mldrift")["dynamic-tensor"]["remedy"]
    assert remedy.startswith("No rewrite mends it. At the source: ")
    assert "--" not in remedy


def test_rewrites_that_were_tried_in_vain_are_named(litefit, tmp_path):
    g = Graph()
    rows = g.op("GATHER", g.random([9, 4], np.int32), g.input("ids", [3], np.int32), shape=[3, 4])
    report = litefit.rewrite(g.save(tmp_path / "m.tflite", rows), "--target", "classic").report
    (finding,) = findings(report, "classic").values()
    assert re.match(r"No rewrite mends it \(tried: .*gather.*\)\. At the source", finding["remedy"])


def test_an_analysis_has_tried_nothing_and_names_no_flag(litefit):
    report = litefit.analyze(CASES / "shape" / "dynamic_batch.tflite")
    assert findings(report, "mldrift")["dynamic-tensor"]["remedy"].startswith("At the source: ")
