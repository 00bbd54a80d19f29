"""Model Explorer itself loads the file of --node-data."""

import json
import socket
import time
from urllib.parse import quote

import pytest

from tests.kit import CASES
from tests.kit.browser import new_page
from tests.kit.paths import TOOLS
from tests.kit.processes import free_address, running


def overlay(litefit, folder, model):
    done = litefit.run("analyze", model, "--node-data", folder / "nodes.json")
    assert done.returncode == 0, done.stderr
    return folder / "nodes.json"


def test_every_op_has_a_colour_and_its_findings(litefit, tmp_path):
    graphs = json.loads(
        overlay(litefit, tmp_path, CASES / "loops/keras_gru_while.tflite").read_text()
    )
    assert list(graphs) == ["main", "functional/gru/while_cond", "functional/gru/while_body"]
    assert [len(graph["results"]) for graph in graphs.values()] == [4, 3, 28]
    nodes = graphs["main"]["results"].values()
    assert len({node["bgColor"] for node in nodes}) > 1
    assert any("unsupported-op (mldrift, classic): The runtime" in node["value"] for node in nodes)


def await_port(port):
    for _ in range(600):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.1)
    raise TimeoutError("Model Explorer does not start")


@pytest.mark.sweep
def test_model_explorer_shows_it(litefit, tmp_path):
    model = CASES / "gather/embedding_ids_int64.tflite"
    nodes, port = overlay(litefit, tmp_path, model), int(free_address().partition(":")[2])
    program = TOOLS / "explorer" / "bin" / "model-explorer"
    with running(
        program, "--host=127.0.0.1", f"--port={port}", "--no_open_in_browser", "--skip_health_check"
    ):
        await_port(port)
        with new_page() as page:
            wanted = {
                "models": [{"url": str(model)}],
                "nodeData": [str(nodes)],
                "nodeDataTargets": [""],
            }
            page.goto(f"http://127.0.0.1:{port}/?data={quote(json.dumps(wanted))}")
            page.get_by_text("int64-tensor").first.wait_for(timeout=120_000)
            page.screenshot(path=tmp_path / "explorer.png")
