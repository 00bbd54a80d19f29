"""What people ordinarily type works as the clean form does, or gets the ambiguity named."""

import subprocess

import pytest

from tests.kit import CASES, Graph, program
from tests.kit.rpc import Rpc, upload
from tests.kit.server import Server


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    g = Graph()
    x = g.op("LOG_SOFTMAX", g.input("x", [-1, -1]))
    return g.save(tmp_path_factory.mktemp("spelling") / "m.tflite", g.op("ABS", x))


@pytest.mark.parametrize(
    ("flag", "clean", "others"),
    [
        ("--target", "mldrift", ["MLDrift", " mldrift\r", "mldrift,"]),
        (
            "--target",
            "mldrift-native,classic",
            ["mldrift_native, Classic", "MLDRIFT-NATIVE , classic"],
        ),
        ("--precision", "fp32", ["FP32", " fp32 ", "float32", "F32"]),
        (
            "--input-shape",
            "x=2,384",
            ["x=2x384", "x = 2, 384", "x=[2, 384]", "x=(2,384)", "x=2\u00d7384"],
        ),
        ("--deny-op", "ABS,LOG_SOFTMAX", ["abs, log-softmax"]),
        ("--gather-strategy", "one-hot", ["ONE_HOT", "OneHot", "one hot"]),
        ("--keep-signature", "serving_default", [" serving_default\r"]),
        ("--format", "json", ["JSON"]),
        ("--timeout", "90s", ["1m30s", "1.5 min", "90", "1M 30S", "2 hours"]),
        ("--max-batch", "1000", ["1,000", " 1_000 "]),
    ],
)
def test_a_flag_of_the_cli(flag, clean, others, model, litefit, tmp_path):
    def outcome(value):
        done = litefit.run(
            "rewrite",
            model,
            "-o",
            tmp_path / "out",
            "-q",
            "--report",
            tmp_path / "r.JSON",
            flag,
            value,
        )
        return (
            done.returncode,
            done.stderr,
            *(path.read_bytes() for path in sorted(tmp_path.iterdir())),
        )

    want = outcome(clean)
    assert want[0] == 0 or flag == "--max-batch"
    assert [outcome(value) for value in others] == [want] * len(others)


def test_a_request_may_spell_its_targets_so_too(rpc):
    data = (CASES / "gather" / "embedding_ids_rank2.tflite").read_bytes()
    (report,) = rpc.call(upload(data, options={"targets": ["MLDrift, classic_opengl"]})).of_kind(
        "report"
    )
    assert [entry.target for entry in report.targets] == ["mldrift", "classic-opengl"]


@pytest.mark.parametrize(
    ("value", "status"), [("False", 0), (" off\r", 0), ("NO", 0), ("maybe", 2)]
)
def test_the_variables_of_the_cli(value, status, server, monkeypatch):
    monkeypatch.setenv("LITEFIT_TLS", value)
    monkeypatch.setenv("LITEFIT_SERVER", f" {server.address}\r")
    assert subprocess.run([program("litefit"), "health"], capture_output=True).returncode == status


def test_the_flags_and_variables_of_the_server(monkeypatch):
    monkeypatch.setenv("LITEFIT_SERVER_MAX_OPS", "250,000\r")
    monkeypatch.setenv("LITEFIT_SERVER_INSECURE", "False\r")
    monkeypatch.setenv("LITEFIT_SERVER_HEALTH_LISTEN", " LocalHost:0\r")
    flags = ["--memory-budget", "4Gi", "--max-model-size", "1.5 gb", "--idle-timeout", "1m30s"]
    with Server(*flags) as server, Rpc(server.address) as rpc:
        limits = rpc.capabilities().limits
    assert (limits.memory_budget_bytes, limits.max_model_bytes) == (4 << 30, 1_500_000_000)
    assert (limits.max_ops, limits.idle_timeout_ms) == (250_000, 90_000)


@pytest.mark.parametrize(
    ("flag", "value", "words"),
    [
        ("--memory-budget", "4G", "write 4GB for powers of 1000, or 4GiB"),
        ("--idle-timeout", "1m30", "not a time"),
        ("--max-ops", "1,5", "not a whole number"),
    ],
)
def test_what_is_ambiguous_is_refused(flag, value, words):
    done = subprocess.run(
        [program("litefit-server"), flag, value], capture_output=True, text=True, timeout=60
    )
    assert (done.returncode, words in done.stderr) == (2, True)
