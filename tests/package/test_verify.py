"""`litefit verify` passes what is right, and finds the op at which a result goes wrong."""

import json
import re

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from tests.kit import CASES, CORPUS, CpuModel, Graph, build
from tests.kit.builder import operator_code, pack
from tests.kit.corpus import find_case
from tests.kit.interpreter import op_name
from tests.kit.package import verify


def classifier(path):
    g = Graph()
    ids = g.input("ids", [1, 6], np.int32)
    rows = g.op("GATHER", g.random([50, 8]), ids, shape=[1, 6, 8], axis=0)
    hidden = g.op(
        "FULLY_CONNECTED", rows, g.random([8, 8]), None, shape=[1, 6, 8], keep_num_dims=True
    )
    mixed = g.op("ADD", g.op("TANH", hidden), rows)
    return g.save(path, g.op("SOFTMAX", g.op("MUL", mixed, 0.5), beta=1.0))


def other_kernel(model, op):
    op.opcodeIndex = len(model.operatorCodes)
    model.operatorCodes.append(operator_code("LOGISTIC", 1))


def other_weights(slot):
    def plant(model, op):
        buffer = model.buffers[model.subgraphs[0].tensors[op.inputs[slot]].buffer]
        buffer.data = (np.array(buffer.data).view(np.float32) * np.float32(1.01)).view(np.uint8)

    return plant


def activation(model, op):
    op.builtinOptions.fusedActivationFunction = schema.ActivationFunctionType.RELU


def planted(path, code, plant):
    """Gives the place of the op."""
    model = schema.ModelT.InitFromPackedBuf(path.read_bytes())
    names = [op_name(model.operatorCodes[op.opcodeIndex]) for op in model.subgraphs[0].operators]
    plant(model, model.subgraphs[0].operators[names.index(code)])
    path.write_bytes(pack(model))
    return names.index(code)


def test_a_right_result_passes_on_every_runtime(litefit, tmp_path):
    model = classifier(tmp_path / "m.tflite")
    done = verify(model, litefit.rewrite(model, "--target", "mldrift").path, "--require-gpu")
    assert done.returncode == 0, done
    for runtime in ("CPU", "CPU with XNNPACK", "GPU in fp32", "GPU in fp16"):
        assert f" {runtime} same " in done.stdout


@pytest.mark.parametrize(
    ("code", "plant", "named"),
    [
        ("TANH", other_kernel, "LOGISTIC"),
        ("FULLY_CONNECTED", other_weights(1), "FULLY_CONNECTED"),
        ("ADD", activation, "ADD"),
    ],
)
def test_a_planted_fault_is_found_at_its_op(code, plant, named, litefit, tmp_path):
    model = classifier(tmp_path / "m.tflite")
    result = litefit.rewrite(model, "--target", "mldrift").path
    place = planted(result, code, plant)
    done = verify(model, result, "--report", result.with_suffix(".json"), gpu=False)
    assert done.returncode == 1
    assert f"made by op {place}, {named}." in done.stdout
    assert "--disable" not in done.stdout


def test_a_fault_within_a_rewrite_names_it(litefit, tmp_path):
    model = classifier(tmp_path / "m.tflite")
    result = litefit.rewrite(model, "--target", "mldrift").path
    place = planted(result, "GATHER", other_weights(0))
    done = verify(model, result, "--report", result.with_suffix(".json"), gpu=False)
    assert f"op {place}, GATHER" in done.stdout
    assert "--disable flatten-indices" in done.stdout


def test_one_model_shows_where_fp16_overflows_and_its_rewrite_passes(litefit):
    model = CASES / "fp16/softplus.tflite"
    done = verify(model)
    assert done.returncode == 1
    assert "GPU in fp32 same" in done.stdout
    assert ", EXP. It holds inf in place of" in done.stdout
    done = verify(model, litefit.rewrite(model).path, "--precision", "FP16")
    assert done.returncode == 0, done
    assert "The original is wrong there." in done.stdout


