"""Real models, downloaded from Hugging Face or exported on demand, and seeded inputs for them."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tests.oracle import peer, sources
from tests.oracle.sources import Arrays, Source, from_hugging_face, from_timm, from_transformers

CACHE_DIRECTORY = Path(os.environ.get("OPSCOPE_MODELS", Path(__file__).parents[2] / ".dev" / "models"))

Generator = np.random.Generator


@dataclass(frozen=True)
class RealModel:
    name: str
    source: Source
    make_inputs: Callable[[Generator], Arrays]
    amplifies_rounding: bool = False
    """Whether quantization amplifies 1-ULP differences without bound, so that nodes must be checked in isolation."""
    is_paddle: bool = False

    def create_inputs(self) -> Arrays:
        return self.make_inputs(np.random.default_rng(0))

    def get_path(self) -> Path:
        directory = CACHE_DIRECTORY / self.name
        if not directory.exists():
            partial_directory = directory.with_name(directory.name + ".part")
            partial_directory.mkdir(parents=True, exist_ok=True)
            self.source(partial_directory / "model.onnx", self.create_inputs())
            partial_directory.rename(directory)
        return directory / "model.onnx"

    def get_native_path(self) -> Path:
        """Returns the path that Opscope opens: for a Paddle model, the original instead of the ONNX export."""
        return self.get_path().with_name("paddle") if self.is_paddle else self.get_path()

    def get_all_outputs_path(self) -> Path:
        """Returns a copy that outputs every traced tensor. A Paddle export's internal tensors ("/") are excluded."""
        return peer.save_with_all_outputs(self.get_path(), (lambda name: "/" not in name) if self.is_paddle else bool)

    def save_inputs(self) -> Path:
        path = self.get_path().with_name("inputs.npz")
        np.savez(path, **self.create_inputs())
        return path


def make_normal_sampler(name: str, *shape: int) -> Callable[[Generator], Arrays]:
    return lambda rng: {name: rng.standard_normal(shape, dtype=np.float32)}


sample_image = make_normal_sampler("image", 1, 3, 224, 224)


def sample_padded_tokens(rng: Generator) -> Arrays:
    """Returns 128 tokens. The last 8 are padding, so that the attention mask affects the result."""
    mask = np.ones((1, 128), dtype=np.int64)
    mask[:, -8:] = 0
    return {
        "input_ids": rng.integers(1000, 28000, mask.shape) * mask,
        "attention_mask": mask,
        "token_type_ids": np.zeros_like(mask),
    }


def sample_decode_inputs(rng: Generator) -> Arrays:
    """Returns 2 new tokens, and a key-value cache of 30 tokens for each of 6 layers."""
    past = {f"past_{index}": rng.standard_normal((1, 12, 30, 64), dtype=np.float32) for index in range(12)}
    return {"input_ids": rng.integers(0, 50000, (1, 2)), "attention_mask": np.ones((1, 32), np.int64), **past}


def sample_piper_inputs(rng: Generator) -> Arrays:
    """The noise scales are 0, so that the output length is the same in every run."""
    return {
        "input": rng.integers(1, 100, (1, 40)),
        "input_lengths": np.array([40]),
        "scales": np.array([0, 1, 0], np.float32),
    }


def sample_kokoro_inputs(rng: Generator) -> Arrays:
    return {
        "input_ids": np.array([[0, *rng.integers(43, 140, 6), 0]]),
        "style": rng.standard_normal((1, 256), dtype=np.float32) / 10,
        "speed": np.array([2], np.float32),
    }


MINILM_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
resnet18 = RealModel("resnet18", from_timm("resnet18.a1_in1k", dynamo=False), sample_image)
minilm = RealModel("minilm", from_hugging_face(MINILM_REPOSITORY, "onnx/model.onnx"), sample_padded_tokens)

MODELS = [
    resnet18,
    RealModel("resnet50", from_timm("resnet50.a1_in1k", dynamo=False), sample_image),
    minilm,
    RealModel("mobilenetv3", from_timm("mobilenetv3_large_100", dynamo=True, pretrained=False), sample_image),
    RealModel("efficientnet", from_timm("efficientnet_b0", dynamo=False, pretrained=False), sample_image),
    RealModel("convnext", from_timm("convnext_atto", dynamo=False, pretrained=False, opset=13), sample_image),
    RealModel(
        "vit", from_transformers("ViTForImageClassification", "google/vit-base-patch16-224", dynamo=True), sample_image
    ),
    RealModel(
        "detr",
        from_transformers("DetrForObjectDetection", "facebook/detr-resnet-50", dynamo=False),
        make_normal_sampler("image", 1, 3, 256, 320),
    ),
    RealModel(
        "bert",
        from_transformers("BertModel", "google-bert/bert-base-cased", dynamo=True, opset=23),
        sample_padded_tokens,
    ),
    RealModel(
        "gpt2",
        from_transformers("GPT2LMHeadModel", "distilbert/distilgpt2", sources.call_with_cache, dynamo=True),
        sample_decode_inputs,
    ),
    RealModel(
        "wav2vec2",
        from_transformers("Wav2Vec2ForCTC", "facebook/wav2vec2-base-960h", dynamo=False, opset=14),
        make_normal_sampler("audio", 1, 16000),
    ),
    RealModel(
        "whisper",
        from_transformers("WhisperModel", "openai/whisper-tiny", sources.call_encoder, dynamo=False, opset=17),
        make_normal_sampler("spectrogram", 1, 80, 3000),
    ),
    RealModel("minilm-fused", sources.from_ort_optimizer(minilm.get_path), sample_padded_tokens),
    RealModel(
        "minilm-int8",
        from_hugging_face(MINILM_REPOSITORY, "onnx/model_quantized.onnx"),
        sample_padded_tokens,
        amplifies_rounding=True,
    ),
    RealModel("resnet18-int8", sources.from_ort_quantizer(resnet18.get_path), sample_image, amplifies_rounding=True),
    RealModel(
        "resnet18-qdq", sources.from_ort_quantizer(resnet18.get_path, "QDQ"), sample_image, amplifies_rounding=True
    ),
    RealModel(
        "piper",
        from_hugging_face("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"),
        sample_piper_inputs,
    ),
    RealModel(
        "kokoro-int8",
        from_hugging_face("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model_quantized.onnx"),
        sample_kokoro_inputs,
        amplifies_rounding=True,
    ),
]
if sources.PADDLE_GRAPHS.exists():
    MODELS += [
        RealModel(
            "ppocr-det",
            sources.from_paddle("graph-ppocr-v4-det"),
            make_normal_sampler("x", 1, 3, 640, 640),
            is_paddle=True,
        ),
        RealModel(
            "ppocr-rec",
            sources.from_paddle("graph-ppocr-v4-rec"),
            make_normal_sampler("x", 1, 3, 48, 320),
            is_paddle=True,
        ),
    ]


def select_models(names: list[str]) -> list[RealModel]:
    """Returns the models in `names`, or all models if `names` is empty."""
    models_by_name = {model.name: model for model in MODELS}
    if unknown_names := [name for name in names if name not in models_by_name]:
        raise SystemExit(f"unknown model {', '.join(unknown_names)}; expected one of: {', '.join(models_by_name)}")
    return [models_by_name[name] for name in names] or MODELS
