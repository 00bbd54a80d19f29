"""TLS, mutual TLS, tokens and what the server refuses to listen on."""

import json
import subprocess

import grpc
import pytest

from tests.kit import CASES, Litefit, program
from tests.kit.rpc import Rpc
from tests.kit.server import ANY_PORT, Server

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
