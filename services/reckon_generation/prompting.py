"""Builds prompts for the engines that take token ids."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace

from reckon.errors import InvalidRequestError
from reckon_generation.chat_template import INSTRUCTION, ONE_TURN, THREE_TURNS, Template, analyse_template
from reckon_generation.messages import merge_turns
from reckon_methods.answers.thinking import THINKING_FORMATS, THINKING_MARKERS
from reckon_methods.generation import ContextFullError, GenerationRequest, Message, ModelInfo

_CONTROL_TOKEN = re.compile(r"<.+>|\[.+\]")


class Prompter(ABC):
    """Turns a request into the ids that the model reads."""

    _template: Template | None = None
    _supports_system_role: bool | None = None

    @abstractmethod
    async def encode_chat(self, messages: Sequence[Message], skip_thinking: bool) -> list[int]:
        """Up to where the assistant's reply begins. Raises InvalidRequestError if the template rejects the messages."""

    @abstractmethod
    async def encode(self, text: str) -> list[int]: ...

    @abstractmethod
    async def decode(self, token_ids: Sequence[int]) -> str: ...

    async def describe(
        self, name: str, engine: str, context_length: int, precision: str, fingerprint: str
    ) -> ModelInfo:
        template = await self.template()
        return ModelInfo(
            name=name,
            engine=engine,
            context_length=context_length,
            token_ids=True,
            thinks=template.thinks,
            precision=precision,
            fingerprint=fingerprint,
            starts_in_thinking=bool(template.open_marker),
            thinking_marker=template.open_marker,
        )

    def special_tokens(self) -> Iterable[str]:
        return ()

    def get_telltale_markers(self) -> Iterable[str]:
        """Return the markers that show a thinking model by being single tokens of its vocabulary."""
        return THINKING_FORMATS

    async def template(self) -> Template:
        if self._template is None:
            default_ids, skipping_ids = [await self.encode_chat(ONE_TURN, skip) for skip in (False, True)]
            prompts = await self.decode(default_ids), await self.decode(skipping_ids), await self._render(THREE_TURNS)
            template = analyse_template(*prompts)
            tokens = [(await self.decode([token_id])).strip() for token_id in {*default_ids, *skipping_ids}]
            control_tokens = frozenset(filter(_CONTROL_TOKEN.fullmatch, [*tokens, *self.special_tokens()]))
            self._template = replace(
                template,
                thinks=template.thinks or await self._has_marker_token(),
                control_tokens=control_tokens - THINKING_MARKERS,
            )
        return self._template

    async def prompt(self, request: GenerationRequest, context_length: int) -> list[int]:
        """The reply is appended as ids, outside the template, which would trim it or delete its thinking."""
        template = await self.template()
        token_ids = list(request.prompt_token_ids)
        if request.messages:
            messages = [Message(each.role, template.defuse(each.content)) for each in request.messages]
            token_ids += await self.encode_chat(await self._merge_turns(messages), request.skip_thinking)
            if request.skip_thinking and template.skip_thinking_suffix:
                token_ids += await self.encode(template.skip_thinking_suffix)
        for segment in request.reply:
            if segment.token_ids:
                token_ids += segment.token_ids
            elif segment.text:
                token_ids += await self.encode(template.defuse(segment.text))
        if not token_ids:
            raise InvalidRequestError("the prompt is empty")
        if len(token_ids) >= context_length:
            raise ContextFullError(
                f"the prompt has {len(token_ids):,} tokens, and the model's context holds {context_length:,}"
            )
        return token_ids

    async def _merge_turns(self, messages: list[Message]) -> list[Message]:
        if self._supports_system_role is None and any(message.role == "system" for message in messages):
            self._supports_system_role = INSTRUCTION in await self._render((Message("system", INSTRUCTION), *ONE_TURN))
        return merge_turns(messages, supports_system_role=bool(self._supports_system_role))

    async def _render(self, messages: Sequence[Message]) -> str:
        """Return the prompt as text, or "" if the template rejects the messages."""
        try:
            return await self.decode(await self.encode_chat(messages, False))
        except InvalidRequestError:
            return ""

    async def _has_marker_token(self) -> bool:
        for marker in self.get_telltale_markers():
            token_ids = await self.encode(marker)
            if len(token_ids) == 1 and await self.decode(token_ids) == marker:
                return True
        return False
