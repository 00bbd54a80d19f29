""".litertlm and .task files: each model is rewritten, and all else is kept."""

import io
import random
import struct
import zipfile

import litert_lm_builder
import numpy as np
import pytest
from litert_lm_builder import litertlm_peek

from tests.kit import CASES, Graph, assessment, build, verdict

GOOD, BAD = (
    build((g := Graph()).output(g.op(code, g.input(name, [1, 4, 8]))))
    for code, name in [("TANH", "audio"), ("LOG_SOFTMAX", "image")]
)
OTHER = random.Random(0).randbytes(20_001)
BLOCK = 16 << 10
LM = "litert-lm"


def litertlm(folder, *models, **properties):
    """By the makers' builder, with a section of other data after each model. The last model
    gets the properties."""
    builder = litert_lm_builder.LitertLmFileBuilder()
    (other := folder / "other").write_bytes(OTHER)
    kinds = litert_lm_builder.TfLiteModelType
    for model, kind in zip(models, [kinds.EMBEDDER, kinds.AUX], strict=False):
        (path := folder / kind.name).write_bytes(model)
        own = properties if model is models[-1] else {}
        builder.add_tflite_model(str(path), kind, **own).add_generic_binary_data(str(other))
    with (path := folder / "m.litertlm").open("wb") as file:
        builder.build(file)
    return path


def sections(path):
    """By the makers' reader: where each begins, its bytes, and its properties."""
    listed = litertlm_peek.read_litertlm_header(str(path), io.StringIO()).SectionMetadata()
    data = path.read_bytes()
    return [
        (
            s.BeginOffset(),
            data[s.BeginOffset() : s.EndOffset()],
            [
                s.DataType(),
                *(litertlm_peek.kvp_to_dict(s.Items(n)) for n in range(s.ItemsLength())),
            ],
        )
        for s in map(listed.Objects, range(listed.ObjectsLength()))
    ]


def zipped(entries, method=zipfile.ZIP_STORED, lead=0):
    file = io.BytesIO()
    file.write(bytes(lead))
    with zipfile.ZipFile(file, "w", method) as archive:
        for name, data in entries.items():
            archive.writestr(name, data)
    return file.getvalue()


