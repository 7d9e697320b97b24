"""Sampling many short continuations of many prompts from a Llama-style language model.

A prompt is read once for all of its samples, and a finished sample costs no more dense products.
Each prompt has its own seed, and its samples do not depend on the other prompts of a batch. That is
what lets a cache hold some prompts' texts without changing the others.
"""

import json
from collections.abc import Callable, Collection, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from keras_skim.generation.int8_dense import Int8Dense, Matrix, dense_graph
from keras_skim.generation.prompts import TEXTS_A_PROMPT

_PADDING = 16  # Prompts are padded to a multiple of this, and batched only with their own length.
_LEAST_CHANCE = 0.01  # Min-p sampling: a token needs this share of the likeliest one's chance.


class Request(NamedTuple):
    """A prompt's token ids, its seed, and the most tokens that a continuation may have."""

    ids: list[int]
    seed: int
    most_tokens: int

    @property
    def padded_length(self) -> int:
        """The length that the requests of one batch must share."""
        return -(-len(self.ids) // _PADDING) * _PADDING


class Weights(NamedTuple):
    """A model's token vectors and `dense_graph`s: four for each block, then the output layer."""

    table: NDArray[np.float16]
    graphs: list[bytes]
    config: dict[str, int]

    @classmethod
    def read(cls, folder: Path) -> Self:
        """Quantize a Hugging Face checkpoint. Each normalization's gain joins the next layer."""
        import ml_dtypes  # noqa: F401  (Teaches NumPy bfloat16.)
        from safetensors import safe_open

        config, graphs = json.loads((folder / "config.json").read_bytes()), list[bytes]()
        with safe_open(folder / "model.safetensors", "numpy") as file:

            def stacked(block: str, *names: str) -> Matrix:
                parts = [file.get_tensor(f"model.{block}{name}.weight") for name in names]
                return np.concatenate(parts).astype(np.float32)

            for number in range(config["num_hidden_layers"]):
                own = partial(stacked, f"layers.{number}.")
                layers = (
                    own(*(f"self_attn.{x}_proj" for x in "qkv")) * own("input_layernorm"),
                    own("self_attn.o_proj"),
                    np.vstack([own("mlp.gate_proj") / 2, own("mlp.up_proj")])
                    * own("post_attention_layernorm"),
                    own("mlp.down_proj"),
                )
                graphs += map(dense_graph, layers)
            table = stacked("", "embed_tokens")
            graphs.append(dense_graph((table - table.mean(0)) * stacked("", "norm")))
        return cls(table.astype(np.float16), graphs, config)


# Takes a block's number and `[prompts, kv heads, tokens, heads, width]` queries, keys and values.
_Attend = Callable[[int, Matrix, Matrix, Matrix], Matrix]


class Decoder:
    """Runs `Weights` on one thread. Dense layers run on LiteRT, and the rest in NumPy."""

    def __init__(self, weights: Weights) -> None:
        self._table, config = weights.table, weights.config
        *layers, self._output = map(Int8Dense, weights.graphs)
        self._blocks = [layers[start : start + 4] for start in range(0, len(layers), 4)]
        self._heads, self._kv_heads = config["num_attention_heads"], config["num_key_value_heads"]
        self._width, self._epsilon = config["hidden_size"] // self._heads, config["rms_norm_eps"]
        self._speeds = float(config["rope_theta"]) ** -(np.arange(0, self._width, 2) / self._width)

    def sample(self, requests: Sequence[Request], ends: Collection[int]) -> list[list[list[int]]]:
        """Return `TEXTS_A_PROMPT` continuations of each request, each up to a token of `ends`."""
        lengths = np.array([len(request.ids) - 1 for request in requests])
        real = np.arange(requests[0].padded_length) < lengths[:, None]
        cache = _Cache(real, len(self._blocks), max(request.most_tokens for request in requests))
        ids = np.concatenate([request.ids[:-1] for request in requests])
        self._forward(ids, real.nonzero()[1], real, cache.read_prompts)

        rngs = [np.random.default_rng(request.seed) for request in requests]
        written: list[list[list[int]]] = [[[] for _ in range(TEXTS_A_PROMPT)] for _ in requests]
        live = np.ones((len(requests), TEXTS_A_PROMPT), bool)
        ids = np.repeat([request.ids[-1] for request in requests], TEXTS_A_PROMPT)
        while live.any():
            owners, samples = (part.tolist() for part in live.nonzero())
            states = self._forward(ids, lengths[owners] + cache.step, live, cache.continue_prompts)
            cache.step += 1
            kept = []
            for logits, owner, sample in zip(self._output(states), owners, samples, strict=True):
                likely = np.flatnonzero(logits > logits.max() + np.float32(np.log(_LEAST_CHANCE)))
                token = int(
                    likely[(logits[likely] + rngs[owner].gumbel(size=len(likely))).argmax()]
                )
                written[owner][sample].append(token)
                if token in ends or cache.step == requests[owner].most_tokens:
                    live[owner, sample] = False
                else:
                    kept.append(token)
            ids = np.array(kept, int)
            del logits
        return written

    def _forward(
        self,
        ids: NDArray[np.int_],
        places: NDArray[np.int_],
        at: NDArray[np.bool_],
        attend: _Attend,
    ) -> Matrix:
        """Return the last states of tokens, which stand `at` some of `[prompts, tokens]`."""
        states, half, groups = self._table[ids].astype(np.float32), self._width // 2, self._kv_heads
        angles = places[:, None, None] * self._speeds
        cos, sin = np.cos(angles).astype(np.float32), np.sin(angles).astype(np.float32)
        cos, sin = np.concatenate([cos, cos], 2), np.concatenate([-sin, sin], 2)
        grid = np.zeros((*at.shape, self._heads + 2 * groups, self._width), np.float32)
        parts = [
            part.reshape(*at.shape, groups, -1, self._width).swapaxes(1, 2)
            for part in np.split(grid, [self._heads, self._heads + groups], 2)
        ]
        for number, (project, mix, widen, narrow) in enumerate(self._blocks):
            heads = project(self._normalized(states)).reshape(len(ids), -1, self._width)
            turned = heads[:, :-groups]  # Rotary positions, for the queries and the keys.
            turned[:] = turned * cos + np.roll(turned, half, 2) * sin
            grid[at] = heads
            states += mix(attend(number, *parts).swapaxes(1, 2)[at].reshape(states.shape))
            gate, up = np.hsplit(widen(self._normalized(states)), 2)
            up *= gate  # SwiGLU. The weights have halved the gate, so tanh + 1 is its sigmoid.
            up *= np.tanh(gate) + 1
            states += narrow(up)
        return self._normalized(states)

    def _normalized(self, states: Matrix) -> Matrix:
        return states / np.sqrt(np.square(states).mean(1, keepdims=True) + self._epsilon)


class _Cache:
    """Attention over the stored keys and values: a prompt's are shared by all of its samples."""

    def __init__(self, real: NDArray[np.bool_], blocks: int, steps: int) -> None:
        self.step, self._blocks, self._steps = 0, blocks, steps
        self._padding = np.where(real, 0, -1e9).astype(np.float32)[:, None, None, None]
        self._prompts: list[tuple[Matrix, Matrix]] = []
        self._own: list[Matrix] = []

    def read_prompts(self, block: int, queries: Matrix, keys: Matrix, values: Matrix) -> Matrix:
        """Let each token of the prompts attend to those before it."""
        prompts, groups, length, _, width = queries.shape
        scaled = keys[:, :, :, 0].swapaxes(2, 3) / np.float32(width**0.5)
        self._prompts.append((np.ascontiguousarray(scaled), values[:, :, :, 0].copy()))
        self._own.append(
            np.empty((2, prompts, groups, TEXTS_A_PROMPT, self._steps, width), np.float32)
        )
        later = np.triu(np.full((length, length), -1e9, np.float32), 1)[:, None]
        weights = _softmax(_shared(queries, self._prompts[block][0]) + later)
        return _shared(weights, self._prompts[block][1])

    def continue_prompts(self, block: int, queries: Matrix, keys: Matrix, values: Matrix) -> Matrix:
        """Let each sample's new token attend to its prompt and to its own earlier tokens."""
        (prompt_keys, prompt_values), own = self._prompts[block], self._own[block]
        own[0, ..., self.step, :] = keys[:, :, :, 0] / np.float32(keys.shape[-1] ** 0.5)
        own[1, ..., self.step, :] = values[:, :, :, 0]
        own_keys, own_values = own[..., : self.step + 1, :]
        logits = [_shared(queries, prompt_keys) + self._padding, queries @ own_keys.swapaxes(3, 4)]
        weights, length = _softmax(np.concatenate(logits, 4)), prompt_keys.shape[3]
        return _shared(weights[..., :length], prompt_values) + weights[..., length:] @ own_values


def _shared(rows: Matrix, matrices: Matrix) -> Matrix:
    """Multiply all tokens and heads by their prompt's and group's one matrix."""
    flat = rows.reshape(*rows.shape[:2], -1, rows.shape[4])
    return (flat @ matrices).reshape(*rows.shape[:4], -1)


def _softmax(logits: Matrix) -> Matrix:
    weights = np.exp(np.maximum(logits - logits.max(-1, keepdims=True), -60))
    return weights / weights.sum(-1, keepdims=True)
