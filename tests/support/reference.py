"""Checks the embedded engine's output against transformers' own forward pass."""

import pytest
import torch


@torch.no_grad()
def assert_matches(model, prompt_ids, result, *, greedy=True, tolerance=2e-3):
    logits = model(torch.tensor([[*prompt_ids, *result.token_ids]])).logits[0, len(prompt_ids) - 1 : -1]
    logprobs = logits.float().log_softmax(-1)
    expected = logprobs.gather(1, torch.tensor(result.token_ids)[:, None])[:, 0]
    assert result.logprobs == pytest.approx(expected.tolist(), abs=tolerance)
    if greedy:
        assert expected.tolist() == pytest.approx(logprobs.amax(1).tolist(), abs=tolerance)
