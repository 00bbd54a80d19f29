"""Converts cut-down public models as an app developer would.

    python -m tests.exports.recipes FOLDER [NAME...]

Depth is cut to 1 to 3 layers; models with real weights keep their widths. It needs the converters
of requirements.txt. What the folder holds already is kept.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from tests.exports.converting import (
    RECIPES,
    boxes,
    from_torch,
    hf,
    hidden,
    lm_logits,
    logits,
    picture,
    random_tokens,
    recipe,
    save_feeds,
    sound,
    tokens,
)

# Real weights.


@recipe
def distilbert_sst2(path: Path) -> None:
    """With the tokenizer's own int64 ids."""
    name = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    model = hf().AutoModelForSequenceClassification.from_pretrained(name, n_layers=1)
    from_torch(path, model, logits, tokens(name, 24, dtype=np.int64))


@recipe
def smollm2_prefill(path: Path) -> None:
    """Padded on the left, as for batched generation."""
    import torch

    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    model = hf().AutoModelForCausalLM.from_pretrained(
        name, num_hidden_layers=3, dtype=torch.float32
    )

    def last_logits(model: Any, **inputs: Any) -> Any:
        return model(**inputs, use_cache=False, logits_to_keep=1).logits

    from_torch(path, model, last_logits, tokens(name, 20, side="left"))


@recipe
def t5_encoder(path: Path) -> None:
    name = "google-t5/t5-small"
    model = hf().T5EncoderModel.from_pretrained(name, num_layers=2)
    from_torch(path, model, hidden, tokens(name, 24))


@recipe
def vit_base(path: Path) -> None:
    """At 64x64, so the position table is resized, as transformers offers."""
    name = "google/vit-base-patch16-224"
    model = hf().AutoModelForImageClassification.from_pretrained(name, num_hidden_layers=1)

    def forward(model: Any, pixel_values: Any) -> Any:
        return model(pixel_values, interpolate_pos_encoding=True).logits

    from_torch(path, model, forward, {"pixel_values": picture(64, 64)})


@recipe
def whisper_decode_step(path: Path) -> None:
    """One greedy step, with a fixed-size cache that is updated at `position`."""
    import torch

    model = hf().WhisperModel.from_pretrained("openai/whisper-tiny").decoder
    model.layers = model.layers[:1]

    def heads(x: Any) -> Any:
        return x.view(1, -1, 6, 64).transpose(1, 2)

    def step(model: Any, token: Any, position: Any, k: Any, v: Any, audio: Any) -> Any:
        attend = torch.nn.functional.scaled_dot_product_attention
        layer = model.layers[0]
        x = model.embed_tokens(token) + model.embed_positions.weight[position]
        a, h = layer.self_attn, layer.self_attn_layer_norm(x)
        k = k.index_copy(2, position.long(), heads(a.k_proj(h)))
        v = v.index_copy(2, position.long(), heads(a.v_proj(h)))
        mask = (torch.arange(32) <= position).view(1, 1, 1, 32)
        x = x + a.out_proj(attend(heads(a.q_proj(h)), k, v, mask).reshape(1, 1, 384))
        a, h = layer.encoder_attn, layer.encoder_attn_layer_norm(x)
        cross = attend(heads(a.q_proj(h)), heads(a.k_proj(audio)), heads(a.v_proj(audio)))
        x = x + a.out_proj(cross.reshape(1, 1, 384))
        x = x + layer.fc2(layer.activation_fn(layer.fc1(layer.final_layer_norm(x))))
        scores = model.layer_norm(x) @ model.embed_tokens.weight.T
        return scores, scores.argmax(-1).int(), k, v

    rng = np.random.default_rng(0)
    k, v = rng.standard_normal((2, 1, 6, 32, 64)).astype(np.float32)
    feed = {
        "token": np.array([[50363]], np.int32),
        "position": np.array([3], np.int32),
        "k": k,
        "v": v,
    }
    from_torch(path, model, step, feed | {"audio": rng.standard_normal((1, 50, 384), np.float32)})


