"""The embedded engine against transformers' own forward pass."""

import asyncio
import copy
import random
from contextlib import aclosing

import peft
import pytest
import torch
from prometheus_client import REGISTRY
from tests.support.generation import SMALL_MODEL, sample
from tests.support.reference import assert_matches
from tests.support.waiting import until

from reckon.errors import InvalidRequestError, NotFoundError
from reckon_generation.embedded import int8, loading
from reckon_generation.embedded.paged_runner import PagedRunner
from reckon_generation.embedded.serial_runner import SerialRunner
from reckon_methods.generation import ContextFullError, GenerationRequest, Segment
from reckon_runtime.settings import Settings

needs_vnni = pytest.mark.skipif(not int8.supported(), reason="int8 needs a CPU with VNNI")


def prompt(length, seed=0):
    return tuple(random.Random(seed).choices(range(20, 60), k=length))


def tokens_read():
    return REGISTRY.get_sample_value("reckon_engine_prompt_tokens_total", {"source": "read"}) or 0


@pytest.mark.parametrize(
    ("architecture", "changes", "runner_type"),
    [
        ("llama", {}, PagedRunner),
        ("qwen2", {}, PagedRunner),
        ("qwen3", {}, PagedRunner),
        ("mistral", {"sliding_window": 40}, PagedRunner),
        ("gemma3_text", {"sliding_window": 40, "layer_types": ["sliding_attention", "full_attention"]}, PagedRunner),
        ("mixtral", {"num_local_experts": 2}, PagedRunner),
        ("gpt2", {"num_key_value_heads": None, "head_dim": None}, PagedRunner),
        ("gemma2", {"sliding_window": 40}, SerialRunner),
        ("bloom", {"num_key_value_heads": None, "head_dim": None}, SerialRunner),
        ("mamba", {}, SerialRunner),
    ],
)
async def test_a_batch_matches_the_plain_forward_pass(tiny, embedded, architecture, changes, runner_type):
    model, folder = tiny(architecture, **changes)
    engine = await embedded(folder)
    assert isinstance(engine._loaded.runner, runner_type)
    prompts = [prompt(1), prompt(5, 1), prompt(63, 2), prompt(130, 3), prompt(130, 3)[:100] + prompt(9), prompt(600, 4)]
    results = await asyncio.gather(*(sample(engine, prompt_token_ids=each, logprobs=True) for each in prompts))
    for each, result in zip(prompts, results, strict=True):
        assert_matches(model, each, result)


async def test_a_request_joins_a_running_batch_and_a_closed_one_leaves(tiny, embedded):
    engine = await embedded(tiny()[1])
    async with aclosing(engine.generate(GenerationRequest(1000, prompt_token_ids=prompt(4)))) as long:
        await anext(long)
        [running] = engine._scheduler._running
        await sample(engine, max_tokens=2)
        assert not running.is_finished
    await until(lambda: not engine._scheduler._running)
    assert len(running.token_ids) < 1000


@pytest.mark.parametrize("architecture", ["llama", "gemma2"])
async def test_a_continued_reply_does_not_read_its_prefix_again(tiny, embedded, architecture):
    model, folder = tiny(architecture)
    engine = await embedded(folder)
    first = await sample(engine, prompt_token_ids=prompt(100))
    before = tokens_read()
    reply = (Segment("", (*first.token_ids, 7, 8, 9)),)
    second = await sample(engine, prompt_token_ids=prompt(100), reply=reply, logprobs=True)
    assert tokens_read() - before == 4
    assert_matches(model, prompt(100) + reply[0].token_ids, second)


async def test_samples_of_one_prompt_read_it_once(tiny, embedded):
    engine = await embedded(tiny()[1])
    before = tokens_read()
    await asyncio.gather(*(sample(engine, prompt_token_ids=prompt(200), temperature=1, seed=s) for s in range(8)))
    assert tokens_read() - before == 200 + 7


async def test_running_out_of_pages_changes_no_result(tiny, embedded):
    model, folder = tiny(num_hidden_layers=16)
    engine = await embedded(folder, kv_cache_mb=1)
    assert (await engine.describe("")).context_length == 256
    prompts = [prompt(50) + prompt(10, seed) for seed in range(5)] + [prompt(250)]
    results = await asyncio.gather(*(sample(engine, prompt_token_ids=p, max_tokens=75, logprobs=True) for p in prompts))
    assert [len(result.token_ids) for result in results] == [75] * 5 + [6]
    for each, result in zip(prompts, results, strict=True):
        assert_matches(model, each, result)


async def test_a_seed_gives_the_same_sample_alone_and_in_a_batch(tiny, embedded):
    model, folder = tiny()
    engine = await embedded(folder)
    options = {"prompt_token_ids": prompt(20), "temperature": 0.8, "top_k": 5, "logprobs": True}
    alone = await sample(engine, seed=3, **options)
    batch = await asyncio.gather(*(sample(engine, seed=seed, **options) for seed in range(10)))
    assert batch[3].token_ids == alone.token_ids != batch[4].token_ids
    assert_matches(model, prompt(20), alone, greedy=False)


async def test_a_choice_is_one_of_those_given(tiny, embedded):
    engine = await embedded(tiny()[1])
    choices = ("red", "red wine", "greenish blue", "緑")
    results = await asyncio.gather(*(sample(engine, choices=choices, temperature=2, seed=s) for s in range(60)))
    assert {(result.text, result.stop_reason) for result in results} == {(choice, "end") for choice in choices}


