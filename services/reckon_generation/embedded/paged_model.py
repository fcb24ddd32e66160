"""Runs transformers' model code on sequences packed end to end, with Reckon's paged attention plugged in."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface

from reckon_generation.embedded.model_runner import ScheduledTokens

# Takes an attention module, query, key and value as [tokens, heads, head size], and the softmax scale.
PagedAttention = Callable[[Any, Tensor, Tensor, Tensor, float], Tensor]

_ATTENTION_NAME = "reckon_pages"
_UNSUPPORTED_OPTIONS = ("softcap", "s_aux", "position_bias", "alibi")


class UnsupportedModelError(Exception):
    """The model needs more than causal attention with an optional sliding window."""


@dataclass(frozen=True)
class AttentionLayout:
    modules: list[nn.Module]
    windows: list[int | None]
    """The sliding window of each module, in tokens."""
    num_heads: int
    num_kv_heads: int
    key_size: int
    value_size: int

    def count_blocks(self, dtype: torch.dtype, block_size: int, cache_bytes: int, max_tokens: int) -> int:
        """Return how many blocks fit in `cache_bytes`, up to what `max_tokens` can fill."""
        token_bytes = len(self.modules) * self.num_kv_heads * (self.key_size + self.value_size) * dtype.itemsize
        return max(min(cache_bytes // token_bytes, max_tokens + block_size) // block_size, 2)


def enable_paged_attention(model: Any) -> AttentionLayout:
    """Switch `model` to the attention that `run_forward` is given, and probe its layers with one token."""
    windows = _get_windows(model.config.get_text_config())
    model.set_attn_implementation(_ATTENTION_NAME)
    modules, shapes = [], set()

    def record_call(module: nn.Module, query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
        modules.append(module)
        shapes.add((query.shape[1], *key.shape[1:], value.shape[2]))
        return query.new_zeros(*query.shape[:2], value.shape[2])

    zero = torch.zeros(1, dtype=torch.long, device=model.device)
    run_forward(model, zero, zero, zero, record_call)
    if not len(modules) == len(set(modules)) == len(windows) or len(shapes) != 1:
        raise UnsupportedModelError("each layer must call its own attention once, and all with the same shapes")
    return AttentionLayout(modules, windows, *shapes.pop())


def run_forward(
    model: Any, token_ids: Tensor, positions: Tensor, logit_indices: Tensor | None, attention: PagedAttention
) -> Tensor:
    """Return the logits of the packed tokens at `logit_indices`, or of all if that is None."""
    logits: Tensor = model(
        input_ids=token_ids[None],
        position_ids=positions[None],
        logits_to_keep=0 if logit_indices is None else logit_indices,
        use_cache=False,
        paged_attention=attention,
    ).logits
    return logits[0]


def pack_tokens(batch: list[ScheduledTokens], block_size: int) -> tuple[list[int], list[int], list[int], list[int]]:
    """Return each token's id, position and KV-cache slot, and the indices of the tokens that get logits."""
    token_ids: list[int] = []
    logit_indices: list[int] = []
    positions, slots = [], []
    for entry in batch:
        start, block_table = len(entry.state.token_ids), entry.state.block_table
        token_ids += entry.token_ids
        for position in range(start, start + len(entry.token_ids)):
            positions.append(position)
            slots.append(block_table[position // block_size] * block_size + position % block_size)
        logit_indices.extend(range(len(token_ids) - entry.num_logits, len(token_ids)))
    return token_ids, positions, slots, logit_indices


def _dispatch_attention(
    module: nn.Module, query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, **options: Any
) -> tuple[Tensor, None]:
    if mask is not None or any(options.get(name) is not None for name in _UNSUPPORTED_OPTIONS):
        raise UnsupportedModelError(f"paged attention takes no mask, and none of {_UNSUPPORTED_OPTIONS}")
    scale = options.get("scaling") or query.shape[-1] ** -0.5
    query, key, value = (tensor[0].transpose(0, 1) for tensor in (query, key, value))
    return options["paged_attention"](module, query, key, value, scale)[None], None


AttentionInterface.register(_ATTENTION_NAME, _dispatch_attention)


def _get_windows(config: Any) -> list[int | None]:
    window = getattr(config, "sliding_window", None)
    layer_types = getattr(config, "layer_types", None)
    layer_types = layer_types or ["sliding_attention" if window else "full_attention"] * config.num_hidden_layers
    # These rotary schemes depend on the longest sequence in a pass, so one request would change another.
    rotary = str(getattr(config, "rope_parameters", ""))
    if set(layer_types) - {"full_attention", "sliding_attention"} or "dynamic" in rotary or "longrope" in rotary:
        raise UnsupportedModelError(f"cannot batch layer_types={set(layer_types)} with rope_parameters={rotary}")
    return [window if layer_type == "sliding_attention" else None for layer_type in layer_types]