def unzipped(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def saved(path, data):
    path.write_bytes(data)
    return path


@pytest.fixture
def alone(litefit, tmp_path):
    """What a model becomes outside any container."""
    return lambda data, *flags: litefit.rewrite(
        saved(tmp_path / "alone.tflite", data), *flags
    ).path.read_bytes()


def test_a_litertlm_is_read_back_by_its_makers_package(litefit, alone, tmp_path):
    # The first model grows into another block.
    g = Graph()
    places = g.op("RANGE", 0.0, 9000.0, 1.0, shape=[9000])
    grows = build(g.output(g.op("ADD", g.input("x", [1, 9000]), places)))
    path = litertlm(tmp_path, grows, GOOD)
    result = litefit.rewrite(path)
    before, after = sections(path), sections(result.path)
    assert [data for _, data, _ in after] == [alone(grows, "--target", LM), OTHER, GOOD, OTHER]
    assert [section[2] for section in after] == [section[2] for section in before]
    assert all(begin % BLOCK == 0 for begin, _, _ in after)
    assert after[1][0] > before[1][0]
    assert [part["name"] for part in result.report["parts"]] == [
        "section 0 'tf_lite_embedder'",
        "section 2 'tf_lite_aux'",
    ]


def test_the_report_sums_up_its_parts(litefit, tmp_path):
    path = litertlm(tmp_path, GOOD, BAD)
    report = litefit.analyze(path)
    assert [verdict(part["report"], LM) for part in report["parts"]] == ["full", "partial"]
    assert (verdict(report, LM), assessment(report, LM)["total_ops"]) == (
        "partial",
        2,
    )
    for form in ("text", "html"):
        assert "tf_lite_aux" in litefit.run("analyze", path, "--format", form).stdout
    assert litefit.rewrite(path, "--require-full-gpu", "--exact-only").status == 1


@pytest.mark.parametrize("lead", [0, 2, 4096])
def test_a_task_keeps_its_other_entries_and_nests(litefit, alone, tmp_path, lead):
    inner = zipped({"b.tflite": BAD, "labels.txt": b"cat"})
    entries = {"a.tflite": BAD, "other": OTHER, "inner.task": inner, "TF_LITE_AUX": GOOD}
    result = litefit.rewrite(saved(tmp_path / "m.task", zipped(entries, lead=lead)))
    data = result.path.read_bytes()
    got = unzipped(data)
    assert data.index(b"PK") == lead
    assert list(got) == list(entries)
    assert (got["a.tflite"], got["other"], got["TF_LITE_AUX"]) == (alone(BAD), OTHER, GOOD)
    assert unzipped(got["inner.task"]) == {"b.tflite": alone(BAD), "labels.txt": b"cat"}
    assert data.index(GOOD) % 16 == zipped(entries, lead=lead).index(GOOD) % 16
    assert result.report["parts"][1]["name"] == "entry 'inner.task', entry 'b.tflite'"


@pytest.mark.parametrize("name", ["two_models.litertlm", "bundle.task"])
def test_the_server_gives_the_same_bytes(litefit, remote, name):
    path = CASES / "containers" / name
    local, served = litefit.rewrite(path), remote.rewrite(path)
    assert local.rewrites
    assert local.verdict("mldrift" if name.endswith(".task") else LM) == "full"
    assert (served.report, served.path.read_bytes()) == (local.report, local.path.read_bytes())
    assert remote.analyze(path) == litefit.analyze(path)
    assert litefit.rewrite(local.path).path.read_bytes() == local.path.read_bytes()


def test_with_nothing_to_gain_the_bytes_are_unchanged(litefit, tmp_path):
    task = saved(tmp_path / "m.task", zipped({"a.tflite": GOOD, "other": OTHER}, lead=2))
    for path in (task, litertlm(tmp_path, GOOD, GOOD)):
        assert litefit.rewrite(path).path.read_bytes() == path.read_bytes()


def test_an_option_goes_to_the_model_that_has_the_input(litefit, alone, tmp_path):
    path, flags = litertlm(tmp_path, GOOD, BAD), ["--input-range", "image=-1,1"]
    assert sections(litefit.rewrite(path, *flags).path)[2][1] == alone(BAD, *flags, "--target", LM)
    done = litefit.run("analyze", path, "--input-range", "video=-1,1")
    assert done.returncode == 2 and "'video'" in done.stderr


@pytest.mark.parametrize(
    ("back_ends", "stays"), [("cpu", True), ("cpu, gpu", False), ("GPU", False)]
)
def test_a_section_for_the_cpu_is_left_alone(back_ends, stays, litefit, tmp_path):
    path = litertlm(tmp_path, GOOD, BAD, backend_constraint=back_ends)
    result = litefit.rewrite(path)
    assert (result.path.read_bytes() == path.read_bytes()) == stays
    assert result.verdict(LM) == "full"


def test_a_section_in_fp32_gets_no_guard(litefit, tmp_path):
    g = Graph()
    softplus = build(g.output(g.op("LOG", g.op("ADD", g.op("EXP", g.input("x", [1, 8])), 1.0))))
    assert litefit.rewrite(litertlm(tmp_path, softplus)).rewrites == ["guard-exponential"]
    path = litertlm(tmp_path, softplus, prefer_activation_type="fp32")
    assert litefit.rewrite(path).rewrites == []
    assert litefit.rewrite(path, "--precision", "fp16").rewrites == ["guard-exponential"]


def test_a_cache_is_updated_at_positions_that_are_not_negative(litefit, tmp_path):
    def updated(shift):
        g = Graph()
        position = g.input("input_pos", [1], "int32")
        position = g.op("SUB", position, g.constant(np.int32([shift]))) if shift else position
        zeros = g.constant(np.int32([0, 0])), g.constant(np.int32([0]))
        start = g.op("CONCATENATION", zeros[0], position, zeros[1], shape=[4], axis=0)
        cache, new = g.input("cache", [1, 2, 8, 4]), g.input("new", [1, 2, 1, 4])
        return build(g.output(g.op("DYNAMIC_UPDATE_SLICE", cache, new, start)))

    def is_wary(path):
        return "update-slice-negative" in str(litefit.analyze(path, "--target", LM))

    assert is_wary(saved(tmp_path / "m.tflite", updated(0)))
    assert [is_wary(litertlm(tmp_path, updated(shift))) for shift in (0, 1)] == [False, True]


def test_no_advice_changes_what_a_library_feeds(litefit, tmp_path):
    g = Graph()
    g.output(g.op("GATHER", g.random([50, 8]), g.input("ids", [1, 6], "int64"), shape=[1, 6, 8]))
    bare = saved(tmp_path / "bare.tflite", build(g))
    assert litefit.rewrite(bare, "--target", LM).report["suggestion"]["flags"] == ["--narrow-io"]
    for path in (
        saved(tmp_path / "described.tflite", build(g, metadata={"TFLITE_METADATA": b"M001"})),
        saved(tmp_path / "m.task", zipped({"a.tflite": build(g)})),
        litertlm(tmp_path, build(g)),
    ):
        assert "--narrow-io" not in str(
            litefit.rewrite(path, "--target", LM).report.get("suggestion")
        )
        narrow = litefit.rewrite(path, "--target", LM, "--narrow-io")
        assert any("A library feeds" in warning for warning in narrow.report["warnings"])


def test_a_language_model_needs_every_op_on_the_gpu(litefit, tmp_path):
    def decoder(last):
        g = Graph("decode")
        rows = g.op("GATHER", g.random([50, 8]), g.input("ids", [6], np.int32), shape=[6, 8])
        return litertlm(tmp_path, build(g.output(g.op(last, rows))))

    sliced = litefit.rewrite(decoder("TANH"), "--gather-strategy", "slices")
    assert (sliced.verdict(LM), sliced.rewrites) == ("full", [])
    assert "cpu-ops-in-language-model" in str(sliced.report["parts"][0]["report"]["warnings"])
    mended = litefit.rewrite(decoder("LOG_SOFTMAX"))
    assert (mended.verdict(LM, "before"), mended.verdict(LM)) == ("fails", "full")


def nested(depth):
    return zipped({"in.task": nested(depth - 1)} if depth else {"a.tflite": GOOD})


DAMAGE = {
    "section 2 'tf_lite_aux' runs from": lambda data: data[: data.index(BAD) + 9],
    "section 2 'tf_lite_aux': ": lambda data: data.replace(BAD, b"\xff" * len(BAD)),
    "ends inside its header": lambda data: data[:20],
    "header cannot be read": lambda data: data[:32] + b"\xff" * 8 + data[40:],
    "only version 1": lambda data: data[:8] + struct.pack("<I", 2) + data[12:],
    "entry 'other' does not match its checksum": lambda _: zipped(
        {"a.tflite": GOOD, "other": OTHER}
    ).replace(OTHER, OTHER[::-1]),
    "entry 'b.tflite': ": lambda _: zipped({"a.tflite": GOOD, "b.tflite": BAD[:99]}),
    "entry 'a.tflite' of the zip archive is compressed": lambda _: zipped(
        {"a.tflite": GOOD}, zipfile.ZIP_DEFLATED
    ),
    "damaged zip archive": lambda _: zipped({"a.tflite": GOOD})[:-30],
    "limit of 64 models": lambda _: zipped({f"{n}.tflite": GOOD for n in range(65)}),
    "4096": lambda _: zipped({"a.tflite": GOOD} | {str(n): b"" for n in range(4096)}),
    "more than 4 deep": lambda _: nested(5),
}


@pytest.mark.parametrize("message", DAMAGE)
def test_a_damaged_or_oversized_file_is_refused_by_name(litefit, remote, tmp_path, message):
    path = litertlm(tmp_path, GOOD, BAD)
    saved(path, DAMAGE[message](path.read_bytes()))
    for cli in (litefit, remote):
        done = cli.run("rewrite", path, "-o", tmp_path / "out")
        assert done.returncode == 2
        assert message in done.stderr
        assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", ["two_models.litertlm", "bundle.task"])
def test_no_damage_to_the_layout_crashes(litefit, tmp_path, name):
    data, rng = (CASES / "containers" / name).read_bytes(), random.Random(0)
    ends = [*range(400), *range(len(data) - 100, len(data))]
    statuses = set()
    for _ in range(150):
        changed = bytearray(data)
        for place in rng.sample(ends, 2):
            changed[place] = rng.choice([0, 1, 64, 255])
        path = saved(tmp_path / name, changed)
        statuses.add(litefit.run("rewrite", path, "-o", tmp_path / "out").returncode)
    assert statuses == {0, 2}
