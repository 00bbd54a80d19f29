"""Runs clang-tidy on C++ sources, in parallel, skipping those that passed as they now are.

Most of a file's time would go to parsing Abseil, protobuf and GoogleTest. Clang cannot read the
headers that GCC precompiled for the build, so the same headers are precompiled again here.
"""

import argparse
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

CLANG, CLANG_TIDY = "clang++-22", "clang-tidy-22"
REPO = Path(__file__).resolve().parents[2]
PASSED = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "litefit" / "tidy"


@dataclass(frozen=True)
class Command:
    """What a compile command says of the language, the macros and the include path."""

    flags: tuple[str, ...]
    folders: tuple[Path, ...]
    precompiled: str | None


def parse(command: str) -> Command:
    flags, folders, precompiled = [], [], None
    words = iter(shlex.split(command))
    for word in words:
        if word == "-include":
            precompiled = next(words)
        elif word == "-isystem" or word.startswith("-I"):
            folders.append(Path(word[2:] if word.startswith("-I") else next(words)))
            flags.append(f"{'-I' if word.startswith('-I') else word}{folders[-1]}")
        elif word.startswith(("-D", "-std=")) and word != "-DNDEBUG":
            flags.append(word)
    return Command(tuple(flags), tuple(folders), precompiled)


def command_for(source: Path, commands: dict[Path, Command]) -> Command:
    """A source outside the build, such as an example, borrows the command of its nearest."""
    if source in commands:
        return commands[source]
    return commands[max(commands, key=lambda known: len(os.path.commonpath([known, source])))]


@cache
def read(file: Path) -> bytes:
    return file.read_bytes()


def fingerprint(source: Path, command: Command, version: bytes) -> str:
    """Covers the source, the project's headers that it reaches, the checks and the tool."""
    files = [source, *filter(Path.exists, (folder / ".clang-tidy" for folder in source.parents))]
    for file in files:
        for name in re.findall(rb'^#include "(.+?)"', read(file), re.MULTILINE):
            places = (folder / name.decode() for folder in (file.parent, *command.folders))
            if (header := next(filter(Path.exists, places), None)) and header not in files:
                files.append(header)
    settings = " ".join([str(source), *command.flags]).replace(str(REPO), "")
    return hashlib.sha256(b"\0".join([version, settings.encode(), *map(read, files)])).hexdigest()


def precompile(command: Command, output: Path) -> list[str]:
    """The flags for clang-tidy."""
    if command.precompiled is None:
        return list(command.flags)
    # Named otherwise, the header would be swapped for GCC's compiled one beside it.
    header = output.with_suffix(".h")
    header.write_text(Path(command.precompiled).read_text())
    mode = ["-w", "-x", "c++-header", "-fpch-instantiate-templates"]
    subprocess.run([CLANG, *command.flags, *mode, header, "-o", output], check=True)
    return [*command.flags, "-include-pch", str(output)]


def tidy(source: Path, flags: list[str], stamp: Path) -> bool:
    done = subprocess.run(
        [CLANG_TIDY, "--quiet", source, "--", *flags], capture_output=True, text=True
    )
    if done.returncode == 0:
        stamp.touch()
    else:
        print(done.stdout or done.stderr, end="", flush=True)
    return done.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="+", type=Path)
    parser.add_argument("--build", type=Path, default=REPO / "build")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    args = parser.parse_args()

    entries = json.loads((args.build / "compile_commands.json").read_text())
    known = {Path(entry["file"]): parse(entry["command"]) for entry in entries}
    commands = {source: command_for(source, known) for source in map(Path.resolve, args.sources)}
    version = subprocess.check_output([CLANG_TIDY, "--version"])
    stamps = {source: PASSED / fingerprint(source, c, version) for source, c in commands.items()}
    stale = [source for source, stamp in stamps.items() if not stamp.exists()]
    PASSED.mkdir(parents=True, exist_ok=True)

    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(args.jobs) as pool:
        distinct = list({commands[source] for source in stale})
        outputs = [Path(scratch, f"{n}.pch") for n in range(len(distinct))]
        flags = dict(zip(distinct, pool.map(precompile, distinct, outputs), strict=True))
        passed = list(pool.map(lambda s: tidy(s, flags[commands[s]], stamps[s]), stale))
    print(f"{len(stale)} checked, {passed.count(False)} failed, {len(stamps) - len(stale)} cached")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
