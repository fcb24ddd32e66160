"""Simulated servers: an honest resume passes whatever their noise, and other weights do not."""

from random import Random

import pytest

from reckon_methods.model_identity import PROBE_PROMPTS, ModelIdentity, ProbeSample, find_difference, has_changed


def simulate_probe(random, weights=0, flip_rate=0.0, logprob_noise=None, logprob_shift=0.0):
    """Each token is the runner-up with probability `flip_rate`, and what follows it then differs too."""

    def sample_reply(prompt):
        tokens = []
        for _ in range(12):
            tokens.append(f"{Random(f'{weights}{prompt}{tokens}{random.random() < flip_rate}').getrandbits(16):x}")
        if logprob_noise is None:
            return ProbeSample(text=" ".join(tokens))
        logprobs = [random.gauss(-1 - logprob_shift, logprob_noise) for _ in range(17)]
        top_logprobs = dict(zip("abcde", logprobs[12:], strict=True))
        return ProbeSample(text=" ".join(tokens), logprobs=logprobs[:12], top_logprobs=top_logprobs)

    return ModelIdentity(samples={prompt: [sample_reply(prompt) for _ in range(3)] for prompt in PROBE_PROMPTS})


@pytest.mark.parametrize(("flip_rate", "logprob_noise"), [(0, None), (0.01, 0.05), (0.06, None), (0.5, 1.0)])
def test_same_weights_are_accepted(flip_rate, logprob_noise):
    random = Random(0)
    for _ in range(30):
        first, second = (simulate_probe(random, 0, flip_rate, logprob_noise) for _ in range(2))
        assert find_difference(first, second) is None


@pytest.mark.parametrize(
    ("noise", "change"),
    [
        ({}, {"weights": 1}),
        ({"flip_rate": 0.001}, {"weights": 1}),
        ({"logprob_noise": 0.03}, {"logprob_shift": 0.4}),
    ],
)
def test_other_weights_are_detected(noise, change):
    random = Random(0)
    for _ in range(30):
        assert "fixed prompts" in find_difference(
            simulate_probe(random, **noise), simulate_probe(random, **noise | change)
        )


def test_a_few_steady_differences_are_tolerated():
    """As after a move to other hardware, which resolves some near-ties the other way."""
    first, other = simulate_probe(Random(0)), simulate_probe(Random(0), weights=1)
    moved = ModelIdentity(samples=first.samples | {prompt: other.samples[prompt] for prompt in PROBE_PROMPTS[:3]})
    assert find_difference(first, moved) is None


def test_metadata_counts_only_where_both_have_it():
    assert find_difference(ModelIdentity(revision="a"), ModelIdentity(revision="b"))
    assert find_difference(ModelIdentity(revision="a"), ModelIdentity()) is None


@pytest.mark.parametrize(
    ("logprobs", "top_tokens", "is_changed"),
    [
        ((-1.25, -0.45, -2.2, -0.1), "abcde", False),
        ((-2.2, -1.1, -2.2, -0.1), "abcde", True),
        ((-1.25, -0.45, -2.2, -0.1), "avwxy", True),
    ],
)
def test_steady_flip_at_a_near_tie_is_judged_by_logprobs(logprobs, top_tokens, is_changed):
    stored = ProbeSample(text="a b c d", logprobs=(-1.2, -0.5, -2.3, -1.7), top_logprobs=dict.fromkeys("abcde", -2))
    current = ProbeSample(text="a b x y", logprobs=logprobs, top_logprobs=dict.fromkeys(top_tokens, -2))
    assert has_changed([stored] * 3, [current] * 3) is is_changed
