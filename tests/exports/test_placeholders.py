"""A rewritten model still works once LiteRT-LM has put real sizes in place of its placeholders."""

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from tests.kit import CASES, Graph, assert_same
from tests.kit.builder import pack
from tests.kit.interpreter import op_name

PLACEHOLDER = 8209
# The only constants that the loader changes: by op, which operand.
PATCHED = {"RESHAPE": 1, "BROADCAST_TO": 1, "RANGE": 1, "FILL": 0, "SLICE": 2}
MODELS = sorted((CASES / "containers").glob("placeholder_*.tflite"))


def loaded(path, size, folder):
    """The file as LiteRT-LM runs it with a context of `size`."""

    def patched(sizes):
        sizes = np.asarray(sizes)
        return np.where(sizes % PLACEHOLDER, sizes, sizes // PLACEHOLDER * size).astype(sizes.dtype)

    file = schema.ModelT.InitFromPackedBuf(path.read_bytes(), 0)
    for graph in file.subgraphs:
        for tensor in graph.tensors:
            if tensor.shape is not None and file.buffers[tensor.buffer].data is None:
                tensor.shape = patched(tensor.shape)
        for op in graph.operators:
            if (slot := PATCHED.get(op_name(file.operatorCodes[op.opcodeIndex]))) is not None:
                buffer = file.buffers[graph.tensors[op.inputs[slot]].buffer]
                buffer.data = patched(np.frombuffer(buffer.data, np.int32)).view(np.uint8)
    result = folder / f"{path.stem}.{size}.tflite"
    result.write_bytes(pack(file))
    return result


def decode_step(path):
    """Ops that a rewrite would cut up by their sizes, if these were fixed."""
    g = Graph(signature="decode")
    scores = g.op("LOG_SOFTMAX", g.input("scores", [1, 2, PLACEHOLDER]))
    ones = g.op("FILL", [1, 2, PLACEHOLDER], 1.5, shape=[1, 2, PLACEHOLDER], dtype=np.float32)
    sums = g.op("CUMSUM", g.op("MUL", scores, ones), 2, exclusive=True)
    return g.save(path, g.op("REVERSE_V2", sums, [2]), g.op("MEAN", scores, [2], shape=[1, 2]))


@pytest.mark.parametrize(
    "model", [*MODELS, None], ids=lambda model: model.stem if model else "step"
)
@pytest.mark.parametrize(
    "flags", ["", "--target mldrift-native", "--pin-shapes --require-full-gpu"]
)
def test_any_context_length_gives_the_same_answers(litefit, accelerator, tmp_path, model, flags):
    model = model or decode_step(tmp_path / "m.tflite")
    result = litefit.rewrite(model, *flags.split())
    for size in (12, 128):
        after = loaded(result.path, size, tmp_path)
        assert_same(loaded(model, size, tmp_path), after, rtol=1e-5)
    if "--target" in flags:
        verdict = accelerator.run(after, "fp32", build="native").verdict
        assert verdict == result.verdict("mldrift-native")
        assert verdict == "full" or model.stem not in ("placeholder_gqa", "placeholder_broadcast")


def test_a_batch_is_not_split_around_a_placeholder(litefit, tmp_path):
    done = litefit.run("rewrite", MODELS[0], "--max-batch", "2", "-o", tmp_path / "out")
    assert done.returncode == 2
    assert "placeholder" in done.stderr
