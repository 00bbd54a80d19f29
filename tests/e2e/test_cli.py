"""The command line: files, exit statuses and output."""

import contextlib
import io
import json
import os
import pty
import resource
import shutil
import socket
import subprocess
import zipfile

import pytest

from tests.kit import CASES, Graph, Litefit, program

SMALL = CASES / "gather" / "embedding_ids_rank2.tflite"


def zip_archive():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("labels.txt", "cat\ndog\n")
    return file.getvalue()


@pytest.fixture
def closed_port():
    """An address that refuses connections, and that nobody else can take meanwhile."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{holder.getsockname()[1]}"


@pytest.fixture
def cpu_only(tmp_path):
    g = Graph()
    return g.save(tmp_path / "custom.tflite", g.op("MyCustomOp", g.input("x", [1, 4])))


@pytest.mark.parametrize(
    ("content", "seems"),
    [
        (b"", "empty"),
        (SMALL.read_bytes()[:2000], "truncated"),
        (zip_archive(), "zip"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n", "Git LFS"),
        ("folder", "is a folder"),
        ("missing", "No such file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_named_and_nothing_is_lost(either, tmp_path, content, seems):
    model, output, report = (tmp_path / name for name in ("m.tflite", "out.tflite", "r.json"))
    if isinstance(content, bytes):
        model.write_bytes(content)
    elif content == "folder":
        model.mkdir()
    output.write_text("earlier")
    before = set(tmp_path.iterdir())
    done = either.run("rewrite", model, "-o", output, "--report", report)
    assert (done.returncode, done.stdout) == (2, "")
    assert seems in done.stderr.replace(str(model), "")
    assert str(model) in done.stderr
    assert output.read_text() == "earlier"
    assert set(tmp_path.iterdir()) == before


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ([], "Usage"),
        (["polish"], "polish"),
        (["analyze"], "MODEL"),
        (["analyze", SMALL, "--format", "xml"], "xml"),
        (["analyze", SMALL, "--target", "tpu"], "tpu"),
        (["analyze", SMALL, "--deny-op", "FROB"], "FROB"),
        (["analyze", SMALL, "--server", "nowhere"], "HOST:PORT"),
        (["analyze", SMALL, "--timeout", "soon"], "--timeout"),
        (["rewrite", SMALL], "-o OUT"),
        (["rewrite", SMALL, "-o", "/no/such/folder/out"], "cannot write"),
        (["rewrite", SMALL, "-o", CASES], "folder"),
        (["health"], "--server"),
    ],
)
def test_bad_usage(litefit, arguments, complaint):
    done = litefit.run(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert complaint in done.stderr


def test_a_failed_write_leaves_the_earlier_file(lookup, tmp_path):
    output = tmp_path / "out.tflite"
    output.write_text("earlier")
    done = subprocess.run(
        [program("litefit"), "rewrite", lookup, "-o", output, "--server", ""],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, "File too large" in done.stderr) == (2, True)
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(output, "earlier")]


def test_require_full_gpu_exits_1_and_still_writes(either, cpu_only):
    unmet = either.rewrite(cpu_only, "--require-full-gpu")
    assert (unmet.status, unmet.path.read_bytes()) == (1, cpu_only.read_bytes())
    assert either.rewrite(SMALL, "--require-full-gpu", "--target", "mldrift").status == 0
    assert either.run("analyze", SMALL, "--require-full-gpu").returncode == 1


def test_rewrites_in_place(either, lookup, fitted, tmp_path):
    model = shutil.copy(lookup, tmp_path)
    assert either.run("rewrite", model, "-o", model).returncode == 0
    assert (tmp_path / lookup.name).read_bytes() == fitted


@pytest.mark.parametrize("where", ["in-process", "remote"])
def test_pipes(server, lookup, fitted, where):
    address = server.address if where == "remote" else ""
    done = subprocess.run(
        [program("litefit"), "rewrite", "-", "-o", "-", "--format", "json", "--server", address],
        input=lookup.read_bytes(),
        capture_output=True,
    )
    assert (done.returncode, done.stdout) == (0, fitted)
    assert json.loads(done.stderr)["rewrites"]


@pytest.mark.parametrize(("name", "mark"), [("r.txt", "mldrift"), ("r.html", "<title>")])
def test_the_saved_report_follows_its_extension(litefit, tmp_path, name, mark):
    done = litefit.run(
        "rewrite", SMALL, "-o", tmp_path / "out", "--report", tmp_path / name, "--format", "json"
    )
    assert json.loads(done.stdout)["targets"]
    saved = (tmp_path / name).read_text()
    assert mark in saved and not saved.startswith("{")


def test_one_bad_model_does_not_stop_the_others(either, lookup, fitted, tmp_path):
    bad = tmp_path / "bad.tflite"
    bad.write_text("no")
    out = tmp_path / "new" / "folder"
    done = either.run(
        "rewrite", bad, lookup, SMALL, "--out-dir", out, "-j", "2", "--format", "json"
    )
    assert (done.returncode, str(bad) in done.stderr) == (2, True)
    assert set(json.loads(done.stdout)) == {str(lookup), str(SMALL)}
    assert {file.name for file in out.iterdir()} == {lookup.name, SMALL.name}
    assert (out / lookup.name).read_bytes() == fitted


def test_the_server_may_come_from_the_environment(server):
    calls = len(server.events("call"))
    command = [program("litefit"), "analyze", SMALL, "-q"]
    env = {**os.environ, "LITEFIT_SERVER": server.address}
    assert subprocess.run(command, env=env, check=True, capture_output=True).stdout == b""
    subprocess.run([*command, "--server", ""], env=env, check=True)
    assert len(server.events("call")) == calls + 1


def test_an_unreachable_server_is_status_3(closed_port, tmp_path):
    remote = Litefit(tmp_path, closed_port)
    done = remote.run("rewrite", SMALL, "-o", tmp_path / "out", "--retries", "2")
    assert done.returncode == 3
    assert f"server {closed_port}, attempt 3" in done.stderr
    assert list(tmp_path.iterdir()) == []
    assert remote.run("health").returncode == 3


def test_a_dead_replica_is_passed_over(server, closed_port, tmp_path):
    models = sorted(CASES.glob("shape/*.tflite"))[:4]
    replicas = Litefit(tmp_path, f"{closed_port},{server.address}")
    assert replicas.run("analyze", *models, "--retries", "1").returncode == 0


def test_a_failure_prints_the_id_that_the_server_logged(server, remote, tmp_path):
    bad = tmp_path / 'line\nbreak"\x1b[31m.tflite'
    bad.write_text("no")
    done = remote.run("analyze", bad)
    logged = server.events("call")[-1]
    assert f"request {logged['request_id']}" in done.stderr
    assert (logged["method"], logged["status"]) == ("Analyze", "INVALID_ARGUMENT")
    assert "\x1b" not in done.stderr and done.stderr.count("\n") == 1


def test_a_terminal_sees_progress(closed_port):
    ours, theirs = pty.openpty()
    command = [program("litefit"), "analyze", SMALL, "--server", closed_port, "--retries", "4"]
    subprocess.run(command, stderr=theirs, env={**os.environ, "TERM": "xterm"})
    os.close(theirs)
    shown = b""
    with contextlib.suppress(OSError):  # A terminal's way to end.
        while more := os.read(ours, 1 << 16):
            shown += more
    os.close(ours)
    assert b"\rretry\x1b[K\r\x1b[Klitefit: " in shown
