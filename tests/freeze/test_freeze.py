"""`litefit freeze`, judged by the real TensorFlow."""

import shutil

import keras
import numpy as np
import pytest
import tensorflow as tf

from tests.freeze.frozen import IDS, SOME_IDS, Frozen, table, v1
from tests.kit import CASES, CpuModel, Litefit, assert_same
from tests.kit.server import Server

BATCH_DIMS = CASES / "variables" / "saved_batch_dims"


def indices(frozen, limit):
    """A feed for a model whose one input holds indices below `limit`, both ends included."""
    (port,) = frozen.report["inputs"]
    shape = [abs(int(size)) for size in port["shape"]]
    values = np.linspace(0, limit - 1, np.prod(shape)).astype(port["type"])
    return {port["name"]: np.random.default_rng(0).permutation(values).reshape(shape)}


def check_reaches_the_gpu(frozen, feed, litefit, accelerator):
    model = frozen.to_tflite()
    (expected,) = frozen.run(feed).values()
    (actual,) = CpuModel(model).run(feed).values()
    np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-5)
    result = litefit.rewrite(model, "--target", "mldrift")
    assert result.verdict("mldrift") == "full"
    assert_same(model, result.path)
    run = accelerator.run(result.path)
    assert run.ok, run


def test_shared_embedding_goes_on_to_the_gpu(corpus, freeze, litefit, accelerator):
    frozen = freeze(corpus / "cases" / "variables" / "saved_embedding")
    assert [v["size_bytes"] for v in frozen.report["variables"]] == [str(2000 * 300 * 4)]
    feed = indices(frozen, 2000)
    frozen.check(feed)
    check_reaches_the_gpu(frozen, feed, litefit, accelerator)


def test_keras_export_goes_on_to_the_gpu(tmp_path, freeze, litefit, accelerator):
    layers = keras.layers
    model = keras.Sequential(
        [
            keras.Input((20,), batch_size=1, dtype="int32", name="ids"),
            layers.Embedding(500, 16),
            layers.Conv1D(8, 3),
            layers.BatchNormalization(),
            layers.Dropout(0.5),
            layers.Flatten(),
            layers.Dense(4),
        ]
    )
    random = np.random.default_rng(0)
    model.set_weights([random.uniform(0.05, 0.5, w.shape) for w in model.get_weights()])
    ids = tf.TensorSpec([1, 20], tf.int32, name="ids")
    model.export(tmp_path / "saved", input_signature=[ids], verbose=False)
    frozen = freeze(tmp_path / "saved")
    assert len(frozen.variables) == len(model.weights)
    feed = indices(frozen, 500)
    frozen.check(feed)
    check_reaches_the_gpu(frozen, feed, litefit, accelerator)


def test_keras_recurrent_layer(tmp_path, freeze):
    ids = keras.Input((None,), dtype="int32", name="ids")
    states = keras.layers.LSTM(3)(keras.layers.Embedding(10, 4, mask_zero=True)(ids))
    keras.Model(ids, states).export(tmp_path / "saved", verbose=False)
    freeze(tmp_path / "saved", "--signature", "serve").check({"ids": SOME_IDS[None]})


def test_gather_keeps_its_batch_dims(freeze):
    frozen = freeze(BATCH_DIMS)
    (gather,) = (node for node in frozen.nodes if node.op == "GatherV2")
    assert gather.attr["batch_dims"].i == 1
    frozen.check(indices(frozen, int(frozen.report["variables"][0]["shape"][1])))


def test_every_kind_of_read(save, freeze):
    rows = table(10, 3)
    words = tf.Variable(["", "one", "x" * 300], name="words")
    flags = tf.Variable([True, False], name="flags")
    halves = tf.Variable([0.5, 3.0], dtype=tf.float16, name="halves")

    @tf.function
    def inner(ids):
        handle = tf.identity(tf.identity(rows.handle))
        wide = tf.cast(ids, tf.int64)
        return tf.raw_ops.ResourceGather(resource=handle, indices=wide, dtype=tf.float32)

    def serve(ids):
        return {
            "chain": inner(ids) + inner(ids[::-1]),
            "nd": rows.gather_nd(ids[:, None]),
            "shape": tf.raw_ops.VariableShape(input=rows.handle, out_type=tf.int64),
            "ready": rows.is_initialized(),
            "top": tf.math.top_k(rows, 2).indices,
            "part": tf.split(rows, 5)[3],
            "words": tf.gather(words, ids % 3),
            "flags": flags,
            "halves": halves,
        }

    frozen = freeze(save(serve, IDS, parts=[rows, words, flags, halves]))
    assert {"GatherV2", "GatherNd", "Shape"} <= set(frozen.ops)
    frozen.check({"ids": SOME_IDS})