@recipe
def resnet18(path: Path) -> None:
    import timm

    model = timm.create_model("resnet18.a1_in1k", pretrained=True)
    from_torch(path, model, lambda m, image: m(image), {"image": picture(64, 64)})


# Random weights.


@recipe
def detr(path: Path) -> None:
    """With a pixel mask, as the image processor gives."""
    t = hf()
    backbone = t.ResNetConfig(
        embedding_size=16, hidden_sizes=[16, 32], depths=[1, 1], out_features=["stage2"]
    )
    config = t.DetrConfig(
        backbone_config=backbone, d_model=64, encoder_layers=1, decoder_layers=1,
        encoder_ffn_dim=128, decoder_ffn_dim=128, num_queries=10, num_labels=5,
    )  # fmt: skip
    mask = np.ones((1, 64, 64), np.int32)
    mask[:, 48:] = 0
    feed = {"pixel_values": picture(64, 64), "pixel_mask": mask}
    from_torch(path, t.DetrForObjectDetection(config), boxes, feed)


@recipe
def swin(path: Path) -> None:
    t = hf()
    config = t.SwinConfig(
        image_size=56, embed_dim=24, depths=[2, 1], num_heads=[3, 6], num_labels=10
    )
    from_torch(
        path, t.SwinForImageClassification(config), logits, {"pixel_values": picture(56, 56)}
    )


@recipe
def mobilevit(path: Path) -> None:
    """Its batch norms have seen the picture, so that its values have a trained model's sizes."""
    import timm
    import torch

    torch.manual_seed(0)
    model, image = timm.create_model("mobilevit_xxs", num_classes=10), picture(256, 256)
    views = [torch.from_numpy(image).flip(axes) for axes in ([], [2], [3], [2, 3])]
    torch.optim.swa_utils.update_bn([torch.cat(views)], model)
    from_torch(path, model, lambda m, image: m(image), {"image": image})


SMALL_LM = {
    "vocab_size": 5000, "hidden_size": 64, "intermediate_size": 128, "head_dim": 16,
    "num_attention_heads": 4, "num_key_value_heads": 2, "initializer_range": 0.1,
}  # fmt: skip


@recipe
def gemma3(path: Path) -> None:
    t = hf()
    kinds = ["sliding_attention", "full_attention"]
    config = t.Gemma3TextConfig(
        **SMALL_LM, num_hidden_layers=2, sliding_window=8, layer_types=kinds
    )
    from_torch(path, t.Gemma3ForCausalLM(config), lm_logits, random_tokens(5000, 24))


@recipe
def diffusion_block(path: Path) -> None:
    """Group norm, a time embedding and pixel shuffle: a step of a U-Net."""
    import torch
    from torch import nn

    torch.manual_seed(0)
    model = nn.ModuleList(
        [nn.Conv2d(4, 64, 3, padding=1), nn.GroupNorm(8, 64), nn.Linear(32, 64),
         nn.Conv2d(64, 16, 3, padding=1)]
    )  # fmt: skip

    def forward(model: Any, latent: Any, step: Any) -> Any:
        angle = step[:, None] * torch.exp(-9.21 * torch.arange(16) / 16)
        h = model[0](latent) + model[2](torch.cat([angle.sin(), angle.cos()], 1))[..., None, None]
        return nn.functional.pixel_shuffle(model[3](nn.functional.silu(model[1](h))), 2)

    feed = {"latent": 5 * torch.randn(1, 4, 32, 32).numpy(), "step": np.array([981], np.float32)}
    from_torch(path, model, forward, feed)


