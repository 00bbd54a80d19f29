"""analyze() and rewrite(). Each runs the litefit program that the package ships."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from litefit.errors import BadInput, Error, ServerError, Timeout, VerdictNotMet
from litefit.report import Analysis, Report, Rewritten

File = str | os.PathLike[str]
Model = bytes | bytearray | memoryview | File

_VERDICT_NOT_MET, _BAD_INPUT, _FAILED = 1, 2, 3
# The flags that take one item each time.
_SINGULARS = {"targets", "deny_ops", "input_ranges", "input_shapes", "keep_signatures"}


def program() -> str:
    """LITEFIT_PROGRAM names another than the package's own, such as a development build."""
    return os.environ.get("LITEFIT_PROGRAM") or str(Path(__file__).parent / "bin" / "litefit")


def analyze(
    model: Model,
    targets: Sequence[str] = (),
    *,
    precision: Literal["fp16", "fp32"] | None = None,
    input_ranges: Mapping[str, tuple[float, float]] | None = None,
    ranges: File | None = None,
    deny_ops: Sequence[str] = (),
    require_full_gpu: bool = False,
    fail_on: Literal["partial", "fails", "wrong"] | None = None,
    verbose: bool = False,
    node_data: File | None = None,
    server: str | Sequence[str] | None = None,
    timeout: float | str | None = None,
    retries: int | None = None,
    token_file: File | None = None,
    tls: bool = False,
    tls_ca: File | None = None,
    tls_cert: File | None = None,
    tls_key: File | None = None,
    flags: Sequence[str] = (),
) -> Analysis:
    """Says what each GPU runtime does with `model`, which is bytes or a path.

    Each keyword is the flag of that name. `flags` are further words for the command line.
    """
    return _call("analyze", **locals())


def rewrite(
    model: Model,
    targets: Sequence[str] = (),
    *,
    precision: Literal["fp16", "fp32"] | None = None,
    input_ranges: Mapping[str, tuple[float, float]] | None = None,
    ranges: File | None = None,
    deny_ops: Sequence[str] = (),
    require_full_gpu: bool = False,
    fail_on: Literal["partial", "fails", "wrong"] | None = None,
    exact_only: bool = False,
    gather_strategy: Literal["auto", "slices", "one-hot"] | None = None,
    float16_weights: bool = False,
    dequantize: bool = False,
    optimize: bool = False,
    max_batch: int | None = None,
    no_advice: bool = False,
    each_target: bool = False,
    disable: Sequence[str] = (),
    dump_ir: File | None = None,
    input_shapes: Mapping[str, Sequence[int]] | None = None,
    pin_shapes: bool = False,
    narrow_io: bool = False,
    lengths: Mapping[str, str] | None = None,
    state_as_io: bool = False,
    keep_signatures: Sequence[str] = (),
    verbose: bool = False,
    node_data: File | None = None,
    server: str | Sequence[str] | None = None,
    timeout: float | str | None = None,
    retries: int | None = None,
    token_file: File | None = None,
    tls: bool = False,
    tls_ca: File | None = None,
    tls_cert: File | None = None,
    tls_key: File | None = None,
    flags: Sequence[str] = (),
) -> Rewritten:
    """Rewrites `model`, which is bytes or a path, to run wholly and rightly on the GPU.

    Each keyword is the flag of that name. `flags` are further words for the command line, such as
    those of `report.suggestion.flags`. `each_target` is `{target}` in the output's name.
    """
    result = _call("rewrite", **locals())
    assert isinstance(result, Rewritten)
    return result


def _is_single(value: Any) -> bool:
    return isinstance(value, str) or not hasattr(value, "__iter__")


def _text(value: Any) -> str:
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    return str(value) if _is_single(value) else ",".join(map(str, value))


def _words(options: Mapping[str, Any]) -> Iterator[str]:
    for name, value in options.items():
        flag = "--" + (name[:-1] if name in _SINGULARS else name).replace("_", "-")
        if value is None or isinstance(value, bool):
            yield from [flag] * bool(value)
        elif isinstance(value, Mapping):
            yield from (f"{flag}={key}={_text(item)}" for key, item in value.items())
        elif name == "server":
            yield from [flag, _text(value)]
        else:
            for item in [value] if _is_single(value) else value:
                yield from [flag, _text(item)]


def _failure(status: int, message: str, remote: bool) -> Error:
    if status == _BAD_INPUT:
        return BadInput(message)
    if status != _FAILED:
        return Error(f"litefit ended with status {status}: {message}")
    if "DEADLINE_EXCEEDED: " in message:
        return Timeout(message)
    return ServerError(message) if remote else Error(message)


def _call(
    command: str, model: Model, flags: Sequence[str], each_target: bool = False, **options: Any
) -> Analysis:
    with tempfile.TemporaryDirectory(prefix="litefit") as name:
        folder = Path(name)
        if isinstance(model, bytes | bytearray | memoryview):
            path = folder / "model"
            path.write_bytes(model)
        elif isinstance(model, str | os.PathLike):
            path = Path(model).expanduser().absolute()
        else:
            raise TypeError(f"a model is bytes or a path, not {type(model).__name__}")
        text, page, output = folder / "report.txt", folder / "report.html", folder / "result"
        words = [command, str(path), "--format=json", f"--report={text}", f"--report={page}"]
        words += [f"--output={output}{'.{target}' * each_target}"] * (command == "rewrite")
        words += [*_words(options), *(flags.split() if isinstance(flags, str) else flags)]
        done = subprocess.run([program(), *words], stdin=subprocess.DEVNULL, capture_output=True)

        message = done.stderr.decode(errors="replace").partition("\n")[0]
        message = message.removeprefix("litefit: ").removeprefix(f"{folder / 'model'}: ")
        if done.returncode not in (0, _VERDICT_NOT_MET):
            server = options["server"]
            remote = os.environ.get("LITEFIT_SERVER") if server is None else server
            raise _failure(done.returncode, message, bool(remote))
        report = Report(json.loads(done.stdout), text.read_text("utf-8"), page.read_text("utf-8"))
        result = Rewritten(report, output.read_bytes()) if output.exists() else Analysis(report)
        if each_target:
            names = [part.name for part in report.results]
            result = Rewritten(
                report, models={n: Path(f"{output}.{n}").read_bytes() for n in names}
            )
    if done.returncode == _VERDICT_NOT_MET:
        raise VerdictNotMet(message, result)
    return result