def test_gather_inside_a_loop_goes_on_to_tflite(save, freeze):
    rows = table(10, 3)

    def serve(ids):
        total = tf.zeros([3])
        for i in tf.range(tf.size(ids)):
            total = total / 2 + tf.gather(rows, ids[i])
        return {"total": total}

    frozen = freeze(save(serve, tf.TensorSpec([5], tf.int32, name="ids"), rows=rows))
    assert "GatherV2" in [n.op for f in frozen.graph.library.function for n in f.node_def]
    feed = {"ids": SOME_IDS}
    frozen.check(feed)
    (actual,) = CpuModel(frozen.to_tflite()).run(feed).values()
    np.testing.assert_allclose(actual, frozen.run(feed)["total"], rtol=1e-5)


def test_branches_and_calls_inside_a_loop(save, freeze):
    first, second = table(10, 3, name="twin"), table(10, 3, name="twin", seed=1)
    lookup = tf.function(lambda rows, i: tf.gather(rows, i))

    def serve(ids):
        total = tf.zeros([3])
        for i in ids:
            if i > 4:
                total += lookup(first, i)
            else:
                total *= tf.switch_case(i % 2, [lambda i=i: lookup(second, i), lambda: first[0]])
        return {"total": total}

    frozen = freeze(save(serve, IDS, tables=[first, second]))
    assert len(frozen.variables) == 2
    frozen.check({"ids": SOME_IDS}, {"ids": np.array([8, 3, 2], np.int32)})


def test_keeps_only_what_the_outputs_need_and_names_the_ports(save, freeze):
    used, unused = table(10, 3, name="used"), table(10, 3, name="unused")
    keys = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer([1], ["a"]), "")

    @tf.function
    def heads(ids):
        return tf.gather(used, ids), tf.gather(unused, ids), keys.lookup(ids)

    def serve(ids, spare):
        return {"ids": ids + 1, "rows": heads(ids)[0], "odd key!": ids}

    spare = tf.TensorSpec(None, tf.float32, name="spare")
    frozen = freeze(save(serve, IDS, spare, parts=[used, unused, keys]))
    assert frozen.variables == ["used"]
    assert frozen.tensors("inputs") == {"ids": "ids:0", "spare": "spare:0"}
    assert frozen.tensors("outputs") == {
        "ids": "ids_1:0",
        "odd key!": "odd_key_:0",
        "rows": "rows:0",
    }
    assert [(p["shape"], p["unknown_rank"]) for p in frozen.report["inputs"]] == [
        (["-1"], False),
        ([], True),
    ]
    ops = {node.name: node.op for node in frozen.graph.node}
    assert (ops["ids"], ops["rows"]) == ("Placeholder", "Identity")
    frozen.check({"ids": SOME_IDS, "spare": np.float32(0)})


def test_tensors_that_are_sliced_over_shards(save, freeze, refusal):
    tall, wide = table(200, 3, name="tall"), table(2, 300, name="wide")
    options = tf.saved_model.SaveOptions(
        experimental_sharding_callback=tf.train.experimental.MaxShardSizePolicy(1000)
    )
    folder = save(lambda: {"tall": tall, "wide": wide}, options=options, tables=[tall, wide])
    shards = sorted(folder.glob("variables/*.data-*"))
    assert len(shards) > 4
    freeze(folder).check({})
    shards[2].unlink()
    assert f"{shards[2].name}' is missing" in refusal(folder)


def test_tensorflow_1_export(tmp_path, freeze):
    with tf.Graph().as_default(), v1.Session() as session:
        ids = v1.placeholder(tf.int32, [None])
        parts = v1.get_variable("parts", [10, 3], partitioner=v1.fixed_size_partitioner(2))
        scale = v1.get_variable("scale", [3], use_resource=False)
        rows = v1.nn.embedding_lookup(parts, ids) * scale
        session.run(v1.global_variables_initializer())
        expected = session.run(rows, {ids: SOME_IDS})
        v1.saved_model.simple_save(session, f"{tmp_path}/saved", {"ids": ids}, {"rows": rows})
    frozen = freeze(tmp_path / "saved")
    frozen.check()
    np.testing.assert_array_equal(frozen.run({"ids": SOME_IDS})["rows"], expected)


