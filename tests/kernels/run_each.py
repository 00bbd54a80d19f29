"""Runs each model named on standard input, and prints its outputs' shapes or its failure.

A kernel may abort, so the models run in a child process. This imports nothing of the project,
so that any Python with LiteRT or TensorFlow can run it.
"""

import os
import sys

import numpy as np

try:
    from ai_edge_litert import interpreter as runtime
except ImportError:
    from tensorflow.lite.python import interpreter as runtime


def output_shapes(path: str) -> str:
    resolver = runtime.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    model = runtime.Interpreter(path, experimental_op_resolver_type=resolver)
    model.allocate_tensors()
    for port in model.get_input_details():
        model.set_tensor(port["index"], np.ones(port["shape"], port["dtype"]))
    model.invoke()
    shapes = (port["shape"].tolist() for port in model.get_output_details())
    return " ".join(str(shape).replace(" ", "") for shape in shapes)


def run_until_abort(paths: list[str], progress: int) -> None:
    for path in paths:
        try:
            print(output_shapes(path), flush=True)
        except (RuntimeError, ValueError) as error:
            print("failed:", *str(error).split(), flush=True)
        os.write(progress, b".")


def main() -> None:
    paths = sys.stdin.read().splitlines()
    while paths:
        reader, writer = os.pipe()
        if os.fork() == 0:
            run_until_abort(paths, writer)
            os._exit(0)
        os.close(writer)
        with os.fdopen(reader, "rb") as progress:
            done = len(progress.read())
        os.wait()
        if done < len(paths):
            print("failed: aborted", flush=True)
        paths = paths[done + 1 :]


if __name__ == "__main__":
    main()
