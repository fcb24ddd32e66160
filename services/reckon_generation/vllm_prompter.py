"""Builds prompts with vLLM's own tokenizer and template, so that this process needs neither."""

from array import array
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from typing import Any

from async_lru import alru_cache

from reckon_generation.chat_template import format_empty_thinking
from reckon_generation.prompting import Prompter
from reckon_methods.generation import Message
from reckon_runtime.model_server import ModelServer

_REMEMBERED = 256
_REMEMBER_SECONDS = 30
# Longer prompts go to a smaller cache, which bounds the memory of both.
_LONG_PROMPT_CHARACTERS = 30_000
_REMEMBERED_LONG = 8


class ServerPrompter(Prompter):
    def __init__(self, server: ModelServer, model: str) -> None:
        self._server = server
        self._model = model
        # A request's calls share their messages, and asking again would put a round trip before each.
        self._chat_ids = alru_cache(_REMEMBERED, ttl=_REMEMBER_SECONDS)(self._ask_chat)
        self._text_ids = alru_cache(_REMEMBERED, ttl=_REMEMBER_SECONDS)(self._ask_text)
        self._long_chat_ids = alru_cache(_REMEMBERED_LONG, ttl=_REMEMBER_SECONDS)(self._ask_chat)
        self._long_text_ids = alru_cache(_REMEMBERED_LONG, ttl=_REMEMBER_SECONDS)(self._ask_text)
        self.decode_token = alru_cache(_REMEMBERED)(self._decode_token)

    async def encode_chat(self, messages: Sequence[Message], skip_thinking: bool) -> list[int]:
        is_long = sum(len(message.content) for message in messages) > _LONG_PROMPT_CHARACTERS
        return list(await (self._long_chat_ids if is_long else self._chat_ids)(tuple(messages), skip_thinking))

    async def encode(self, text: str) -> list[int]:
        return list(await (self._long_text_ids if len(text) > _LONG_PROMPT_CHARACTERS else self._text_ids)(text))

    async def decode(self, token_ids: Sequence[int]) -> str:
        return str(await self._ask("/detokenize", "prompt", tokens=token_ids))

    def get_telltale_markers(self) -> Iterable[str]:
        """Omit `<think>`, which non-thinking checkpoints of a family have too. The engine's probe decides for those."""
        return ("[THINK]", "<seed:think>", "<thought>", "<|channel>")

    async def record_thinking(self, marker: str) -> None:
        """Record that the model writes the opening `marker` by itself, though its template has no switch for that."""
        self._template = replace(await self.template(), thinks=True, skip_thinking_suffix=format_empty_thinking(marker))

    async def _decode_token(self, token_id: int) -> str:
        return await self.decode([token_id])

    async def _ask_chat(self, messages: tuple[Message, ...], skip_thinking: bool) -> Sequence[int]:
        options = {"chat_template_kwargs": {"enable_thinking": False}} if skip_thinking else {}
        turns = [asdict(message) for message in messages]
        return await self._tokenize(messages=turns, add_generation_prompt=True, **options)

    async def _ask_text(self, text: str) -> Sequence[int]:
        return await self._tokenize(prompt=text, add_special_tokens=False)

    async def _tokenize(self, **body: Any) -> Sequence[int]:
        with self._server.faults():
            return array("i", await self._ask("/tokenize", "tokens", **body))

    async def _ask(self, path: str, key: str, **body: Any) -> Any:
        with self._server.faults():
            return (await self._server.fetch(path, {"model": self._model, **body}))[key]
