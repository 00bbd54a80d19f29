"""What one does without litefit. Prints the CPU seconds of the job, without its imports.

python tests/bench/python_baselines.py slices|repack MODEL OUT
"""

import gc
import sys
import time
from pathlib import Path
from typing import Any

import flatbuffers
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter
from ai_edge_litert.schema_py_generated import ModelT


def slices(model: bytes) -> bytes:
    """Converts a lookup again through TensorFlow, with one slice of its table per index."""
    interpreter = Interpreter(model_content=model)
    (ids,) = interpreter.get_input_details()
    largest = max(interpreter.get_tensor_details(), key=lambda tensor: tensor["shape"].prod())
    table = tf.constant(interpreter.get_tensor(largest["index"]))

    def lookup(indices: Any) -> Any:
        flat = tf.reshape(indices, [-1])
        return tf.stack([table[flat[n]] for n in range(flat.shape[0])])[tf.newaxis]

    function = tf.function(lookup).get_concrete_function(tf.TensorSpec(ids["shape"], tf.int32))
    return bytes(tf.lite.TFLiteConverter.from_concrete_functions([function]).convert())


def repack(model: bytes) -> bytes:
    """Merely reads and writes the model, with FlatBuffers' object API."""
    builder = flatbuffers.Builder(len(model))
    builder.Finish(ModelT.InitFromPackedBuf(model).Pack(builder), b"TFL3")
    return bytes(builder.Output())


if __name__ == "__main__":
    job, source, result = sys.argv[1:]
    # The collector would otherwise walk all of TensorFlow during the job.
    gc.freeze()
    start = time.process_time()
    Path(result).write_bytes({"slices": slices, "repack": repack}[job](Path(source).read_bytes()))
    print(time.process_time() - start)
