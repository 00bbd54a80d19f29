"""Rewrites a model through a litefit server, with nothing but gRPC.

pip install grpcio protobuf
protoc -I proto --python_out=. proto/litefit/v1/*.proto
PYTHONPATH=. python rewrite.py HOST:PORT MODEL OUT
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import grpc
from litefit.v1.analysis_report_pb2 import Verdict
from litefit.v1.report_pb2 import Report
from litefit.v1.service_pb2 import CallRequest, CallResponse


def requests(model: Path) -> Iterator[Any]:
    files = [{"name": model.name, "size_bytes": model.stat().st_size}]
    yield CallRequest(header={"files": files, "options": {"targets": ["mldrift"]}})
    with model.open("rb") as file:
        while chunk := file.read(256 << 10):
            yield CallRequest(chunk=chunk)


def main(server: str, model: str, out: str) -> None:
    report, result = bytearray(), bytearray()
    with grpc.insecure_channel(server) as channel:
        rewrite = channel.stream_stream(
            "/litefit.v1.LitefitService/Rewrite",
            CallRequest.SerializeToString,
            CallResponse.FromString,
        )
        for response in rewrite(requests(Path(model))):
            report += response.report_chunk or response.report.SerializeToString()
            result += response.chunk
    Path(out).write_bytes(result)
    for target in Report.FromString(bytes(report)).targets:
        print(target.target, Verdict.Name(target.after.verdict))


if __name__ == "__main__":
    main(*sys.argv[1:])