def export_litertlm(path: Path, **options: Any) -> None:
    """`litert-torch export_hf` on three layers of SmolLM2: the .litertlm, and the model inside."""
    import tempfile

    import ai_edge_litert.schema_py_generated
    import litert_torch  # noqa: F401
    import torch
    import transformers.integrations
    from ai_edge_litert.interpreter import Interpreter

    # litert-torch 0.10 patches one decorator of transformers 5.27, and another then objects.
    transformers.integrations.use_kernelized_func = lambda *_: lambda layer: layer
    # The exporter imports TensorFlow only for the schema, which LiteRT has too.
    sys.modules["tensorflow.lite.python"] = ai_edge_litert
    from litert_torch.generative.export_hf import export

    t, name = hf(), "HuggingFaceTB/SmolLM2-135M-Instruct"
    with tempfile.TemporaryDirectory() as folder:
        model = t.AutoModelForCausalLM.from_pretrained(
            name, num_hidden_layers=3, dtype=torch.float32
        )
        model.save_pretrained(f"{folder}/in")
        t.AutoTokenizer.from_pretrained(name).save_pretrained(f"{folder}/in")
        export.export(
            f"{folder}/in", f"{folder}/out", keep_temporary_files=True, prefill_lengths=[8],
            cache_length=32, **options,
        )  # fmt: skip
        out = Path(folder, "out")
        path.with_suffix(".litertlm").write_bytes(next(out.rglob("*.litertlm")).read_bytes())
        path.write_bytes(next(out.rglob("*quantized.tflite")).read_bytes())

    runtime, feeds = Interpreter(str(path)), {}
    for signature in runtime.get_signature_list():
        details = runtime.get_signature_runner(signature).get_input_details()
        feed = feeds[signature] = {k: np.zeros(d["shape"], d["dtype"]) for k, d in details.items()}
        count = feed["tokens"].size
        feed["tokens"][:] = tokens(name, 20)["input_ids"][:, :count]
        feed["input_pos"][:] = np.arange(count)
        if "param_tensor" in feed:
            feed["param_tensor"][..., :3] = 0, count, count
        seen = np.arange(feed["mask"].shape[-1]) <= np.arange(count)[:, None]
        feed["mask"][:] = seen if feed["mask"].dtype == bool else np.where(seen, 0, -1e4)
    save_feeds(path, feeds)


@recipe
def llm_prefill_decode(path: Path) -> None:
    """The exporter's defaults: dynamic int8."""
    export_litertlm(path)


@recipe
def llm_gpu_composites(path: Path) -> None:
    export_litertlm(path, apply_gpu_composites=True, enable_gpu_dynamic_cache=False)


@recipe
def llm_dynamic_cache(path: Path) -> None:
    """Its cache has a placeholder for a size."""
    export_litertlm(path, apply_gpu_composites=True, enable_gpu_dynamic_cache=True)


# Quantised with ai-edge-quantizer.


def quantise(path: Path, source: str, configure: Callable[[Any], None]) -> None:
    from ai_edge_quantizer import quantizer

    q = quantizer.Quantizer(str(path.parent / f"{source}.tflite"))
    configure(q)
    path.write_bytes(q.quantize().quantized_model)
    path.with_suffix(".npz").write_bytes((path.parent / f"{source}.npz").read_bytes())


def named_recipe(name: str) -> Callable[[Any], None]:
    from ai_edge_quantizer import recipe as recipes

    return lambda q: q.load_quantization_recipe(getattr(recipes, name)())


def int4_blocks(q: Any, ops: tuple[str, ...] = ("FULLY_CONNECTED", "EMBEDDING_LOOKUP")) -> None:
    from ai_edge_quantizer import qtyping

    for op in map(qtyping.TFLOperationName, ops):
        q.add_dynamic_config(".*", op, 4, granularity=qtyping.QuantGranularity.BLOCKWISE_32)


def float16_weights(q: Any) -> None:
    from ai_edge_quantizer import qtyping

    op = qtyping.TFLOperationName.ALL_SUPPORTED
    q.add_weight_only_config(".*", op, 16, algorithm_key="float_casting")


@recipe
def distilbert_int8(path: Path) -> None:
    quantise(path, "distilbert_sst2", named_recipe("dynamic_wi8_afp32"))


@recipe
def distilbert_fp16(path: Path) -> None:
    quantise(path, "distilbert_sst2", float16_weights)


