"""Loads a model, and picks the fastest precision and model runner that are right for it."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
import torch

from reckon.errors import UnsupportedError
from reckon_generation.embedded import int8
from reckon_generation.embedded.model_runner import ModelRunner, ScheduledTokens
from reckon_generation.embedded.paged_model import UnsupportedModelError
from reckon_generation.embedded.paged_runner import PagedRunner
from reckon_generation.embedded.serial_runner import SerialRunner
from reckon_methods.storage import stamp
from reckon_runtime.devices import choose_device, choose_dtype
from reckon_runtime.pretrained import first_line, model_source, read_model
from reckon_runtime.settings import DEFAULT_MODEL, Settings

logger = logging.getLogger(__name__)

_DEFAULT_CONTEXT = 8192
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")
_CHECK_TEXT = "A baker fills 12 trays with 8 rolls each, so there are 12 * 8 = 96 rolls. He sells 70, and 26 are left."
_MOST_INT8_DIVERGENCE = 0.1
_MOST_PAGED_DIVERGENCE = 0.02
_MAX_TRAINING_CPU_CACHE_BYTES = 4 * 2**30


@dataclass(frozen=True)
class LoadedModel:
    name: str
    model: Any
    tokenizer: Any
    runner: ModelRunner
    quantiser: int8.Quantiser | None
    context_length: int
    precision: str
    version: str


def load(settings: Settings) -> LoadedModel:
    """Read the model that `settings` names, and prepare it for serving."""
    name = settings.model or DEFAULT_MODEL
    device = choose_device(settings.device)
    quantise = settings.precision in ("auto", "int8") and device.type == "cpu" and int8.supported()
    if settings.precision == "int8" and not quantise:
        raise UnsupportedError("int8 needs a CPU with VNNI; set RECKON_PRECISION=auto")
    with torch.inference_mode():
        tokenizer, model = read_model(name, choose_dtype(settings.precision, device))
        return prepare_model(name, model.to(device), tokenizer, settings, quantise)


@torch.inference_mode()
def prepare_model(name: str, model: Any, tokenizer: Any, settings: Settings, quantise: bool = False) -> LoadedModel:
    """Quantise `model` in place, allocate its KV cache, and select its runner."""
    device, dtype = model.device, model.dtype
    config = model.config.get_text_config()
    context_length = getattr(config, "max_position_embeddings", None) or _DEFAULT_CONTEXT

    tokens = tokenizer.encode(_CHECK_TEXT)[: min(context_length, 24)]
    expected = model(input_ids=torch.tensor([tokens], device=device)).logits[0]
    quantiser = int8.Quantiser(model) if quantise else None
    if quantiser:
        found = model(input_ids=torch.tensor([tokens])).logits[0]
        quantiser.enabled = False
        if settings.precision == "auto" and not _divergence(expected, found) < _MOST_INT8_DIVERGENCE:
            logger.warning("int8 changes this model's predictions too much, so it runs unquantised")
            quantiser = None
    runner = _select_runner(
        model, _get_cache_bytes(settings, device), context_length * settings.max_batch, tokens, expected
    )
    precision = "int8" if quantiser else str(dtype).removeprefix("torch.")
    folder = Path(model_source(name))
    version = stamp(folder) if folder.is_dir() else str(getattr(model.config, "_commit_hash", ""))
    context_length = min(context_length, runner.cache_manager.max_sequence_length)
    return LoadedModel(name, model, tokenizer, runner, quantiser, context_length, precision, version)


def _get_cache_bytes(settings: Settings, device: torch.device) -> int:
    """Size the KV cache. With `swap_weights` the engine belongs to a training job, whose learner needs the rest."""
    if settings.kv_cache_mb:
        return settings.kv_cache_mb * 2**20
    if device.type == "cuda":
        torch.cuda.empty_cache()
        free_bytes = torch.cuda.mem_get_info(device)[0]
        return free_bytes // 4 if settings.swap_weights else free_bytes * 2 // 3
    free_bytes = psutil.virtual_memory().available  # which in a container is the host's
    if _CONTAINER_LIMIT.is_file() and (limit := _CONTAINER_LIMIT.read_text().strip()).isdecimal():
        free_bytes = min(free_bytes, int(limit) - psutil.Process().memory_info().rss)
    return min(free_bytes // 3, _MAX_TRAINING_CPU_CACHE_BYTES) if settings.swap_weights else free_bytes // 3


def _select_runner(
    model: Any, cache_bytes: int, max_cache_tokens: int, token_ids: list[int], expected: torch.Tensor
) -> ModelRunner:
    """Return the fastest runner that reproduces `expected`, the model's own logits for `token_ids`."""
    original_attention = model.config._attn_implementation
    try:
        return _verify_runner(PagedRunner(model, cache_bytes, max_cache_tokens), token_ids, expected)
    except Exception as error:  # an architecture can be unsupported in any number of ways
        logger.info("paged attention does not support this model: %s", first_line(error))
    logger.info("this model's attention cannot be batched, so its requests run one at a time")
    model.set_attn_implementation(original_attention)
    return SerialRunner(model)


def _verify_runner(runner: ModelRunner, token_ids: list[int], expected: torch.Tensor) -> ModelRunner:
    """Run a prefill and a decode step, and raise if their logits diverge from `expected`."""
    state = runner.cache_manager.allocate(None, token_ids)
    assert state is not None  # the smallest cache holds two blocks
    logits = []
    for chunk in (token_ids[:-4], token_ids[-4:]):
        logits.append(runner.execute_model([ScheduledTokens(state, chunk, len(chunk))], "").clone())
        state.token_ids += chunk
    state.token_ids.clear()
    runner.cache_manager.free(state)
    if not (divergence := _divergence(expected, torch.cat(logits))) < _MOST_PAGED_DIVERGENCE:
        raise UnsupportedModelError(f"its logits diverge from the model's own, with KL={divergence:.3g}")
    return runner


def _divergence(expected: torch.Tensor, found: torch.Tensor) -> float:
    """Mean Kullback-Leibler divergence. The first token is an attention sink, and its prediction is noise."""
    expected, found = expected[1:].float().log_softmax(-1), found[1:].float().log_softmax(-1)
    return float((expected.exp() * (expected - found)).sum(-1).mean())
