"""LiteRT-LM itself, on the CPU or on lavapipe."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Literal

import numpy as np
import numpy.typing as npt

from tests.kit.native_build import use_lavapipe

Device = Literal["cpu", "fp32", "fp16"]


def _score(container: Path, device: Device, prompt: str, sequel: str) -> list[float]:
    use_lavapipe()
    import litert_lm

    litert_lm.set_min_log_severity(litert_lm.LogSeverity.ERROR)
    backend = litert_lm.Backend.CPU() if device == "cpu" else litert_lm.Backend.GPU()
    types = litert_lm.ActivationDataType
    activations = types.FLOAT16 if device == "fp16" else types.FLOAT32
    with (
        litert_lm.Engine(
            str(container), backend, cache_dir=":nocache", activation_data_type=activations
        ) as engine,
        engine.create_session(apply_prompt_template=False) as session,
    ):
        session.run_prefill([prompt])
        return list(session.run_text_scoring([sequel], store_token_lengths=True).token_scores[0])


def token_scores(
    container: Path, device: Device, prompt: str, sequel: str
) -> npt.NDArray[np.float64]:
    """The log probability of each token of `sequel`, by a prefill and steps of decoding."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as worker:
        return np.array(worker.submit(_score, container, device, prompt, sequel).result())
