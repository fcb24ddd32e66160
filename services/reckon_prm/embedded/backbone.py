"""A Llama, Mistral or Qwen2 model from transformers, run over a trie."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import batch_norm, rms_norm

from reckon_prm.embedded.attention import PathAttention
from reckon_prm.embedded.linear import fastest_linear
from reckon_prm.embedded.trie import Trie

MODEL_TYPES = ("llama", "mistral", "qwen2")

# Few enough rows that a layer's temporaries stay in the CPU's cache, and enough to pay for reading its weights.
_CPU_BLOCK_ROWS = 512


class AbandonedError(Exception):
    """Nobody waits for the batch any longer."""


class _Block(NamedTuple):
    """Consecutive rows of the trie, and which of them the layer must give a result for."""

    span: slice
    cos: Tensor
    sin: Tensor
    asking: slice | list[int]
    attend: PathAttention


class Backbone:
    """Takes `model` apart as it goes, so that the weights are never held twice."""

    def __init__(self, model: Any, device: torch.device) -> None:
        self._device = device
        self._embed = model.embed_tokens.to(device)
        self._rotary = model.rotary_emb.to(device)
        self._norm = model.norm.to(device)
        self._key_shape = model.config.num_key_value_heads, model.layers[0].self_attn.head_dim
        self._layers = [_Layer(model.layers.pop(0), device) for _ in range(len(model.layers))]

    def read(self, trie: Trie, rows: Sequence[int], wanted: Callable[[], bool]) -> Tensor:
        """The final hidden states of ascending `rows`. Gives up between layers once it is not `wanted`."""
        hidden = self._embed(torch.tensor(trie.tokens, device=self._device))
        angles = self._rotary(hidden, torch.tensor([trie.positions], device=self._device))
        cos, sin = (each[0, :, None] for each in angles)
        size = _CPU_BLOCK_ROWS if hidden.is_cpu else len(hidden)
        blocks, last_blocks = [], []
        for start in range(0, len(hidden), size):
            span, held = slice(start, start + size), range(len(hidden))[start : start + size]
            blocks.append(_Block(span, cos[span], sin[span], slice(None), PathAttention(trie, held, hidden)))
            # No layer reads the last one's other rows, so it needs only their keys and values.
            scored = [row for row in rows if row in held]
            asking = [row - start for row in scored]
            last_blocks.append(blocks[-1]._replace(asking=asking, attend=PathAttention(trie, scored, hidden)))
        memory = hidden.new_empty(2, len(hidden), *self._key_shape)
        parts = list(hidden.split(size))
        for layer in self._layers:
            if not wanted():
                raise AbandonedError
            # A row's path lies wholly before it, so blocks taken in order find their keys in `memory`.
            for index, block in enumerate(last_blocks if layer is self._layers[-1] else blocks):
                parts[index] = layer(parts[index], block, memory)
        states: Tensor = self._norm(torch.cat(parts))
        return states


class _Layer:
    def __init__(self, layer: Any, device: torch.device) -> None:
        attention, mlp = layer.self_attn, layer.mlp
        linear = fastest_linear(device, mlp.up_proj.weight.dtype)
        self._width = attention.head_dim
        self._key_heads = attention.config.num_key_value_heads
        self._epsilon = attention.config.rms_norm_eps
        self._attention_gain = layer.input_layernorm.weight.to(device)
        self._mlp_gain = layer.post_attention_layernorm.weight.to(device)
        self._project = linear([attention.q_proj, attention.k_proj, attention.v_proj], device)
        self._out, self._gate, self._up, self._down = (
            linear([each], device) for each in (attention.o_proj, mlp.gate_proj, mlp.up_proj, mlp.down_proj)
        )

    def __call__(self, hidden: Tensor, block: _Block, memory: Tensor) -> Tensor:
        projected = self._project(self._norm(hidden, self._attention_gain)).unflatten(1, (-1, self._width))
        rotated = _rotate(projected[:, : -self._key_heads], block.cos, block.sin)
        keys, values = memory
        keys[block.span] = rotated[:, -self._key_heads :]
        values[block.span] = projected[:, -self._key_heads :]
        queries, hidden = rotated[block.asking, : -self._key_heads], hidden[block.asking]
        if not len(hidden):
            return hidden
        hidden = self._out.plus(block.attend(queries, keys, values), hidden)
        normed = self._norm(hidden, self._mlp_gain)
        return self._down.plus(self._up.times(normed, self._gate.silu(normed)), hidden)

    def _norm(self, hidden: Tensor, gain: Tensor) -> Tensor:
        if not hidden.is_cpu:
            return rms_norm(hidden, gain.shape, gain, self._epsilon)
        # On a CPU, rms_norm makes several float32 copies. Batch norm, with rows as channels, needs none.
        mean_square = torch.linalg.vector_norm(hidden, dim=1, dtype=torch.float32).square_() / len(gain)
        return batch_norm(hidden[None], torch.zeros_like(mean_square), mean_square, eps=self._epsilon)[0].mul_(gain)


def _rotate(heads: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    first, second = heads.chunk(2, -1)
    return torch.addcmul(heads * cos, torch.cat([-second, first], -1), sin)
