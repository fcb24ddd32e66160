"""Runs each sequence alone, on transformers' own cache. Slower than paged attention, but it suits any architecture."""

from collections import deque
from collections.abc import Hashable
from typing import Any

import torch
from torch import Tensor
from transformers.cache_utils import LinearAttentionCacheLayerMixin

from reckon_generation.embedded.model_runner import KvState, ScheduledTokens

_MAX_CACHED_SEQUENCES = 16


class SerialCacheManager:
    """A `KvCacheManager` that gives a finished sequence's whole cache to a prompt that continues it."""

    max_sequence_length = 2**31

    def __init__(self) -> None:
        self._cached_states: deque[KvState] = deque(maxlen=_MAX_CACHED_SEQUENCES)

    def allocate(self, weights: Hashable, token_ids: list[int]) -> KvState | None:
        for state in reversed(self._cached_states):
            if state.weights == weights and state.token_ids == token_ids[:-1][: len(state.token_ids)]:
                self._cached_states.remove(state)
                return state
        return KvState(weights)

    def reserve(self, state: KvState, length: int) -> bool:
        return True

    def cache_prefix(self, state: KvState, include_partial_block: bool) -> None:
        """Do nothing: a running sequence's cache cannot be shared."""

    def free(self, state: KvState) -> None:
        # After a failed step the cache can be ahead of `token_ids`.
        if state.model_cache and state.model_cache[1] == len(state.token_ids):
            self._cached_states.append(state)


class SerialRunner:
    max_prefill_tokens = 512
    supports_speculation = False

    def __init__(self, model: Any) -> None:
        self.cache_manager = SerialCacheManager()
        self._model = model

    def execute_model(self, batch: list[ScheduledTokens], lora_slot: str) -> Tensor:
        """Run one forward pass for each entry of `batch`."""
        return torch.cat([self._execute_entry(entry) for entry in batch])

    def _execute_entry(self, entry: ScheduledTokens) -> Tensor:
        state = entry.state
        (cache, length), state.model_cache = state.model_cache or (None, 0), None
        # A recurrent model that already has a state can only continue one token at a time.
        chunk_size = 1 if length and _is_recurrent(cache) else len(entry.token_ids)
        for input_ids in torch.tensor([entry.token_ids], device=self._model.device).split(chunk_size, dim=1):
            output = self._model(input_ids=input_ids, cache=cache, use_cache=True)
            cache = output.cache
        state.model_cache = cache, length + len(entry.token_ids)
        logits: Tensor = output.logits[0, chunk_size - entry.num_logits :]
        return logits


def _is_recurrent(cache: Any) -> bool:
    return not hasattr(cache, "layers") or any(
        isinstance(layer, LinearAttentionCacheLayerMixin) for layer in cache.layers
    )
