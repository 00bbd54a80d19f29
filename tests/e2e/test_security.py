"""TLS, mutual TLS, tokens and what the server refuses to listen on."""

import json
import shutil
import signal
import subprocess

import grpc
import pytest

from tests.kit import CASES, Litefit, program
from tests.kit.rpc import Rpc
from tests.kit.server import ANY_PORT, Server, wait_for

SMALL = CASES / "gather" / "embedding_ids_rank2.tflite"


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    """A folder with NAME.crt, which is self-signed, and NAME.key."""
    folder = tmp_path_factory.mktemp("keys")
    for name in ("server", "client", "stranger"):
        command = (
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 "
            f"-subj /CN={name} -addext subjectAltName=IP:127.0.0.1 "
            f"-keyout {name}.key -out {name}.crt"
        )
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    command = "openssl x509 -in server.crt -signkey server.key -days -1 -out old-server.crt"
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    shutil.copy(folder / "server.key", folder / "old-server.key")
    return folder


def identity(keys, name):
    return ["--tls-cert", keys / f"{name}.crt", "--tls-key", keys / f"{name}.key"]


def analyze(server, tmp_path, *flags):
    return Litefit(tmp_path, server.address).run("analyze", SMALL, "--retries=0", *flags)


def refusal_to_start(*flags):
    """The exit status and the logged error."""
    given = [flag for flag in ("--listen", "--metrics-listen") if flag not in flags]
    command = [program("litefit-server"), *(f"{flag}={ANY_PORT}" for flag in given), *flags]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    return done.returncode, json.loads(done.stderr.splitlines()[-1])["error"]


def test_tls(keys, tmp_path):
    with Server(*identity(keys, "server")) as server:
        assert analyze(server, tmp_path, "--tls-ca", keys / "server.crt").returncode == 0
        assert analyze(server, tmp_path, "--tls-ca", keys / "stranger.crt").returncode == 3
        assert analyze(server, tmp_path, "--tls").returncode == 3
        assert analyze(server, tmp_path).returncode == 3
        assert len(server.events("call")) == 1


def test_mutual_tls(keys, tmp_path):
    demand = ["--tls-client-ca", keys / "client.crt", "--health-listen", ANY_PORT]
    trust = ["--tls-ca", keys / "server.crt"]
    with Server(*identity(keys, "server"), *demand) as server:
        assert analyze(server, tmp_path, *trust, *identity(keys, "client")).returncode == 0
        assert analyze(server, tmp_path, *trust, *identity(keys, "stranger")).returncode == 3
        assert analyze(server, tmp_path, *trust).returncode == 3

        probe = Litefit(tmp_path, server.health_address)
        assert probe.run("health").returncode == 0
        assert "UNIMPLEMENTED" in probe.run("analyze", SMALL).stderr
        assert len(server.events("call")) == 1


@pytest.mark.parametrize(
    ("served", "given", "cause"),
    [
        ("server", "--tls-ca stranger.crt", "an authority that one side does not trust"),
        ("old-server", "--tls-ca old-server.crt", "has expired"),
        ("server", "", "give --tls or --tls-ca"),
        ("", "--tls", "a port without TLS"),
    ],
)
def test_a_failed_handshake_names_the_usual_causes(served, given, cause, keys, monkeypatch):
    monkeypatch.chdir(keys)
    with Server(*identity(keys, served) * bool(served)) as server:
        for command in (["analyze", SMALL, "--retries=0"], ["health"]):
            done = Litefit(keys, server.address).run(*command, *given.split())
            assert (done.returncode, cause in done.stderr) == (3, True), done.stderr
            assert "last error" in done.stderr


