"""One model of any OpenAI-compatible server. Needs only /v1/chat/completions."""

from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing
from functools import partial
from typing import Any

from reckon.errors import InvalidRequestError, ReckonError, UnavailableError, UnsupportedError
from reckon_generation import chat_turns
from reckon_generation.catalogue import Catalogue
from reckon_generation.chat_reply import Reply
from reckon_generation.chat_sharing import SharedCalls
from reckon_generation.chat_thinking import ThinkingObserver
from reckon_generation.compat.capabilities import RequestAdapter, ServerCapabilities, is_limit_reached
from reckon_generation.compat.metadata import Listing, ModelMetadata
from reckon_generation.compat.ollama import TruncationCheck
from reckon_methods.answers.thinking import is_thinking
from reckon_methods.generation import NO_TOKEN_LIMIT, Chunk, ContextFullError, GenerationRequest, ModelInfo, Usage
from reckon_methods.storage import fingerprint
from reckon_runtime.model_server import ModelServer
from reckon_runtime.server_errors import get_server_error


class ChatEngine:
    def __init__(self, server: ModelServer, catalogue: Catalogue, listing: Listing, metadata: ModelMetadata) -> None:
        self._server = server
        self._catalogue = catalogue
        self._listing = listing
        self._default_sampling = metadata.default_sampling
        self._capabilities = ServerCapabilities()
        self._thinking = ThinkingObserver(thinks=metadata.thinks or None)
        self._shared = SharedCalls()

    async def describe(self, adapter: str) -> ModelInfo:
        return ModelInfo(
            self._listing.name,
            "chat",
            self._listing.context_length,
            thinks=bool(self._thinking.thinks),
            thinking_unknown=self._thinking.thinks is None,
            fingerprint=fingerprint("chat", self._server.url, await self._get_served_name(adapter)),
        )

    def generate(self, request: GenerationRequest) -> AsyncGenerator[Chunk]:
        if request.prompt_token_ids or request.return_prompt_token_ids:
            raise UnsupportedError("a chat-only server has no token ids; use vLLM or the embedded engine")
        if request.picks > 1:
            raise UnsupportedError("a chat-only server cannot force a row of picks; use vLLM or the embedded engine")
        return self._choose(request) if request.choices else self._sample(request)

    async def _get_served_name(self, adapter: str) -> str:
        return (await self._catalogue.find(adapter, "adapter")).name if adapter else self._listing.name

    async def _choose(self, request: GenerationRequest) -> AsyncGenerator[Chunk]:
        """The protocol cannot constrain a reply, so the choices are asked for and the reply is checked."""
        chunks = [chunk async for chunk in self._sample(request)]
        text = "".join(chunk.text for chunk in chunks)
        choice = chat_turns.chosen(text, request.choices)
        if choice is None:
            is_reasoning_hidden = not text and chunks[-1].stop_reason == "length"
            cause = "went on thinking, and gave" if is_thinking(text) or is_reasoning_hidden else "gave"
            raise UnsupportedError(f"the model {cause} none of the choices, and a chat-only server cannot force one")
        alternatives = next((chunk.alternatives for chunk in chunks if chunk.alternatives), {})
        yield Chunk(choice, chunks[-1].usage, alternatives=alternatives, stop_reason="end")

    async def _sample(self, request: GenerationRequest) -> AsyncGenerator[Chunk]:
        model = await self._get_served_name(request.adapter)
        is_random = request.default_sampling or request.temperature > 0
        # A seeded sample must come out the same whatever is drawn with it.
        is_shared = is_random and request.seed is None and self._capabilities.supports_n is not False
        if is_shared:
            is_finished = False
            async with aclosing(self._shared.sample(request, partial(self._call, request, model))) as chunks:
                async for chunk in chunks:
                    is_finished = chunk.stop_reason is not None
                    yield chunk
            if is_finished:
                return
        async with aclosing(self._call(request, model, 1, {})) as numbered:
            async for _, chunk in numbered:
                if is_shared:  # the server gives this sample alone, so it was `n` that failed
                    self._capabilities.supports_n = False
                yield chunk

    async def _call(
        self, request: GenerationRequest, model: str, count: int, left: Mapping[int, Usage]
    ) -> AsyncGenerator[tuple[int, Chunk]]:
        """Of several samples, those that the server will not give get no chunk."""
        body = self._build_body(request, model, count)
        prompt_characters = sum(len(turn["content"]) for turn in body["messages"])
        reply = Reply(request, prompt_characters, count, left, self._thinking)
        check = TruncationCheck(self._server, body, self._listing.server_kind)
        try:
            async with aclosing(self._stream_events(request, body, reply)) as reads:
                async for events in reads:
                    with self._server.faults():
                        chunks = reply.read(events)
                    await check.check_progress(events, reply.delta_count)
                    for each in chunks:
                        yield each
                    if reply.runs_to_waste():
                        break
            if not reply.is_whole():
                raise self._server.broke_off()
        except (InvalidRequestError, UnavailableError) as error:
            if count == 1 or (self._capabilities.supports_n and isinstance(error, UnavailableError)):
                raise
            if not reply.begun:
                return
            if isinstance(error.__cause__, ValueError | LookupError):  # the choices' indices are wrong
                self._capabilities.supports_n = False
            raise
        if reply.begun == count > 1:
            self._capabilities.supports_n = True
        if token_counts := reply.get_longest_sequence():
            await check.check_usage(*token_counts)
        for each in reply.endings():
            yield each

    async def _stream_events(
        self, request: GenerationRequest, body: dict[str, Any], reply: Reply
    ) -> AsyncGenerator[list[Any]]:
        adapter, has_started = RequestAdapter(self._capabilities, body), False
        while True:
            adapted = adapter.build_body()
            if not adapter.supports_system_role:
                adapted["messages"] = chat_turns.turns(request, supports_system_role=False)
            try:
                async with aclosing(self._server.stream("/v1/chat/completions", adapted)) as reads:
                    async for events in reads:
                        if not has_started:
                            has_started = True
                            adapter.commit()
                        yield events
                return
            except (ReckonError, ContextFullError) as error:
                if not (response := get_server_error(error)):
                    raise
                if is_limit_reached(response):
                    adapter.commit()
                    reply.end_at_limit()
                    return
                has_system_turn = adapted["messages"][0]["role"] == "system"
                if has_started or not adapter.adapt_to_rejection(response, has_system_turn=has_system_turn):
                    raise

    def _build_body(self, request: GenerationRequest, model: str, count: int) -> dict[str, Any]:
        optional = {
            "n": count if count > 1 else None,
            "max_tokens": None if request.max_tokens >= NO_TOKEN_LIMIT else request.max_tokens,
            "temperature": None if request.default_sampling else request.temperature,
            "top_p": request.top_p or None,
            "seed": request.seed,
            "stop": request.stop or None,
            "logprobs": request.logprobs or bool(request.alternatives) or None,
            "top_logprobs": request.alternatives or None,
            "chat_template_kwargs": {"enable_thinking": False} if request.skip_thinking else None,
            "reasoning_effort": "none" if request.skip_thinking else None,
        }
        return {
            "model": model,
            "messages": chat_turns.turns(request),
            "stream": True,
            "stream_options": {"include_usage": True},
            **(self._default_sampling if request.default_sampling else {}),
            **{name: value for name, value in optional.items() if value is not None},
        }
