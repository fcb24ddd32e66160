"""The interfaces between the scheduler and a running model."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, Protocol

import torch
from numpy.typing import NDArray
from torch import Tensor

# An entry of at most this many tokens takes the decode path: the last sampled token and its draft tokens.
MAX_DECODE_TOKENS = 8


@dataclass(eq=False, slots=True)
class KvState:
    """The tokens of one sequence that are in the KV cache. Only sequences with equal `weights` share a prefix."""

    weights: Hashable
    token_ids: list[int] = field(default_factory=list)
    block_table: list[int] = field(default_factory=list)
    block_hashes: list[bytes] = field(default_factory=list)
    model_cache: Any = None
    """For a model without paged attention: transformers' own cache, and the number of tokens in it."""


@dataclass(slots=True)
class ScheduledTokens:
    """The tokens that one step appends to `state`. The last `num_logits` of them get logits."""

    state: KvState
    token_ids: list[int]
    num_logits: int

    @property
    def is_prefill(self) -> bool:
        return len(self.token_ids) > MAX_DECODE_TOKENS


class KvCacheManager(Protocol):
    max_sequence_length: int

    def allocate(self, weights: Hashable, token_ids: list[int]) -> KvState | None:
        """Allocate space for `token_ids`, and reuse their longest cached proper prefix. None if the cache is full."""
        ...

    def reserve(self, state: KvState, length: int) -> bool:
        """Allocate space for `length` tokens in all. False if the cache is full."""
        ...

    def cache_prefix(self, state: KvState, include_partial_block: bool) -> None:
        """Offer `state.token_ids` to other sequences. They must no longer include unverified draft tokens."""
        ...

    def free(self, state: KvState) -> None:
        """Release the space. Its contents stay in the prefix cache until they are evicted."""
        ...


class ModelRunner(Protocol):
    max_prefill_tokens: int
    """The chunk size of chunked prefill, which bounds how long a prompt can stall the decoding sequences."""

    supports_speculation: bool
    """Whether rejected draft tokens can be removed from a `KvState`."""

    @property
    def cache_manager(self) -> KvCacheManager: ...

    def execute_model(self, batch: list[ScheduledTokens], lora_slot: str) -> Tensor:
        """Return logits as [sum of `num_logits`, vocabulary], valid until the next call.

        Decode entries precede prefill entries in `batch`. `lora_slot` names the active LoRA layers, if any.
        """
        ...


def copy_to_device(array: NDArray[Any], device: torch.device) -> Tensor:
    """Copy `array` without waiting for the device's queued kernels."""
    return torch.from_numpy(array).to(device, non_blocking=True)
