"""Votes are pooled by what the grader reads in each reply."""

import pytest

from reckon_methods.answers import Grader
from reckon_methods.answers.worker import Worker
from reckon_methods.sampling.single import attempt_from
from reckon_methods.sampling.tally import Meanings


async def get_cluster_indices(replies, grader):
    meanings = Meanings(grader)
    return [await meanings.number(attempt_from(reply, cut_off=False)) for reply in replies]


@pytest.mark.parametrize(
    ("replies", "expected"),
    [
        ([r"\boxed{5 am}", r"\boxed{5 pm}", "It starts at 5 p.m."], [0, 1, 1]),
        ([r"\boxed{5}", r"\boxed{5 am}", r"\boxed{5 pm}", r"\boxed{5 \text{ PM}}"], [0, 0, 1, 1]),
        (["It takes 3 hours.", "It takes 3 minutes.", "#### 3 h"], [0, 1, 0]),
        (["She has $18.", "She has 18 cents.", r"\boxed{18 \text{ dollars}}"], [0, 1, 0]),
        ([r"\boxed{25\%}", r"\boxed{25}", r"\boxed{0.25}"], [0, 0, 1]),
        ([r"\boxed{E. coli}", r"\boxed{E. faecalis}", r"\boxed{E}"], [0, 1, 2]),
        (["Option A gives 12, too small. I pick B.", r"\boxed{B - iron}", "故选B。", r"\boxed{12}"], [0, 0, 0, 1]),
        (["Die Antwort ist 3,5.", r"\boxed{7/2}", r"\boxed{3}"], [0, 0, 1]),
        (["Working. " * 1000 + r"\boxed{2 km}" + " Done." * 1000, r"\boxed{2 cm}"], [0, 1]),
    ],
    ids=lambda value: str(value)[:40],
)
async def test_replies_are_clustered_by_meaning(grader, replies, expected):
    assert await get_cluster_indices(replies, grader) == expected


async def test_a_timeout_is_unknown_and_is_not_repeated_for_every_pair(monkeypatch):
    monkeypatch.setattr(Worker, "compare", lambda _, a, b: None if "^" in a + b else sorted(a) == sorted(b))
    towers = [rf"\boxed{{9^{{9^{{{n}}}}}}}" for n in range(20)]
    timeouts = []
    with Grader(on_timeout=lambda: timeouts.append(None)) as grader:
        indices = await get_cluster_indices([towers[0], r"\boxed{x+1}", r"\boxed{1+x}", *towers], grader)
    assert indices == [0, 1, 1, 0, *range(2, 21)]
    assert len(timeouts) <= 22
