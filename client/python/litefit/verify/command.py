"""The command line of `litefit verify`."""

import argparse
import json
import os
import sys
import tempfile
import textwrap
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from litefit.errors import BadInput, Error
from litefit.report import Report
from litefit.verify import samples as sources
from litefit.verify.check import Check, Run
from litefit.verify.explain import Explainer, summary, times
from litefit.verify.gpu import Precision
from litefit.verify.interface import Interface
from litefit.verify.isolation import isolated
from litefit.verify.model import Model
from litefit.verify.ranges import measure_ranges
from litefit.verify.runtimes import Runtime, missing_device
from litefit.verify.samples import Sample

_SAME, _DIFFERENT, _BAD_INPUT, _FAILED = range(4)
# For one run of one model. It is only there to end a hang.
_SECONDS_PER_SAMPLE, _LEAST_SECONDS = 60, 900
_INDENT = " " * 6


def _share(text: str) -> float:
    number = text.strip().removesuffix("%")
    try:
        share = float(number) / (1 if number == text.strip() else 100)
    except ValueError:
        share = -1
    if not 0 <= share <= 1:
        raise argparse.ArgumentTypeError(f"{text!r} is no share such as 0.01 or 1%")
    return share


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "litefit verify",
        description="Runs a model and its rewritten form on the CPU and the GPU, and compares "
        "their answers and times.",
        epilog="Exit status: 0 same, 1 different, 2 bad input.",
    )
    add = parser.add_argument
    add("original", metavar="ORIGINAL", type=Path)
    add("result", metavar="RESULT", type=Path, nargs="?", help="without it: GPU against CPU")
    inputs = "an .npz file, or a folder of them; repeatable (default: seeded data)"
    add("--inputs", metavar="PATH", type=Path, action="append", help=inputs)
    add("--report", metavar="FILE", type=Path, help="the rewrite's JSON report")
    add("--save-ranges", metavar="FILE", type=Path, help="measure ORIGINAL for `rewrite --ranges`")
    add(
        "--precision",
        type=lambda text: text.strip().lower(),
        choices=["fp16", "fp32"],
        help="run the GPU in this one alone",
    )
    add("--tolerance", metavar="SHARE", type=_share, help="of an output's largest value, as 1%%")
    add("--require-gpu", action="store_true", help="exit with 1 unless a GPU ran the model")
    return parser


