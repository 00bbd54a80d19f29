"""Rewrites models and asks LiteRT's real runtimes about the results.

    python -m tests.kit MODEL_OR_FOLDER... [options] [-- FLAGS FOR litefit rewrite]

Prints a line per model. Exits 1 if a result differs from its original on the CPU, or if the
accelerator's verdict is not the one in litefit's report.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from tests.kit.accelerator import PRECISIONS, Accelerator, GpuRun
from tests.kit.cli import Litefit, assessment
from tests.kit.same_outputs import Interface, OriginalDoesNotRun, same_outputs

_INTERFACE_FLAGS = {
    "--input-shape",
    "--narrow-io",
    "--lengths",
    "--state-as-io",
    "--keep-signature",
}


def _parse(argv: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m tests.kit", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--as-is", action="store_true", help="only ask the accelerator; no litefit")
    parser.add_argument("--gpu", choices=["run", "compile", "skip"], default="run")
    parser.add_argument("--gpu-precision", choices=PRECISIONS, help="default: both")
    parser.add_argument("--atol", type=float, default=1e-5, help="on the CPU, unless all is exact")
    parser.add_argument("--keep", type=Path, help="a folder for the results and their reports")
    parser.add_argument("--log", action="store_true", help="print the accelerator's log")
    split = argv.index("--") if "--" in argv else len(argv)
    args = parser.parse_args(argv[:split])
    args.flags = argv[split + 1 :]
    return args


def _on_gpu(accelerator: Accelerator, model: Path, args: argparse.Namespace) -> GpuRun:
    if args.gpu == "compile":
        run = accelerator.compile(model)
    else:
        run = accelerator.run(model, args.gpu_precision)
    if args.log:
        print(*run.log, sep="\n")
    return run


def _check(
    litefit: Litefit, accelerator: Accelerator, model: Path, args: argparse.Namespace
) -> tuple[bool, list[str]]:
    """Whether all is well, and what to print."""
    try:
        result = litefit.rewrite(model, *args.flags)
    except RuntimeError as error:
        return False, [str(error).strip()]
    targets = [entry["target"] for entry in result.report["targets"]]
    words = [
        "{}: {} -> {} {gpu_ops}/{total_ops}".format(
            t, result.verdict(t, "before"), result.verdict(t), **assessment(result.report, t)
        )
        for t in targets
    ]
    flags = {flag.split("=")[0] for flag in args.flags}
    pinned: Interface = "pinned" if "--pin-shapes" in flags else "same"
    exact = all(r["fidelity"] == "FIDELITY_EXACT" for r in result.report["rewrites"])
    try:
        cpu = same_outputs(
            model,
            result.path,
            atol=0 if exact else args.atol,
            interface="changed" if flags & _INTERFACE_FLAGS else pinned,
        )
        good = cpu.same
        words.append(f"cpu: {'; '.join(cpu.faults[:2]) or 'same'} (error {cpu.max_abs_error:g})")
        words += [f"never vary: {', '.join(cpu.unvarying[:3])}"] * bool(cpu.unvarying)
    except OriginalDoesNotRun:
        good = True
        words.append("cpu: the original does not run")
    if args.gpu != "skip":
        run = _on_gpu(accelerator, result.path, args)
        good &= "mldrift" not in targets or run.verdict == result.verdict("mldrift")
        words.append(f"gpu: {run}")
    return good, words


def main() -> int:
    args = _parse(sys.argv[1:])
    models = [m for p in args.models for m in (sorted(p.rglob("*.tflite")) if p.is_dir() else [p])]
    all_good = True
    with tempfile.TemporaryDirectory() as scratch, Accelerator() as accelerator:
        folder = args.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        litefit = Litefit(folder)
        for model in models:
            if args.as_is:
                print(f"{model.stem} | gpu: {_on_gpu(accelerator, model, args)}", flush=True)
                continue
            good, words = _check(litefit, accelerator, model, args)
            all_good &= good
            print(f"{'ok ' if good else 'BAD'} {model.stem}", *words, sep=" | ", flush=True)
    return 0 if all_good else 1


if __name__ == "__main__":
    sys.exit(main())
