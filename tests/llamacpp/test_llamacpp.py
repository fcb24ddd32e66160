"""What Reckon assumes of llama.cpp's server, against a real one with SmolLM2-135M-Instruct."""

import asyncio
import re

import pytest
from tests.support.generation import sample
from tests.support.real_servers import fetch_text, find_free_port, run_llamacpp

from reckon import AsyncClient
from reckon.errors import UnavailableError
from reckon_generation.engines import check_readiness, open_engine
from reckon_methods.answers.thinking import is_thinking
from reckon_methods.generation import NO_TOKEN_LIMIT, ContextFullError, GenerationRequest, Message, Segment
from reckon_runtime.settings import Settings

pytestmark = pytest.mark.llamacpp

QUESTION = "What is the capital of France?"
# Like Qwen3.5's, it opens thinking, deletes that of earlier turns, and takes one leading system turn.
THINKING_TEMPLATE = """
{%- for message in messages -%}
  {%- if message.role == 'system' and not loop.first %}{{ raise_exception('One system turn only') }}{% endif -%}
  {{ '<|im_start|>' + message.role + '\\n' }}
  {%- if message.reasoning_content and loop.last %}{{ '<think>\\n' + message.reasoning_content + '\\n</think>\\n\\n' }}
  {%- endif -%}
  {{ message.content.split('</think>')[-1] + '<|im_end|>\\n' }}
{%- endfor -%}
{%- if add_generation_prompt -%}
  {{ '<|im_start|>assistant\\n<think>\\n' }}
  {%- if enable_thinking is defined and not enable_thinking %}{{ '\\n</think>\\n\\n' }}{% endif -%}
{%- endif -%}
"""


@pytest.fixture(scope="module")
def url(model_path):
    with run_llamacpp(model_path) as url:
        yield url


@pytest.fixture(scope="module")
def thinking_url(model_path):
    with run_llamacpp(model_path, "--jinja", "--chat-template", THINKING_TEMPLATE) as url:
        yield url


@pytest.fixture
async def engine(url, stack):
    return await stack.enter_async_context(open_engine(Settings(base_url=url)))


def count_generated_tokens(url):
    metrics = fetch_text(url.removesuffix("/v1") + "/metrics")
    return int(re.search(r"^llamacpp:tokens_predicted_total (\d+)", metrics, re.MULTILINE)[1])


async def test_metadata(engine):
    info = await engine.describe("")
    assert (info.name, info.engine, info.context_length, info.thinks) == ("small.gguf", "chat", 512, False)
    assert "n_params=134515008" in await engine.fetch_revision("")


async def test_usage_equals_the_servers_and_includes_cached_tokens(engine, url):
    tokens_before = count_generated_tokens(url)
    first, second = [await sample(engine, QUESTION, max_tokens=NO_TOKEN_LIMIT) for _ in range(2)]
    assert (first.text, first.stop_reason) == ("The capital of France is Paris.", "end")
    assert (second.usage, second.usage.estimated) == (first.usage, False)
    assert count_generated_tokens(url) - tokens_before == 2 * first.usage.output_tokens


@pytest.mark.parametrize(("sample_count", "prompt_count"), [(3, 1), (5, 5)], ids=["with_n", "more_than_slots"])
async def test_usage_of_concurrent_samples_is_summed(engine, url, sample_count, prompt_count):
    prompt_tokens = (await sample(engine, max_tokens=1)).usage.input_tokens
    tokens_before = count_generated_tokens(url)
    results = await asyncio.gather(*(sample(engine, max_tokens=5, default_sampling=True) for _ in range(sample_count)))
    assert sum(result.usage.output_tokens for result in results) == count_generated_tokens(url) - tokens_before
    assert sum(result.usage.input_tokens for result in results) == prompt_tokens * prompt_count


async def test_limit_stop_string_and_logprobs(engine):
    truncated = await sample(engine, QUESTION, max_tokens=3, logprobs=True, alternatives=4)
    assert (truncated.text, truncated.stop_reason, len(truncated.logprobs)) == ("The capital of", "length", 3)
    assert max(truncated.alternatives, key=truncated.alternatives.get) == "The"
    stopped = await sample(engine, QUESTION, stop=(" France",))
    assert (stopped.text, stopped.stop_reason) == ("The capital of", "end_or_stop_string")


async def test_long_prompt_is_a_context_error(engine):
    with pytest.raises(ContextFullError, match="512 tokens"):
        await sample(engine, "word " * 600)


async def test_unlisted_model_name_is_trusted(url):
    async with open_engine(Settings(base_url=url, model="alias")) as engine:
        assert (await engine.describe("")).context_length == 512
        assert (await sample(engine, QUESTION)).text.endswith("Paris.")


async def test_strategies_keep_to_the_budget(url, serve):
    async with AsyncClient(await serve("reasoner", "generation", "sandbox", "navigator", base_url=url)) as client:
        for strategy in ("direct", "cot", "tools", "vote"):
            solution = await client.solve("6 * 7?", strategy=strategy, max_tokens=8)
            assert 0 < solution.usage.output_tokens <= 8
            assert not solution.usage.estimated


async def test_truncated_thinking_reaches_the_follow_up(thinking_url):
    async with open_engine(Settings(base_url=thinking_url)) as engine:
        assert (await engine.describe("")).thinks
        assert is_thinking((await sample(engine, QUESTION, max_tokens=3)).text)
        thinking = Segment("<think>\n" + "word " * 50 + "\n</think>\n\nSo", sampled=True)
        plain = await sample(engine, QUESTION, max_tokens=3, skip_thinking=True)
        forced = await sample(engine, QUESTION, max_tokens=3, skip_thinking=True, reply=(thinking, Segment("Answer.")))
    assert not is_thinking(forced.text)
    assert forced.usage.input_tokens > plain.usage.input_tokens + 50


async def test_several_system_turns_fit_a_template_that_takes_one(thinking_url):
    messages = (Message("system", "Be brief."), Message("user", QUESTION), Message("system", "Be kind."))
    async with open_engine(Settings(base_url=thinking_url)) as engine:
        chunks = [chunk async for chunk in engine.generate(GenerationRequest(1, messages))]
    assert chunks[-1].usage.output_tokens == 1


async def test_engine_waits_for_the_server_and_follows_its_restart(model_path, stack):
    port = find_free_port()
    with run_llamacpp(model_path, "--ctx-size", "256", "--parallel", "1", port=port, wait=False) as url:
        async with asyncio.timeout(300):
            engine = await stack.enter_async_context(open_engine(Settings(base_url=url), wait_for_server=True))
        with pytest.raises(ContextFullError):
            await sample(engine, "word " * 260, max_tokens=1)
    with pytest.raises(UnavailableError):
        await check_readiness(engine)
    with run_llamacpp(model_path, "--alias", "renamed", port=port):
        await check_readiness(engine)
        info = await engine.describe("")
        assert (info.name, info.context_length) == ("renamed", 512)
        assert (await sample(engine, "word " * 260, max_tokens=1)).usage.input_tokens > 260
