"""Fits the verifier's weights: a conditional logit, pulled towards the prior."""

from collections.abc import Sequence

import torch

from reckon_methods.navigation.verifier import PRIOR, evidence
from reckon_trainer.navigator.replay import Replayed


def fit_verifier(pools: Sequence[Replayed], questions: int) -> dict[str, float]:
    """`pools` are many subsets of the attempts at that many questions. Each weight's prior has a variance of 1."""
    cases = [(evidence(each.pool.signals), _right_row(each)) for each in pools if each.pool.answers]
    if not cases:
        return dict(PRIOR)
    most = max(len(rows) for rows, _ in cases)
    table = torch.tensor(
        [[[row.get(name, 0.0) for name in PRIOR] for row in (rows + [{}] * most)[:most]] for rows, _ in cases]
    )
    padding = torch.arange(most) >= torch.tensor([len(rows) for rows, _ in cases])[:, None]
    right = torch.tensor([index for _, index in cases])
    prior = torch.tensor(list(PRIOR.values()))
    weights = prior.clone().requires_grad_()
    optimiser = torch.optim.LBFGS([weights], max_iter=100, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        misfit = torch.nn.functional.cross_entropy((table @ weights).masked_fill(padding, -torch.inf), right)
        total = misfit + (weights - prior).square().sum() / 2 / questions
        total.backward()
        return total

    optimiser.step(loss)
    return dict(zip(PRIOR, weights.tolist(), strict=True))


def _right_row(replayed: Replayed) -> int:
    marks = [first.attempt in replayed.correct_attempts for first, *_ in replayed.pool.answers]
    return [*marks, True].index(True)
