import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reckon_methods.concurrency import cancel
from reckon_prm.embedded.batcher import Batcher
from reckon_prm.embedded.formats import Reading
from reckon_prm.embedded.trie import Trie


@settings(deadline=None)
@given(st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=8), min_size=1, max_size=8))
def test_the_trie_has_one_row_for_each_distinct_prefix(texts):
    trie = Trie([Reading(ids, list(range(len(ids)))) for ids in texts])
    prefixes = {}
    for run, path in trie.runs(range(len(trie.tokens)), 3):
        for row in range(run.start, run.stop):
            prefixes[row] = [trie.tokens[each] for each in path[: trie.positions[row] + 1]]
    assert len(trie.tokens) == len({tuple(ids[: end + 1]) for ids in texts for end in range(len(ids))})
    for ids, rows in zip(texts, trie.scored, strict=True):
        assert [prefixes[row] for row in rows] == [ids[: end + 1] for end in range(len(ids))]


class HeldModel:
    """Scores a reading with its first id, once it is let go."""

    def __init__(self):
        self.batches = []
        self.started, self.go = threading.Event(), threading.Event()

    def score(self, readings, wanted):
        self.batches.append([reading.ids[0] for reading in readings])
        self.started.set()
        assert self.go.wait(30)
        if not wanted():
            raise RuntimeError("abandoned")
        return [(reading.ids[0],) for reading in readings]


@pytest.fixture
def model():
    return HeldModel()


@pytest.fixture
async def submit(model):
    with ThreadPoolExecutor(1) as thread:
        batcher = Batcher(model.score, thread)
        running = asyncio.create_task(batcher.run())
        yield lambda mark, length=1: asyncio.create_task(batcher.score(Reading([mark] * length, [0])))
        await cancel([running])


async def test_batches_are_filled_in_order_up_to_a_size(model, submit):
    model.go.set()
    scores = await asyncio.gather(submit(1, 4000), submit(2, 4000), submit(3, 20_000), submit(4))
    assert scores == [(1,), (2,), (3,), (4,)]
    assert model.batches == [[1, 2], [3], [4]]


async def test_a_cancelled_request_spoils_nothing_and_is_not_started(model, submit):
    running, kept = submit(1), submit(2)
    await asyncio.to_thread(model.started.wait, 30)
    queued, later = submit(3), submit(4)
    await asyncio.sleep(0)
    await cancel([running, queued])
    model.go.set()
    assert (await kept, await later) == ((2,), (4,))
    assert model.batches == [[1, 2], [4]]


async def test_work_goes_on_after_an_abandoned_batch(model, submit):
    abandoned = [submit(1), submit(2)]
    await asyncio.to_thread(model.started.wait, 30)
    await cancel(abandoned)
    model.go.set()
    assert await submit(3) == (3,)
    assert model.batches == [[1, 2], [3]]
