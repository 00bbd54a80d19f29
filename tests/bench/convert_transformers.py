"""Converts two full-size transformers to .tflite at a fixed length, to try litefit on.

Not run in CI: it needs `pip install litert-torch transformers`, several gigabytes, in a virtual
environment of its own, and downloads the models from Hugging Face.

    python tests/bench/convert_transformers.py FOLDER [--length 64]
"""

import argparse
from pathlib import Path
from typing import Any

import litert_torch
import torch
import transformers


class SentenceEncoder(torch.nn.Module):  # type: ignore[misc]
    """Token ids and their mask to a unit vector, pooled as sentence-transformers does."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.model = transformers.AutoModel.from_pretrained(name)

    def forward(self, input_ids: Any, attention_mask: Any) -> Any:
        tokens = self.model(input_ids=input_ids, attention_mask=attention_mask).last_hidden_state
        mask = attention_mask.unsqueeze(-1).to(tokens.dtype)
        mean = (tokens * mask).sum(1) / mask.sum(1).clamp(min=1e-9)
        return torch.nn.functional.normalize(mean, dim=1)


class LanguageModel(torch.nn.Module):  # type: ignore[misc]
    """Token ids and their mask to the logits of each next token."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.model = transformers.AutoModelForCausalLM.from_pretrained(name)

    def forward(self, input_ids: Any, attention_mask: Any) -> Any:
        return self.model(input_ids, attention_mask=attention_mask, use_cache=False).logits


MODELS: dict[str, Any] = {
    "sentence-transformers/all-MiniLM-L6-v2": SentenceEncoder,
    "distilbert/distilgpt2": LanguageModel,
}


def main() -> None:
    parser = argparse.ArgumentParser(description="Converts two transformers to .tflite.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--length", type=int, default=64, help="tokens per call")
    parser.add_argument("--ids", choices=["int32", "int64"], default="int32", help="input type")
    args = parser.parse_args()

    args.folder.mkdir(parents=True, exist_ok=True)
    dtype = getattr(torch, args.ids)
    sample = {
        "input_ids": torch.arange(args.length, dtype=dtype).unsqueeze(0),
        "attention_mask": torch.ones(1, args.length, dtype=dtype),
    }
    for name, wrapper in MODELS.items():
        path = args.folder / f"{name.split('/')[1]}_{args.ids}.tflite"
        litert_torch.convert(wrapper(name).eval(), sample_kwargs=sample).export(str(path))
        print(path)


if __name__ == "__main__":
    main()
