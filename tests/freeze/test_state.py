"""What a SavedModel does beyond reading variables: init ops, tables, writes, old control flow."""

import numpy as np
import pytest
import tensorflow as tf

from tests.freeze.frozen import IDS, SOME_IDS, X, check_converted, check_old, table, v1, weights
from tests.kit import CASES, CpuModel, assert_same

FREEZE = CASES / "freeze"


def feed_of(frozen):
    if frozen.folder.name == "hash_table":
        return dict(np.load(FREEZE / "hash_table.npz"))
    rng = np.random.default_rng(0)
    return {
        port["name"]: rng.normal(size=[abs(int(n)) for n in port["shape"]]).astype(np.float32)
        for port in frozen.report["inputs"]
    }


@pytest.mark.parametrize(
    "name",
    [
        "hash_table",
        "keras_lstm_dropout",
        "keras_saved_by_tf",
        "tf1_cond",
        "tf1_loop",
        "tf1_main_op",
    ],
)
def test_each_case_gives_tensorflows_outputs(name, freeze):
    frozen = freeze(FREEZE / name)
    feed = feed_of(frozen)
    if name.startswith("tf1"):
        check_old(frozen, feed)
    else:
        frozen.check(feed)


@pytest.mark.parametrize(
    "name", ["hash_table", "keras_saved_by_tf", "tf1_cond", "tf1_loop", "tf1_main_op"]
)
def test_each_case_goes_on_to_tflite(name, freeze, litefit):
    frozen = freeze(FREEZE / name)
    check_converted(frozen, feed_of(frozen), litefit)


def test_a_stub_still_becomes_the_converters_custom_op(freeze):
    frozen = freeze(FREEZE / "detector_stub")
    (stub,) = frozen.graph.library.function
    assert "TFLite_Detection_PostProcess" in str(stub.attr["_implements"])
    assert b"TFLite_Detection_PostProcess" in frozen.to_tflite(allow_custom_ops=True).read_bytes()


def test_a_marked_function_is_kept_with_its_body(save, freeze):
    rows = table(10, 3)
    lookup = tf.function(lambda x, ids: tf.gather(x, ids), experimental_implements="my.lookup")
    frozen = freeze(save(lambda ids: {"rows": lookup(rows.read_value(), ids)}, IDS, rows=rows))
    assert [f.attr["_implements"].s for f in frozen.graph.library.function] == [b"my.lookup"]
    np.testing.assert_array_equal(frozen.run({"ids": SOME_IDS})["rows"], rows.numpy()[SOME_IDS])


@pytest.mark.parametrize("use_resource", [True, False])
def test_the_init_op_is_evaluated(use_resource, save_old, freeze):
    def build(x):
        scale, other = (weights(name, use_resource=use_resource) for name in ("scale", "other"))
        local = v1.get_local_variable("local", initializer=[1.0, 2, 3], use_resource=use_resource)
        return x * scale + local, tf.group(scale.assign(scale * 2 + other), local.initializer)

    check_old(freeze(save_old(build)), {"x": X})


@pytest.mark.parametrize(
    ("init", "cause"),
    [
        (lambda a, b: a.assign_add([1.0, 1, 1]), "no single, plain assignment"),
        (lambda a, b: a.assign(tf.random.normal([3])), "depends on op 'RandomStandardNormal'"),
        (lambda a, b: tf.group(a.assign(b), b.assign(a)), "reads 'b', and that is set too"),
        (
            lambda a, b: tf.cond(b[0] > 0, lambda: a.assign(b), lambda: b + 0),
            "no single, plain assignment",
        ),
    ],
)
def test_any_other_init_op_is_refused_by_name(init, cause, save_old, refusal):
    def build(x):
        a, b = weights("a"), weights("b")
        return x * a, tf.group(init(a, b))

    message = refusal(save_old(build))
    assert "init op sets variable 'a'" in message
    assert cause in message


@pytest.mark.parametrize("use_resource", [True, False])
def test_variables_enter_old_loops_and_branches(use_resource, save_old, freeze):
    def build(x):
        rows, other = (weights(name, [4, 3], use_resource=use_resource) for name in ("a", "b"))

        def step(i, y):
            return i + 1, tf.cond(y[0, 0] > 0, lambda: y - tf.gather(rows, i), lambda: y + other[1])

        return tf.while_loop(lambda i, y: i < 4, step, [0, x])[1]

    frozen = freeze(save_old(build))
    assert {"Enter", "Switch"} <= set(frozen.ops)
    check_old(frozen, {"x": X})
    check_old(frozen, {"x": -X})


@pytest.mark.parametrize("use_resource", [True, False])
@pytest.mark.parametrize("training", [False, True])
def test_an_old_branch_that_trains_counts_only_if_on(
    training, use_resource, save_old, freeze, refusal
):
    def build(x):
        mean = weights("mean", use_resource=use_resource)

        def train():
            with tf.control_dependencies([mean.assign(x[0])]):
                return tf.identity(x)

        return tf.cond(v1.placeholder_with_default(training, []), train, lambda: x - mean)

    if training and not use_resource:
        assert "writes variable 'mean'" in refusal(save_old(build))
    elif training:
        assert "'mean' with op 'AssignVariableOp'" in refusal(save_old(build))
    else:
        check_old(freeze(save_old(build)), {"x": X})


