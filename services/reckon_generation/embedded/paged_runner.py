"""The CPU's model runner: one forward pass a step, with paged attention built from portable torch operations.

A prefill gathers its blocks and calls torch's attention. All decode tokens are served by two `embedding_bag` calls,
which take weighted sums of table rows straight from the blocks: a query's scores are a sum of the rows of transposed
keys, and its output is a sum of value rows. On a CPU this runs at memory bandwidth, several times faster than the
attention kernel does on single tokens.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from reckon_generation.embedded.block_manager import BlockManager
from reckon_generation.embedded.model_runner import ScheduledTokens, copy_to_device
from reckon_generation.embedded.paged_model import enable_paged_attention, pack_tokens, run_forward

_BLOCK_SIZE = 64


class PagedRunner:
    block_size = _BLOCK_SIZE
    max_prefill_tokens = 512
    supports_speculation = True

    def __init__(self, model: Any, cache_bytes: int, max_cache_tokens: int) -> None:
        self._model = model
        layout = enable_paged_attention(model)
        # float16 holds a bfloat16 key exactly, and gives the scores three more bits.
        dtype = torch.float32 if model.dtype == torch.float32 else torch.float16
        self.num_blocks = layout.count_blocks(dtype, _BLOCK_SIZE, cache_bytes, max_cache_tokens)
        # Blocks that are never used take no memory on a CPU.
        size = (len(layout.modules), self.num_blocks, layout.num_kv_heads)
        self._keys = torch.empty(*size, layout.key_size, _BLOCK_SIZE, dtype=dtype, device=model.device)
        self._values = torch.empty(*size, _BLOCK_SIZE, layout.value_size, dtype=dtype, device=model.device)
        self._layers = dict(
            zip(layout.modules, zip(self._keys, self._values, layout.windows, strict=True), strict=True)
        )
        self.cache_manager = BlockManager(self)

    def copy_block(self, source: int, destination: int) -> None:
        """Copy one block in every layer."""
        self._keys[:, destination] = self._keys[:, source]
        self._values[:, destination] = self._values[:, source]

    def reset_block(self, block_id: int) -> None:
        """Zero the values: an unwritten slot has weight 0, but 0 * NaN is NaN."""
        self._values[:, block_id] = 0

    def execute_model(self, batch: list[ScheduledTokens], lora_slot: str) -> Tensor:
        """Run one forward pass over all of `batch`."""
        token_ids, positions, slots, logit_indices = pack_tokens(batch, _BLOCK_SIZE)
        device = self._model.device
        inputs = copy_to_device(np.array([token_ids, positions, slots]), device)
        attention = _PackedAttention(self._layers, batch, inputs[2])
        indices = copy_to_device(np.array(logit_indices or [0]), device)
        return run_forward(self._model, inputs[0], inputs[1], indices, attention)[: len(logit_indices)]


class _PackedAttention:
    """The attention of one forward pass."""

    def __init__(
        self, layers: dict[Any, tuple[Tensor, Tensor, int | None]], batch: list[ScheduledTokens], slots: Tensor
    ) -> None:
        self._layers = layers
        self._block_ids, self._offsets = slots // _BLOCK_SIZE, slots % _BLOCK_SIZE
        self._prefills = [entry for entry in batch if entry.is_prefill]
        self._decode_queries = [
            (entry.state.block_table, len(entry.state.token_ids) + offset)
            for entry in batch
            if not entry.is_prefill
            for offset in range(len(entry.token_ids))
        ]
        self._bags: _DecodeBags | None = None

    def __call__(self, module: Any, query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
        keys, values, window = self._layers[module]
        keys[self._block_ids, :, :, self._offsets] = key.to(keys.dtype)
        values[self._block_ids, :, self._offsets] = value.to(values.dtype)
        outputs = []
        if start := len(self._decode_queries):
            self._bags = self._bags or _DecodeBags(self._decode_queries, query.shape[1], keys)
            outputs.append(self._bags.attend(query[:start], keys, values, scale, window))
        for entry in self._prefills:
            end = start + len(entry.token_ids)
            outputs.append(_attend_prefill(entry, query[start:end], keys, values, scale, window))
            start = end
        return outputs[0] if len(outputs) == 1 else torch.cat(outputs)


def _build_hidden_mask(positions: Tensor, num_keys: int, window: int | None) -> Tensor:
    """Return [positions, num_keys], true where the query cannot attend to the key."""
    distance = positions[:, None] - torch.arange(num_keys, device=positions.device)
    return distance < 0 if window is None else (distance < 0) | (distance >= window)


def _attend_prefill(
    entry: ScheduledTokens, query: Tensor, keys: Tensor, values: Tensor, scale: float, window: int | None
) -> Tensor:
    start = len(entry.state.token_ids)
    end = start + len(entry.token_ids)
    block_ids = entry.state.block_table[: -(-end // _BLOCK_SIZE)]
    output = functional.scaled_dot_product_attention(
        query.transpose(0, 1)[None],
        keys[block_ids].permute(1, 0, 3, 2).flatten(1, 2)[None, :, :end].to(query.dtype).contiguous(),
        values[block_ids].transpose(0, 1).flatten(1, 2)[None, :, :end].to(query.dtype),
        ~_build_hidden_mask(torch.arange(start, end, device=query.device), end, window),
        scale=scale,
        enable_gqa=True,
    )
    return output[0].transpose(0, 1)


class _DecodeBags:
    """The table rows that each query sums, which are the same in every layer.

    A segment is one query and one block, with a bag for each head. Segments are sorted by block, so memory is read
    sequentially, and a block that several queries share is fetched once.
    """

    def __init__(self, queries: list[tuple[list[int], int]], num_heads: int, keys: Tensor) -> None:
        _, num_kv_heads, key_size, _ = keys.shape
        device = keys.device
        segments = sorted(
            (block_id, query_index, position - block_index * _BLOCK_SIZE)
            for query_index, (block_table, position) in enumerate(queries)
            for block_index, block_id in enumerate(block_table[: position // _BLOCK_SIZE + 1])
        )
        block_ids, self._query_indices, self._relative_positions = copy_to_device(np.array(segments).T.copy(), device)
        kv_heads = torch.arange(num_heads, device=device) // (num_heads // num_kv_heads)
        head_blocks = (block_ids[:, None] * num_kv_heads + kv_heads).int().view(-1, 1)
        self._key_rows = head_blocks * key_size + torch.arange(key_size, dtype=torch.int32, device=device)
        self._value_rows = head_blocks * _BLOCK_SIZE + torch.arange(_BLOCK_SIZE, dtype=torch.int32, device=device)
        self._masks: dict[int | None, Tensor] = {}

    def attend(self, query: Tensor, keys: Tensor, values: Tensor, scale: float, window: int | None) -> Tensor:
        if window not in self._masks:
            self._masks[window] = _build_hidden_mask(self._relative_positions, _BLOCK_SIZE, window)[:, None]
        indices = self._query_indices
        queries = (query.to(keys.dtype) * scale).index_select(0, indices)
        scores = _sum_rows(keys, self._key_rows, queries).masked_fill_(self._masks[window], -torch.inf)
        # A softmax over all of a query's segments.
        segment_maxima = scores.amax(-1)
        maxima = segment_maxima.new_empty(query.shape[:2])
        maxima.scatter_reduce_(
            0, indices[:, None].expand_as(segment_maxima), segment_maxima, "amax", include_self=False
        )
        weights = scores.sub_(maxima.index_select(0, indices)[..., None]).exp_()
        totals = torch.zeros_like(maxima).index_add_(0, indices, weights.sum(-1))
        outputs = _sum_rows(values, self._value_rows, weights.div_(totals.index_select(0, indices)[..., None]))
        return outputs.new_zeros(len(query), *outputs.shape[1:]).index_add_(0, indices, outputs).to(query.dtype)


def _sum_rows(table: Tensor, rows: Tensor, weights: Tensor) -> Tensor:
    """Map weights [segments, heads, rows in a bag] to sums [segments, heads, row length], in float32."""
    sums = functional.embedding_bag(
        rows, table.flatten(0, 2), mode="sum", per_sample_weights=weights.to(table.dtype).reshape(rows.shape)
    )
    return sums.view(*weights.shape[:2], -1).float()
