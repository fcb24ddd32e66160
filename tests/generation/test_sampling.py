"""The batched sampler and the block manager."""

import math
from collections import Counter
from random import Random

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from reckon_generation.embedded.block_manager import BlockManager
from reckon_generation.embedded.sampler import SamplingRow, read_sampled_tokens, sample_tokens
from reckon_methods.generation import GenerationRequest
from reckon_methods.tokens import shared_length

needs_cuda = [pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")]
on_each_device = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_cuda)])

TOKEN_IDS = [0, 127, 128, 299]  # in different chunks of the CDF, and in the padded one
CASES = [
    ({"temperature": 1}, None, [1, 4, 2, 3]),
    ({"temperature": 0.5}, None, [1, 16, 4, 9]),
    ({"temperature": 1, "top_k": 3}, None, [0, 4, 2, 3]),
    ({"temperature": 1, "top_k": 2**31}, None, [1, 4, 2, 3]),
    ({"temperature": 1, "top_p": 0.6}, None, [0, 4, 0, 3]),
    ({"temperature": 1, "top_p": 1}, None, [1, 4, 2, 3]),
    ({"temperature": 1, "top_k": 2, "top_p": 0.55}, None, [0, 1, 0, 0]),
    ({"temperature": 1, "top_k": 50}, {0, 128}, [1, 0, 2, 0]),
    ({}, None, [0, 1, 0, 0]),
    ({}, {0, 128}, [0, 0, 1, 0]),
]


def sample_rows(logits, rows):
    return read_sampled_tokens(sample_tokens(logits, rows), rows)


@on_each_device
def test_each_row_of_a_mixed_batch_has_its_own_distribution(device):
    logits = torch.full((300,), -torch.inf)
    logits[TOKEN_IDS] = torch.tensor([0.1, 0.4, 0.2, 0.3]).log()
    uniforms = [index / 1000 for index in range(1000)] + [1 - 2**-53]
    rows = [
        SamplingRow(GenerationRequest(1, **options), uniform, allowed_token_ids)
        for uniform in uniforms
        for options, allowed_token_ids, _ in CASES
    ]
    tokens = sample_rows(logits.to(device).expand(len(rows), -1), rows)
    for index, (*_, weights) in enumerate(CASES):
        counts = Counter(token.token_id for token in tokens[index :: len(CASES)])
        expected = {
            token_id: weight / sum(weights) for token_id, weight in zip(TOKEN_IDS, weights, strict=True) if weight
        }
        assert {token_id: count / len(uniforms) for token_id, count in counts.items()} == pytest.approx(
            expected, abs=3e-3
        )


@on_each_device
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_row_gives_the_same_token_alone_and_in_a_batch(device, dtype):
    random = Random(0)
    logits = (3 * torch.randn(60, 1000, generator=torch.Generator().manual_seed(0))).to(device, dtype)
    rows = [
        SamplingRow(GenerationRequest(1, logprobs=True, **options), random.random(), allowed_token_ids, index % 3)
        for index, (options, allowed_token_ids, _) in enumerate(CASES * 6)
    ]
    for row, row_logits, token in zip(rows, logits, sample_rows(logits, rows), strict=True):
        assert token.token_id == sample_rows(row_logits[None], [row])[0].token_id
        logprobs = row_logits.double().log_softmax(0)
        assert token.logprob == pytest.approx(float(logprobs[token.token_id]), abs=1e-4)
        expected = logprobs.topk(row.num_top_logprobs).values.tolist()
        assert [logprob for _, logprob in token.top_logprobs] == pytest.approx(expected, abs=1e-4)
        assert [float(logprobs[token_id]) for token_id, _ in token.top_logprobs] == expected


@on_each_device
@pytest.mark.parametrize("value", [torch.nan, torch.inf])
@pytest.mark.parametrize("options", [{}, {"temperature": 1}, {"temperature": 1, "top_p": 0.5, "logprobs": True}])
def test_a_row_that_is_not_finite_is_flagged_and_harms_no_other(device, value, options):
    logits = torch.tensor([[1.0, value], [-99.0, 1.0]], device=device)
    bad, good = sample_rows(logits, [SamplingRow(GenerationRequest(1, **options), 0.5)] * 2)
    assert not math.isfinite(bad.max_logit)
    assert (good.token_id, good.max_logit) == (1, 1)


@given(st.lists(st.integers(0, 1)), st.lists(st.integers(0, 1)))
def test_shared_length(first, second):
    length = shared_length(first, second)
    assert first[:length] == second[:length]
    assert length == min(len(first), len(second)) or first[length] != second[length]


class PrefixStorage:
    """Each slot holds what keys and values depend on: the weights, and every token up to its own."""

    block_size = 4

    def __init__(self, num_blocks):
        self.num_blocks = num_blocks
        self.blocks = [[None] * self.block_size for _ in range(num_blocks)]

    def copy_block(self, source, destination):
        self.blocks[destination] = list(self.blocks[source])

    def reset_block(self, block_id):
        self.blocks[block_id] = [None] * self.block_size

    def compute(self, state, token_ids):
        for position in range(len(state.token_ids), len(token_ids)):
            block_index, offset = divmod(position, self.block_size)
            self.blocks[state.block_table[block_index]][offset] = state.weights, token_ids[: position + 1]
        state.token_ids = list(token_ids)

    def assert_intact(self, state):
        slots = [slot for block_id in state.block_table for slot in self.blocks[block_id]]
        length = len(state.token_ids)
        assert slots[:length] == [(state.weights, state.token_ids[: position + 1]) for position in range(length)]


token_lists = st.lists(st.integers(0, 1), min_size=1, max_size=14)


@given(st.lists(st.tuples(st.sampled_from("ab"), token_lists, st.integers(0, 6), st.booleans()), max_size=40))
def test_block_manager_keeps_every_sequence_intact_under_eviction(actions):
    storage, running = PrefixStorage(6), []
    manager = BlockManager(storage)
    for weights, token_ids, num_decoded, should_free in actions:
        if state := manager.allocate(weights, token_ids):
            assert len(state.token_ids) < len(token_ids)
            storage.compute(state, token_ids)
            manager.cache_prefix(state, include_partial_block=True)
            running.append(state)
        assert running  # an idle cache admits any sequence that fits
        for _ in range(num_decoded):
            if manager.reserve(running[0], len(running[0].token_ids) + 1):
                storage.compute(running[0], [*running[0].token_ids, num_decoded % 2])
                manager.cache_prefix(running[0], include_partial_block=False)
        for state in running:
            storage.assert_intact(state)
        if should_free:
            manager.free(running.pop(0))
    for state in running:
        manager.free(state)
    assert manager.allocate("c", [0] * manager.max_sequence_length)  # no block has leaked


@given(st.lists(token_lists, max_size=20))
def test_block_manager_reuses_the_longest_prefix_to_the_token(prompts):
    storage = PrefixStorage(100)
    manager = BlockManager(storage)
    for index, token_ids in enumerate(prompts):
        state = manager.allocate(None, token_ids)
        expected = max((shared_length(earlier, token_ids[:-1]) for earlier in prompts[:index]), default=0)
        assert len(state.token_ids) == expected
        storage.compute(state, token_ids)
        manager.free(state)
