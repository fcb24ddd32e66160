"""Turns targets into optimiser steps, on one device or many."""

from collections.abc import Sequence

import torch
from torch import Tensor

from reckon.errors import ReckonError
from reckon_trainer.thor.config import LearningConfig
from reckon_trainer.thor.losses import Objective, sampler_gap
from reckon_trainer.thor.packing import Pack, pack
from reckon_trainer.thor.ranks import Ranks
from reckon_trainer.thor.targets import Piece, Target, Update
from reckon_trainer.thor.tensors import gather_shards
from reckon_trainer.thor.weights import Weights

# Under FSDP every rank must run the same number of passes. A rank with fewer packs runs this, which has no loss.
_PADDING_TARGET = Target(Piece((0,), (0, 0)), nll_weight=0.0)


class Learner:
    def __init__(self, weights: Weights, config: LearningConfig, objective: Objective, ranks: Ranks) -> None:
        self.weights = weights
        self._config, self._objective, self._ranks = config, objective, ranks
        self.optimiser = torch.optim.AdamW(weights.trained.values(), weight_decay=config.weight_decay, fused=True)

    def train_step(self, updates: Sequence[Update], learning_rate: float) -> dict[str, float]:
        """Take one optimiser step for each of `updates`. Every rank passes all of them and gets the same metrics."""
        if not updates:
            return {"tokens": 0}
        microbatches = [self.split_microbatches(update) for update in updates]
        # The first update's own forward pass gives its old log-probabilities. The others need them before it.
        with torch.no_grad():
            old_logprobs = [None, *([self.weights.policy(packed) for packed in packs] for packs in microbatches[1:])]
        self.optimiser.param_groups[0]["lr"] = learning_rate
        sums, gradient_norms = torch.zeros(2, device=self._ranks.device), []
        for packs, logprobs in zip(microbatches, old_logprobs, strict=True):
            sums += self.accumulate_gradients(packs, logprobs)
            gradient_norms.append(self._step_optimiser())
        local_rows = sum(len(packed.tokens) for packs in microbatches for packed in packs)
        loss, logprob_gap, rows = self._ranks.total(torch.cat([sums, sums.new_tensor([local_rows])]))
        tokens = sum(len(target.piece.tokens) for update in updates for target in update)
        metrics = {
            "loss": loss / len(updates),
            "gradient_norm": max(gradient_norms),
            "tokens": tokens,
            "tokens_read": rows,
        }
        return metrics | {"logprob_gap": logprob_gap / tokens} if updates[0][0].piece.logprobs else metrics

    def accumulate_gradients(self, packs: Sequence[Pack], old_logprobs: Sequence[Tensor] | None) -> Tensor:
        """Add the gradients of `packs`, and return the sums of the loss and of the absolute log-probability gap."""
        sums = torch.zeros(2, device=self._ranks.device)
        for index, packed in enumerate(packs):
            logprobs = self.weights.policy(packed)
            old = old_logprobs[index] if old_logprobs else logprobs.detach()
            loss = self._objective.loss(packed.targets, logprobs, old)
            (loss * self._ranks.count).backward()  # FSDP averages over ranks
            sums += torch.stack([loss.detach(), sampler_gap(packed.targets, old).abs().sum()])
        return sums

    def split_microbatches(self, update: Update) -> list[Pack]:
        """Pack `update`, and return this rank's packs. Every rank gets the same number."""
        packs = pack(update, self._config.pack_tokens if self.weights.policy.shares_prefixes else 0)
        packs.sort(key=lambda packed: -len(packed.tokens))
        packs += pack([_PADDING_TARGET], 0) * (-len(packs) % self._ranks.count)
        return packs[self._ranks.number :: self._ranks.count]

    def _step_optimiser(self) -> float:
        parameters = self.weights.trained.values()
        norm = gather_shards(torch.nn.utils.clip_grad_norm_(parameters, self._config.gradient_clip))
        if not norm.isfinite():
            raise ReckonError("the gradient is not finite; lower the rate, or set RECKON_PRECISION=float32")
        self.optimiser.step()
        self.optimiser.zero_grad()
        return float(norm)
