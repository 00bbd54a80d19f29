"""Weights on demand: little travels, and the result is that of a whole upload."""

import json
import os
import zlib

import numpy as np
import pytest

from tests.bench.models import large_lookup
from tests.exports.test_containers import litertlm, zipped
from tests.kit import Graph, Litefit, build
from tests.kit.relay import Relay
from tests.kit.rpc import header, request
from tests.kit.server import Server

SIZE = 48 << 20


def layers(count=24, **extras):
    """Weights inside the flatbuffer, each with its table beside it."""
    g = Graph()
    ids = g.input("ids", [1, 6], np.int32)
    x = g.op("GATHER", g.random([4096, 512]), ids, shape=[1, 6, 512], axis=0)
    for _ in range(count):
        weights, bias = g.random([512, 512]), g.random([512])
        x = g.op("FULLY_CONNECTED", x, weights, bias, shape=[1, 6, 512], keep_num_dims=True)
    return build(g.output(x), **extras)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("large")
    after = large_lookup(folder / "after.tflite", SIZE)
    (inside := folder / "inside.tflite").write_bytes(layers())
    large = np.random.default_rng(0).bytes(8 << 20)
    files = {f"vocabulary{n}.txt": large[n << 20 : (n + 1) << 20] for n in range(8)}
    (folder / "attached.tflite").write_bytes(layers(metadata={"blob": large}, attachments=files))
    entries = {"a.tflite": inside.read_bytes(), "b.task": zipped({"c.tflite": after.read_bytes()})}
    (folder / "nested.task").write_bytes(zipped(entries | files))
    litertlm(folder, inside.read_bytes(), after.read_bytes()).rename(folder / "both.litertlm")
    return folder


@pytest.fixture(scope="module")
def small_server():
    with Server("--memory-budget=16Mi") as server:
        yield server


@pytest.mark.parametrize(
    "name", ["after.tflite", "inside.tflite", "attached.tflite", "nested.task", "both.litertlm"]
)
def test_a_model_passes_a_server_that_could_not_hold_it(
    name, models, small_server, litefit, tmp_path
):
    model, flags = models / name, ["--target", "mldrift", "--verbose"]
    with Relay(small_server.address) as relay:
        remote = Litefit(tmp_path, relay.address).rewrite(model, *flags)
    local = litefit.rewrite(model, *flags)
    assert local.rewrites
    assert remote.report == local.report
    assert remote.path.read_bytes() == local.path.read_bytes()
    assert sum(relay.sizes) < model.stat().st_size / 25
    call = small_server.events("call")[-1]
    assert call["input_bytes"] == model.stat().st_size
    assert call["received_bytes"] < sum(relay.sizes)
    assert call["round_trips"] <= (8 if name.endswith(".tflite") else 24)


def test_ranges_are_held_to_their_file_without_it(models, small_server, tmp_path):
    model, ranges = models / "after.tflite", tmp_path / "ranges.json"
    data = model.read_bytes()
    for slip, status in ((0, 0), (1, 2)):
        identity = {"model_size_bytes": len(data), "model_crc32": zlib.crc32(data) ^ slip}
        ranges.write_text(json.dumps({"version": 1, **identity}))
        done = Litefit(tmp_path, small_server.address).run(
            "analyze", model, "--ranges", ranges, "--precision=fp32"
        )
        assert (done.returncode, "another model" in done.stderr) == (status, status == 2), (
            done.stderr
        )


def test_a_damaged_entry_of_a_task_is_found(models, small_server, tmp_path):
    data = bytearray((models / "nested.task").read_bytes())
    data[20 << 20] ^= 1
    (tmp_path / "damaged.task").write_bytes(data)
    done = Litefit(tmp_path, small_server.address).run("analyze", tmp_path / "damaged.task")
    assert (done.returncode, "does not match its checksum" in done.stderr) == (2, True)


def test_what_is_read_is_charged(models, small_server, remote, litefit, tmp_path):
    model = models / "inside.tflite"
    for flags in (["--float16-weights"], ["--input-range", "ids=0,9"]):
        done = Litefit(tmp_path, small_server.address).run(
            "rewrite", model, "-o", os.devnull, *flags
        )
        assert (done.returncode, "16777216" in done.stderr) == (2, True), done.stderr
        here, there = litefit.rewrite(model, *flags), remote.rewrite(model, *flags)
        assert here.path.read_bytes() == there.path.read_bytes()


def test_a_file_that_changes_meanwhile_is_noticed(models, server, tmp_path):
    model, output = tmp_path / "model.tflite", tmp_path / "out.tflite"
    model.write_bytes((models / "after.tflite").read_bytes())
    output.write_text("earlier")

    def change_a_weight():
        with model.open("r+b") as file:
            file.seek(SIZE // 2)
            file.write(b"\1")

    with Relay(server.address, change_a_weight) as relay:
        done = Litefit(tmp_path, relay.address).run("rewrite", model, "-o", output)
    assert (done.returncode, "changed while it was being read" in done.stderr) == (2, True)
    assert output.read_text() == "earlier"


@pytest.mark.parametrize(
    ("answer", "status"),
    [
        (lambda size: [request(chunk=bytes(size + 1))], "INVALID_ARGUMENT"),
        (lambda size: [request(chunk=bytes(size - 1)), request(supplied={})], "INVALID_ARGUMENT"),
        (
            lambda size: [request(chunk=bytes(size)), request(supplied={"crcs": [1]})],
            "INVALID_ARGUMENT",
        ),
        (lambda size: [request(chunk=bytes(size)), request(supplied={"checksum": 1})], "DATA_LOSS"),
    ],
)
def test_a_wrong_answer_ends_the_call(answer, status, rpc):
    call = rpc.open().send(header(1000, on_demand=True)).wait_for("want")
    reply = call.send(*answer(1000)).wait()
    assert reply.of_kind("go_ahead")[0].on_demand
    assert reply.status == status
    assert "not a .tflite" not in reply.details


def test_the_capabilities_tell_of_it(rpc):
    limits = rpc.capabilities().limits
    assert limits.max_on_demand_bytes > limits.max_model_bytes == limits.memory_budget_bytes
    assert limits.max_call_time_ms > 0