def _printable(text: str) -> str:
    """Models, files and the runtimes' logs all have a say in it."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def _say(text: str, lead: str = "") -> None:
    lines = textwrap.wrap(
        _printable(text), 100 - len(lead), break_long_words=False, break_on_hyphens=False
    )
    print((lead + f"\n{' ' * len(lead)}".join(lines)).rstrip(), flush=True)


def _read_report(path: Path, original: Model) -> Report:
    try:
        report = Report(json.loads(path.read_bytes()))
        size = report.input.size_bytes
        # Reading a field checks its form.
        is_rewrite = (
            report.output is not None
            and all(rewrite.count >= len(rewrite.sites) for rewrite in report.rewrites)
            and all(state.input for state in report.state_variables)
        )
    except (ValueError, TypeError, RecursionError):
        is_rewrite = False
    if not is_rewrite:
        raise BadInput(f"--report: '{path}' is not the JSON report of a rewrite")
    if size != len(original.data):
        raise BadInput(f"--report: '{path}' is of another model than '{original.path}'")
    return report


def _seeded(original: Model, result: Model, entries: Sequence[str | None]) -> list[Sample]:
    samples, errors = [], []
    for entry in entries:
        made = isolated(partial(sources.seeded, original, result, entry), _LEAST_SECONDS)
        samples += made.value or []
        errors += [made.error] * (made.value is None)
    if not samples:
        raise BadInput(
            f"'{original.path}' does not run on the CPU on seeded data: {errors[0]} "
            "(--inputs gives it yours)"
        )
    return samples


def _save_ranges(path: Path, model: Model, samples: list[Sample], seconds: float) -> None:
    measured = isolated(lambda: measure_ranges(model, samples), seconds)
    if measured.value is None:
        raise BadInput(f"--save-ranges: '{model.path}' does not run: {measured.error}")
    path = path.resolve()
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder) / path.name
        draft.write_text(json.dumps(measured.value, indent=1) + "\n")
        draft.replace(path)
    _say(f"The ranges of {len(measured.value['tensors'])} tensors are in '{path}'.")


def _check_output(path: Path, inputs: Sequence[Path | None]) -> None:
    if not path.resolve().parent.is_dir() or (path.exists() and not path.is_file()):
        raise BadInput(f"--save-ranges: '{path}' is no file in an existing folder")
    if path.exists() and any(one and one.exists() and path.samefile(one) for one in inputs):
        raise BadInput(f"--save-ranges would overwrite '{path}'")


def _show(run: Run, explainer: Explainer) -> None:
    state = run.state.upper() if run.state == "different" else run.state
    _say(summary(run), f"  {run.runtime!s:<18}{state:<11}")
    for sentence in explainer.sentences(run):
        _say(sentence, _INDENT)


def _conclude(runs: list[Run], no_device: str, require_gpu: bool) -> int:
    different = [str(run.runtime) for run in runs if run.state == "different"]
    on_gpu = any(run.is_on_gpu and run.state != "not run" for run in runs)
    print()
    if different:
        _say(f"Different on the {', and the '.join(different)}.")
    elif on_gpu:
        _say("Same.")
    else:
        _say(f"{'Same on the CPU. ' * any(run.state == 'same' for run in runs)}No GPU ran.")
    if no_device:
        _say(f"LiteRT finds no usable GPU on this machine: {no_device}")
    return _DIFFERENT if different or (require_gpu and not on_gpu) else _SAME


def _verify(arguments: argparse.Namespace) -> int:
    if arguments.save_ranges:
        read = [arguments.original, arguments.result, arguments.report, *(arguments.inputs or [])]
        _check_output(arguments.save_ranges, read)
    original = Model(arguments.original)
    result = Model(arguments.result) if arguments.result else original
    report = _read_report(arguments.report, original) if arguments.report else None
    interface = Interface(original, result, report)
    if interface.loss:
        _say(f"Different: {interface.loss}.")
        return _DIFFERENT
    if arguments.inputs:
        samples = sources.from_files(arguments.inputs, original, interface.entries)
    else:
        samples = _seeded(original, result, interface.entries)
    for sample in samples:
        interface.feed(sample)
    seconds = max(_LEAST_SECONDS, _SECONDS_PER_SAMPLE * len(samples))
    check = Check(original, result, interface, samples, seconds, arguments.tolerance)

    against = f" against '{original.path}'" if arguments.result else ", GPU against CPU"
    source = "your inputs" if arguments.inputs else "seeded data"
    count = f"{len(samples)} call{'s' * (len(samples) > 1)}"
    _say(f"'{result.path}'{against}: {count} on {source}.")
    for change in interface.changes():
        _say(f"Interface: {change}.")
    for entry in sorted(map(str, set(interface.entries) - {sample.entry for sample in samples})):
        _say(f"Signature '{entry}' is not checked: no input was found on which it runs.")
    if arguments.save_ranges:
        _save_ranges(arguments.save_ranges, original, samples, seconds)
        if not arguments.inputs:
            _say("They hold for seeded data alone. --inputs measures yours.")

    no_device = missing_device(_LEAST_SECONDS)
    precisions: list[Precision] = [arguments.precision] if arguments.precision else ["fp32", "fp16"]
    is_changed = result.data != original.data
    explainer = Explainer(original, result, samples, report)
    runs: list[Run] = []
    originals: dict[Runtime, Run] = {}
    for run in check.runs([] if no_device else precisions):
        if not runs:
            print()
        before = check.original_on(run.runtime) if is_changed and run.is_on_gpu else None
        if before and before.state == "same" and run.fails_to_start:
            run.state = "different"
        _show(run, explainer)
        if before and (before.state != "same" or run.state != "same"):
            states = {"same": "is right", "different": "is wrong", "not run": "does not run"}
            _say(f"The original {states[before.state]} there.", _INDENT)
        runs.append(run)
        if before:
            originals[run.runtime] = before
    for number, timing in enumerate(check.timings(runs, originals)):
        if not number:
            print()
        _say(times(timing))
    return _conclude(runs, no_device, arguments.require_gpu)


def main(words: Sequence[str]) -> int:
    arguments = _parser().parse_intermixed_args(words)
    try:
        return _verify(arguments)
    except OSError as error:
        name = os.fsdecode(error.filename or "a file")
        status, message = _BAD_INPUT, f"cannot use '{name}': {error.strerror}"
    except Error as error:
        status, message = _BAD_INPUT if isinstance(error, BadInput) else _FAILED, str(error)
    print(f"litefit: {_printable(message)}", file=sys.stderr)
    return status
