"""Builds prompts with the model's own tokenizer."""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any

from jinja2 import TemplateError

from reckon.errors import InvalidRequestError
from reckon_generation.prompting import Prompter
from reckon_methods.generation import Message

_LONG_TEXT = 20_000


class LocalPrompter(Prompter):
    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer

    async def encode_chat(self, messages: Sequence[Message], skip_thinking: bool) -> list[int]:
        if not self._tokenizer.chat_template:
            transcript = "".join(f"{message.role.title()}: {message.content}\n\n" for message in messages)
            return await self.encode(f"{self._tokenizer.bos_token or ''}{transcript}Assistant:")
        options = {"enable_thinking": False} if skip_thinking else {}
        try:
            text = self._tokenizer.apply_chat_template(
                [asdict(message) for message in messages],
                add_generation_prompt=True,
                tokenize=False,
                **options,
            )
        except TemplateError as error:
            raise InvalidRequestError(f"the model's chat template refuses these messages: {error}") from None
        return await self.encode(text)

    async def encode(self, text: str) -> list[int]:
        return await asyncio.to_thread(self._encode, text) if len(text) > _LONG_TEXT else self._encode(text)

    async def decode(self, token_ids: Sequence[int]) -> str:
        return str(self._tokenizer.decode(token_ids))

    def special_tokens(self) -> Iterable[str]:
        return [token.content for token in self._tokenizer.added_tokens_decoder.values() if token.special]

    def _encode(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False, verbose=False))
