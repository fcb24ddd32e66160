"""What Reckon assumes of Ollama, against a real one with SmolLM2-135M-Instruct and a context of 512 tokens."""

import asyncio

import pytest
from tests.support.generation import sample
from tests.support.real_servers import run_ollama

from reckon.errors import ContextLengthError, NotFoundError
from reckon_generation.engines import open_engine
from reckon_methods.generation import Segment
from reckon_runtime.settings import Settings

pytestmark = [pytest.mark.llamacpp, pytest.mark.ollama]

QUESTION = "What is the capital of France?"


@pytest.fixture(scope="module")
def url(model_path, tmp_path_factory):
    with run_ollama(model_path, tmp_path_factory.mktemp("ollama"), context_length=512) as url:
        yield url


@pytest.fixture
async def engine(url, stack):
    return await stack.enter_async_context(open_engine(Settings(base_url=url, model="small")))


async def test_default_sampling_uses_the_modelfiles_temperature(engine):
    """That is 0 here, and Ollama would sample at 1. It also ignores `n`, so each sample has its own call."""
    greedy = await sample(engine, max_tokens=6, skip_thinking=True)
    results = await asyncio.gather(*(sample(engine, max_tokens=6, default_sampling=True) for _ in range(3)))
    assert [(result.text, result.usage) for result in results] == [(greedy.text, greedy.usage)] * 3
    assert (greedy.usage.output_tokens, greedy.usage.estimated) == (6, False)


async def test_revision_is_the_digest(engine):
    assert len(await engine.fetch_revision("")) == 12


async def test_wrong_model_name_lists_the_servers_models(url):
    async with open_engine(Settings(base_url=url, model="typo")) as engine:
        with pytest.raises(NotFoundError, match="has small:latest"):
            await sample(engine)


def make_follow_up(word_count):
    return (Segment("word " * word_count, sampled=True), Segment("Go on."))


async def test_conversation_that_just_fits_is_answered(engine):
    assert (await sample(engine, QUESTION, max_tokens=1, reply=make_follow_up(475))).usage.input_tokens > 500


@pytest.mark.parametrize(
    "fields",
    [
        {"question": "word " * 900},
        {"question": "7" * 520},
        {"question": QUESTION, "reply": make_follow_up(900)},
        {"question": QUESTION, "reply": make_follow_up(487)},
        {"question": "Continue: " + "1, 2, 3, 4, 5, 6, 7, 8, 9, " * 18, "max_tokens": 18},
    ],
    ids=["long_turn", "few_words", "turns_dropped", "only_question_dropped", "context_shift"],
)
async def test_silent_truncation_is_a_context_error(engine, fields):
    with pytest.raises(ContextLengthError, match="OLLAMA_CONTEXT_LENGTH"):
        await sample(engine, **{"max_tokens": 1} | fields)
