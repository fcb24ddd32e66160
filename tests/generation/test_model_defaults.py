"""What the embedded engine takes from the model and the device: sampling, length limit, special tokens and dtype."""

import pytest
import torch
from tests.support.generation import sample
from tests.support.tiny import byte_tokenizer, save_tiny_model
from transformers import GenerationConfig

from reckon_generation.embedded.sampler import apply_default_sampling
from reckon_methods.answers.thinking import THINKING_MARKERS
from reckon_methods.generation import NO_TOKEN_LIMIT, GenerationRequest
from reckon_runtime.devices import choose_dtype


@pytest.mark.parametrize(
    ("configured", "requested", "expected"),
    [
        ({"temperature": 0.6, "top_k": 20, "top_p": 0.95}, {"temperature": 0.8, "top_k": 5}, (0.6, 20, 0.95)),
        ({"top_p": 0.95}, {"temperature": 0.8, "top_k": 5, "top_p": 0.5}, (0.8, 5, 0.5)),
        ({}, {"temperature": 0.8}, (0.8, 0, 0)),
        ({}, {}, (1, 0, 0)),
        ({"temperature": 0.0, "top_k": 1}, {"temperature": 0.7}, (0.7, 0, 0)),
    ],
)
def test_default_sampling_prefers_generation_config_and_is_never_greedy(configured, requested, expected):
    request = GenerationRequest(1, default_sampling=True, **requested)
    resolved = apply_default_sampling(request, GenerationConfig(do_sample=True, **configured))
    assert (resolved.temperature, resolved.top_k, resolved.top_p) == expected


async def test_engine_reads_generation_config_only_for_default_sampling(embedded, tmp_path):
    directory = save_tiny_model(tmp_path)
    GenerationConfig(do_sample=True, temperature=1.5, top_k=7).save_pretrained(directory)
    engine = await embedded(directory)
    default = await sample(engine, seed=1, default_sampling=True)
    assert default.token_ids == (await sample(engine, seed=1, temperature=1.5, top_k=7)).token_ids
    assert default.token_ids != (await sample(engine, seed=1)).token_ids


async def test_thinking_markers_are_the_only_special_tokens_in_the_text(embedded, tmp_path):
    tokenizer = byte_tokenizer()
    tokenizer.add_special_tokens({"additional_special_tokens": sorted(THINKING_MARKERS)})
    directory = save_tiny_model(tmp_path, vocab_size=len(tokenizer))
    tokenizer.save_pretrained(directory)
    engine = await embedded(directory)
    for marker in THINKING_MARKERS:
        result = await sample(engine, choices=(f"a{marker}<|start|>é",))
        assert result.text == f"a{marker}é"


async def test_no_token_limit_ends_at_the_context_length(embedded, tmp_path):
    engine = await embedded(save_tiny_model(tmp_path, max_position_embeddings=100), kv_cache_mb=1)
    result = await sample(engine, prompt_token_ids=(5,) * 10, max_tokens=NO_TOKEN_LIMIT, choices=("1",), picks=256)
    assert (len(result.token_ids), result.stop_reason) == (90, "length")


@pytest.mark.parametrize(
    ("capability", "expected"),
    [((7, 0), torch.float16), ((7, 5), torch.float16), ((8, 0), torch.bfloat16), ((12, 0), torch.bfloat16)],
)
def test_auto_precision_is_bfloat16_only_where_the_gpu_has_it(capability, expected, monkeypatch):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: capability)
    assert choose_dtype("auto", torch.device("cuda")) == expected