def test_reports_list_the_ports_and_the_variables(tmp_path, litefit, freeze):
    report = freeze(BATCH_DIMS).report
    page = tmp_path / "report.html"
    done = litefit.run("freeze", BATCH_DIMS, "-o", tmp_path / "out.pb", "--report", page)
    for text in (done.stdout, page.read_text()):
        for entry in report["inputs"] + report["outputs"] + report["variables"]:
            assert entry["node"] in text
            assert f"{entry['type']}[{','.join(entry['shape'])}]" in text
        assert "1 frozen variable" in text


def test_refuses_a_written_variable(refusal):
    message = refusal(CASES / "variables" / "saved_stateful")
    assert "writes variable '" in message
    assert "op 'AssignAddVariableOp'" in message


def test_refuses_a_write_that_the_next_call_would_see(save, refusal):
    seen = table(10, 3, name="seen")

    def serve(ids):
        if tf.size(ids) > 2:
            seen.scatter_update(tf.IndexedSlices(tf.ones([1, 3]), ids[:1]))
        return tf.gather(seen, ids)

    assert "variable 'seen' with op 'ResourceScatterUpdate'" in refusal(save(serve, IDS, seen=seen))


def test_refuses_an_asset(tmp_path, save, refusal):
    (tmp_path / "words.txt").write_text("a")
    asset = tf.saved_model.Asset(tmp_path / "words.txt")
    assert "asset file 'words.txt'" in refusal(save(lambda: tf.io.read_file(asset), asset=asset))


def test_signatures_are_chosen_by_key(tmp_path, freeze, refusal):
    module = tf.Module()
    signatures = {
        "double": tf.function(lambda ids: ids * 2, input_signature=[IDS]),
        "negate": tf.function(lambda ids: -ids, input_signature=[IDS]),
    }
    tf.saved_model.save(module, tmp_path / "saved", signatures)
    assert "has 'double', 'negate'" in refusal(tmp_path / "saved")
    assert "has 'double', 'negate'" in refusal(tmp_path / "saved", "--signature", "halve")
    frozen = freeze(tmp_path / "saved", "--signature", "negate")
    assert frozen.report["signature"] == "negate"
    frozen.check({"ids": SOME_IDS})


@pytest.mark.sweep
def test_refuses_a_result_above_2_gb(save, refusal):
    halves = [tf.Variable(tf.zeros([1100, 1 << 18])) for _ in range(2)]
    folder = save(lambda ids: [tf.gather(half, ids) for half in halves], IDS, halves=halves)
    assert "limit is 2 GB" in refusal(folder)
    shutil.rmtree(folder)


def test_refuses_what_is_no_saved_model(tmp_path, refusal):
    assert "has no saved_model.pb" in refusal(tmp_path)
    assert "name the folder" in refusal(BATCH_DIMS / "saved_model.pb")
    assert "No such file" in refusal(tmp_path / "gone")


def test_does_not_overwrite_the_saved_model(tmp_path, litefit):
    folder = shutil.copytree(BATCH_DIMS, tmp_path / "saved")
    done = litefit.run("freeze", f"{folder}/", "-o", folder / "saved_model.pb")
    assert (done.returncode, "would overwrite" in done.stderr) == (2, True)


def test_a_server_gives_the_same_bytes_and_refusals(tmp_path, freeze):
    local = freeze(BATCH_DIMS)
    with Server() as server:
        litefit = Litefit(tmp_path, server.address)
        remote = Frozen(litefit, BATCH_DIMS, tmp_path / "remote.pb")
        assert (remote.path.read_bytes(), remote.report) == (local.path.read_bytes(), local.report)
        done = litefit.run("freeze", BATCH_DIMS, "-o", tmp_path / "no.pb", "--signature", "other")
        assert (done.returncode, "no signature 'other'" in done.stderr) == (2, True)
        assert server.metric("litefit_requests_total", method="Freeze", status="OK") == 1
