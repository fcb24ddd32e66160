from random import Random

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from tests.support.tiny import save_tiny_model
from transformers import AutoModelForCausalLM

from reckon.errors import ReckonError, UnsupportedError
from reckon_trainer.thor import logprobs
from reckon_trainer.thor.packing import pack
from reckon_trainer.thor.targets import Piece, Target

ids = st.lists(st.integers(0, 2), min_size=1, max_size=8).map(tuple)


def branching(count=6, seed=0):
    """Rollouts of two calls each, from two prompts with a common start, with an observation between the calls."""
    random = Random(seed)

    def text(length):
        return tuple(random.randrange(200) for _ in range(length))

    start = text(70)
    prompts, targets = [start + text(20), start + text(30)], []
    for number in range(count):
        first = Piece(prompts[number % 2], (5, 6, *text(random.randrange(1, 40))))
        second = Piece(first.context + first.tokens + text(6), text(9))
        targets += [
            Target(piece, random.random() / 99, random.random() / 99, random.gauss()) for piece in (first, second)
        ]
    return targets


def gradient(learner, targets, budget):
    learner.optimiser.zero_grad()
    learner.accumulate_gradients(pack(targets, budget), None)
    return {name: weight.grad.clone() for name, weight in learner.weights.trained.items()}


def plain_gradient(model, targets):
    if isinstance(model, str):
        model = AutoModelForCausalLM.from_pretrained(model, attn_implementation="eager")
    for each in targets:
        logits = model(torch.tensor([each.piece.context + each.piece.tokens])).logits[
            0, len(each.piece.context) - 1 : -1
        ]
        logprob = -torch.nn.functional.cross_entropy(logits, torch.tensor(each.piece.tokens), reduction="sum")
        (-(each.nll_weight + each.policy_weight * each.advantage) * logprob).backward()
    return {name: weight.grad for name, weight in model.named_parameters() if weight.requires_grad}


@given(st.lists(st.tuples(ids, ids), min_size=1, max_size=8), st.integers(0, 20))
def test_each_label_is_predicted_from_exactly_what_came_before_it(pieces, budget):
    targets = [Target(Piece(*piece), number) for number, piece in enumerate(pieces)]
    packs = pack(targets, budget)
    assert sorted(each.nll_weight for one in packs for each in one.targets) == list(range(len(pieces)))
    for one in packs:
        ends = one.subtree_ends()
        before = [
            each.piece.context + each.piece.tokens[:at] for each in one.targets for at in range(len(each.piece.tokens))
        ]
        for row, expected in zip(one.predictors, before, strict=True):
            seen = [other for other in range(row + 1) if row < ends[other]]
            assert seen == [*one.ancestors(row), row]
            assert tuple(one.tokens[other] for other in seen) == expected
            assert one.positions[row] == len(expected) - 1
        assert len(one.tokens) <= 15 + budget


def test_a_prompt_is_read_once_for_its_group():
    prompt = tuple(range(100))
    (one,) = pack([Target(Piece(prompt, (number, 1, 2)), 1) for number in range(16)], 1024)
    assert len(one.tokens) == 100 + 16 * 2


@pytest.mark.parametrize(
    ("architecture", "changes", "shares"),
    [
        ("llama", {"tie_word_embeddings": True}, True),
        ("qwen2", {}, True),
        ("qwen3", {}, True),
        ("mistral", {"sliding_window": 40}, True),
        ("lfm2", {"layer_types": ["conv", "full_attention"]}, False),
    ],
)
def test_the_gradient_is_that_of_plain_passes_however_the_batch_is_split(
    learner, tmp_path, architecture, changes, shares
):
    folder, targets = save_tiny_model(tmp_path, architecture, **changes), branching()
    expected, made = plain_gradient(folder, targets), learner(folder)
    assert made.weights.policy.shares_prefixes == shares
    for budget in (0, 60, 4096) if shares else (0,):
        torch.testing.assert_close(gradient(made, targets, budget), expected, atol=1e-5, rtol=1e-3)