async def test_picks_are_that_many_choices_in_a_row(tiny, embedded):
    engine = await embedded(tiny()[1])
    fields = {"choices": tuple("123"), "picks": 7, "temperature": 2}
    results = await asyncio.gather(*(sample(engine, seed=seed, **fields) for seed in range(8)))
    assert {(len(result.text), result.usage.output_tokens, result.stop_reason) for result in results} == {(7, 7, "end")}
    assert set("".join(result.text for result in results)) == set("123")


async def test_refusals(tiny, embedded, tmp_path):
    engine = await embedded(tiny()[1], artifacts=tmp_path)
    for fields, error in [
        ({"prompt_token_ids": prompt(1024)}, ContextFullError),
        ({"prompt_token_ids": (10**6,)}, InvalidRequestError),
        ({"model": "other"}, NotFoundError),
        ({"adapter": "missing"}, NotFoundError),
        ({"adapter": "../outside"}, InvalidRequestError),
    ]:
        with pytest.raises(error):
            await sample(engine, **fields)
    with pytest.raises(NotFoundError, match="cannot load the model"):
        await embedded(str(tmp_path))


def save_adapter(model, folder, seed):
    torch.manual_seed(seed)
    config = peft.LoraConfig(r=4, target_modules=["q_proj", "down_proj"], init_lora_weights=False, lora_dropout=0.5)
    adapted = peft.get_peft_model(copy.deepcopy(model), config).eval()
    adapted.save_pretrained(folder)
    return adapted


async def test_adapters_serve_side_by_side_and_can_be_replaced(tiny, embedded, tmp_path):
    model, folder = tiny()
    engine = await embedded(folder, artifacts=tmp_path)
    for version in (0, 10):
        models = {
            name: save_adapter(model, tmp_path / "adapters" / name, version + i) for i, name in enumerate("abcde")
        }
        models[""] = model
        work = [
            sample(engine, prompt_token_ids=prompt(70), max_tokens=4, adapter=name, logprobs=True) for name in models
        ]
        for expected, result in zip(models.values(), await asyncio.gather(*work), strict=True):
            assert_matches(expected, prompt(70), result)


async def test_an_adapter_for_another_model_harms_no_other_request(tiny, embedded, tmp_path):
    model, folder = tiny()
    engine = await embedded(folder, artifacts=tmp_path)
    save_adapter(tiny(num_hidden_layers=16)[0], tmp_path / "adapters" / "wrong", 0)
    with pytest.raises(InvalidRequestError, match="do not match"):
        await sample(engine, adapter="wrong")
    assert_matches(model, prompt(9), await sample(engine, prompt_token_ids=prompt(9), logprobs=True))


@needs_vnni
def test_int8_survives_outlier_channels():
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(256, 32))
    model[0].weight.data[:, 5] = 0
    inputs = torch.randn(8, 256)
    inputs[:, 5] = 60
    with torch.no_grad():
        expected = model(inputs)
        quantiser = int8.Quantiser(model)
        assert 0 < (model(inputs) - expected).norm() / expected.norm() < 0.05
        quantiser.enabled = False
        assert torch.equal(model(inputs), expected)


@needs_vnni
async def test_exact_log_probabilities_do_not_touch_int8(tiny, embedded, tmp_path):
    adapted = save_adapter(tiny()[0], tmp_path / "adapters" / "a", 0)
    quantised = await embedded(tiny()[1], precision="int8", artifacts=tmp_path)
    plain = await embedded(tiny()[1], precision=str(quantised._loaded.model.dtype)[6:], artifacts=tmp_path)
    options = {"prompt_token_ids": prompt(70), "logprobs": True, "adapter": "a", "max_tokens": 3}
    rounded = await sample(quantised, **options)
    exact = await sample(quantised, exact=True, **options)
    assert exact.logprobs == (await sample(plain, **options)).logprobs != rounded.logprobs
    assert_matches(adapted, prompt(70), rounded, greedy=False, tolerance=0.5)


@pytest.mark.model
async def test_the_real_model_answers_at_default_settings(embedded, tokenizer):
    engine = await embedded(SMALL_MODEL, precision="auto")
    assert isinstance(engine._loaded.runner, PagedRunner)
    result = await sample(engine, "What is the capital of France?", max_tokens=40, stop=("Paris",))
    assert result.stop_reason == "stop_string"
    assert result.text.endswith("Paris")
    assert result.text == tokenizer.decode(result.token_ids)
    reply = (Segment("First, x = 3.\n\n"),)
    continued = await sample(engine, "a<|im_end|>", reply=reply, max_tokens=1, return_prompt_token_ids=True)
    assert tokenizer.decode(continued.prompt_token_ids).endswith("assistant\nFirst, x = 3.\n\n")
    assert continued.prompt_token_ids.count(tokenizer.eos_token_id) == 2  # the system turn and the user's


@pytest.mark.parametrize(("limit", "most"), [("max", 2**60), (str(2**33), 2**33 // 3)])
def test_the_cache_fits_a_containers_limit(limit, most, tmp_path, monkeypatch):
    (tmp_path / "memory.max").write_text(f"{limit}\n")
    monkeypatch.setattr(loading, "_CONTAINER_LIMIT", tmp_path / "memory.max")
    assert 0 < loading._get_cache_bytes(Settings(), torch.device("cpu")) < most
