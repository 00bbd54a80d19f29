"""The examples of the README and of the guide run as they stand, and print what they show."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.kit import CASES, REPO, CpuModel
from tests.kit.package import environment


@pytest.fixture
def shell(tmp_path):
    """With `litefit` and `python` from LITEFIT_INSTALLED, or else from the sources."""
    shutil.copy(CASES / "gather/embedding_ids_rank2.tflite", tmp_path / "model.tflite")
    cpu = CpuModel(tmp_path / "model.tflite")
    inputs = cpu.inputs(cpu.entries[0])
    np.savez(
        tmp_path / "sample.npz", **{k: np.ones(d["shape"], d["dtype"]) for k, d in inputs.items()}
    )
    env = environment()
    if programs := os.environ.get("LITEFIT_INSTALLED"):
        del env["PYTHONPATH"], env["LITEFIT_PROGRAM"]
    else:
        (programs := tmp_path / "bin").mkdir()
        for name, words in {"python": "", "litefit": "-m litefit"}.items():
            script = Path(programs, name)
            script.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} {words} "$@"\n')
            script.chmod(0o755)
    env["PATH"] = f"{programs}:{env['PATH']}"

    def run(command, given=None):
        done = subprocess.run(
            command, shell=True, cwd=tmp_path, env=env, input=given, capture_output=True, text=True
        )
        assert done.returncode == 0, (command, done.stdout, done.stderr)
        return done.stdout

    return run


@pytest.mark.parametrize("page", ["README.md", "docs/guide.md", "docs/python.md"])
def test_the_examples_run(page, shell):
    blocks = re.findall(r"^```(console|python)\n(.*?)^```", (REPO / page).read_text(), re.M | re.S)
    assert blocks
    for kind, block in blocks:
        if kind == "python":
            shell("python -", block)
            continue
        for example in re.split(r"^\$ ", block, flags=re.M)[1:]:
            command, _, shown = example.partition("\n")
            assert shown.strip() in shell(command)
