"""A plain gRPC client that knows only the protos, and can break the protocol at will."""

import contextlib
import functools
import queue
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import grpc
from google.protobuf import descriptor_pb2, message_factory

from tests.kit.paths import REPO

SERVICE = "/litefit.v1.LitefitService"
CHUNK_BYTES = 256 << 10


@functools.cache
def _classes() -> dict[str, Any]:
    command = ["protoc", "--include_imports", "-o/dev/stdout", "litefit/v1/service.proto"]
    files = subprocess.run(command, cwd=REPO / "proto", check=True, capture_output=True).stdout
    return dict(
        message_factory.GetMessages(descriptor_pb2.FileDescriptorSet.FromString(files).file)
    )


def message(name: str) -> Any:
    """The class of a message of litefit.v1."""
    return _classes()[f"litefit.v1.{name}"]


def request(**kind: Any) -> bytes:
    """A serialised CallRequest, such as request(chunk=b"...")."""
    return bytes(message("CallRequest")(**kind).SerializeToString())


def header(size: int, name: str = "", **fields: Any) -> bytes:
    return request(header={"files": [{"name": name, "size_bytes": size}], **fields})


def chunks(data: bytes) -> list[bytes]:
    return [request(chunk=data[at : at + CHUNK_BYTES]) for at in range(0, len(data), CHUNK_BYTES)]


def upload(data: bytes, **fields: Any) -> list[bytes]:
    """A whole stream, without a checksum."""
    return [header(len(data), **fields), *chunks(data)]


@dataclass
class Reply:
    # Such as "OK".
    status: str = ""
    details: str = ""
    trailers: dict[str, str] = field(default_factory=dict)
    responses: list[Any] = field(default_factory=list)

    def of_kind(self, kind: str) -> list[Any]:
        return [getattr(r, kind) for r in self.responses if r.WhichOneof("kind") == kind]

    @property
    def result(self) -> bytes:
        """The chunks, which are the whole result unless ranges were accepted."""
        return b"".join(self.of_kind("chunk"))


def _collect(call: Any, reply: Reply) -> Reply:
    with contextlib.suppress(grpc.RpcError):
        reply.responses.extend(call)
    reply.status, reply.details = call.code().name, call.details()
    reply.trailers = dict(call.trailing_metadata() or ())
    return reply


class OpenCall:
    """A call that sends only what it is told to, when it is told to."""

    def __init__(self, method: Any, **options: Any) -> None:
        self._outbox: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._call = method(iter(self._outbox.get, None), **options)
        self._reply = Reply()

    def send(self, *requests: bytes) -> Self:
        for item in requests:
            self._outbox.put(item)
        return self

    def wait_for(self, kind: str) -> Self:
        while not self._reply.of_kind(kind):
            self._reply.responses.append(next(self._call))
        return self

    def wait(self) -> Reply:
        """Waits for the server to end the call."""
        reply = _collect(self._call, self._reply)
        self._outbox.put(None)
        return reply

    def done_sending(self) -> Self:
        self._outbox.put(None)
        return self

    def finish(self) -> Reply:
        return self.done_sending().wait()

    def cancel(self) -> None:
        self._call.cancel()
        self._outbox.put(None)


class Rpc:
    """One connection. A context manager."""

    def __init__(self, address: str, options: Sequence[tuple[str, int]] = ()) -> None:
        self.channel = grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0), *options])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.channel.close()

    def call(self, requests: Iterable[bytes], method: str = "Rewrite", **options: Any) -> Reply:
        """Sends everything without waiting for the go-ahead. `options` are gRPC's."""
        stream: Iterator[bytes] = iter(requests)
        return _collect(self._method(method)(stream, **{"timeout": 120, **options}), Reply())

    def open(self, method: str = "Rewrite", **options: Any) -> OpenCall:
        return OpenCall(self._method(method), **{"timeout": 120, **options})

    def capabilities(self, **options: Any) -> Any:
        reply = self.channel.unary_unary(f"{SERVICE}/GetCapabilities")(b"", timeout=60, **options)
        return message("GetCapabilitiesResponse").FromString(reply)

    def _method(self, name: str) -> Any:
        parse = message("CallResponse").FromString
        return self.channel.stream_stream(f"{SERVICE}/{name}", response_deserializer=parse)
