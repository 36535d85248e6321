"""A BERT sentence encoder as an OpenVINO graph, in floating point or with 8-bit matrix products.

The graph takes the tokens of one text. Nothing is padded or batched, so no work is wasted on padding and a text's
vector cannot depend on its neighbours.
"""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from patent_atlas.store.vectors import Floats

# OpenVINO reports its own import over the network unless its telemetry package cannot be imported.
sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]

import openvino as ov  # noqa: E402
import openvino.opset13 as ops  # noqa: E402

__all__ = ["Network", "Quantisation", "ov"]

MIGRATION = 0.7
"""The share of each channel's range that is moved from the activations into the weights (SmoothQuant's alpha)."""


@dataclass(frozen=True)
class Quantisation:
    """What the input of each matrix product looked like on the calibration texts, a row a token."""

    activations: Mapping[str, Floats]
    weight_bits: int


class Network:
    """Builds the graph from the weights and `config.json` of a Hugging Face BERT model."""

    def __init__(
        self, weights: Mapping[str, Floats], config: Mapping[str, Any], quantisation: Quantisation | None = None
    ) -> None:
        self.weights, self.config, self.quantisation = weights, config, quantisation
        self.taps: dict[str, Any] = {}
        self.tokens = ops.parameter([-1], np.int32)
        state = self._embed()
        for layer in range(config["num_hidden_layers"]):
            state = self._layer(state, f"encoder.layer.{layer}")
        self.pooled = ops.reduce_mean(state, [0])

    def model(self, *, tapped: bool = False) -> Any:
        """Tokens to their mean state, followed by the input of each matrix product if `tapped`."""
        return ov.Model([self.pooled, *(self.taps.values() if tapped else ())], [self.tokens])

    def _embed(self) -> Any:
        words, places, kinds = (
            self.weights[f"embeddings.{n}_embeddings.weight"] for n in ("word", "position", "token_type")
        )
        length = ops.gather(ops.shape_of(self.tokens), [0], 0)
        state = ops.add(ops.gather(words, self.tokens, 0), ops.slice(places + kinds[0], [0], length, [1], [0]))
        return self._normalise(state, "embeddings")

    def _layer(self, state: Any, name: str) -> Any:
        heads = self.config["num_attention_heads"]
        width = self.config["hidden_size"] // heads
        parts = {
            f"{name}.attention.self.{part}": scale for part, scale in (("query", width**-0.5), ("key", 1), ("value", 1))
        }
        query, key, value = (
            ops.transpose(ops.reshape(part, [1, -1, heads, width], False), [0, 2, 1, 3])
            for part in self._dense(state, parts)
        )
        mixed = ops.matmul(ops.softmax(ops.matmul(query, key, False, True), 3), value, False, False)
        mixed = ops.reshape(ops.transpose(mixed, [0, 2, 1, 3]), [-1, heads * width], False)
        (attended,) = self._dense(mixed, {f"{name}.attention.output.dense": 1})
        state = self._normalise(ops.add(attended, state), f"{name}.attention.output")
        (inner,) = self._dense(state, {f"{name}.intermediate.dense": 1})
        (outer,) = self._dense(ops.gelu(inner, "erf"), {f"{name}.output.dense": 1})
        return self._normalise(ops.add(outer, state), f"{name}.output")

    def _normalise(self, state: Any, name: str) -> Any:
        gain, bias = (self.weights[f"{name}.LayerNorm.{part}"][None] for part in ("weight", "bias"))
        standard = ops.mvn(state, [1], True, self.config["layer_norm_eps"], "inside_sqrt")
        return ops.add(ops.multiply(standard, gain), bias)

    def _dense(self, state: Any, layers: Mapping[str, float]) -> list[Any]:
        """The outputs of linear layers that share one input, each times a constant."""
        tap = next(iter(layers))
        self.taps[tap] = state
        matrix, bias = (
            np.concatenate([self.weights[f"{name}.{part}"] * np.float32(scale) for name, scale in layers.items()])
            for part in ("weight", "bias")
        )
        if self.quantisation is None:
            matrices = np.split(matrix, len(layers))
        else:
            seen = self.quantisation.activations[tap]
            low, step = _grid(seen, matrix)
            state = _to_grid(state, low, step, fused=len(low) > self.config["hidden_size"])
            codes, scales = _round(matrix * step, self.quantisation.weight_bits)
            # The bias absorbs the grid's origin and the mean error of rounding the weights.
            mean = seen.mean(axis=0)
            bias = bias + matrix @ mean - (codes * scales) @ ((mean - low) / step)
            matrices = [
                ops.multiply(ops.convert(ops.constant(part), np.float32), scale)
                for part, scale in zip(np.split(codes, len(layers)), np.split(scales, len(layers)), strict=True)
            ]
        return [
            ops.add(ops.matmul(state, part, False, True), shift[None])
            for part, shift in zip(matrices, np.split(bias, len(layers)), strict=True)
        ]


def _grid(seen: Floats, matrix: Floats) -> tuple[Floats, Floats]:
    """The lowest value and the step of each input channel's 256 levels."""
    low, high = seen.min(axis=0), seen.max(axis=0)
    span = np.maximum(high - low, 1e-3)
    shape = span**MIGRATION / np.maximum(np.abs(matrix).max(axis=0), 1e-6) ** (1 - MIGRATION)
    width = shape * (span / shape).max()
    return low - np.minimum((width - (high - low)) / 2, (high - low) / 2), width / 255


def _to_grid(state: Any, low: Floats, step: Floats, *, fused: bool) -> Any:
    """Each value's level. Both forms give the same; OpenVINO fuses the first into a preceding matrix product."""
    levels = (np.float32(0), np.float32(255))
    if fused:
        return ops.fake_quantize(state, low[None], (low + 255 * step)[None], *levels, 256)
    state = ops.multiply(ops.reshape(state, [1, -1, len(low)], False), 1 / step[None, None])
    state = ops.fake_quantize(ops.add(state, -(low / step)[None, None]), *levels, *levels, 256)
    return ops.reshape(state, [-1, len(low)], False)


def _round(matrix: Floats, bits: int) -> tuple[Any, Floats]:
    scales = np.abs(matrix).max(axis=1, keepdims=True) / (2 ** (bits - 1) - 1)
    return np.rint(matrix / scales).astype(np.int8), scales
