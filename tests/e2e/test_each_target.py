"""One result for each target, through every door."""

import json
import shlex

import pytest

import litefit as package
from tests.kit import CASES, Graph, program

MODEL = CASES / "android" / "int8_transpose.tflite"
TARGETS = ["mldrift", "classic-android@2.16"]
BOTH = "--target", ",".join(TARGETS)


@pytest.mark.parametrize("door", ["litefit", "remote"])
@pytest.mark.parametrize("output", ["gpu.{target}.tflite", "{Target}/gpu.tflite"])
def test_each_result_is_that_of_its_target_alone(door, output, request, litefit, tmp_path):
    cli = request.getfixturevalue(door)
    done = cli.run("rewrite", MODEL, "-o", tmp_path / output, *BOTH, "--format", "json")
    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout)
    alone = [litefit.rewrite(MODEL, "--target", target) for target in TARGETS]
    assert report["results"] == [
        {"name": name, "report": one.report} for name, one in zip(TARGETS, alone, strict=True)
    ]
    assert report["targets"] == [one.report["targets"][0] for one in alone]
    written = [(tmp_path / output.format(target=t, Target=t)).read_bytes() for t in TARGETS]
    assert written == [one.path.read_bytes() for one in alone]
    assert written[0] != written[1]


def test_weights_on_demand_reach_every_result(litefit, remote, tmp_path):
    g = Graph()
    rows = g.op("GATHER", g.random([9000, 64]), g.input("ids", [1, 6], "int32"), shape=[1, 6, 64])
    model = g.save(tmp_path / "m.tflite", g.op("TANH", rows))
    assert remote.run("rewrite", model, "-o", tmp_path / "{target}.out", *BOTH).returncode == 0
    for target in TARGETS:
        alone = litefit.rewrite(model, "--target", target).path
        assert (tmp_path / f"{target}.out").read_bytes() == alone.read_bytes()


@pytest.mark.parametrize("form", ["text", "html"])
def test_the_report_has_a_part_for_each(form, litefit, tmp_path):
    done = litefit.run(
        "rewrite",
        MODEL,
        "--out-dir",
        tmp_path / "{target}",
        *BOTH,
        "--report-dir",
        tmp_path,
        "--format",
        form,
    )
    (report,) = (path for path in tmp_path.iterdir() if path.is_file())
    assert done.returncode == 0, done.stderr
    for target in TARGETS:
        assert f"The result for {target}" in report.read_text()
        assert (tmp_path / target / MODEL.name).exists()


def test_python_gives_the_models_by_target(monkeypatch):
    monkeypatch.setenv("LITEFIT_PROGRAM", str(program("litefit")))
    result = package.rewrite(MODEL, targets=TARGETS, each_target=True)
    assert result.models == {t: package.rewrite(MODEL, targets=[t]).model for t in TARGETS}


def test_a_failure_writes_no_result(litefit, tmp_path):
    done = litefit.run("rewrite", MODEL, "-o", tmp_path / "{target}", "--target", "mldrift,nil")
    assert (done.returncode, list(tmp_path.iterdir())) == (2, [])


def test_a_shared_file_that_costs_a_tenth_gets_the_command(litefit, tmp_path):
    flags = "--target", "mldrift,classic-opengl"
    done = litefit.run("rewrite", MODEL, "-o", tmp_path / "gpu.tflite", *flags)
    assert "One file for all is slower" in done.stdout
    (line,) = (line for line in done.stdout.splitlines() if "{target}" in line)
    assert litefit.run(*shlex.split(line)[1:]).returncode == 0
    assert (tmp_path / "gpu.mldrift.tflite").read_bytes() == MODEL.read_bytes()
    assert litefit.rewrite(MODEL, "--target", "mldrift,classic").report["own_results"] == []
