"""DINOv2-small (Meta, Apache-2.0): fetched on first use, and built as ONNX from its weights."""

import hashlib
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from lobula.controllers.networks.export import Graph, Symbol
from lobula.controllers.networks.ops import Weights
from lobula.controllers.progress import Cancelled, Progress, Report
from lobula.controllers.walkway.method.features import CHANNELS, PATCH_PX
from lobula.drivers.errors import LobulaError

REPOSITORY, FILE = "facebook/dinov2-small", "model.safetensors"

_SHA256 = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"
_HEADS, _TRAINED_GRID = 6, 37
_MEAN, _DEVIATION = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
_NOTE = "Downloading DINOv2-small, once"


def _download(report: Report, afresh: bool) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.utils.tqdm import tqdm

    if not afresh and isinstance(cached := try_to_load_from_cache(REPOSITORY, FILE), str):
        return Path(cached)

    class Reporter(tqdm):
        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **options | {"disable": True})  # type: ignore[no-untyped-call]

        def update(self, n: float | None = 1) -> None:
            self.n += n or 0
            report(Progress(self.n, self.total or 0, _NOTE))

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    report(Progress(note=_NOTE))
    try:
        return Path(hf_hub_download(REPOSITORY, FILE, force_download=afresh, tqdm_class=Reporter))
    except Cancelled:
        raise
    except Exception as error:  # the hub, its transports and the disk each have their own
        raise LobulaError(f"DINOv2-small cannot be downloaded ({type(error).__name__}).") from error


def fetch_weights(report: Report) -> Weights:
    """Raises `LobulaError` if it is neither in the Hugging Face cache nor can be downloaded."""
    from safetensors.numpy import load

    for afresh in (False, True):
        content = _download(report, afresh).read_bytes()
        if hashlib.sha256(content).hexdigest() == _SHA256:
            return load(content)
    raise LobulaError("DINOv2-small was downloaded, but is not the file that Lobula knows.")


def _positions(stored: Any, rows: int, columns: int) -> Any:
    grid = stored[0, 1:].reshape(_TRAINED_GRID, _TRAINED_GRID, CHANNELS)
    parts = np.split(grid, CHANNELS // 4, axis=2)  # OpenCV's cubic takes four channels at most
    resized = np.dstack(
        [cv2.resize(part, (columns, rows), interpolation=cv2.INTER_CUBIC) for part in parts]
    )
    return np.concatenate([stored[0, :1], resized.reshape(-1, CHANNELS)])


def patch_features(
    graph: Graph, weights: Weights, image: Symbol, rows: int, columns: int, after: Sequence[int]
) -> list[Symbol]:
    """From one RGB picture in 0..1 to a map of its patches' features after each of those layers."""

    def linear(name: str, x: Symbol) -> Symbol:
        product: Symbol = x @ weights[f"{name}.weight"].T
        return graph.node("Add", product, weights[f"{name}.bias"])

    def normed(name: str, x: Symbol) -> Symbol:
        scale, shift = weights[f"{name}.weight"], weights[f"{name}.bias"]
        return graph.node("LayerNormalization", x, scale, shift, epsilon=1e-6)

    def attention(name: str, x: Symbol) -> Symbol:
        def heads(part: str, order: list[int]) -> Symbol:
            split = graph.reshape(
                linear(f"{name}.attention.{part}", x), -1, _HEADS, CHANNELS // _HEADS
            )
            return graph.node("Transpose", split, perm=order)

        likeness = (heads("query", [1, 0, 2]) / np.sqrt(CHANNELS // _HEADS)) @ heads(
            "key", [1, 2, 0]
        )
        mixed = graph.node("Softmax", likeness) @ heads("value", [1, 0, 2])
        joined = graph.reshape(graph.node("Transpose", mixed, perm=[1, 0, 2]), -1, CHANNELS)
        return linear(f"{name}.output.dense", joined)

    name = "embeddings.patch_embeddings.projection"
    standard = (image - _MEAN[:, None, None]) / _DEVIATION[:, None, None]
    patches = graph.node(
        "Conv", standard, weights[f"{name}.weight"], weights[f"{name}.bias"], strides=[PATCH_PX] * 2
    )
    tokens = graph.node("Transpose", graph.reshape(patches, CHANNELS, -1))
    tokens = graph.concat([weights["embeddings.cls_token"][0], tokens], axis=0)
    tokens += _positions(weights["embeddings.position_embeddings"], rows, columns)
    taken = []
    for number in range(max(after)):
        name = f"encoder.layer.{number}"
        attended = attention(f"{name}.attention", normed(f"{name}.norm1", tokens))
        tokens += attended * weights[f"{name}.layer_scale1.lambda1"]
        hidden = graph.node("Gelu", linear(f"{name}.mlp.fc1", normed(f"{name}.norm2", tokens)))
        tokens += linear(f"{name}.mlp.fc2", hidden) * weights[f"{name}.layer_scale2.lambda1"]
        if number + 1 in after:
            by_channel = graph.node("Transpose", graph.rows_from(normed("layernorm", tokens), 1))
            taken.append(graph.reshape(by_channel, 1, CHANNELS, rows, columns))
    return taken
