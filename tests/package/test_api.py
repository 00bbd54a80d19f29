"""The Python API gives what the CLI gives, and its errors name their causes."""

import inspect
import json
import pickle
import re
import socket
import subprocess
import sys
from typing import get_type_hints

import pytest

import litefit as package
from litefit import report as messages
from tests.kit import CASES, program
from tests.kit.browser import new_page
from tests.kit.package import environment
from tests.kit.rpc import message

LOOKUP = CASES / "gather/embedding_ids_int64.tflite"


@pytest.fixture(autouse=True)
def built_program(monkeypatch):
    monkeypatch.setenv("LITEFIT_PROGRAM", str(program("litefit")))
    monkeypatch.delenv("LITEFIT_SERVER", raising=False)


@pytest.mark.parametrize(
    ("case", "keywords", "flags"),
    [
        ("gather/embedding_ids_int64", {}, ""),
        (
            "gather/embedding_ids_int64",
            {"targets": ["mldrift", "classic-metal"], "narrow_io": True, "optimize": True},
            "--target mldrift,classic-metal --narrow-io --optimize",
        ),
        (
            "fp16/softplus",
            {"targets": "mldrift", "input_ranges": {"x": (-1.5, 2)}, "disable": ["lift-region"]},
            "--target mldrift --input-range x=-1.5,2 --disable lift-region",
        ),
        (
            "shape/dynamic_batch",
            {"pin_shapes": True, "max_batch": 1, "precision": "fp32", "deny_ops": ["TILE"]},
            "--pin-shapes --max-batch 1 --precision fp32 --deny-op TILE",
        ),
    ],
)
def test_it_gives_the_bytes_and_the_report_of_the_cli(case, keywords, flags, litefit, server):
    model = CASES / f"{case}.tflite"
    want = litefit.rewrite(model, *flags.split())
    for given, where in [(model, None), (str(model), server.address), (model.read_bytes(), None)]:
        result = package.rewrite(given, **keywords, server=where)
        assert result.model == want.path.read_bytes()
        assert result.report == want.report
    assert package.analyze(model).report == litefit.analyze(model)


@pytest.mark.parametrize("function", [package.analyze, package.rewrite])
def test_there_is_a_keyword_for_each_flag(function, litefit):
    flags = set(
        re.findall(r"^  (?:-\w,)?--([\w-]+)", litefit.run(function.__name__, "-h").stdout, re.M)
    )
    of_files = {"help", "jobs", "output", "out-dir", "format", "report", "report-dir", "quiet"}
    keywords = set(inspect.signature(function).parameters) - {"model", "flags", "each_target"}
    assert {name.replace("_", "-").rstrip("s") for name in keywords} == {
        flag.rstrip("s") for flag in flags - of_files
    }


def test_the_typed_fields_are_those_of_the_protos():
    only_from_freeze_or_files = {"frozen_graph", "ir_dumps"}
    for kind in messages.Message.__subclasses__():
        fields = set(message(kind.__name__).DESCRIPTOR.fields_by_name)
        assert set(get_type_hints(kind)) == fields - only_from_freeze_or_files


def test_advice_can_be_followed():
    first = package.rewrite(LOOKUP, targets=["mldrift"])
    assert first.report.targets[0].verdict != "VERDICT_FULL"
    assert first.report.input.size_bytes == LOOKUP.stat().st_size
    second = package.rewrite(LOOKUP, targets=["mldrift"], flags=first.report.suggestion.flags)
    assert second.report.targets[0].after.gpu_work_share == 1
    assert second.report.suggestion is None
    assert json.loads(json.dumps(second.report)) == second.report
    assert str(pickle.loads(pickle.dumps(second))) == str(second)


@pytest.mark.parametrize(
    ("model", "keywords", "cause"),
    [
        (b"<html>", {}, "^not a .tflite model: it seems to be an HTML"),
        ("absent.tflite", {}, "absent.tflite.*No such file"),
        (LOOKUP, {"targets": ["vulkan"]}, "there is no target 'vulkan'"),
        (LOOKUP, {"precision": "int8"}, "--precision"),
        (LOOKUP, {"input_shapes": {"nobody": [1, 2]}}, "nobody"),
    ],
)
def test_bad_input_is_named(model, keywords, cause):
    with pytest.raises(package.BadInput, match=cause):
        package.rewrite(model, **keywords)


def test_each_other_failure_has_its_own_exception():
    with pytest.raises(package.VerdictNotMet, match="mldrift") as raised:
        package.rewrite(LOOKUP, fail_on="partial")
    assert raised.value.result.model == package.rewrite(LOOKUP).model
    with pytest.raises(package.Timeout):
        package.rewrite(LOOKUP, timeout=1e-9)
    with socket.socket() as closed, pytest.raises(package.ServerError, match="UNAVAILABLE"):
        closed.bind(("127.0.0.1", 0))
        package.analyze(LOOKUP, server=f"127.0.0.1:{closed.getsockname()[1]}", retries=0)
    with pytest.raises(TypeError, match="bytes or a path"):
        package.analyze(None)


def assert_begins_with_the_verdicts(text):
    assert re.match(r"(The CPU is likely to be faster: .*\n)?mldrift ", text), text


def test_a_notebook_shows_the_page_without_taking_its_style():
    result = package.rewrite(LOOKUP)
    assert_begins_with_the_verdicts(repr(result))
    with new_page() as page:
        page.set_content(f"<h2>mine</h2>{result._repr_html_()}")
        assert "--narrow-io" in page.frame_locator("iframe").locator("body").inner_text()
        assert page.evaluate("document.styleSheets.length") == 0


def test_the_command_says_how_to_get_verify(litefit):
    # -S leaves out every installed package.
    command = [sys.executable, "-S", "-m", "litefit"]
    run = {"env": environment(gpu=False), "capture_output": True, "text": True}
    assert_begins_with_the_verdicts(subprocess.run([*command, "analyze", LOOKUP], **run).stdout)
    for done in (subprocess.run([*command, "verify", LOOKUP], **run), litefit.run("verify", "-h")):
        assert done.returncode == 2
        assert re.search(r"pip install .*\[verify\]", done.stderr)


def test_stubs_from_the_protos_can_still_be_imported(tmp_path):
    (tmp_path / "litefit" / "v1").mkdir(parents=True)
    (tmp_path / "litefit" / "v1" / "service_pb2.py").touch()
    code = "import litefit.v1.service_pb2, litefit.api"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=environment(), check=True)


def test_the_program_of_the_wheel_needs_only_the_c_library(litefit, server):
    portable = program("litefit-portable")
    needed = re.findall(
        r"NEEDED +(\S+)", subprocess.check_output(["objdump", "-p", portable], text=True)
    )
    assert {name.partition(".so")[0] for name in needed if "ld-linux" not in name} == {
        "libc",
        "libm",
        "libisal",
    }
    for where in ("", server.address):
        command = [portable, "rewrite", LOOKUP, "-o", "-", "-q", "--server", where]
        assert subprocess.check_output(command) == litefit.rewrite(LOOKUP).path.read_bytes()
