"""Gives a runtime a process of its own: it may crash or hang, and it logs to standard error."""

import ctypes
import multiprocessing
import os
import signal
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Generic, TypeVar

T = TypeVar("T")

_PR_SET_PDEATHSIG = 1


@dataclass
class Outcome(Generic[T]):
    # None after an error.
    value: T | None
    error: str
    log: str


def _child(work: Callable[[], object], log: int, answer: Connection) -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    os.dup2(log, 1)
    os.dup2(log, 2)
    try:
        answer.send((work(), ""))
    except Exception as error:
        answer.send((None, " ".join(str(error).split()) or type(error).__name__))


def isolated(work: Callable[[], T], seconds: float) -> Outcome[T]:
    """The caller must not have run a model itself: a runtime's threads do not survive a fork."""
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe(duplex=False)
    with tempfile.TemporaryFile() as log, ours:
        child = context.Process(target=_child, args=(work, log.fileno(), theirs))
        child.start()
        theirs.close()
        try:
            late = None, f"the runtime gave no answer in {seconds:g} s"
            value, error = ours.recv() if ours.poll(seconds) else late
        except EOFError:
            value, error = None, "the runtime crashed"
        finally:
            child.kill()
            child.join()
        log.seek(0)
        return Outcome(value, error, log.read().decode(errors="replace"))
