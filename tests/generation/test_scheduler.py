"""The embedded engine's scheduler: host syncs, speculation, fairness between requests, and in-place weight updates."""

import asyncio
from contextlib import aclosing

import pytest
import torch
from tests.support.generation import sample
from tests.support.reference import assert_matches
from tests.support.tiny import save_tiny_model
from tests.support.torch_counters import OperatorRecorder, SyncCounter
from transformers import AutoModelForCausalLM

from reckon.errors import InvalidRequestError, NotFoundError, UnavailableError
from reckon_generation.embedded import loading
from reckon_generation.embedded.scheduler import Scheduler
from reckon_methods.fair_share import current_request_id
from reckon_methods.generation import GenerationRequest
from reckon_runtime.settings import Settings

NEVER_ENDS = {"choices": tuple("123"), "picks": 256, "temperature": 1}


async def test_a_decode_step_has_one_sync_and_the_same_operations_at_any_batch_size(embedded, tmp_path, monkeypatch):
    engine = await embedded(save_tiny_model(tmp_path), max_batch=256)
    counts, run_step = {}, Scheduler._run_step

    def run_counted_step(scheduler):
        batch_size = len(scheduler._running) if not scheduler._arrivals and not scheduler._waiting else 0
        with SyncCounter() as syncs, OperatorRecorder() as recorder:
            run_step(scheduler)
        counts.setdefault(batch_size, (syncs.count, recorder.count_operators().total()))

    monkeypatch.setattr(Scheduler, "_run_step", run_counted_step)
    for stream_count in (16, 256):
        fields = NEVER_ENDS | {"top_k": 2, "top_p": 0.9, "logprobs": True, "max_tokens": 6}
        await asyncio.gather(*(sample(engine, prompt_token_ids=(index,), **fields) for index in range(stream_count)))
    assert counts[16] == counts[256]
    assert counts[256][0] == 1


@pytest.mark.parametrize("fields", [{"temperature": 0.3, "top_k": 2}, NEVER_ENDS, {"temperature": 0.3, "top_p": 0.1}])
async def test_speculation_saves_steps_and_changes_no_token(embedded, tmp_path, fields, monkeypatch):
    engine = await embedded(save_tiny_model(tmp_path, vocab_size=258, initializer_range=0.02, tie_word_embeddings=True))
    runner, batches = engine._loaded.runner, []
    execute_model = runner.execute_model
    monkeypatch.setattr(
        runner, "execute_model", lambda batch, slot: batches.append(batch) or execute_model(batch, slot)
    )
    speculated = await sample(engine, seed=1, max_tokens=80, **fields)
    assert len(batches) < len(speculated.token_ids)
    runner.supports_speculation = False
    assert (await sample(engine, seed=1, max_tokens=80, **fields)).token_ids == speculated.token_ids


async def test_a_light_request_preempts_a_heavy_one_that_fills_the_cache(embedded, tmp_path):
    engine = await embedded(save_tiny_model(tmp_path, num_hidden_layers=16), kv_cache_mb=1)  # four blocks
    current_request_id.set("heavy")
    requests = [GenerationRequest(60, prompt_token_ids=(index,), seed=index, **NEVER_ENDS) for index in range(12)]
    async with aclosing(engine.generate(requests[0])) as first:
        await anext(first)
        heavy = [asyncio.create_task(collect_token_ids(engine, request)) for request in requests[1:]]
        await anext(first)
        current_request_id.set("light")
        await sample(engine, prompt_token_ids=(99,) * 70, max_tokens=2, **NEVER_ENDS)
        assert sum(task.done() for task in heavy) <= 3  # in arrival order, at least 9 would have finished
    results = await asyncio.gather(*heavy)
    assert [len(token_ids) for token_ids in results] == [60] * 11
    assert results[2] == await collect_token_ids(engine, requests[3])


async def collect_token_ids(engine, request):
    return [token_id async for chunk in engine.generate(request) for token_id in chunk.token_ids]


async def test_update_weights_replaces_the_model_and_its_prefix_cache(embedded, tmp_path):
    directory = save_tiny_model(tmp_path / "model")
    model, engine = AutoModelForCausalLM.from_pretrained(directory), await embedded(directory, artifacts=tmp_path)
    prompt, fingerprints = tuple(range(100)), set()
    for name in ("first", "second", "second"):
        weight = model.get_parameter("model.layers.0.self_attn.k_proj.weight")
        weight.data += 0.1 * torch.randn_like(weight)
        await engine.update_weights(name, iter([("model.layers.0.self_attn.k_proj.weight", weight.double())]))
        assert_matches(model, prompt, await sample(engine, prompt_token_ids=prompt, adapter=name, logprobs=True))
        fingerprints.add((await engine.describe("", name)).fingerprint)
    assert len(fingerprints) == 3
    with pytest.raises(NotFoundError):
        await sample(engine, adapter="first")
    with pytest.raises(InvalidRequestError, match="has replaced"):
        await sample(engine)
    await engine.update_weights("broken", [("lm_head.weight", torch.full_like(model.lm_head.weight, torch.nan))])
    with pytest.raises(UnavailableError, match="not finite"):
        await sample(engine, adapter="broken", temperature=1)


@pytest.mark.parametrize(
    ("settings", "expected_mb"), [({}, 8000), ({"swap_weights": True}, 3000), ({"kv_cache_mb": 11_000}, 11_000)]
)
def test_the_gpu_cache_is_sized_from_free_memory(settings, expected_mb, monkeypatch):
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (12_000 * 2**20, 80_000 * 2**20))
    assert loading._get_cache_bytes(Settings(**settings), torch.device("cuda")) == expected_mb * 2**20


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")
@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 5e-3), ("auto", 0.3)])
async def test_cuda_matches_the_plain_forward_pass(embedded, tmp_path, precision, tolerance):
    directory = save_tiny_model(tmp_path)
    model = AutoModelForCausalLM.from_pretrained(directory)
    engine = await embedded(directory, device="cuda", precision=precision)
    prompts = [tuple(range(5)), tuple(range(20, 150))]
    results = await asyncio.gather(*(sample(engine, prompt_token_ids=prompt, logprobs=True) for prompt in prompts))
    for prompt, result in zip(prompts, results, strict=True):
        assert_matches(model, prompt, result, tolerance=tolerance)
