"""Decides whether a model server still has the same weights, from its metadata and its replies to fixed prompts.

Greedy output is not reproducible: batching changes the last bits, and closed APIs ignore the temperature. So each
prompt is sampled several times, and a difference counts only where it clearly exceeds the noise within each probe.
"""

import math
from collections.abc import Callable, Sequence
from difflib import SequenceMatcher
from itertools import combinations, product, takewhile
from operator import eq
from statistics import fmean
from typing import Literal

from pydantic import BaseModel

# Open-ended, so that the replies depend on the weights. Stored identities are compared by these strings.
PROBE_PROMPTS = tuple(
    f"Quick check: {request}"
    for request in (
        "write the first line of a story about a lighthouse.",
        "invent a name for a new colour, and describe it.",
        "how would you begin to factor 8051?",
        "give an unusual use for a paper clip.",
        "describe recursion with a metaphor.",
        "what would a fox ask an astronomer?",
    )
)
MIN_CHANGED_PROMPTS = 4
# Mean absolute difference in nats. One rounding step of a bfloat16 logit is up to 0.125.
_LOGPROB_TOLERANCE = 0.15
_NOISE_FACTOR = 2
_MAX_TIE_LOGPROB = math.log(0.5)


class ProbeSample(BaseModel, frozen=True):
    text: str
    logprobs: tuple[float, ...] = ()
    top_logprobs: dict[str, float] = {}
    """The likeliest first tokens."""


class ModelIdentity(BaseModel, frozen=True):
    format_version: Literal[1] = 1
    revision: str = ""
    """What the server's metadata says about the weights."""
    samples: dict[str, tuple[ProbeSample, ...]] = {}
    """By prompt. A prompt that the server failed on is absent."""
    error: str = ""
    """The last such failure."""

    @property
    def is_conclusive(self) -> bool:
        """Whether enough prompts were answered to show a change."""
        return len(self.samples) >= MIN_CHANGED_PROMPTS


def find_difference(stored: ModelIdentity, current: ModelIdentity) -> str | None:
    """Describe the evidence that the weights differ, or return None if there is none."""
    if stored.revision and current.revision and stored.revision != current.revision:
        return f"the server reported {stored.revision!r}, and now reports {current.revision!r}"
    prompts = stored.samples.keys() & current.samples.keys()
    changed_count = sum(has_changed(stored.samples[prompt], current.samples[prompt]) for prompt in prompts)
    if changed_count >= MIN_CHANGED_PROMPTS:
        return f"its replies to {changed_count} of {len(prompts)} fixed prompts differ"
    return None


def has_changed(stored: Sequence[ProbeSample], current: Sequence[ProbeSample]) -> bool:
    """Tell whether two sets of replies to one prompt are further apart than the replies within each set."""

    def exceeds_noise(measure_distance: Callable[[ProbeSample, ProbeSample], float], tolerance: float) -> bool:
        repeats = (*combinations(stored, 2), *combinations(current, 2))
        noise = max((measure_distance(*pair) for pair in repeats), default=0.0)
        return min(measure_distance(*pair) for pair in product(stored, current)) > tolerance + _NOISE_FACTOR * noise

    return exceeds_noise(_measure_text_distance, 0.0) or exceeds_noise(_measure_logprob_distance, _LOGPROB_TOLERANCE)


def _measure_text_distance(first: ProbeSample, second: ProbeSample) -> float:
    return 0.0 if _may_be_near_tie(first, second) else 1 - SequenceMatcher(None, first.text, second.text).ratio()


def _may_be_near_tie(first: ProbeSample, second: ProbeSample) -> bool:
    """Tell whether rounding could have picked another token. The log-probabilities then decide, not the text."""
    shared_count = len(first.top_logprobs.keys() & second.top_logprobs.keys())
    has_same_candidates = 2 * shared_count > len(first.top_logprobs)
    has_uncertain_token = max(min(sample.logprobs, default=0.0) for sample in (first, second)) < _MAX_TIE_LOGPROB
    return has_same_candidates and has_uncertain_token and first.logprobs != second.logprobs


def _measure_logprob_distance(first: ProbeSample, second: ProbeSample) -> float:
    tokens = first.top_logprobs.keys() & second.top_logprobs.keys()
    pairs = [(first.top_logprobs[token], second.top_logprobs[token]) for token in tokens]
    # Each word is at least one token, so the shared words give a lower bound on the shared tokens.
    word_pairs = zip(first.text.split(), second.text.split(), strict=False)
    shared_count = None if first.text == second.text else len(list(takewhile(lambda pair: eq(*pair), word_pairs)))
    pairs += zip(first.logprobs[:shared_count], second.logprobs, strict=False)
    return fmean(abs(one - other) for one, other in pairs) if pairs else 0.0
