"""One model of a vLLM server over HTTP, with token ids in and out."""

import re
from array import array
from collections.abc import AsyncGenerator
from contextlib import AsyncExitStack, aclosing
from dataclasses import replace
from pathlib import Path
from typing import Any

from reckon.errors import InvalidRequestError, NotFoundError, UnavailableError, UnsupportedError
from reckon_generation.adapters import Adapter
from reckon_generation.catalogue import Catalogue
from reckon_generation.compat.metadata import Listing
from reckon_generation.vllm_prompter import ServerPrompter
from reckon_generation.vllm_weights import Checkpoints, Loras, label
from reckon_methods.answers.thinking import THINKING_FORMATS
from reckon_methods.generation import Chunk, GenerationRequest, Message, ModelInfo, StopReason, Usage
from reckon_methods.storage import fingerprint
from reckon_runtime.model_server import ModelServer

_LOADS = 3  # behind a load balancer, a load and its request can reach different servers
_PROBE = GenerationRequest(max_tokens=16, messages=(Message("user", "Count."),), stop=("three",))
_THINKING_PROBE_TOKENS = 4


class VllmEngine:
    def __init__(
        self,
        server: ModelServer,
        catalogue: Catalogue,
        listing: Listing,
        artifacts: Path,
        loras: Loras,
        checkpoints: Checkpoints | None,
    ) -> None:
        self._server = server
        self._catalogue = catalogue
        self._listing = listing
        self._artifacts = artifacts
        self._loras = loras
        self._checkpoints = checkpoints
        self._prompter = ServerPrompter(server, listing.name)

    async def needs_chat_protocol(self) -> bool:
        """Return whether the model's replies have a structure, such as gpt-oss's channels, that only vLLM parses."""
        return (await self._prompter.template()).needs_chat_protocol

    async def probe(self) -> None:
        """Check that the server supports this engine, and find out whether the model opens thinking by itself."""
        template = await self._prompter.template()
        if not (template.has_thinking_switch or template.skip_thinking_suffix):
            chunks = [chunk async for chunk in self.generate(replace(_PROBE, max_tokens=_THINKING_PROBE_TOKENS))]
            text = await self._prompter.decode([token_id for chunk in chunks for token_id in chunk.token_ids])
            if marker := next(filter(text.lstrip().startswith, THINKING_FORMATS), None):
                await self._prompter.record_thinking(marker)
        await self._check_features()

    async def _check_features(self) -> None:
        """vLLM ignores fields that it does not know, so one small request shows which of ours it honours."""
        # With a reasoning parser, choices bind only after the thinking.
        request = replace(_PROBE, choices=("seven, three, nine",), logprobs=True, skip_thinking=True)
        chunks = [chunk async for chunk in self.generate(request)]
        text = "".join(chunk.text for chunk in chunks)
        features = {
            "return_token_ids": any(chunk.token_ids for chunk in chunks),
            "logprobs": any(chunk.logprobs for chunk in chunks),
            "structured_outputs": text.startswith("seven,"),
            "include_stop_str_in_output": "three" in text and chunks[-1].stop_reason == "stop_string",
        }
        for feature, honoured in features.items():
            if not honoured:
                raise UnsupportedError(f"the server at {self._server.url} ignores vLLM's {feature}")

    async def describe(self, adapter: str) -> ModelInfo:
        listing = self._listing
        weights = await self._weights(adapter) if adapter else listing
        mark = fingerprint("vllm", self._server.url, label(weights) if isinstance(weights, Adapter) else weights.name)
        return await self._prompter.describe(listing.name, "vllm", listing.context_length, "", mark)

    async def generate(self, request: GenerationRequest) -> AsyncGenerator[Chunk]:
        listing, prompter = self._listing, self._prompter
        weights = await self._weights(request.adapter) if request.adapter else listing
        context_length = listing.context_length or 2**31
        prompt = await prompter.prompt(request, context_length)
        body = _body(request, prompt, min(request.max_tokens, context_length - len(prompt)))
        template = await prompter.template()
        if template.thinks:  # its thinking markers may be special tokens
            body |= {"skip_special_tokens": False, "spaces_between_special_tokens": False}
        sampled = array("I")
        finished = False
        async with aclosing(self._events(body, listing, weights)) as events:
            async for event in events:
                with self._server.faults():
                    if not event["choices"]:  # usage, which the ids already give
                        continue
                    choice = event["choices"][0]
                    chunk = _chunk(choice, request, prompt, len(sampled))
                sampled.extend(chunk.token_ids)
                if chunk.stop_reason == "stop_string":
                    # The text is cut at the stop string, but the last token may run past it.
                    overrun = (await prompter.decode(list(sampled))).partition(choice["stop_reason"])[2]
                    chunk = replace(chunk, text=chunk.text + overrun)
                if template.thinks:
                    chunk = await self._remove_control_tokens(chunk, template.control_tokens)
                finished = chunk.stop_reason is not None
                yield chunk
        if not finished:
            raise self._server.broke_off()

    async def _remove_control_tokens(self, chunk: Chunk, control_tokens: frozenset[str]) -> Chunk:
        text = chunk.text
        if chunk.stop_reason == "end" and text and chunk.token_ids:
            text = text.removesuffix(await self._prompter.decode_token(chunk.token_ids[-1]))
        for token in control_tokens:
            text = text.replace(token, "")
        return chunk if text == chunk.text else replace(chunk, text=text)

    async def _weights(self, adapter: str) -> Adapter | Listing:
        """What the operator gave vLLM comes before the artifact folder."""
        if adapter in self._catalogue.listings:
            return self._catalogue.listings[adapter]
        try:
            return Adapter.find(self._artifacts, adapter, swap_weights=bool(self._checkpoints))
        except InvalidRequestError:
            return await self._catalogue.find(adapter, "adapter")

    async def _events(self, body: dict[str, Any], model: Listing, weights: Adapter | Listing) -> AsyncGenerator[Any]:
        stored = weights if isinstance(weights, Adapter) else None
        checkpoint, lora = (stored, None) if stored and stored.full else (None, stored)
        name = weights.name if isinstance(weights, Listing) else label(lora) if lora else model.name
        for _ in range(_LOADS):
            started = False
            try:
                async with AsyncExitStack() as stack:
                    if self._checkpoints:
                        await stack.enter_async_context(self._checkpoints.holding(checkpoint, model.root))
                    if lora:
                        await stack.enter_async_context(self._loras.holding(lora))
                    events = self._server.stream("/v1/completions", body | {"model": name})
                    async for read in await stack.enter_async_context(aclosing(events)):
                        started = True
                        for event in read:
                            yield event
                return
            except NotFoundError:
                if started or not lora:
                    raise
        raise UnavailableError(f"the model server at {self._server.url} keeps losing the adapter {name}")