def test_a_harmless_overflow_before_the_fault_is_passed_over(tmp_path):
    g = Graph()
    x = g.input("x", [1, 1, 4, 8])
    for _ in range(3):
        x = g.op("ADD", g.op("TANH", g.op("MUL", g.op("MUL", x, 1e3), 1e3)), x)
    x = g.op("SQRT", g.op("SQUARE", g.op("MUL", x, 500.0)))
    done = verify(g.save(tmp_path / "m.tflite", g.op("NEG", x)), "--precision", "fp16")
    assert "op 13, SQUARE" in done.stdout


def test_close_scores_may_change_places(tmp_path):
    g = Graph()
    scores = g.op("ADD", g.input("x", [1, 1, 1, 8]), 1.0)
    best = g.op("ARG_MAX", scores, 3, shape=[1, 1, 1], dtype=np.int32, output_type=2)
    np.savez(tmp_path / "x.npz", x=np.float32([0, 0, 0, 1e-4, 2e-4, 0, 0, 0]).reshape(1, 1, 1, 8))
    done = verify(g.save(tmp_path / "m.tflite", best), "--inputs", tmp_path / "x.npz")
    assert done.returncode == 0, done
    assert "Close scores change places at op 1, ARG_MAX" in done.stdout


@pytest.mark.parametrize(
    ("case", "flags", "change"),
    [
        ("gather/embedding_ids_int64", "--narrow-io", "i64"),
        ("ops/rank5_input", "--narrow-io", " -> f32["),
        ("shape/dynamic_batch", "--pin-shapes", "?"),
        ("loops/fused_lstm", "--state-as-io", "state inputs"),
        ("quantised/int16_activations", "--dequantize", ""),
        ("fp16/layer_norm", "--float16-weights", ""),
    ],
)
def test_it_follows_what_flags_changed(case, flags, change, litefit):
    model = find_case(case)
    result = litefit.rewrite(model, "--target", "mldrift", *flags.split())
    done = verify(model, result.path, "--require-gpu")
    assert done.returncode == 0, done
    assert change in done.stdout


def two_signatures(path, factor=2.0):
    first, second = Graph("encode"), Graph("decode")
    first.output(first.op("TANH", first.input("x", [1, 4])))
    scaled = second.op("MUL", second.op("ABS", second.input("z", [1, 3])), factor)
    path.write_bytes(build(first, second.output(second.op("SQRT", scaled))))
    return path


def test_every_signature_is_run_on_the_files_that_suit_it(tmp_path):
    model, other = two_signatures(tmp_path / "a.tflite"), two_signatures(tmp_path / "b.tflite", 3.0)
    assert "subgraph 1, op 1, MUL" in verify(model, other, gpu=False).stdout
    (inputs := tmp_path / "inputs").mkdir()
    np.savez(inputs / "one.npz", x=np.ones((1, 4)))
    done = verify(model, other, "--inputs", inputs, gpu=False)
    assert done.returncode == 0
    assert "Signature 'decode' is not checked" in done.stdout
    np.savez(inputs / "two.npz", z=np.full((1, 3), 6e4))
    assert "On two.npz" in verify(model, other, "--inputs", inputs, gpu=False).stdout
    assert "subgraph 1, op 1, MUL" in verify(model, "--inputs", inputs).stdout


def test_it_says_that_no_gpu_ran(tmp_path):
    model = classifier(tmp_path / "m.tflite")
    done = verify(model, model, gpu=False)
    assert done.returncode == 0
    assert "Same on the CPU. No GPU ran. LiteRT finds no usable GPU" in done.stdout
    assert verify(model, model, "--require-gpu", gpu=False).returncode == 1
    assert "gives up on the model" in verify(CASES / "loops/fused_lstm.tflite").stdout


def time_lines(done):
    """With T for each duration."""
    text = re.sub(r"[\d.]+ m?s\b", "T", done.stdout)
    return re.findall(r"Time on the (.*?)\.(?= Time| Same| Different| No GPU)", text)


SOFTWARE = "(software driver: times mean nothing)"


