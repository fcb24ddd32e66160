"""One loss serves both jobs: the cold start is its likelihood term alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from reckon_trainer.thor.targets import Target
from reckon_trainer.thor.tensors import copy_to_device

_MOST_CORRECTION = 2.0


@dataclass(frozen=True)
class Objective:
    clip_low: float = 0.2
    clip_high: float = 0.28
    correct_gap: bool = True

    def loss(self, targets: Sequence[Target], logprobs: Tensor, old: Tensor) -> Tensor:
        """`logprobs` and `old` are [tokens of all targets]: under the weights now, and before this round's updates."""
        weights = [(each.nll_weight, each.policy_weight, each.advantage) for each in targets]
        lengths = torch.tensor([len(each.piece.tokens) for each in targets])
        token_weights = torch.tensor(weights, dtype=logprobs.dtype).repeat_interleave(lengths, 0)
        nll_weight, policy_weight, advantage = copy_to_device(token_weights, logprobs.device, logprobs.dtype).T
        ratio = (logprobs - old).exp()
        surrogate = torch.minimum(ratio * advantage, ratio.clamp(1 - self.clip_low, 1 + self.clip_high) * advantage)
        if self.correct_gap:
            # The tokens came from an engine that rounds differently, and may be a version behind.
            surrogate = surrogate * sampler_gap(targets, old).exp().clamp(max=_MOST_CORRECTION)
        return -torch.sum(policy_weight * surrogate + nll_weight * logprobs)


def sampler_gap(targets: Sequence[Target], old: Tensor) -> Tensor:
    """The trainer's log-probability of each token less the sampler's. Zero for tokens that were not sampled."""
    sampled = [logprob for each in targets for logprob in each.piece.logprobs]
    return old - copy_to_device(sampled, old.device, old.dtype) if sampled else torch.zeros_like(old)
