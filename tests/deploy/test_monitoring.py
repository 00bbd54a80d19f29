"""The compose file, the alerts and the dashboard, against the programs that read them."""

import contextlib
import json
import re
import shutil
import urllib.error
import urllib.parse
from pathlib import Path

from tests.kit import CASES, REPO
from tests.kit.processes import free_address, run, running, tool
from tests.kit.server import fetch, wait_for

DEPLOY = REPO / "deploy"
METRIC = re.compile(r"\b(?:litefit|process)_\w+")


def test_compose_publishes_on_loopback_and_mounts_files_that_exist():
    text = run(tool("docker-compose"), "-f", DEPLOY / "compose.yaml", "config", "--format=json")
    services = json.loads(text)["services"]
    assert set(services) == {"litefit", "prometheus", "grafana"}
    assert Path(services["litefit"]["build"]["context"]) == REPO
    for service in services.values():
        assert {port["host_ip"] for port in service["ports"]} == {"127.0.0.1"}
        for volume in service.get("volumes", []):
            assert volume["type"] == "volume" or Path(volume["source"]).exists()


def test_each_alert_fires_when_it_should():
    assert "6 rules found" in run(
        "promtool", "check", "config", DEPLOY / "prometheus/prometheus.yml"
    )
    assert "SUCCESS" in run("promtool", "test", "rules", Path(__file__).parent / "alerts_test.yml")


def test_the_manual_lists_every_metric(server, remote):
    remote.rewrite(CASES / "gather" / "embedding_ids_rank2.tflite")
    served = set(re.findall(r"# TYPE ((?:litefit|process)_\w+)", server.metrics_page()))
    assert served == set(
        re.findall(r"^\| `(\w+_\w+)` \|", (REPO / "docs/metrics.md").read_text(), re.M)
    )


def test_a_real_prometheus_fills_every_panel(server, remote, tmp_path):
    config = shutil.copytree(DEPLOY / "prometheus", tmp_path / "config") / "prometheus.yml"
    text = config.read_text().replace("litefit:9464", server.metrics_address)
    config.write_text(text.replace("15s", "500ms"))
    address = free_address()

    def query(expression):
        url = f"http://{address}/api/v1/query?query={urllib.parse.quote(expression)}"
        with contextlib.suppress(urllib.error.URLError):
            return json.loads(fetch(url))["data"]["result"]

    dashboard = json.loads((DEPLOY / "grafana" / "dashboard.json").read_text())
    empty = {
        target["expr"].replace("$__rate_interval", "1m")
        for panel in dashboard["panels"]
        for target in panel["targets"]
    }
    assert len(empty) > 10

    def all_filled():
        remote.rewrite(CASES / "gather" / "embedding_ids_rank2.tflite")
        empty.difference_update([expression for expression in empty if query(expression)])
        return not empty

    flags = [f"--config.file={config}", f"--storage.tsdb.path={tmp_path / 'data'}"]
    with running("prometheus", *flags, f"--web.listen-address={address}"):
        wait_for(lambda: query('up{job="litefit"} == 1'), "a scrape")
        with contextlib.suppress(TimeoutError):
            wait_for(all_filled, "the panels")
        assert empty == set()
        alerts = (DEPLOY / "prometheus" / "alerts.yml").read_text()
        assert [name for name in METRIC.findall(alerts) if not query(name)] == []
