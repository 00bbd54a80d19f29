"""What the recipes share. Each writes NAME.tflite, and a realistic feed in NAME.npz."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

Feed = dict[str, Any]
RECIPES: dict[str, Callable[[Path], None]] = {}
SENTENCE = "the film starts slowly , but its last hour is a real delight ."


def recipe(function: Callable[[Path], None]) -> Callable[[Path], None]:
    RECIPES[function.__name__] = function
    return function


def save_feeds(path: Path, feeds: dict[str, Feed]) -> None:
    arrays: dict[str, Any] = {
        f"{s}/{k}": np.asarray(v) for s, feed in feeds.items() for k, v in feed.items()
    }
    np.savez(path.with_suffix(".npz"), **arrays)


def picture(height: int, width: int) -> Any:
    """Smooth blobs and a box, normalised like a photo; NCHW."""
    rng = np.random.default_rng(0)
    y, x = np.mgrid[0:height, 0:width] / max(height, width)
    planes = [np.sin(rng.uniform(2, 9) * x + c) * np.cos(rng.uniform(2, 9) * y) for c in range(3)]
    image = 1.5 * np.stack(planes) + 0.2 * rng.standard_normal((3, height, width))
    image[:, height // 4 : height // 2, width // 3 : width // 2] = 2.0
    return image[None].astype(np.float32)


def sound(samples: int) -> Any:
    """A rising tone in noise, normalised like speech."""
    t = np.arange(samples) / 16000
    noise = np.random.default_rng(0).standard_normal(samples)
    return (1.3 * np.sin(2 * np.pi * (200 + 900 * t) * t) + 0.3 * noise)[None].astype(np.float32)


def tokens(name: str, length: int, side: str = "right", dtype: Any = np.int32) -> Feed:
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(name, padding_side=side)
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    batch = tokenizer([SENTENCE], padding="max_length", max_length=length, return_tensors="np")
    return {key: batch[key].astype(dtype) for key in ("input_ids", "attention_mask")}


def random_tokens(vocabulary: int, length: int) -> Feed:
    mask = (np.arange(length) < length * 2 // 3).astype(np.int32)[None]
    ids = np.random.default_rng(0).integers(1, vocabulary, (1, length)).astype(np.int32)
    return {"input_ids": ids * mask, "attention_mask": mask}


def from_torch(path: Path, model: Any, forward: Callable[..., Any], feed: Feed) -> None:
    import litert_torch
    import torch

    class Wrapper(torch.nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.model = model

        def forward(self, **inputs: Any) -> Any:
            return forward(self.model, **inputs)

    sample = {key: torch.from_numpy(np.asarray(value)) for key, value in feed.items()}
    with torch.no_grad():
        litert_torch.convert(Wrapper().eval(), sample_kwargs=sample).export(str(path))
    save_feeds(path, {"serving_default": feed})


def hf() -> Any:
    import torch
    import transformers

    torch.manual_seed(0)
    torch.set_num_threads(1)
    return transformers


def logits(model: Any, **inputs: Any) -> Any:
    return model(**inputs).logits


def hidden(model: Any, **inputs: Any) -> Any:
    return model(**inputs).last_hidden_state


def lm_logits(model: Any, **inputs: Any) -> Any:
    return model(**inputs, use_cache=False).logits


def boxes(model: Any, **inputs: Any) -> Any:
    result = model(**inputs)
    return result.logits, result.pred_boxes
