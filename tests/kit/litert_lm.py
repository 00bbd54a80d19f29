"""LiteRT-LM itself, on the CPU or on lavapipe."""

import multiprocessing
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, TypeVar

import numpy as np
import numpy.typing as npt

from tests.kit.gpu_cost import count_native_calls
from tests.kit.native_build import use_lavapipe

Device = Literal["cpu", "fp32", "fp16"]
T = TypeVar("T")


def _apart(work: Callable[..., T], *arguments: Any) -> T:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as worker:
        return worker.submit(work, *arguments).result()


@contextmanager
def _prefilled(
    container: Path, device: Device, prompt: str, tokens: int | None = None
) -> Iterator[Any]:
    use_lavapipe()
    import litert_lm

    litert_lm.set_min_log_severity(litert_lm.LogSeverity.ERROR)
    backend = litert_lm.Backend.CPU() if device == "cpu" else litert_lm.Backend.GPU()
    types = litert_lm.ActivationDataType
    activations = types.FLOAT16 if device == "fp16" else types.FLOAT32
    greedy = litert_lm.SamplerConfig(top_k=1, top_p=1, temperature=1)
    with (
        litert_lm.Engine(
            str(container), backend, cache_dir=":nocache", activation_data_type=activations
        ) as engine,
        engine.create_session(
            apply_prompt_template=False, sampler_config=greedy, max_output_tokens=tokens
        ) as session,
    ):
        session.run_prefill([prompt])
        yield session


def _score(container: Path, device: Device, prompt: str, sequel: str) -> list[float]:
    with _prefilled(container, device, prompt) as session:
        return list(session.run_text_scoring([sequel], store_token_lengths=True).token_scores[0])


def _decode(container: Path, device: Device, prompt: str, tokens: int) -> str:
    with _prefilled(container, device, prompt, tokens) as session:
        return str(session.run_decode().texts[0])


def _count(container: Path, prompt: str, sequel: str) -> float:
    so_far = count_native_calls()
    with _prefilled(container, "fp16", prompt) as session:
        before = so_far().dispatches
        scores = session.run_text_scoring([sequel], store_token_lengths=True).token_scores[0]
        return (so_far().dispatches - before) / len(scores)


def token_scores(
    container: Path, device: Device, prompt: str, sequel: str
) -> npt.NDArray[np.float64]:
    """The log probability of each token of `sequel`, by a prefill and steps of decoding."""
    return np.array(_apart(_score, container, device, prompt, sequel))


def greedy_text(container: Path, device: Device, prompt: str, tokens: int) -> str:
    return _apart(_decode, container, device, prompt, tokens)


def dispatches_per_token(container: Path, prompt: str, sequel: str) -> float:
    """In fp16, as it decodes `sequel`."""
    return _apart(_count, container, prompt, sequel)
