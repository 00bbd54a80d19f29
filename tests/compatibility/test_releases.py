"""What was written against a release, or stored by it, still works. A folder holds each release."""

import csv
import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from google.protobuf import json_format

from tests.kit import CASES, REPO, program
from tests.kit.processes import run, tool
from tests.kit.rpc import Rpc, message

MODEL = CASES / "gather" / "embedding_ids_rank2.tflite"
RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/protos.binpb"))


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def release(request):
    return request.param


def rows(path):
    with path.open() as file:
        found = list(csv.DictReader(file, delimiter="\t"))
    assert found
    return found


def fields(value, path=""):
    """The path and the JSON type of each field, wherever in a list it is."""
    if isinstance(value, list):
        return {found for item in value for found in fields(item, path)}
    if isinstance(value, dict):
        return {found for key, item in value.items() for found in fields(item, f"{path}.{key}")}
    return {(path, type(value).__name__.replace("float", "int"))}


def test_there_is_a_release():
    assert "0e88ce4" in [path.name for path in RELEASES]


def test_the_protos_break_nothing(release):
    run(tool("buf"), "breaking", REPO / "proto", "--against", release / "protos.binpb")


def test_buf_sees_a_field_that_is_gone(release, tmp_path):
    protos = shutil.copytree(REPO / "proto", tmp_path / "proto")
    options = protos / "litefit" / "v1" / "options.proto"
    options.write_text(re.sub(r"bool narrow_io = \d+;", "", options.read_text()))
    with pytest.raises(RuntimeError, match="narrow_io"):
        run(tool("buf"), "breaking", protos, "--against", release / "protos.binpb")


def test_the_python_client(release, server, litefit, tmp_path):
    names = re.findall(rb"litefit/v1/\w+\.proto", (release / "protos.binpb").read_bytes())
    generate = [f"--descriptor_set_in={release / 'protos.binpb'}", f"--python_out={tmp_path}"]
    run("protoc", *generate, *{name.decode() for name in names})
    arguments = [release / "client.py", server.address, MODEL, tmp_path / "out"]
    printed = run(sys.executable, *arguments, env={**os.environ, "PYTHONPATH": str(tmp_path)})
    assert printed == "mldrift VERDICT_FULL\n"
    expected = litefit.rewrite(MODEL, "--target", "mldrift").path
    assert (tmp_path / "out").read_bytes() == expected.read_bytes()


def test_the_flags(release):
    for row in rows(release / "flags.tsv"):
        name, *words = row["command"].split()
        offered = re.findall(r"(?<![\w-])--?[a-z][\w-]*", run(program(name), *words, "--help"))
        assert set(row["flags"].split()) - set(offered) == set(), row["command"]


def test_commands_end_as_they_did_and_report_the_same_fields(
    release, litefit, tmp_path, monkeypatch
):
    monkeypatch.chdir(REPO)
    then, now = set(), set()
    for row in rows(release / "commands.tsv"):
        words = [tmp_path / "out" if word == "OUT" else word for word in row["command"].split()]
        done = litefit.run(*words, "--format", "json")
        assert done.returncode == int(row["status"]), (row["command"], done.stderr)
        if row["report"]:
            stored = json.loads((release / "reports" / f"{row['report']}.json").read_text())
            then |= fields(stored)
            now |= fields(json.loads(done.stdout))
    assert then - now == set()


def test_stored_reports_open_whole(release):
    reports = sorted((release / "reports").glob("*.json"))
    assert reports
    for path in reports:
        report = json_format.Parse(path.read_text(), message("Report")())
        again = json_format.MessageToDict(
            report, always_print_fields_with_no_presence=True, preserving_proto_field_name=True
        )
        assert fields(json.loads(path.read_text())) <= fields(again), path.name


def test_the_metrics(release, server, remote):
    remote.rewrite(MODEL)
    page = server.metrics_page()
    for name, kind, labels in (row.values() for row in rows(release / "metrics.tsv")):
        assert f"# TYPE {name} {kind}\n" in page
        series = re.findall(rf"^{name}(?:_count)?(\{{.*\}})? ", page, re.MULTILINE)
        assert {" ".join(sorted(re.findall(r'(\w+)="', s))) for s in series} == {labels}, name


def test_the_names_of_rewrites(release, server):
    with Rpc(server.address) as rpc:
        names = set(rpc.capabilities().rewrites)
    assert set((release / "rewrites.txt").read_text().split()) - names == set()
