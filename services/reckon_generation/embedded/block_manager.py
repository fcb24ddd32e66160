"""Allocates the blocks of a paged KV cache, and shares them among sequences with a common prefix.

A full block's hash covers its tokens and its parent's hash. The prefix cache maps a parent hash to the sorted contents
of the blocks that follow it, so one binary search finds the next full block or, failing that, the longest partial
match. Full blocks are shared by reference count; a partial match is copied.
"""

from array import array
from bisect import bisect_left, insort
from collections import OrderedDict
from collections.abc import Hashable
from hashlib import sha256
from typing import Protocol

from reckon_generation.embedded.model_runner import KvState
from reckon_methods.tokens import shared_length

_ParentKey = tuple[Hashable, bytes]
_CachedBlock = tuple[list[int], int]  # token ids, block id


class BlockStorage(Protocol):
    block_size: int
    num_blocks: int

    def copy_block(self, source: int, destination: int) -> None: ...

    def reset_block(self, block_id: int) -> None:
        """Prepare a newly allocated block for its first write."""
        ...


class BlockManager:
    def __init__(self, storage: BlockStorage) -> None:
        self.max_sequence_length = storage.num_blocks * storage.block_size
        self._storage = storage
        self._block_size = storage.block_size
        self._ref_counts = [0] * storage.num_blocks
        # In order of allocation: blocks without cached tokens, then the least recently used.
        self._free_blocks = OrderedDict.fromkeys(range(storage.num_blocks))
        self._children: dict[_ParentKey, list[_CachedBlock]] = {}
        self._cache_entries: dict[int, tuple[_ParentKey, _CachedBlock]] = {}

    def allocate(self, weights: Hashable, token_ids: list[int]) -> KvState | None:
        """Allocate blocks for `token_ids`, and reuse their longest cached proper prefix. None if too few are free."""
        state = KvState(weights)
        while True:
            start = len(state.token_ids)
            block_tokens = token_ids[start : min(start + self._block_size, len(token_ids) - 1)]
            match_length, block_id = self._find_longest_match(state, block_tokens)
            state.token_ids += block_tokens[:match_length]
            if match_length < self._block_size:
                break
            state.block_table.append(block_id)
            _append_block_hash(state, block_tokens)
        num_in_use = sum(self._ref_counts[shared_id] > 0 for shared_id in state.block_table)
        if self._count_blocks(len(token_ids)) - num_in_use > len(self._free_blocks):
            return None
        for shared_id in state.block_table:
            self._ref_counts[shared_id] += 1
            self._free_blocks.pop(shared_id, None)
        if match_length:
            state.block_table.append(self._pop_free_block())
            if state.block_table[-1] != block_id:
                self._storage.copy_block(block_id, state.block_table[-1])
        self.reserve(state, len(token_ids))
        return state

    def reserve(self, state: KvState, length: int) -> bool:
        """Extend `state.block_table` to hold `length` tokens. False if too few blocks are free."""
        num_missing = self._count_blocks(length) - len(state.block_table)
        if num_missing > len(self._free_blocks):
            return False
        for _ in range(num_missing):
            state.block_table.append(self._pop_free_block())
            self._storage.reset_block(state.block_table[-1])
        return True

    def cache_prefix(self, state: KvState, include_partial_block: bool) -> None:
        """Add the blocks that `state` has filled since the last call to the prefix cache."""
        length = len(state.token_ids)
        end = self._count_blocks(length) if include_partial_block else length // self._block_size
        for index in range(len(state.block_hashes), end):
            block_id = state.block_table[index]
            block_tokens = state.token_ids[index * self._block_size : (index + 1) * self._block_size]
            self._evict_block(block_id)  # a shorter entry for the same block
            key, entry = _get_parent_key(state), (block_tokens, block_id)
            insort(self._children.setdefault(key, []), entry)
            self._cache_entries[block_id] = key, entry
            if len(block_tokens) == self._block_size:
                _append_block_hash(state, block_tokens)

    def free(self, state: KvState) -> None:
        """Release the blocks, last first, so that a prefix is evicted after its continuations."""
        self.cache_prefix(state, include_partial_block=True)
        for block_id in reversed(state.block_table):
            self._ref_counts[block_id] -= 1
            if not self._ref_counts[block_id]:
                self._free_blocks[block_id] = None
                self._free_blocks.move_to_end(block_id, last=block_id in self._cache_entries)

    def _count_blocks(self, num_tokens: int) -> int:
        return -(-num_tokens // self._block_size)

    def _find_longest_match(self, state: KvState, block_tokens: list[int]) -> tuple[int, int]:
        """Return the length and block id of the best match, which is adjacent to `block_tokens` in sorted order."""
        children = self._children.get(_get_parent_key(state), [])
        index = bisect_left(children, (block_tokens, -1))
        neighbours = children[max(index - 1, 0) : index + 1]
        return max(((shared_length(tokens, block_tokens), block) for tokens, block in neighbours), default=(0, -1))

    def _pop_free_block(self) -> int:
        block_id, _ = self._free_blocks.popitem(last=False)
        self._evict_block(block_id)
        self._ref_counts[block_id] = 1
        return block_id

    def _evict_block(self, block_id: int) -> None:
        if block_id in self._cache_entries:
            key, entry = self._cache_entries.pop(block_id)
            children = self._children[key]
            del children[bisect_left(children, entry)]
            if not children:
                del self._children[key]


def _get_parent_key(state: KvState) -> _ParentKey:
    return state.weights, state.block_hashes[-1] if state.block_hashes else b""


def _append_block_hash(state: KvState, block_tokens: list[int]) -> None:
    """Use a cryptographic hash: a collision would give one request the keys and values of another."""
    state.block_hashes.append(sha256(_get_parent_key(state)[1] + array("q", block_tokens).tobytes()).digest())