def test_a_write_through_another_handle_is_seen(save_old, refusal):
    def build(x):
        scale = weights("scale")
        twin = tf.raw_ops.VarHandleOp(dtype=tf.float32, shape=[3], shared_name="scale", name="twin")
        with tf.control_dependencies([tf.raw_ops.AssignVariableOp(resource=twin, value=x[0])]):
            return x * scale

    assert "writes variable 'twin'" in refusal(save_old(build))


def test_a_branch_that_a_constant_turns_off_may_write(save, freeze):
    rows = table(10, 3)

    @tf.function
    def layer(ids, training):
        if training:
            rows.assign_add(tf.ones_like(rows))
        return tf.gather(rows, ids)

    frozen = freeze(save(lambda ids: {"y": layer(ids, tf.constant(False))}, IDS, rows=rows))
    assert not frozen.graph.library.function
    frozen.check({"ids": SOME_IDS})


def test_a_write_that_no_output_depends_on_is_dropped_and_told(save, freeze):
    rows, calls = table(10, 3), tf.Variable(0.0, name="calls")

    def serve(ids):
        total, unused = tf.zeros([3]), 0.0
        for i in ids:
            unused += calls.assign_add(1.0)
            total += tf.gather(rows, i)
        return {"total": total}

    frozen = freeze(save(serve, IDS, parts=[rows, calls]))
    assert ["'calls'" in warning for warning in frozen.warnings] == [True]
    frozen.check({"ids": SOME_IDS})


@pytest.mark.parametrize("way", ["carried", "condition", "branch"])
def test_state_that_reaches_an_output_in_a_later_round_is_refused(way, save, refusal):
    calls = tf.Variable(0, name="calls")

    def serve(ids):
        first, second, total = 0, 0, 0
        for i in ids:
            if way == "condition" and second > 5:
                break
            if way == "branch" and second > 5:
                total += 1
            total += i + (second if way == "carried" else 0)
            second = first
            first = calls.assign_add(1)
        return total

    assert "writes variable 'calls'" in refusal(save(serve, IDS, calls=calls))


@pytest.mark.parametrize(
    ("keys", "values", "default", "asked"),
    [
        (["b", "", "a"], np.int64([5, 6, 7]), -1, [["a", "zz"], ["", "b"], ["zz", "y"]]),
        (np.int64([9, -4, 2**40]), ["x", "y", "z"], "?", np.int64([2**40, 0, 9, 9, -4])),
        (np.int32([3, 1, 3, 2]), np.float32([0.5, 1, 0.5, 2]), 7.0, np.int32(2)),
    ],
)
def test_a_constant_table_needs_no_initialiser(keys, values, default, asked, save, freeze):
    words = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, values), default)
    asked = tf.constant(asked)
    spec = tf.TensorSpec(None, asked.dtype, name="asked")
    frozen = freeze(save(lambda x: {"y": words.lookup(x), "size": words.size()}, spec, words=words))
    assert not [op for op in frozen.ops if "Table" in op]
    frozen.check({"asked": asked.numpy()})


def test_a_table_is_read_inside_a_loop(save, freeze):
    squares = tf.lookup.KeyValueTensorInitializer([4, 9, 7], [16, 81, 49])
    words = tf.lookup.StaticHashTable(squares, -1)

    def serve(ids):
        total = 0
        for i in ids:
            total = total * 2 + tf.ensure_shape(words.lookup(i), [])
        return {"total": total}

    freeze(save(serve, IDS, words=words)).check({"ids": SOME_IDS})


def test_a_table_of_numbers_goes_on_to_tflite(save, freeze, litefit):
    words = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer([4, 9], [1, 2]), 0)
    rows, spec = table(3, 4), tf.TensorSpec([5], tf.int32, name="ids")
    frozen = freeze(save(lambda ids: tf.gather(rows, words[ids]), spec, parts=[words, rows]))
    model = frozen.to_tflite()
    (actual,) = CpuModel(model).run({"ids": SOME_IDS}).values()
    np.testing.assert_array_equal(actual, rows.numpy()[[0, 2, 1, 1, 0]])
    assert_same(model, litefit.rewrite(model).path, unvarying_ok=True)


def test_other_tables_are_refused(tmp_path, save, refusal):
    (path := tmp_path / "words.txt").write_text("a\nb\n")
    lines = tf.lookup.TextFileInitializer(str(path), tf.int64, -1, tf.string, -2)
    from_file = tf.lookup.StaticHashTable(lines, "")
    message = refusal(save(lambda ids: from_file[tf.cast(ids, tf.int64)], IDS, words=from_file))
    assert "with op 'InitializeTableFromTextFileV2'" in message
    changing = tf.lookup.experimental.MutableHashTable(tf.int32, tf.int32, 0)
    assert "lookup table" in refusal(save(changing.lookup, IDS, words=changing))
