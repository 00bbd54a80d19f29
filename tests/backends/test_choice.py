"""Choosing targets: Metal, `all`, and the line about those that were left out."""

import numpy as np

from tests.kit import CASES, Call, CpuModel, Graph, assert_same, assessment, verdict

BACKENDS = CASES / "backends"


def test_all_is_one_target_for_each_back_end(litefit):
    report = litefit.analyze(BACKENDS / "gl_l2norm.tflite", "--target", "all")
    names = [entry["target"] for entry in report["targets"]]
    assert names == ["mldrift", "classic", "classic-opengl", "classic-metal"]


def test_metal_says_that_it_is_known_from_source(litefit):
    flags = "analyze", BACKENDS / "metal_ids.tflite", "--target", "classic-metal"
    for form in ("text", "json", "html"):
        assert "from source" in litefit.run(*flags, "--format", form).stdout, form


def test_metal_gets_no_integer_at_an_edge(litefit):
    model, metal = BACKENDS / "metal_ids.tflite", "classic-metal"
    for_opencl = litefit.rewrite(model, "--target", "classic")
    report = litefit.analyze(for_opencl.path, "--target", metal)
    assert verdict(report, metal) == "fails"
    assert "edge-type" in {finding["id"] for finding in assessment(report, metal)["findings"]}

    plain = litefit.rewrite(model, "--target", metal)
    assert plain.verdict(metal) == "partial"
    assert_same(model, plain.path)
    narrow = litefit.rewrite(model, "--target", metal, "--narrow-io")
    assert narrow.verdict(metal) == "full"
    cpu = CpuModel(narrow.path)
    assert {port["dtype"] for port in cpu.inputs(cpu.entries[0]).values()} == {np.float32}
    assert_same(model, narrow.path, interface="changed")


def test_a_loss_on_another_target_is_told_with_its_flag(litefit, tmp_path):
    g = Graph()
    ids = g.input("ids", [1, 6], np.int32)
    rows = g.op("GATHER", g.random([50, 8]), ids, shape=[1, 6, 8])
    model = g.save(tmp_path / "lookup.tflite", g.op("TANH", rows))
    result = litefit.rewrite(model, "--target", "mldrift")
    (line,) = [warning for warning in result.report["warnings"] if "is worse on" in warning]
    assert "classic-opengl (PARTIAL -> FAILS)" in line
    flag = line[line.index("--target") :].removesuffix(".").split()
    wider = litefit.rewrite(model, *flag)
    assert wider.verdict("classic-opengl") == "partial"
    assert not any("is worse on" in warning for warning in wider.report["warnings"])
    feed = {"ids": np.int32([[0, 49, 1, 2, 3, 4]])}
    assert_same(model, wider.path, calls=[Call(feed)], unvarying_ok=True)
