"""Properties of the budget, the transcript and the stopping rule."""

import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import beta

from reckon_methods.generation import Segment, Usage
from reckon_methods.meter import Meter
from reckon_methods.sampling.best_of import split_steps
from reckon_methods.sampling.tally import chance_of_lead
from reckon_methods.transcript import before, merged, text_of, without_last

TRANSCRIPTS = st.lists(st.text("ab \n", max_size=4)).map(
    lambda texts: tuple(Segment(text, (index,), sampled=True) for index, text in enumerate(texts))
)


def ids(transcript):
    return [token for segment in transcript for token in segment.token_ids]


@given(st.integers(1, 100), st.lists(st.tuples(st.integers(1, 40), st.integers(0, 40), st.integers(0, 3))))
def test_concurrent_calls_never_pass_the_budget_and_waste_none_of_it(budget, calls):
    async def run():
        meter = Meter(budget)

        async def call(limit, length, pauses):
            async with meter.allow(limit) as allowance:
                for _ in range(pauses):
                    await asyncio.sleep(0)
                allowance.usage = Usage(output_tokens=min(length, allowance.tokens))

        await asyncio.gather(*(call(*each) for each in calls))
        return meter.usage.output_tokens

    assert asyncio.run(run()) == min(budget, sum(min(limit, length) for limit, length, _ in calls))


@given(TRANSCRIPTS, st.integers(0, 40))
def test_a_cut_keeps_a_prefix_of_the_text_and_of_the_ids(transcript, size):
    assert text_of(before(transcript, size)) == text_of(transcript)[:size]
    for cut in (before(transcript, size), without_last(transcript, size)):
        assert ids(cut) == ids(transcript)[: len(ids(cut))]
        assert (text_of(merged(cut)), ids(merged(cut))) == (text_of(cut), ids(cut))
    assert len(ids(without_last(transcript, size))) <= max(len(transcript) - size, 0)


@given(st.integers(0, 128), st.integers(0, 128))
def test_the_stopping_rule_is_the_beta_tail(lead, second):
    assert chance_of_lead(lead, second) == pytest.approx(beta.sf(0.5, lead + 1, second + 1))


@given(st.text("ab \n", max_size=400))
def test_steps_lose_no_words(text):
    steps = split_steps(text)
    assert " ".join(steps).split() == text.split()
    assert len(steps) <= 32
    assert all(step.strip() for step in steps)
