"""A GPU runtime in a process of its own, since it may abort, and logs to standard error."""

import multiprocessing
import os
import signal
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

from litefit.verify.gpu import COMPILED, DEVICE_ERROR
from tests.kit.gpu_job import TIMEOUT_SECONDS, Answer, GpuCall, Precision

# Gives the outputs of every call, in order. It calls say_compiled() on the way.
Serve = Callable[[bytes, Precision, list[GpuCall]], list[bytes]]

# The runtimes leak.
_MODELS_PER_PROCESS = 200
_CRASHED = "the runtime crashed or hung"


def _logged(
    serve: Serve, log: Path, model: bytes, precision: Precision, calls: list[GpuCall]
) -> list[bytes]:
    with log.open("wb") as sink:
        os.dup2(sink.fileno(), 1)
        os.dup2(sink.fileno(), 2)
    signal.alarm(TIMEOUT_SECONDS)
    try:
        return serve(model, precision, calls)
    finally:
        signal.alarm(0)


class WorkerBuild:
    """`needs` is a file or folder that tests/run.sh installs."""

    def __init__(self, serve: Serve, needs: Path, survives_refusals: bool = False) -> None:
        self._serve, self._needs, self._survives_refusals = serve, needs, survives_refusals
        self._worker: ProcessPoolExecutor | None = None

    def ask(self, model: bytes, precision: Precision, calls: list[GpuCall]) -> Answer:
        """An earlier model may have written outside its memory, so a new process has the last word
        on a crash."""
        is_used = self._worker is not None
        answer = self._ask(model, precision, calls)
        if is_used and answer.error == _CRASHED:
            return self._ask(model, precision, calls)
        return answer

    def _ask(self, model: bytes, precision: Precision, calls: list[GpuCall]) -> Answer:
        answer, crashed = Answer(), False
        with tempfile.NamedTemporaryFile("r", errors="replace") as log:
            job = self._started().submit(
                _logged, self._serve, Path(log.name), model, precision, calls
            )
            try:
                answer.outputs = job.result()
            except BrokenProcessPool:
                answer.error, crashed = _CRASHED, True
            except (RuntimeError, ValueError) as error:
                answer.error = str(error)
            answer.log = log.read().splitlines()
        answer.compiled = COMPILED in answer.log
        answer.error = answer.error or next(filter(DEVICE_ERROR.search, answer.log), "")
        if answer.error and (answer.compiled or not self._survives_refusals or crashed):
            self.close()
        return answer

    def close(self) -> None:
        if self._worker:
            self._worker.shutdown()
        self._worker = None

    def _started(self) -> ProcessPoolExecutor:
        if not self._needs.exists():
            raise FileNotFoundError(f"no {self._needs}: run tests/run.sh")
        self._worker = self._worker or self._new_worker(max_tasks_per_child=_MODELS_PER_PROCESS)
        return self._worker

    def _new_worker(self, max_tasks_per_child: int) -> ProcessPoolExecutor:
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload([__package__])
        return ProcessPoolExecutor(1, context, max_tasks_per_child=max_tasks_per_child)