def test_bounded_logits_and_recomputing_change_no_gradient(learner, monkeypatch):
    expected = gradient(learner(), branching(), 4096)
    monkeypatch.setattr(logprobs, "LOGIT_LIMITS", logprobs.LogitLimits(chunk_size=258 * 16, saved_chunks=2))
    torch.testing.assert_close(gradient(learner(recompute=True), branching(), 4096), expected, atol=1e-6, rtol=1e-4)


def test_repeated_targets_add_their_gradients(learner, model):
    targets = branching(count=2) * 3
    torch.testing.assert_close(gradient(learner(), targets, 4096), plain_gradient(model, targets), atol=1e-5, rtol=1e-3)


def test_likely_label_keeps_its_gradient_in_bfloat16():
    head = torch.nn.Linear(4, 4, bias=False, dtype=torch.bfloat16)
    head.weight.data = torch.eye(4, dtype=torch.bfloat16)
    states = torch.tensor([[9.0, 0, 0, 0]], dtype=torch.bfloat16, requires_grad=True)
    (packed,) = pack([Target(Piece((1,), (0,)), 1)], 0)
    logprobs.compute_label_logprobs(head, states, packed).sum().backward()
    expected = torch.eye(4)[:1] - states.detach().float().softmax(-1)
    torch.testing.assert_close(states.grad.float(), expected, atol=0, rtol=0.01)


def test_prompts_and_observations_get_no_logits_and_no_gradient(learner):
    made, targets = learner(), branching(count=1)
    (one,) = pack(targets, 0)
    states = []
    made.weights.policy.model.get_decoder().norm.register_forward_hook(
        lambda _, __, output: states.append(output) or output.retain_grad()
    )
    made.accumulate_gradients([one], None)
    moved = states[0].grad[0].abs().sum(-1).nonzero().flatten().tolist()
    sampled = [len(each.piece.context) + at for each in targets for at in range(len(each.piece.tokens))]
    assert moved == [position - 1 for position in sampled]
    assert len(moved) < len(one.tokens) - 90


def test_logits_stay_bounded_at_16384_tokens(learner, tmp_path):
    sizes = {"hidden_size": 16, "num_attention_heads": 1, "num_key_value_heads": 1, "num_hidden_layers": 1}
    made = learner(save_tiny_model(tmp_path, vocab_size=9000, max_position_embeddings=16_384, **sizes))
    computed, kept = [], []
    made.weights.policy.model.lm_head.register_forward_hook(lambda _, __, logits: computed.append(logits.numel()))
    with torch.autograd.graph.saved_tensors_hooks(
        lambda saved: kept.append(saved.numel()) or saved, lambda saved: saved
    ):
        made.weights.policy(pack([Target(Piece((0,), (1,) * 16_383), 1)], 0)[0])
    assert sum(computed) == 16_383 * 9000
    assert max(computed) <= logprobs.LOGIT_LIMITS.chunk_size
    assert sum(kept) < logprobs.LOGIT_LIMITS.chunk_size * 1.25


def test_later_updates_are_clipped_against_the_weights_before_the_first(learner):
    update = [Target(Piece((1, 2), (3,)), nll_weight=0, policy_weight=1, advantage=1)]
    once, twice = learner().train_step([update], 0.01), learner().train_step([update, update], 0.01)
    assert once["loss"] == pytest.approx(-1)
    assert twice["loss"] == pytest.approx(-(1 + 1.28) / 2)


def test_a_model_whose_logits_cannot_be_reproduced_is_refused(learner, tmp_path):
    with pytest.raises(UnsupportedError, match="scales or caps"):
        learner(save_tiny_model(tmp_path, "granite", logits_scaling=8.0))


def test_a_gradient_that_is_not_finite_changes_no_weight(learner):
    made = learner()
    with pytest.raises(ReckonError, match="not finite"):
        made.train_step([[Target(Piece((1,), (2,)), float("nan"))]], 0.01)
    assert all(weight.isfinite().all() for weight in made.weights.trained.values())