def test_both_models_are_timed_on_each_processor(litefit):
    model = CASES / "fp16/softplus.tflite"
    result, cpu = litefit.rewrite(model).path, "CPU with XNNPACK: T before, T after"
    done = verify(model, result)
    assert "The original is wrong there." in done.stdout
    assert time_lines(done) == [cpu, f"GPU in fp16: T before, T after {SOFTWARE}"]
    assert time_lines(verify(model, result, gpu=False)) == [cpu]


def test_one_model_has_one_time_in_the_precision_asked_for(tmp_path):
    done = verify(two_signatures(tmp_path / "m.tflite"), "--precision", "fp32")
    assert time_lines(done) == ["CPU with XNNPACK: T", f"GPU in fp32: T {SOFTWARE}"]


def test_a_model_that_does_not_start_on_the_gpu_has_no_time_there(litefit):
    model = CASES / "loops/fused_lstm.tflite"
    assert time_lines(verify(model)) == ["CPU with XNNPACK: T"]
    done = verify(model, litefit.rewrite(model, "--target", "mldrift", "--state-as-io").path)
    assert done.returncode == 0, done
    assert time_lines(done)[1] == f"GPU in fp16: none before, T after {SOFTWARE}"


def test_a_result_that_differs_on_the_cpu_is_not_timed(tmp_path):
    done = verify(two_signatures(tmp_path / "a"), two_signatures(tmp_path / "b", 3.0), gpu=False)
    assert done.returncode == 1
    assert "Time" not in done.stdout


def test_another_model_is_different(tmp_path):
    done = verify(classifier(tmp_path / "a"), CASES / "fp16/softplus.tflite", gpu=False)
    assert done.returncode == 1
    assert "the result takes an input 'x'" in done.stdout


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("absent.tflite", "No such file"),
        ("text", "not a .tflite model"),
        ("m.tflite --inputs text", "is no .npz file"),
        ("m.tflite --inputs empty", "holds no .npz file"),
        ("m.tflite --inputs wide.npz", "takes 'ids' i32[1,6]"),
        ("m.tflite --inputs halves.npz", "takes 'ids' i32[1,6]"),
        ("m.tflite --inputs beyond.npz", "does not run"),
        ("m.tflite --report text", "is not the JSON report"),
        ("m.tflite --report other.json", "of another model"),
        ("m.tflite --save-ranges m.tflite", "would overwrite"),
        ("m.tflite --save-ranges absent/r.json", "existing folder"),
        ("m.tflite --tolerance much", "no share"),
    ],
)
def test_bad_input_is_status_2(words, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = classifier(tmp_path / "m.tflite")
    (tmp_path / "text").write_text("\x1b[2J")
    (tmp_path / "empty").mkdir()
    (tmp_path / "other.json").write_text(json.dumps({"input": {"size_bytes": "7"}, "output": {}}))
    np.savez("wide.npz", ids=np.zeros((1, 7), np.int32))
    np.savez("halves.npz", ids=np.full((1, 6), 0.5))
    np.savez("beyond.npz", ids=np.full((1, 6), 50))
    done = verify(model, *words.split(), gpu=False)
    assert done.returncode == 2
    assert cause in done.stderr
    assert "Traceback" not in done.stderr and "\x1b" not in done.stderr


@pytest.mark.sweep
@pytest.mark.parametrize(
    "model", sorted((CORPUS / "models").glob("*.tflite")), ids=lambda m: m.stem
)
def test_real_models_pass(model, litefit):
    result = litefit.rewrite(model, "--target", "mldrift")
    flags = result.report.get("suggestion", {}).get("flags", [])
    for path in [
        result.path,
        *[litefit.rewrite(model, "--target", "mldrift", *flags).path] * bool(flags),
    ]:
        done = verify(model, path)
        if done.returncode == 2:
            with pytest.raises((RuntimeError, ValueError)):
                CpuModel.on_any_kernels(model)
        else:
            assert done.returncode == 0, done.stdout
