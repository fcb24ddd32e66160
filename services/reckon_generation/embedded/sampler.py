"""Samples one token from every row of logits, on their device and without a host sync.

Each row inverts its CDF, in vocabulary order, at one uniform number from the sequence's own generator. A seed therefore
gives the same tokens whatever else is in the batch, with or without speculation.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from reckon_generation.embedded.model_runner import copy_to_device
from reckon_methods.generation import GenerationRequest

_MIN_TEMPERATURE = 1e-5
_CDF_CHUNK_SIZE = 128


@dataclass(slots=True)
class SamplingRow:
    request: GenerationRequest
    uniform: float
    allowed_token_ids: Collection[int] | None = None
    num_top_logprobs: int = 0


@dataclass(slots=True)
class SampledToken:
    """Log-probabilities are the model's own: before temperature, truncation and `allowed_token_ids`."""

    token_id: int
    max_logit: float
    """If it is not finite, the other fields are meaningless."""
    logprob: float = 0.0
    top_logprobs: tuple[tuple[int, float], ...] = ()


def apply_default_sampling(request: GenerationRequest, generation_config: Any) -> GenerationRequest:
    """Resolve `default_sampling` against the model's generation config. The result is never greedy.

    As on a model server, a `top_p` that the request sets takes precedence.
    """
    if not request.default_sampling:
        return request
    temperatures = (generation_config.temperature or 0, request.temperature, 1.0)
    top_ks = (generation_config.top_k or 0, request.top_k)
    return replace(
        request,
        temperature=next(temperature for temperature in temperatures if temperature > _MIN_TEMPERATURE),
        top_k=next((top_k for top_k in top_ks if top_k > 1), 0),
        top_p=request.top_p or generation_config.top_p or 0.0,
    )


def sample_tokens(logits: Tensor, rows: list[SamplingRow]) -> Tensor:
    """Sample from `logits` [rows, vocabulary]. Return the results packed in one tensor, for `read_sampled_tokens`."""
    allowed_logits = _mask_disallowed_tokens(logits, rows)
    max_logits, token_ids = allowed_logits.max(-1, keepdim=True)
    max_logits = max_logits.float()
    is_random = [row.request.temperature > _MIN_TEMPERATURE for row in rows]
    if any(is_random):
        temperatures = [max(row.request.temperature, _MIN_TEMPERATURE) for row in rows]
        parameters = np.array([temperatures, [row.uniform for row in rows], is_random])
        temperature, uniform, random_mask = copy_to_device(parameters, logits.device)[..., None]
        weights = (allowed_logits - max_logits).div_(temperature.float()).exp_()
        _truncate_weights(weights, rows)
        drawn_ids = _invert_cdf(weights, uniform)
        token_ids = drawn_ids if all(is_random) else torch.where(random_mask > 0, drawn_ids, token_ids)
    columns = [token_ids.float(), max_logits]  # float32 holds every token id below 2**24 exactly
    num_top_logprobs = min(max(row.num_top_logprobs for row in rows), logits.shape[1])
    if num_top_logprobs or any(row.request.logprobs for row in rows):
        logprobs = logits.log_softmax(-1, dtype=torch.float32)
        columns.append(logprobs.gather(1, token_ids))
        if num_top_logprobs:
            top_logprobs, top_ids = logprobs.topk(num_top_logprobs)
            columns.append(torch.stack([top_ids.float(), top_logprobs], -1).flatten(1))
    return torch.cat(columns, 1)


def read_sampled_tokens(packed: Tensor, rows: list[SamplingRow]) -> list[SampledToken]:
    """Copy the result of `sample_tokens` to the host. This is the only host sync of a step."""
    tokens = []
    for values, row in zip(packed.tolist(), rows, strict=True):
        token = SampledToken(int(values[0]), *values[1:3])
        if row.num_top_logprobs:
            token.top_logprobs = tuple(zip(map(int, values[3::2]), values[4::2], strict=True))[: row.num_top_logprobs]
        tokens.append(token)
    return tokens


def _mask_disallowed_tokens(logits: Tensor, rows: list[SamplingRow]) -> Tensor:
    pairs = [(index, token_id) for index, row in enumerate(rows) for token_id in row.allowed_token_ids or ()]
    if not pairs:
        return logits
    row_indices, token_ids = copy_to_device(np.array(pairs), logits.device).T
    constrained_rows = copy_to_device(np.array(sorted({index for index, _ in pairs})), logits.device)
    masked = logits.index_fill(0, constrained_rows, -torch.inf)
    masked[row_indices, token_ids] = logits[row_indices, token_ids]
    return masked


def _truncate_weights(weights: Tensor, rows: list[SamplingRow]) -> None:
    """Apply top-k and then top-p in place. Tokens that tie with the last one kept are kept too."""
    vocabulary_size = weights.shape[1]
    limits = [
        # A top_p of 2 never binds; 1 could, by rounding.
        (index, min(request.top_k or vocabulary_size, vocabulary_size), request.top_p if 0 < request.top_p < 1 else 2)
        for index, request in enumerate(row.request for row in rows)
        if request.temperature > _MIN_TEMPERATURE and (request.top_k or 0 < request.top_p < 1)
    ]
    if not limits:
        return
    row_indices, top_k, top_p = copy_to_device(np.array(limits, np.float32), weights.device).T
    row_indices, last_index = row_indices.long(), top_k.long()[:, None] - 1
    largest = _get_largest_values(weights[row_indices], max(limit[1] for limit in limits))
    cumulative = largest.cumsum(-1)
    nucleus_end = torch.searchsorted(cumulative, cumulative.gather(1, last_index) * top_p[:, None])
    thresholds = weights.new_zeros(len(rows), 1)
    thresholds[row_indices] = largest.gather(1, torch.minimum(last_index, nucleus_end))
    weights.masked_fill_(weights < thresholds, 0)


def _get_largest_values(weights: Tensor, count: int) -> Tensor:
    if count < weights.shape[1]:
        return weights.topk(count).values
    if weights.is_cpu:  # NumPy's SIMD sort computes no indices, and is over ten times as fast
        return torch.from_numpy(np.sort(weights.numpy())).flip(-1)
    return weights.sort(descending=True).values


def _invert_cdf(weights: Tensor, uniform: Tensor) -> Tensor:
    """Select a chunk, then a token in it: a float64 scan of the whole vocabulary is slow, above all on a GPU."""
    num_rows, vocabulary_size = weights.shape
    if padding := -vocabulary_size % _CDF_CHUNK_SIZE:
        weights = functional.pad(weights, (0, padding))
    chunks = weights.view(num_rows, -1, _CDF_CHUNK_SIZE)
    chunk_weights = chunks.sum(-1).double()
    chunk_cdf = chunk_weights.cumsum(-1)
    target = uniform * chunk_cdf[:, -1:]
    chunk_index = torch.searchsorted(chunk_cdf, target, right=True).clamp_(max=chunks.shape[1] - 1)
    remainder = target - (chunk_cdf - chunk_weights).gather(1, chunk_index)
    token_cdf = chunks.gather(1, chunk_index[..., None].expand(-1, 1, _CDF_CHUNK_SIZE))[:, 0].double().cumsum(-1)
    # The two levels round differently. Outside [0, total) the search would return a token of weight 0.
    remainder = torch.minimum(remainder.clamp_(min=0), token_cdf[:, -1:] * (1 - 1e-12))
    offset = torch.searchsorted(token_cdf, remainder, right=True)
    return offset.add_(chunk_index, alpha=_CDF_CHUNK_SIZE).clamp_(max=vocabulary_size - 1)
