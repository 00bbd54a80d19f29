"""What gets installed, and the examples, used from outside the checkout."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from tests.kit import REPO, Litefit
from tests.kit.paths import BIN
from tests.kit.processes import run, tool
from tests.kit.server import Server

EXAMPLES = REPO / "docs" / "examples"
MODEL = REPO / "deploy" / "example" / "embedding.tflite"


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installation that was moved afterwards, as a package's is."""
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", BIN.parent, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "usr")


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    cli = Litefit(tmp_path_factory.mktemp("expected"))
    return cli.rewrite(MODEL, "--target", "mldrift").path.read_bytes()


def files_under(folder):
    return {file.name for file in folder.rglob("*") if file.is_file()}


def test_the_deb_holds_working_programs_and_names_its_needs(prefix, expected, tmp_path):
    run("cpack", "--config", BIN.parent / "CPackConfig.cmake", "-B", tmp_path, cwd=tmp_path)
    (deb,) = tmp_path.glob("litefit_*.deb")
    assert "libgrpc++" in run("dpkg-deb", "--field", deb, "Depends")
    run("dpkg-deb", "--extract", deb, tmp_path / "root")
    assert files_under(tmp_path / "root") == files_under(prefix)
    programs = tmp_path / "root" / "usr" / "bin"
    with Server(binary=programs / "litefit-server") as server:
        flags = ["--target=mldrift", "--server", server.address]
        run(programs / "litefit", "rewrite", MODEL, "-o", tmp_path / "out", *flags)
    assert (tmp_path / "out").read_bytes() == expected


def test_the_cmake_example(prefix, server, expected, tmp_path):
    assert not [file for file in prefix.rglob("*.cmake") if str(REPO) in file.read_text()]
    source, build = shutil.copytree(EXAMPLES / "cmake", tmp_path / "source"), tmp_path / "build"
    settings = [f"-DCMAKE_PREFIX_PATH={prefix}", f"-DMODEL={MODEL}"]
    run("cmake", "-S", source, "-B", build, "-GNinja", *settings)
    run("cmake", "--build", build, env={**os.environ, "LITEFIT_SERVER": ""})
    assert (build / "gpu.tflite").read_bytes() == expected
    assert run(build / "fit", server.address, MODEL, tmp_path / "out") == "VERDICT_FULL\n"
    assert (tmp_path / "out").read_bytes() == expected


def test_the_python_example(prefix, server, expected, tmp_path):
    protos = prefix / "include"
    run("protoc", "-I", protos, f"--python_out={tmp_path}", *protos.rglob("*.proto"))
    script = shutil.copy(EXAMPLES / "rewrite.py", tmp_path)
    printed = run(sys.executable, script, server.address, MODEL, tmp_path / "out")
    assert printed == "mldrift VERDICT_FULL\n"
    assert (tmp_path / "out").read_bytes() == expected


def test_the_grpcurl_example(server, tmp_path):
    path = f"{Path(tool('grpcurl')).parent}:{os.environ['PATH']}"
    # Bytes after the model make it several chunks long.
    (tmp_path / "model").write_bytes(MODEL.read_bytes() + bytes(600_000))
    printed = run(
        EXAMPLES / "grpcurl.sh",
        server.address,
        tmp_path / "model",
        env={**os.environ, "PATH": path},
    )
    assert printed.count('"verdict": "VERDICT_PARTIAL"') == 2
