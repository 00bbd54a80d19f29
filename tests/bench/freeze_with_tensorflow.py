"""The TensorFlow side of freeze.py, in a process of its own.

freeze_with_tensorflow.py save FOLDER ROWS     makes a model with a table of ROWS x 1000 floats
freeze_with_tensorflow.py freeze FOLDER OUT    freezes it the way TensorFlow does
"""

import sys
from pathlib import Path
from typing import Any

import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2


def save(folder: str, rows: int) -> None:
    module = tf.Module()
    module.table = tf.Variable(tf.random.uniform([rows, 1000], seed=0))

    def serve(ids: Any) -> dict[str, Any]:
        return {"mean": tf.reduce_mean(tf.gather(module.table, ids), axis=1)}

    ids = tf.TensorSpec([1, 20], tf.int32, name="ids")
    tf.saved_model.save(module, folder, tf.function(serve, input_signature=[ids]))


def freeze(folder: str, output: str) -> None:
    model = tf.saved_model.load(folder)
    frozen = convert_variables_to_constants_v2(model.signatures["serving_default"])
    Path(output).write_bytes(frozen.graph.as_graph_def().SerializeToString())


if __name__ == "__main__":
    command, folder, argument = sys.argv[1:]
    if command == "save":
        save(folder, int(argument))
    else:
        freeze(folder, argument)
