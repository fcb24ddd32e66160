"""Tree attention: each row of a pack attends to its ancestors and itself, in one kernel call for each layer.

Rows are in depth-first order, so the ancestors of consecutive rows are those of the first row, or among the rows.
Each class here builds its indices and masks once for a pack, and every layer reuses them.
"""

from math import ceil
from typing import Any, Protocol

import torch
from torch import Tensor
from torch.nn.functional import pad, scaled_dot_product_attention
from transformers import AttentionInterface

from reckon_trainer.thor.packing import Pack
from reckon_trainer.thor.tensors import copy_to_device

ATTENTION = "reckon_trie"
_PADDING = -1
_BLOCK_ROWS = 64
# Fitted to timings of the CPU kernel: gathering a key costs as much as 16 more query rows, and a causal call
# computes about 256 keys past the diagonal.
_GATHER_ROWS = 16
_DIAGONAL_KEYS = 256


class TreeAttention(Protocol):
    def __call__(self, query: Tensor, key: Tensor, value: Tensor, scale: float | None, window: int | None) -> Tensor:
        """Attend over one pack. Tensors are [rows, heads, head_dim]; `key` and `value` may have fewer heads."""
        ...


def build_tree_attention(pack: Pack, device: torch.device) -> TreeAttention:
    """Choose the layout that computes the fewest query-key pairs for `pack` on `device`."""
    row_count = len(pack.tokens)
    max_block_keys = max(pack.positions[::_BLOCK_ROWS]) + _BLOCK_ROWS
    blocked_cost = ceil(row_count / _BLOCK_ROWS) * (_BLOCK_ROWS + _GATHER_ROWS) * max_block_keys
    dense_cost = row_count * min(row_count // 2 + _DIAGONAL_KEYS, row_count)
    if pack.is_chain or dense_cost <= blocked_cost:
        return DenseAttention(pack, device)
    return BlockedAttention(pack, device)


class DenseAttention:
    """One causal call over all rows, masked if the pack branches. It suits a trie that is deep for its size."""

    def __init__(self, pack: Pack, device: torch.device) -> None:
        self._is_chain = pack.is_chain
        rows = torch.arange(len(pack.tokens), device=device)[None]
        self._masks = _TreeMasks(pack, rows, rows)

    def __call__(self, query: Tensor, key: Tensor, value: Tensor, scale: float | None, window: int | None) -> Tensor:
        needs_mask = not self._is_chain or len(query) > (window or len(query))
        mask = self._masks.get_mask(window, value.dtype, 1) if needs_mask else None
        key, value = (states.repeat_interleave(query.shape[1] // states.shape[1], 1) for states in (key, value))
        query, key, value = (states.transpose(0, 1)[None] for states in (query, key, value))
        # The mask is already causal. The fused CPU kernel, which needs equal head sizes, also accepts is_causal with
        # a mask, and then skips the blocks above the diagonal.
        is_causal = mask is None or (query.is_cpu and key.shape[-1] == value.shape[-1])
        output = scaled_dot_product_attention(query, key, value, mask, is_causal=is_causal, scale=scale)
        return output[0].transpose(0, 1)


class BlockedAttention:
    """One batched call over blocks of `_BLOCK_ROWS` rows. Its cost grows with the trie's depth, not with its size."""

    def __init__(self, pack: Pack, device: torch.device) -> None:
        row_count = len(pack.tokens)
        starts = range(0, row_count, _BLOCK_ROWS)
        # The last block is padded with copies of the last row.
        query_rows = [[min(start + offset, row_count - 1) for offset in range(_BLOCK_ROWS)] for start in starts]
        key_rows = [[*pack.ancestors(start), *range(start, min(start + _BLOCK_ROWS, row_count))] for start in starts]
        key_count = max(map(len, key_rows))
        padded_key_rows = copy_to_device([rows + [_PADDING] * (key_count - len(rows)) for rows in key_rows], device)
        self._key_rows = padded_key_rows.clamp(min=0)
        self._masks = _TreeMasks(pack, copy_to_device(query_rows, device), padded_key_rows)

    def __call__(self, query: Tensor, key: Tensor, value: Tensor, scale: float | None, window: int | None) -> Tensor:
        row_count, group_size = len(query), query.shape[1] // key.shape[1]
        key, value = (
            states.index_select(0, self._key_rows.flatten()).unflatten(0, self._key_rows.shape).transpose(1, 2)
            for states in (key, value)
        )
        # The query heads that share a key head become rows: [blocks, key heads, group_size * _BLOCK_ROWS, head_dim].
        query = pad(query, (0, 0, 0, 0, 0, -row_count % _BLOCK_ROWS)).unflatten(0, (-1, _BLOCK_ROWS)).transpose(1, 2)
        query = query.reshape(len(query), -1, group_size * _BLOCK_ROWS, query.shape[-1])
        mask = self._masks.get_mask(window, value.dtype, group_size)
        output = scaled_dot_product_attention(query, key, value, mask, scale=scale)
        return output.reshape(len(output), -1, _BLOCK_ROWS, output.shape[-1]).transpose(1, 2).flatten(0, 1)[:row_count]


class _TreeMasks:
    """Additive masks between `query_rows` and `key_rows`, each [blocks, rows]. A key row of -1 is padding."""

    def __init__(self, pack: Pack, query_rows: Tensor, key_rows: Tensor) -> None:
        self._pack, self._query_rows, self._key_rows = pack, query_rows[:, :, None], key_rows[:, None, :]
        self._masks: dict[tuple[int | None, torch.dtype, int], Tensor] = {}

    def get_mask(self, window: int | None, dtype: torch.dtype, group_size: int) -> Tensor:
        """Return a mask of [blocks, 1, group_size * query rows, key rows]."""
        if (window, dtype, group_size) not in self._masks:
            queries, keys, device = self._query_rows, self._key_rows, self._key_rows.device
            subtree_ends = copy_to_device(self._pack.subtree_ends(), device)
            is_visible = (keys <= queries) & (queries < subtree_ends[keys]) & (keys != _PADDING)
            if window:
                positions = copy_to_device(self._pack.positions, device)
                is_visible &= positions[queries] - window < positions[keys]
            mask = torch.full_like(is_visible, -torch.inf, dtype=dtype).masked_fill_(is_visible, 0)
            self._masks[window, dtype, group_size] = mask.repeat(1, group_size, 1)[:, None]
        return self._masks[window, dtype, group_size]


def _run_tree_attention(
    module: object, query: Tensor, key: Tensor, value: Tensor, mask: None, **options: Any
) -> tuple[Tensor, None]:
    query, key, value = (states[0].transpose(0, 1) for states in (query, key, value))
    return options["attend"](query, key, value, options.get("scaling"), options.get("sliding_window"))[None], None


AttentionInterface.register(ATTENTION, _run_tree_attention)
