"""The reports as a user meets them: from the CLI, on a terminal and in a browser."""

import json
import os
import pty
import subprocess
from html.parser import HTMLParser

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from tests.kit import CASES, CpuModel, Graph, assessment, build, program
from tests.kit.browser import new_page

MARKUP = '"><script>document.title="owned"</script><img src=x>'
ONE_SCREEN = 50


@pytest.fixture
def lookup(tmp_path):
    g = Graph()
    ids = g.input(MARKUP, [1, 6], np.int32)
    rows = g.tensor([1, 6, 8], name=MARKUP + "\x1b[2J")
    g.add("GATHER", [g.random([50, 8]), ids], [rows])
    g.tensor([3], name="unused")
    g.output(g.op("SOFTMAX", rows, beta=1.0))
    path = tmp_path / "lookup.tflite"
    path.write_bytes(build(g, metadata={"about": bytes(300)}, attachments={"a.txt": bytes(5000)}))
    return path


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.texts.append(data)


def test_in_a_browser_a_name_with_markup_stays_text(litefit, lookup, tmp_path):
    report = tmp_path / "report.html"
    assert litefit.run("rewrite", lookup, "-o", tmp_path / "o", "--report", report, "-v").stdout
    with new_page() as tab:
        tab.goto(report.as_uri())
        page = Page(tab.content())
    assert MARKUP in page.texts
    assert "lookup.tflite" in page.texts
    assert not {"script", "img", "link"} & {tag for tag, _ in page.tags}
    assert not any("src" in attrs or "href" in attrs for _, attrs in page.tags)
    assert ("i", {"class": "refused", "title": "0 GATHER, gather-indices-rank"}) in page.tags


def test_a_page_does_not_swell_the_other_report(litefit, lookup, tmp_path):
    done = litefit.run("analyze", lookup, "--format", "json", "--report", tmp_path / "r.html")
    assert json.loads(done.stdout) == litefit.analyze(lookup)


def test_colour_is_for_terminals(litefit, lookup):
    assert "\x1b" not in litefit.run("analyze", lookup, "--verbose").stdout
    ours, theirs = pty.openpty()
    command = [program("litefit"), "analyze", lookup]
    subprocess.run(command, stdout=theirs, env={"TERM": "xterm"}, check=True)
    shown = os.read(ours, 1 << 16)
    os.close(ours)
    os.close(theirs)
    assert b"\x1b[1;33mPARTIAL" in shown
    assert b"\x1b[2J" not in shown


def test_the_listing_has_the_files_own_indices(remote, lookup):
    result = remote.rewrite(lookup, "--verbose", "--target", "mldrift")
    assert result.rewrites
    for side, path in (("input", lookup), ("output", result.path)):
        listing = result.report[side]["listing"]
        (listed,) = listing["subgraphs"]
        model = schema.ModelT.InitFromPackedBuf(path.read_bytes())
        (graph,) = model.subgraphs
        assert [op["op"] for op in listed["ops"]] == CpuModel(path).op_names
        assert [(op["inputs"], op["outputs"]) for op in listed["ops"]] == [
            (list(op.inputs), list(op.outputs)) for op in graph.operators
        ]
        assert [t["info"]["shape"] for t in listed["tensors"]] == [
            list(t.shape) for t in graph.tensors
        ]
        (port,) = listing["signatures"][0]["outputs"]
        assert port["tensor"] == model.signatureDefs[0].outputs[0].tensorIndex

        uses = {entry["use"]: int(entry["bytes"]) for entry in listing["byte_uses"]}
        assert (uses["f32 constants"], uses["metadata"]) == (1600, 300)
        assert 5000 < uses["attached files"] < 5200
        assert sum(uses.values()) == path.stat().st_size


def test_the_picture_agrees_with_the_counts(litefit):
    for model in CASES.rglob("*.tflite"):
        report = litefit.analyze(model)
        for found in (assessment(report, target) for target in ("mldrift", "classic")):
            letters = "".join(found["placement"]).replace("-", "")
            assert len(letters) == found["total_ops"]
            worst = next((letter for letter in "FWRC" if letter in letters), "G")
            # These are about a port, and so have no op to mark.
            if {"input-is-output", "repeated-output", "stale-output-shape"} & {
                f["id"] for f in found["findings"]
            }:
                worst = "F" if worst == "F" else "W"
            verdict = {"W": "WRONG", "F": "FAILS", "G": "FULL"}.get(worst, "PARTIAL")
            assert found["verdict"] == f"VERDICT_{verdict}", model
            if verdict in ("FULL", "PARTIAL"):
                assert letters.count("G") == found["gpu_ops"], model


def test_thousands_of_equal_findings_read_as_one(litefit, tmp_path):
    g = Graph()
    x = g.input("x", [1, 8])
    for _ in range(1500):
        x = g.op("LOG_SOFTMAX", g.op("TANH", x))
    model = g.save(tmp_path / "long.tflite", x)
    text = litefit.run("analyze", model).stdout
    assert "LOG_SOFTMAX x1,500 on mldrift, classic" in text
    assert len(text.splitlines()) < 15
    assert len(litefit.run("analyze", model, "--format", "json").stdout) < 40_000


def test_a_usual_model_takes_one_screen(litefit, corpus):
    texts = [litefit.run("analyze", m).stdout.splitlines() for m in corpus.glob("models/*.tflite")]
    assert 0 < min(map(len, texts)) <= max(map(len, texts)) <= ONE_SCREEN