@recipe
def smollm2_int4(path: Path) -> None:
    quantise(path, "smollm2_prefill", int4_blocks)


@recipe
def vit_int8(path: Path) -> None:
    quantise(path, "vit_base", named_recipe("dynamic_wi8_afp32"))


# Keras 3 and TensorFlow.


@recipe
def keras_attention(path: Path) -> None:
    """Keras's own masking, and its default dynamic batch."""
    import keras
    import tensorflow as tf

    keras.utils.set_random_seed(0)
    k, ids = keras.layers, keras.Input((16,), dtype="int32", name="x")
    h = k.Embedding(3000, 32, mask_zero=True)(ids)
    h = k.LayerNormalization()(h + k.MultiHeadAttention(4, 8)(h, h))
    model = keras.Model(ids, k.Dense(3)(k.GlobalAveragePooling1D()(h)))
    path.write_bytes(tf.lite.TFLiteConverter.from_keras_model(model).convert())
    save_feeds(path, {"": {"x": random_tokens(3000, 16)["input_ids"]}})


# Other architectures.


@recipe
def convnext_v2(path: Path) -> None:
    t = hf()
    config = t.ConvNextV2Config(hidden_sizes=[16, 32], depths=[1, 1], num_stages=2, num_labels=10)
    model = t.ConvNextV2ForImageClassification(config)
    for name, parameter in model.named_parameters():
        if "grn" in name:
            parameter.data.normal_()
    from_torch(path, model, logits, {"pixel_values": picture(64, 64)})


@recipe
def dinov2(path: Path) -> None:
    """At 56x56, so its table of 37x37 positions is resized."""
    model = hf().AutoModel.from_pretrained("facebook/dinov2-small", num_hidden_layers=2)
    from_torch(path, model, hidden, {"pixel_values": picture(56, 56)})


@recipe
def wav2vec2(path: Path) -> None:
    name = "facebook/wav2vec2-base-960h"
    model = hf().AutoModelForCTC.from_pretrained(name, num_hidden_layers=1)
    from_torch(path, model, logits, {"input_values": sound(4000)})


@recipe
def whisper_encoder(path: Path) -> None:
    """Two seconds of a log-mel spectrogram."""
    t, name = hf(), "openai/whisper-tiny"
    model = t.WhisperModel.from_pretrained(name, encoder_layers=2).encoder
    model.config.max_source_positions = 100
    model.embed_positions = type(model.embed_positions).from_pretrained(
        model.embed_positions.weight[:100]
    )
    mel = t.WhisperFeatureExtractor()(sound(32000)[0], sampling_rate=16000).input_features[0]
    from_torch(path, model, hidden, {"input_features": mel[None, :, :200]})


@recipe
def roberta_sentence(path: Path) -> None:
    """Positions counted from the padding, and a mean over the mask."""
    t = hf()
    config = t.RobertaConfig(
        vocab_size=5000, hidden_size=64, intermediate_size=128, num_attention_heads=4,
        num_hidden_layers=2, pad_token_id=0, initializer_range=0.1,
    )  # fmt: skip

    def pooled(model: Any, input_ids: Any, attention_mask: Any) -> Any:
        states = model(input_ids=input_ids, attention_mask=attention_mask).last_hidden_state
        return (states * attention_mask[..., None]).sum(1) / attention_mask.sum(1, keepdim=True)

    from_torch(path, t.RobertaModel(config), pooled, random_tokens(5000, 24))


@recipe
def mixtral(path: Path) -> None:
    """A mixture of four experts, two for each token."""
    t = hf()
    config = t.MixtralConfig(
        **SMALL_LM, num_hidden_layers=1, num_local_experts=4, experts_implementation="batched_mm"
    )
    from_torch(path, t.MixtralForCausalLM(config), lm_logits, random_tokens(5000, 12))


def main(folder: Path, names: list[str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name in names or RECIPES:
        if not (folder / f"{name}.npz").exists():
            RECIPES[name](folder / f"{name}.tflite")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
