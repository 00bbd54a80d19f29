"""--disable and --dump-ir, in-process and through a server."""

import re

import pytest

from tests.kit import CASES, assert_same

LOOKUP = CASES / "gather" / "embedding_ids_rank2.tflite"
SLICE = CASES / "truth" / "late_slice.tflite"


@pytest.fixture(params=["litefit", "remote"])
def cli(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize("typed", ["flatten-indices", " Flatten_Indices "])
def test_a_disabled_rewrite_is_left_out(cli, typed):
    assert "flatten-indices" in cli.rewrite(LOOKUP, "--target", "mldrift").rewrites
    result = cli.rewrite(LOOKUP, "--target", "mldrift", "--disable", typed)
    assert "flatten-indices" not in result.rewrites
    assert_same(LOOKUP, result.path)


@pytest.mark.parametrize(
    ("model", "flags"),
    [
        (LOOKUP, "--float16-weights"),
        (LOOKUP, "--gather-strategy slices"),
        (SLICE, ""),
        (CASES / "truth" / "runtime_table.tflite", "--max-batch 2"),
    ],
)
def test_any_name_in_a_report_can_be_disabled(litefit, model, flags):
    applied = litefit.rewrite(model, *flags.split()).rewrites
    assert applied
    for name in applied:
        assert name not in litefit.rewrite(model, *flags.split(), "--disable", name).rewrites


@pytest.mark.parametrize(
    ("typed", "hint"),
    [("flaten-indexes", "did you mean flatten-indices"), ("zzz", "a report names those")],
)
def test_an_unknown_name_is_refused_with_the_near_ones(cli, tmp_path, typed, hint):
    done = cli.run("rewrite", LOOKUP, "-o", tmp_path / "out", "--disable", typed)
    assert done.returncode == 2
    assert f"'{typed}'" in done.stderr and hint in done.stderr
    assert not (tmp_path / "out").exists()


def test_each_stage_that_changes_the_model_is_dumped(cli, tmp_path):
    result = cli.rewrite(LOOKUP, "--target", "mldrift", "--dump-ir", tmp_path / "ir")
    first, second, _ = dumps = sorted((tmp_path / "ir").iterdir())
    stages = ("00-input", "01-loop", "02-result")
    assert [dump.name for dump in dumps] == [f"{LOOKUP.name}.{stage}.txt" for stage in stages]
    assert "GATHER(" in first.read_text()
    assert second.read_text().count("RESHAPE(") == first.read_text().count("RESHAPE(") + 2
    plain = cli.rewrite(LOOKUP, "--target", "mldrift")
    assert (result.report, result.path.read_bytes()) == (plain.report, plain.path.read_bytes())


def test_the_last_dump_says_why_a_candidate_won(cli, tmp_path):
    cli.rewrite(LOOKUP, "--target", "mldrift", "--dump-ir", tmp_path / "ir")
    trace = max((tmp_path / "ir").iterdir()).read_text()
    costs = dict(re.findall(r"// +(\S+): -1 refused on mldrift, cost \+(\d+)", trace))
    assert int(costs["flatten-indices"]) < int(costs["flatten-indices-as-floats"])
    assert re.search("flatten-indices: .*; pays\n.*-as-floats: .*; loses on cost\n", trace)
