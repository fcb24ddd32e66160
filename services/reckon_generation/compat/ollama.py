"""Ollama's metadata, and detection of the prompts that it truncates without an error."""

import re
from contextlib import suppress
from typing import Any

from reckon.errors import ContextLengthError, ReckonError
from reckon_runtime.model_server import ModelServer

_SYSTEM_FINGERPRINT = "fp_ollama"
# Ollama's own defaults. Its OpenAI-compatible route replaces these and the model's with 1.0.
_DEFAULT_SAMPLING = {"temperature": 0.8, "top_p": 0.9}
_SAMPLING_PARAMETER = re.compile(r"^(temperature|top_p) +([\d.]+)$", re.MULTILINE)
# No tokenizer in common use spends less than a token on each of these.
_WORD = re.compile(r"[\u3040-\u9fff\uac00-\ud7af]{1,4}|\w+")
# Allows for tokenizers whose tokens span several words.
_MIN_TOKENS_PER_WORD = 0.8
# A prompt with fewer words fits in the smallest default context, 2,048 tokens.
_MIN_OVERFLOWING_WORDS = 1_000
# A gateway may estimate its counts from the length, so only a higher ratio shows truncation there.
_MAX_ESTIMATED_CHARACTERS_PER_TOKEN = 5
# Assumed where /api/ps does not give the context length.
_MIN_CONTEXT = 512
_TEMPLATE_TOKENS_PER_TURN = 16


def is_listed_by_ollama(name: str, owner: str) -> bool:
    """Return whether a /v1/models entry has Ollama's form: `owner` is the namespace of a tagged name."""
    return owner == "library" or (":" in name and f"{owner}/" in name and bool(owner))


def parse_default_sampling(parameters: str) -> dict[str, float]:
    """Return a model's temperature and top_p from the `parameters` text of /api/show."""
    return _DEFAULT_SAMPLING | {name: float(value) for name, value in _SAMPLING_PARAMETER.findall(parameters)}


async def fetch_model_entry(server: ModelServer, path: str, name: str) -> dict[str, Any]:
    """Return the model's entry in /api/ps or /api/tags, or nothing where the server has neither."""
    with suppress(ReckonError), server.faults():
        for entry in (await server.fetch_metadata(path))["models"]:
            if entry["name"] in (name, f"{name}:latest"):
                return dict(entry)
    return {}


class TruncationCheck:
    """Checks one call. Ollama drops the earliest turns, cuts a long turn, and shifts the context while it generates."""

    def __init__(self, server: ModelServer, body: dict[str, Any], server_kind: str) -> None:
        self._server = server
        self._body = body
        self._is_ollama = server_kind == "ollama"
        # Every other known server rejects a prompt that is too long, but an unknown one may be a gateway to Ollama.
        self._may_truncate = self._is_ollama or server_kind == "unknown"
        self._context_length: int | None = None

    async def check_progress(self, events: list[dict[str, Any]], token_count: int) -> None:
        """Raise if the `token_count` tokens that are in use after `events` exceed the context."""
        self._is_ollama |= events[0].get("system_fingerprint") == _SYSTEM_FINGERPRINT
        if self._is_ollama and self._context_length is None:  # /api/ps lists the model only once it is loaded
            entry = await fetch_model_entry(self._server, "/api/ps", self._body["model"])
            self._context_length = int(entry.get("context_length") or 0)
        self._check_context_length(token_count)

    async def check_usage(self, prompt_tokens: int, completion_tokens: int) -> None:
        """Raise if the server's final counts show that the model did not see the whole prompt throughout."""
        if not (self._may_truncate or self._is_ollama):
            return
        self._check_context_length(prompt_tokens + completion_tokens)
        if self._is_count_too_low(prompt_tokens) or await self._is_first_turn_dropped(prompt_tokens):
            raise self._build_error(f"it read only {prompt_tokens:,} tokens of a prompt that exceeds its context")

    def _check_context_length(self, token_count: int) -> None:
        if self._context_length and token_count > self._context_length:
            raise self._build_error(f"the prompt and reply exceed its context of {self._context_length:,} tokens")

    def _is_count_too_low(self, prompt_tokens: int) -> bool:
        """Compare with a lower bound. This needs no Ollama route, so it also works through a gateway."""
        contents = [turn["content"] for turn in self._body["messages"]]
        if prompt_tokens * (1 if self._is_ollama else _MAX_ESTIMATED_CHARACTERS_PER_TOKEN) >= sum(map(len, contents)):
            return False
        word_counts = [sum(1 for _ in _WORD.finditer(content)) for content in contents]
        # Truncation keeps the last turn or fills the context. Another server with a lower count omits cached tokens.
        is_plausible = prompt_tokens >= min(word_counts[-1], _MIN_OVERFLOWING_WORDS) * _MIN_TOKENS_PER_WORD
        if self._is_ollama:
            can_overflow = sum(len(content.encode()) for content in contents) > (self._context_length or _MIN_CONTEXT)
        else:
            can_overflow = sum(word_counts) >= _MIN_OVERFLOWING_WORDS and is_plausible
        return can_overflow and prompt_tokens < sum(word_counts) * _MIN_TOKENS_PER_WORD

    async def _is_first_turn_dropped(self, prompt_tokens: int) -> bool:
        """Have Ollama render the prompt, since the count cannot show the loss of a short question."""
        turns = [turn["content"] for turn in self._body["messages"] if turn["role"] != "system"]
        max_dropped_tokens = sum(len(turn.encode()) + _TEMPLATE_TOKENS_PER_TURN for turn in turns[:-1])
        if not self._context_length or prompt_tokens + max_dropped_tokens <= self._context_length:
            return False
        body = self._body | {"_debug_render_only": True, "stream": False, "max_tokens": 1}
        with suppress(ReckonError), self._server.faults():
            rendered = (await self._server.fetch("/v1/chat/completions", body))["_debug_info"]["rendered_template"]
            return turns[0].strip() not in rendered
        return False

    def _build_error(self, cause: str) -> ContextLengthError:
        return ContextLengthError(
            f"the model server at {self._server.url} dropped part of the prompt: {cause}; "
            "set OLLAMA_CONTEXT_LENGTH (or its equivalent) higher on that server"
        )
