"""Log-probabilities of a pack's labels, with bounded memory."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from reckon_trainer.thor.packing import Pack
from reckon_trainer.thor.tensors import copy_to_device


@dataclass(frozen=True)
class LogitLimits:
    chunk_size: int
    """The most logits that one matrix product computes."""
    saved_chunks: int
    """How many chunks are kept for the backward pass. The others are recomputed."""


LOGIT_LIMITS = LogitLimits(chunk_size=2**26, saved_chunks=1)


def compute_label_logprobs(head: Any, hidden_states: Tensor, pack: Pack) -> Tensor:
    """Return the float32 log-probability of each of `pack.labels`, given `hidden_states` of [rows, hidden_size].

    Logits are computed once for each row that predicts a label, however many targets share the row.
    """
    device, vocabulary_size = hidden_states.device, len(head.weight)
    chunk_rows = max(LOGIT_LIMITS.chunk_size // vocabulary_size, 1)
    # These shapes depend on the data, so they are computed on the host. The distinct (row, label) pairs sort by row.
    pair_keys = torch.tensor(pack.predictors) * vocabulary_size + torch.tensor(pack.labels)
    pair_keys, label_to_pair = pair_keys.unique(return_inverse=True)
    rows, pair_to_row = (pair_keys // vocabulary_size).unique_consecutive(return_inverse=True)
    chunk_offsets = torch.searchsorted(pair_to_row, torch.arange(0, len(rows) + chunk_rows, chunk_rows)).tolist()
    rows, pair_rows, pair_labels, label_to_pair = (
        copy_to_device(indices, device)
        for indices in (rows, pair_to_row % chunk_rows, pair_keys % vocabulary_size, label_to_pair)
    )
    chunks = zip(hidden_states.index_select(0, rows).split(chunk_rows), pairwise(chunk_offsets), strict=True)
    pair_logprobs = []
    for index, (states, (start, stop)) in enumerate(chunks):
        arguments = (head, states, pair_rows[start:stop], pair_labels[start:stop])
        if index < LOGIT_LIMITS.saved_chunks:
            pair_logprobs.append(_compute_chunk(*arguments))
        else:
            pair_logprobs.append(checkpoint(_compute_chunk, *arguments, use_reentrant=False, preserve_rng_state=False))
    return torch.cat(pair_logprobs).index_select(0, label_to_pair)


def _compute_chunk(head: nn.Module, states: Tensor, rows: Tensor, labels: Tensor) -> Tensor:
    logprobs: Tensor = _SelectLogprobs.apply(head(states), rows, labels)  # type: ignore[no-untyped-call]
    return logprobs


class _SelectLogprobs(torch.autograd.Function):
    """`logits.float().log_softmax(-1)[rows, labels]` for distinct pairs, saving the logits in their own dtype."""

    @staticmethod
    def forward(context: Any, logits: Tensor, rows: Tensor, labels: Tensor) -> Tensor:
        logsumexp = _compute_logsumexp(logits.detach())
        logprobs = logits[rows, labels].float() - logsumexp[rows]
        context.save_for_backward(logits, logsumexp, rows, labels, logprobs)
        return logprobs

    @staticmethod
    def backward(context: Any, *output_gradients: Tensor) -> tuple[Tensor, None, None]:
        (gradient,) = output_gradients
        logits, logsumexp, rows, labels, logprobs = context.saved_tensors
        row_scales = torch.zeros_like(logsumexp).index_add_(0, rows, -gradient)
        logit_gradients = _scale_softmax(logits.detach(), logsumexp, row_scales)
        # In bfloat16, 1 - p would cancel to zero for a likely label, so those entries are computed in float32.
        logit_gradients[rows, labels] = (gradient + row_scales[rows] * logprobs.exp()).to(logits.dtype)
        return logit_gradients, None, None


def _compute_logsumexp(logits: Tensor) -> Tensor:
    row_maxima = logits.amax(-1).float()
    return (logits - row_maxima[:, None]).exp_().sum(-1).log() + row_maxima


def _scale_softmax(logits: Tensor, logsumexp: Tensor, row_scales: Tensor) -> Tensor:
    return (logits - logsumexp[:, None]).exp_().mul_(row_scales[:, None]).to(logits.dtype)
