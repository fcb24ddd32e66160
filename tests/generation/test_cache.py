import asyncio
import os
from random import Random

import pytest
from tests.cli.test_legacy_runs import STORED

from reckon.errors import UnavailableError
from reckon_generation import cache, identity
from reckon_generation.cache import CachedEngine
from reckon_generation.identity import ModelProber
from reckon_methods.generation import Chunk, GenerationRequest, Message, ModelInfo, Usage
from reckon_methods.model_identity import PROBE_PROMPTS
from reckon_methods.storage import write_atomically


class MockServerEngine:
    def __init__(self):
        self.weights, self.is_down, self.token_count = "old", False, 1
        self.prompts = []

    @property
    def probe_count(self):
        return sum(prompt in PROBE_PROMPTS for prompt in self.prompts)

    async def describe(self, model, adapter=""):
        return ModelInfo("mock", "vllm", fingerprint="0" * 32)

    async def fetch_revision(self, model):
        return ""

    async def generate(self, request):
        self.prompts.append(request.messages[0].content)
        await asyncio.sleep(0)
        if self.is_down:
            raise UnavailableError("down")
        yield Chunk(self.weights, Usage(100, 1, 1))
        random = Random(0)
        for index in range(2, self.token_count + 1):
            token_id = random.randrange(5000)
            yield Chunk(f" w{token_id:x}", Usage(100, index, 1), (token_id,))


@pytest.fixture
def engine():
    return MockServerEngine()


@pytest.fixture
def clock(monkeypatch):
    class Clock:
        now = 0.0

        def monotonic(self):
            self.now += 1e-6
            return self.now

    monkeypatch.setattr(identity, "time", Clock())
    return identity.time


@pytest.fixture
def open_cache(engine, tmp_path, clock):
    return lambda max_mb=64: CachedEngine(engine, ModelProber(engine), tmp_path, max_mb)


async def sample(cached, question="?", **fields):
    return [chunk async for chunk in cached.generate(GenerationRequest(9, (Message("user", question),), **fields))]


async def sample_text(cached):
    return (await sample(cached))[0].text


async def test_serving_without_a_cache_sends_no_probe(deploy, flavour):
    client, model = await deploy(names=("reasoner", "generation"), flavour=flavour)
    assert (await client.solve("?", strategy="cot")).answer == "42"
    assert (await client.describe()).identity == ""
    assert not model.probe_calls


async def test_other_weights_miss_in_a_running_process_and_in_a_new_one(open_cache, engine, clock):
    cached = open_cache()
    assert await sample_text(cached) == "old"
    engine.weights = "new"
    clock.now += 2
    assert await sample_text(cached) == "new"
    engine.weights = "newest"
    assert await sample_text(open_cache()) == "newest"


async def test_concurrent_hits_share_one_short_probe(open_cache, engine, clock):
    cached = open_cache()
    await sample(cached)
    assert engine.probe_count == 18
    clock.now += 2
    await sample(cached, "a miss")
    assert engine.probe_count == 18
    await asyncio.gather(*(sample(cached) for _ in range(20)))
    assert (engine.probe_count, engine.prompts.count("?")) == (21, 1)


async def test_nothing_is_replayed_while_the_weights_cannot_be_confirmed(open_cache, engine, clock):
    cached = open_cache()
    await sample(cached)
    engine.is_down = True
    clock.now += 2
    with pytest.raises(UnavailableError):
        await sample(cached)
    engine.is_down, engine.prompts = False, []
    assert (await sample_text(cached), "?" in engine.prompts) == ("old", False)


async def test_default_sampling_is_cached_by_seed_only(open_cache, engine):
    cached = open_cache()
    for seed in (1, 1, 2, None, None):
        await sample(cached, default_sampling=True, seed=seed)
    assert engine.prompts.count("?") == 4


async def test_uncompressed_entry_is_read_until_the_weights_change(open_cache, engine, tmp_path):
    entry = next(text for name, text in STORED["files"].items() if name.startswith("eval/cache/"))
    write_atomically(tmp_path / "13/13cab3e2aab725b10f3430adbe75504a.json", entry)  # the first release's key
    assert await sample(open_cache()) == cache._ENTRY.validate_json(entry).chunks
    engine.weights = "new"
    assert await sample_text(open_cache()) == "new"


async def test_entry_is_compact_and_replays_every_chunk(open_cache, engine, tmp_path):
    cached = open_cache()
    await sample(cached, "probe first")
    engine.token_count = 4000
    assert await sample(cached) == await sample(cached)
    assert engine.prompts.count("?") == 1
    assert max(file.stat().st_size for file in tmp_path.glob("*/*.gz")) < 12 * 4000


async def test_eviction_keeps_recent_entries_and_foreign_files(open_cache, engine, tmp_path):
    foreign_files = [tmp_path / name for name in ("notes.json", "ab/notes.json", f"ab/{'c' * 32}.json")]
    for file in foreign_files:
        write_atomically(file, "x" * 2**20)
        os.utime(file, (0, 0))
    cached = open_cache(max_mb=1)
    for index in range(400):
        await sample(cached, str(index))
        await sample(cached, "popular")
    assert 200 < len(list(tmp_path.glob("*/*.gz"))) <= 2**20 // 4096
    assert all(file.exists() for file in foreign_files)
    for question in ("0", "399"):
        await sample(cached, question)
    assert [engine.prompts.count(question) for question in ("0", "399", "popular")] == [2, 1, 1]
