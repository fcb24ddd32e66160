"""Attention over a trie: each row sees only its own path, so the cost is linear in the number of readings."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from reckon_prm.embedded.trie import Trie

_ROWS_AT_ONCE = 256
# Softmax is far slower on a length that does not fill its last vector, so paths end in masked repeats.
_KEYS_PER_VECTOR = 32


class PathAttention:
    """Planned once for the rows that ask, and used by every layer."""

    def __init__(self, trie: Trie, rows: Sequence[int], like: Tensor) -> None:
        positions = torch.tensor(trie.positions, device=like.device)[list(rows)]
        self._runs = []
        for run, path in trie.runs(rows, _ROWS_AT_ONCE):
            path += path[-1:] * (-len(path) % _KEYS_PER_VECTOR)
            later = torch.arange(len(path), device=like.device) > positions[run, None]
            mask = like.new_zeros(later.shape).masked_fill_(later, -math.inf)
            self._runs.append((run, torch.tensor(path, device=like.device), mask))
        self._attend = _by_products if like.is_cpu and like.dtype == torch.bfloat16 else _fused

    def __call__(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        """Each is [row, head, width]; keys and values have all the trie's rows. Gives [row, heads * width]."""
        result = queries.new_empty(queries.shape)
        for run, path, mask in self._runs:
            seen = keys.index_select(0, path).transpose(0, 1), values.index_select(0, path).transpose(0, 1)
            result[run] = self._attend(queries[run].transpose(0, 1), *seen, mask).transpose(0, 1)
        return result.flatten(1)


def _fused(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor) -> Tensor:
    if keys.is_cuda:  # no CUDA kernel takes both a mask and grouped heads
        keys, values = (each.repeat_interleave(len(queries) // len(each), 0) for each in (keys, values))
    return scaled_dot_product_attention(
        queries[None], keys[None], values[None], mask, enable_gqa=len(keys) < len(queries)
    )[0]


def _by_products(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor) -> Tensor:
    """Plain products reach the CPU's bfloat16 instructions, which the fused kernel uses poorly."""
    # Softmax ignores what all keys have in common. Left in, it would use up the scores' few bits.
    keys = torch.sub(keys, keys.mean(1, keepdim=True), out=keys.new_empty(keys.shape))
    scores = torch.bmm(queries.reshape(len(keys), -1, keys.shape[-1]), keys.mT).view(-1, *mask.shape)
    weights = torch.add(mask, scores, alpha=keys.shape[-1] ** -0.5, out=scores).softmax(-1)
    return torch.bmm(weights.view(len(keys), -1, mask.shape[1]), values).view(queries.shape)