def _body(request: GenerationRequest, prompt: list[int], max_tokens: int) -> dict[str, Any]:
    body: dict[str, Any] = {
        "prompt": prompt,
        "max_tokens": max_tokens,
        **_get_sampling_parameters(request),
        "seed": request.seed,
        "stop": request.stop,
        "include_stop_str_in_output": True,
        "return_token_ids": True,
        "stream": True,
    }
    if request.logprobs or request.alternatives:
        body["logprobs"] = request.alternatives
    if request.picks > 1:
        body["structured_outputs"] = {"regex": f"({'|'.join(map(re.escape, request.choices))}){{{request.picks}}}"}
    elif request.choices:
        body["structured_outputs"] = {"choice": request.choices}
    return body


def _get_sampling_parameters(request: GenerationRequest) -> dict[str, float]:
    """Select the parameters to send. vLLM fills each omitted one from the model's generation_config."""
    if request.default_sampling:
        return {"top_p": request.top_p} if request.top_p else {}
    return {
        "temperature": request.temperature,
        "top_p": request.top_p or 1.0,
        "top_k": request.top_k,
        "min_p": 0.0,
        "repetition_penalty": 1.0,
        "presence_penalty": 0.0,
        "frequency_penalty": 0.0,
    }


def _chunk(choice: dict[str, Any], request: GenerationRequest, prompt: list[int], before: int) -> Chunk:
    token_ids = tuple(choice.get("token_ids") or ())
    logprobs = choice.get("logprobs") or {}
    first = before == 0
    return Chunk(
        choice["text"],
        Usage(len(prompt), before + len(token_ids), calls=1),
        token_ids,
        tuple(logprobs.get("token_logprobs", ())) if request.logprobs else (),
        logprobs["top_logprobs"][0] if first and request.alternatives and token_ids else {},
        _stop_reason(choice),
        tuple(prompt) if first and request.return_prompt_token_ids else (),
    )


def _stop_reason(choice: dict[str, Any]) -> StopReason | None:
    """An aborted sample gets none, so it counts as broken off."""
    if choice.get("finish_reason") == "stop":
        return "stop_string" if isinstance(choice.get("stop_reason"), str) else "end"
    return "length" if choice.get("finish_reason") == "length" else None
