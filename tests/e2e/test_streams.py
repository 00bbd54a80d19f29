"""Streams that break the protocol, stall or go away."""

import grpc
import pytest

from tests.kit import CASES
from tests.kit.rpc import Rpc, chunks, header, request, upload
from tests.kit.server import Server, wait_for

MODEL = (CASES / "gather" / "embedding_ids_rank2.tflite").read_bytes()
HEADER = header(len(MODEL))
# The XXH3 of nothing, from xxHash's documentation.
EMPTY_CHECKSUM = request(checksum=0x2D06800538D394C2)


@pytest.mark.parametrize(
    ("requests", "status", "complaint"),
    [
        ([], "INVALID_ARGUMENT", "must begin with a header"),
        ([*chunks(MODEL), HEADER], "INVALID_ARGUMENT", "must begin with a header"),
        ([HEADER, HEADER], "INVALID_ARGUMENT", "second header"),
        ([request(header={})], "INVALID_ARGUMENT", "takes one file"),
        ([header(-1)], "INVALID_ARGUMENT", "negative"),
        ([header(1 << 62)], "INVALID_ARGUMENT", "size limit"),
        ([HEADER, *chunks(MODEL[:100])], "INVALID_ARGUMENT", f"after 100 of {len(MODEL)} bytes"),
        ([HEADER, *chunks(MODEL + b"x")], "INVALID_ARGUMENT", "longer than"),
        ([HEADER, b""], "INVALID_ARGUMENT", "neither a chunk nor a checksum"),
        ([HEADER, b"\xff\xff"], "INVALID_ARGUMENT", "not a well-formed"),
        ([*upload(MODEL), EMPTY_CHECKSUM], "DATA_LOSS", "checksum"),
        ([header(0), EMPTY_CHECKSUM, EMPTY_CHECKSUM], "INVALID_ARGUMENT", "must be the last"),
        ([header(0), EMPTY_CHECKSUM], "INVALID_ARGUMENT", "empty"),
        ([header(5 << 20), request(chunk=bytes(5 << 20))], "RESOURCE_EXHAUSTED", "larger than"),
        (upload(MODEL, options={"targets": ["é" * 9000]}), "INVALID_ARGUMENT", "éé"),
    ],
    ids=lambda value: value if isinstance(value, str) and value.isascii() else "",
)
def test_a_broken_stream_gets_a_clear_status(server, rpc, requests, status, complaint):
    reply = rpc.call(requests)
    assert reply.status == status
    assert complaint in reply.details
    assert rpc.call(upload(MODEL)).status == "OK"
    wait_for(lambda: server.metric("litefit_reserved_bytes") == 0, "the reservation to end")


def test_the_request_id_is_the_callers_only_if_plain(rpc):
    def id_for(offered):
        reply = rpc.call(upload(MODEL), metadata=[("x-request-id", offered)])
        return reply.trailers["x-request-id"]

    assert id_for("build-7.a_b") == "build-7.a_b"
    assert id_for('a "b"').isalnum()


def test_a_stalled_client_is_told_so_and_loses_its_room():
    with Server("--idle-timeout", "300ms") as server, Rpc(server.address) as rpc:
        for call in (rpc.open(), rpc.open().send(HEADER, *chunks(MODEL[:100]))):
            reply = call.wait()
            assert (reply.status, reply.details) == (
                "DEADLINE_EXCEEDED",
                "the upload stalled for 300ms",
            )
        assert server.metric("litefit_reserved_bytes") == 0
        assert server.metric("litefit_refusals_total", reason="stalled") == 2


def test_a_client_that_stops_reading_is_cut_off(lookup):
    small_window = [("grpc.http2.bdp_probe", 0), ("grpc.http2.lookahead_bytes", 65536)]
    with Server("--idle-timeout", "1s") as server, Rpc(server.address, small_window) as rpc:
        method = rpc.channel.stream_stream("/litefit.v1.LitefitService/Rewrite")
        unread = method(iter(upload(lookup.read_bytes())), timeout=60)
        (call,) = wait_for(lambda: server.events("call"), "the call to end")
        assert call["error"] == "the client stopped reading for 1s"
        assert server.metric("litefit_reserved_bytes") == 0
        with pytest.raises(grpc.RpcError):
            list(unread)


def test_a_cancelled_upload_is_not_bad_input(server, rpc):
    rpc.open(metadata=[("x-request-id", "leaver")]).send(HEADER).wait_for("go_ahead").cancel()
    (call,) = wait_for(
        lambda: [call for call in server.events("call") if call["request_id"] == "leaver"],
        "the call to end",
    )
    assert call["status"] == "CANCELLED"
