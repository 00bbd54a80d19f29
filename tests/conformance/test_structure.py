"""The layout of core, as docs/architecture.md gives it."""

import re

import pytest

from tests.kit import REPO

CORE = REPO / "core"
# A folder may include those before it.
LAYERS = [
    "base",
    "ir",
    "containers",
    "ops",
    "eval",
    "analysis",
    "targets",
    "engine",
    "rewrites",
    "passes",
    "advice",
]
BESIDE = {
    "tflite": {"base", "ir", "containers"},
    "saved_model": {"base"},
    "report": {"base", "ir", "targets", "tflite"},
}
ALLOWED = {name: set(LAYERS[:n]) for n, name in enumerate(LAYERS)} | BESIDE


def may_include(source, header):
    """Both are paths below core/."""
    mine, theirs = source.split("/")[:-1], header.split("/")[:-1]
    if not mine:
        return True
    if mine[:1] == theirs[:1] == ["rewrites"]:
        return theirs in (mine, ["rewrites"])
    return bool(theirs) and theirs[0] in ALLOWED[mine[0]] | {mine[0]}


def test_includes_go_one_way():
    includes = [
        (str(path.relative_to(CORE)), header)
        for path in CORE.rglob("*")
        if path.suffix in (".h", ".cc")
        for header in re.findall(r'#include "core/(.*)"', path.read_text())
    ]
    assert len(includes) > 500
    assert [pair for pair in includes if not may_include(*pair)] == []


@pytest.mark.parametrize(
    "pair",
    [
        "ir/value.cc ops/infer.h",
        "targets/target.cc engine/rewrite.h",
        "engine/fit.cc rewrites/catalogue.h",
        "rewrites/fold/a.cc rewrites/gather/tables.h",
        "rewrites/layout.cc rewrites/gather/tables.h",
        "passes/plan.cc pipeline.h",
    ],
)
def test_the_other_way_is_refused(pair):
    assert not may_include(*pair.split())


def test_the_engine_names_no_rewrite_and_no_runtime():
    text = "".join(path.read_text() for path in (CORE / "engine").iterdir())
    assert re.findall(r"(?i)mldrift|classic|extern const", text) == []


def test_each_typed_option_is_a_field_of_the_format():
    kinds = {"bool": "bool", "double": "float", "absl::string_view": "string [ubyte]"}
    kinds |= {
        "absl::Span<const int64_t>": "[int] [long]",
        "Padding": "Padding",
        "MirrorMode": "MirrorMode",
    }
    schema = (CORE / "tflite" / "options.fbs").read_text()
    fields = set(re.findall(r"(\w+): ([\w\[\]]+)(?: = (\w+))?;", schema))
    header = (CORE / "ops" / "options.h").read_text()
    options = re.findall(r'Option<(.*)> \w+ =\s+\{\s*"(\w+)"(?:, (\w+))?\}', header)
    assert len(options) > 40
    for kind, name, default in options:
        stored = kinds.get(kind, "int long byte WeightsFormat").split()
        assert fields & {(name, each, default) for each in stored}, name
