"""Each layout of tree attention against one plain causal attention for each sequence."""

from random import Random

import pytest
import torch
from tests.thor.conftest import requires_cuda

from reckon_trainer.thor import attention
from reckon_trainer.thor.attention import BlockedAttention, DenseAttention, build_tree_attention
from reckon_trainer.thor.packing import pack
from reckon_trainer.thor.targets import Piece, Target

HEAD_COUNT, KEY_HEAD_COUNT, HEAD_DIM, SCALE = 6, 2, 32, 0.2


def build_random_pack(seed, sequence_count=12):
    """Build a forest in which each sequence branches off an earlier one at a random depth, possibly zero."""
    random, sequences = Random(seed), [()]
    for _ in range(sequence_count):
        parent = random.choice(sequences)
        prefix = parent[: random.choice([len(parent), random.randint(0, len(parent))])]
        sequences.append(prefix + tuple(random.choices(range(1000), k=random.choice([2, 3, 70, 150]))))
    (packed,) = pack([Target(Piece(sequence[:1], sequence[1:]), 1) for sequence in sequences[1:]], 10**6)
    return packed


def attend_plainly(query, key, value, scale, window):
    """Attend causally, with the last query aligned to the last key."""
    key, value = (states.repeat_interleave(HEAD_COUNT // KEY_HEAD_COUNT, 1) for states in (key, value))
    distances = torch.arange(len(key) - len(query), len(key))[:, None] - torch.arange(len(key))
    scores = torch.einsum("qhd,khd->hqk", query, key) * scale
    scores = scores.masked_fill((distances < 0) | (distances >= (window or len(key))), -torch.inf)
    return torch.einsum("hqk,khd->qhd", scores.softmax(-1), value)


def attend_each_path(packed, query, key, value, window):
    output = torch.zeros_like(query)
    for leaf in set(range(len(query))) - set(packed.parents):
        path = [*packed.ancestors(leaf), leaf]
        output[path] = attend_plainly(query[path], key[path], value[path], SCALE, window)
    return output


def assert_matches_reference(layout, packed, window, device, dtype, tolerance):
    generator = torch.Generator().manual_seed(0)
    *inputs, output_gradient = (
        torch.randn(len(packed.tokens), head_count, HEAD_DIM, generator=generator).to(dtype).double()
        for head_count in (HEAD_COUNT, KEY_HEAD_COUNT, KEY_HEAD_COUNT, HEAD_COUNT)
    )
    inputs = [tensor.requires_grad_() for tensor in inputs]
    expected_output = attend_each_path(packed, *inputs, window)
    attend = layout(packed, torch.device(device))
    actual_output = attend(*(tensor.to(device, dtype) for tensor in inputs), SCALE, window).to(expected_output)
    actual, expected = (
        [output, *torch.autograd.grad(output, inputs, output_gradient)] for output in (actual_output, expected_output)
    )
    for actual_tensor, expected_tensor in zip(actual, expected, strict=True):
        assert (actual_tensor - expected_tensor).norm() < tolerance * expected_tensor.norm()


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=requires_cuda)])
@pytest.mark.parametrize("layout", [DenseAttention, BlockedAttention])
@pytest.mark.parametrize("window", [None, 40])
@pytest.mark.parametrize(("seed", "sequence_count"), [(0, 12), (1, 12), (2, 12), (5, 1)])
def test_masked_layouts_match_plain_attention(device, layout, window, seed, sequence_count):
    assert_matches_reference(layout, build_random_pack(seed, sequence_count), window, device, torch.float32, 1e-5)


@pytest.mark.parametrize(
    ("prompt_length", "completion_length", "expected_layout"), [(100, 64, BlockedAttention), (1500, 30, DenseAttention)]
)
def test_branching_pack_makes_one_attention_call_per_layer(
    learner, monkeypatch, prompt_length, completion_length, expected_layout
):
    policy, calls, kernel = learner().weights.policy, [], attention.scaled_dot_product_attention
    monkeypatch.setattr(
        attention, "scaled_dot_product_attention", lambda *args, **kwargs: calls.append(1) or kernel(*args, **kwargs)
    )
    (packed,) = pack(
        [Target(Piece((0,) * prompt_length, (token,) * completion_length), 1) for token in range(16)], 1024
    )
    policy(packed)
    assert len(calls) == len(policy.decoder_layers) == 2
    assert type(build_tree_attention(packed, torch.device("cpu"))) is expected_layout