def test_secrets_are_renewed_without_a_restart(keys, tmp_path):
    def install(name, *kinds):
        for kind in kinds:
            shutil.copy(keys / f"{name}.{kind}", tmp_path / f"live.{kind}")

    def is_served(name, token):
        (tmp_path / "mine").write_text(token)
        flags = ["--tls-ca", keys / f"{name}.crt", "--token-file", tmp_path / "mine"]
        return analyze(server, tmp_path, *flags).returncode == 0

    install("server", "crt", "key")
    (tmp_path / "tokens").write_text("first-token")
    with Server(*identity(tmp_path, "live"), "--token-file", tmp_path / "tokens") as server:
        server.process.send_signal(signal.SIGHUP)
        wait_for(lambda: server.events("reloaded"), "the signal's answer")

        install("stranger", "crt")
        (failure, *_) = wait_for(lambda: server.events("cannot_reload"), "half a renewal")
        assert "live.crt" in failure["error"] or "do not go together" in failure["error"]
        assert is_served("server", "first-token")

        install("stranger", "key")
        (tmp_path / "tokens").write_text("second-token")
        wait_for(lambda: is_served("stranger", "second-token"), "the renewal")
        assert not is_served("stranger", "first-token")
        assert not is_served("server", "second-token")


def test_a_token_file_may_have_comments_and_come_from_windows(tmp_path):
    (tmp_path / "tokens").write_bytes("\ufeff#\r\n# the farm's\r\n long-enough \r\n".encode())
    with Server("--token-file", tmp_path / "tokens") as server, Rpc(server.address) as rpc:
        assert analyze(server, tmp_path, "--token-file", tmp_path / "tokens").returncode == 0
        with pytest.raises(grpc.RpcError, match="the token is wrong"):
            rpc.capabilities(metadata=[("authorization", "Bearer #")])
    for text, reason in {
        "#\n": "holds no token",
        "long-enough\nshort\n": "too short to be a secret",
    }.items():
        (tmp_path / "tokens").write_text(text)
        status, error = refusal_to_start("--token-file", tmp_path / "tokens")
        assert (status, reason in error) == (2, True)


def test_tokens(tmp_path):
    for name, text in {"all": "old-token\nnew-token\n", "new": "new-token\n", "bad": "new"}.items():
        (tmp_path / name).write_text(text)
    with Server("--token-file", tmp_path / "all") as server, Rpc(server.address) as rpc:
        for name in ("all", "new"):
            assert analyze(server, tmp_path, "--token-file", tmp_path / name).returncode == 0
        remote = Litefit(tmp_path, server.address)
        for flags in ([], ["--token-file", tmp_path / "bad"]):
            done = remote.run("analyze", SMALL, *flags)
            assert (done.returncode, "UNAUTHENTICATED" in done.stderr) == (3, True)
        with pytest.raises(grpc.RpcError, match="needs a bearer token"):
            rpc.capabilities()
        assert remote.run("health").returncode == 0
        assert server.metric("litefit_refusals_total", reason="unauthenticated") == 3
        assert "new-token" not in json.dumps(server.events("call"))


@pytest.mark.parametrize("flag", ["--listen", "--metrics-listen", "--health-listen"])
def test_listening_beyond_loopback_must_be_asked_for(flag):
    status, error = refusal_to_start(flag, "0.0.0.0:0")
    assert (status, "--insecure" in error) == (2, True)


def test_unusable_secrets_stop_the_server(keys, tmp_path):
    (tmp_path / "blank").write_text("\n")
    assert refusal_to_start("--token-file", tmp_path / "blank")[0] == 2
    assert "No such file" in refusal_to_start("--token-file", tmp_path / "absent")[1]
    mismatch = ["--tls-cert", keys / "server.crt", "--tls-key", keys / "client.key"]
    assert "certificate and key" in refusal_to_start(*mismatch)[1]


def test_a_taken_port_is_not_shared(server):
    for flag, address in (
        ("--listen", server.address),
        ("--metrics-listen", server.metrics_address),
    ):
        status, error = refusal_to_start(flag, address)
        assert (status, address in error) == (1, True)
