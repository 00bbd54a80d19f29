"""A model goes in over gRPC and comes back fitted."""

import subprocess

import pytest

from tests.kit import CASES, Litefit, assert_same, verdict
from tests.kit.rpc import upload
from tests.kit.server import Server


def test_a_lookup_comes_back_wholly_on_the_gpu(remote, lookup, accelerator):
    result = remote.rewrite(lookup, "--target", "mldrift")
    assert (result.verdict("mldrift", "before"), result.verdict("mldrift")) == ("partial", "full")
    assert_same(lookup, result.path)
    assert accelerator.run(result.path).ok


def test_analysis_is_the_same_locally_and_remotely(litefit, remote, lookup):
    report = remote.analyze(lookup, "--verbose")
    assert report == litefit.analyze(lookup, "--verbose")
    assert verdict(report, "classic") == "partial"
    assert all("after" not in target for target in report["targets"])


def assert_local_equals_remote(litefit, remote, models, folder):
    for cli, name in ((litefit, "local"), (remote, "remote")):
        done = cli.run(
            "rewrite",
            *models,
            "--out-dir",
            folder / name,
            "--report-dir",
            folder / name,
            "--format",
            "json",
        )
        assert done.returncode == 0, done.stderr
    files = sorted((folder / "local").iterdir())
    assert len(files) == 2 * len(models) > 0
    for file in files:
        assert file.read_bytes() == (folder / "remote" / file.name).read_bytes(), file.name


def test_results_are_the_same_locally_and_remotely(litefit, remote, tmp_path):
    by_name = {model.name: model for model in sorted(CASES.glob("*/*.tflite"))}
    assert_local_equals_remote(litefit, remote, [*by_name.values()], tmp_path)


def test_so_are_those_of_real_models(litefit, remote, corpus, tmp_path):
    assert_local_equals_remote(litefit, remote, sorted(corpus.glob("models/*.tflite")), tmp_path)


def test_a_plain_client_gets_whole_bytes(rpc, lookup, fitted):
    reply = rpc.call(upload(lookup.read_bytes()))
    assert (reply.status, reply.result) == ("OK", fitted)
    assert reply.of_kind("result_size") == [len(fitted)]
    kinds = dict.fromkeys(
        r.WhichOneof("kind") for r in reply.responses if not r.HasField("progress")
    )
    assert list(kinds) == ["go_ahead", "report", "result_size", "chunk", "checksum"]


def test_unchanged_weights_come_back_as_ranges(rpc, lookup, fitted):
    model = lookup.read_bytes()
    reply = rpc.call(upload(model, accept_ranges=True))
    pieces = [r.chunk + model[r.range.offset :][: r.range.size_bytes] for r in reply.responses]
    assert b"".join(pieces) == fitted
    assert len(reply.result) < 10_000


def test_capabilities(rpc, litefit, lookup):
    capabilities = rpc.capabilities()
    assert litefit.run("--version").stdout == f"litefit {capabilities.litefit_version}\n"
    assert [target.name for target in capabilities.targets] == [
        "mldrift",
        "classic",
        "mldrift-native",
        "mldrift-web",
        "mldrift-native@2.1",
        "litert-lm",
        "classic-android",
        "classic-android@2.16",
        "classic-android@2.12",
        "classic-opengl",
        "classic-metal",
        "classic-opengl@2.16",
        "classic@2.16",
        "classic-opengl@2.12",
        "classic@2.12",
        "mediapipe-android",
        "mediapipe-ios",
    ]
    assert set() < set(litefit.rewrite(lookup).rewrites) <= set(capabilities.rewrites)
    limits = capabilities.limits
    assert limits.max_model_bytes == limits.memory_budget_bytes == 4 << 30
    assert (limits.max_ops, limits.max_queued_calls) == (1_000_000, 256)
    assert (limits.idle_timeout_ms, limits.max_message_bytes) == (30_000, 4 << 20)


def test_health(remote):
    done = remote.run("health")
    assert (done.returncode, done.stdout) == (0, "SERVING\n")


def test_reflection_lists_the_services(rpc):
    method = rpc.channel.stream_stream(
        "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo"
    )
    list_services = b"\x3a\x00"
    (listing,) = method(iter([list_services]), timeout=60)
    assert b"litefit.v1.LitefitService" in listing
    assert b"grpc.health.v1.Health" in listing


def test_metrics_show_the_calls(lookup, fitted, tmp_path):
    bad = tmp_path / "a-callers-name.tflite"
    bad.write_text("not a model")
    with Server() as server:
        remote = Litefit(tmp_path, server.address)
        result = remote.rewrite(lookup)
        remote.analyze(lookup)
        assert remote.run("analyze", bad).returncode == 2
        assert remote.run("analyze", lookup, "--target", "a-callers-target").returncode == 2

        page = server.metrics_page()
        checked = subprocess.run(
            ["promtool", "check", "metrics"], input=page, capture_output=True, text=True
        )
        assert checked.returncode == 0, checked.stderr
        assert "a-callers" not in page

        metric = server.metric
        assert metric("litefit_requests_total", method="Rewrite", status="OK") == 1
        assert metric("litefit_requests_total", method="Analyze", status="OK") == 1
        assert metric("litefit_requests_total", method="Analyze", status="INVALID_ARGUMENT") == 2
        assert metric("litefit_request_duration_seconds_count", method="Analyze") == 3
        assert metric("litefit_model_size_bytes_sum", direction="out") == len(fitted)
        uploaded = 3 * lookup.stat().st_size + bad.stat().st_size
        assert metric("litefit_model_size_bytes_sum", direction="in") == uploaded
        for phase in ("queue", "upload", "read", "analyze", "rewrite", "write", "download"):
            assert (
                metric("litefit_phase_duration_seconds_count", method="Rewrite", phase=phase) == 1
            )
        for stage, word, count in (("before", "partial", 2), ("after", "full", 1)):
            assert count == metric(
                "litefit_verdicts_total", target="mldrift", stage=stage, verdict=word
            )
        assert metric("litefit_rewrites_total", rewrite=result.rewrites[0]) == 1
        assert metric("litefit_reserved_bytes") == metric("litefit_queue_depth") == 0
        assert metric("process_resident_memory_bytes") == pytest.approx(server.memory(), rel=0.5)
        assert metric("litefit_build_info", version=result.report["litefit_version"]) == 1
