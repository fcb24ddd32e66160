"""A solution as a chat completion: whole, or as a stream of chunks."""

import asyncio
import time
import uuid
from collections.abc import Awaitable, Callable
from contextlib import aclosing
from functools import partial
from typing import Any

from aiohttp import web
from pydantic_core import to_json

from reckon_methods.answers import states_an_answer
from reckon_methods.concurrency import relay
from reckon_methods.steps import Attempt, Step
from reckon_reasoner.http.chat import ChatRequest
from reckon_reasoner.narration import Narrator
from reckon_reasoner.solver import Solved

Solve = Callable[[Callable[[Step], None]], Awaitable[Solved]]

# Proxies close a connection that is silent for long.
_PULSE_SECONDS = 15
_STREAM_HEADERS = {"Content-Type": "text/event-stream", "Cache-Control": "no-cache", "X-Accel-Buffering": "no"}


def json_response(document: object, status: int = 200) -> web.Response:
    return web.Response(body=to_json(document), status=status, content_type="application/json")


def event(document: object) -> bytes:
    return b"data: %b\n\n" % to_json(document)


async def whole_reply(chat: ChatRequest, strategy: str, solve: Solve) -> web.Response:
    said: list[str] = []
    narrator = Narrator(strategy, lambda text, tone: said.append(text))
    solved = await solve(lambda step: None if step.kind == "draft" else narrator.show(step))
    message = {"role": "assistant", "content": _content(solved.attempt), **_reasoning("".join(said))}
    choice = {"index": 0, "message": message, "logprobs": None, "finish_reason": _finish_reason(solved)}
    return json_response(_heading(chat, "chat.completion") | {"choices": [choice]} | _usage(solved) | _result(solved))


class Stream:
    """The headers wait for the model's first words, so that a refusal still gets its own HTTP status."""

    def __init__(self, request: web.BaseRequest) -> None:
        self._request = request
        self.response = web.StreamResponse(headers=_STREAM_HEADERS)

    async def reply(self, chat: ChatRequest, strategy: str, solve: Solve) -> web.StreamResponse:
        async with aclosing(relay(partial(_events, chat, strategy, solve), lambda each: [b"".join(each)])) as events:
            async for data in events:
                await self.write(data)
        return self.response

    async def write(self, data: bytes) -> None:
        try:
            await self.response.prepare(self._request)
            await self.response.write(data)
        except ConnectionError:  # the caller hung up during the write
            raise asyncio.CancelledError from None


async def _events(chat: ChatRequest, strategy: str, solve: Solve, send: Callable[[bytes], None]) -> None:
    heading = _heading(chat, "chat.completion.chunk")
    said: list[str] = []
    narrator = Narrator(strategy, lambda text, tone: said.append(text))
    role = {"role": "assistant"}

    def chunk(delta: dict[str, str], finish_reason: str | None = None, **more: object) -> bytes:
        choice = {"index": 0, "delta": role | delta, "finish_reason": finish_reason}
        role.clear()
        return event(heading | {"choices": [choice]} | more)

    def flush() -> None:
        if said:
            send(chunk(_reasoning("".join(said))))
            said.clear()

    def show(step: Step) -> None:
        narrator.show(step)
        if step.kind != "choice" or not role:
            flush()

    pulse = asyncio.ensure_future(_pulse(send))
    try:
        solved = await solve(show)
    finally:
        pulse.cancel()
    narrator.end()
    flush()
    # A client that has not asked for usage may take it that every chunk has a choice.
    apart = bool(chat.stream_options and chat.stream_options.include_usage)
    ending = chunk({"content": _content(solved.attempt)})
    ending += chunk({}, _finish_reason(solved), **_result(solved), **({} if apart else _usage(solved)))
    send(ending + (event(heading | {"choices": []} | _usage(solved)) if apart else b"") + b"data: [DONE]\n\n")


async def _pulse(send: Callable[[bytes], None]) -> None:
    while True:
        await asyncio.sleep(_PULSE_SECONDS)
        send(b": working\n\n")


def _heading(chat: ChatRequest, kind: str) -> dict[str, Any]:
    return {"id": f"chatcmpl-{uuid.uuid4().hex}", "object": kind, "created": int(time.time()), "model": chat.model}


def _reasoning(text: str) -> dict[str, str]:
    """Clients know the field by one name or the other."""
    return {"reasoning": text, "reasoning_content": text}


def _content(attempt: Attempt) -> str:
    """A program may end with what it printed, and say no more."""
    if attempt.answer is not None and attempt.blocks_passed and not states_an_answer(attempt.text):
        return f"{attempt.text}\n\nThe answer is {attempt.answer}."
    return attempt.text


def _finish_reason(solved: Solved) -> str:
    return "length" if solved.attempt.cut_off else "stop"


def _usage(solved: Solved) -> dict[str, Any]:
    read, written = solved.usage.input_tokens, solved.usage.output_tokens
    return {"usage": {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}}


def _result(solved: Solved) -> dict[str, Any]:
    return {
        "reckon": {
            "answer": solved.attempt.answer,
            "status": solved.status,
            "forced": solved.attempt.forced,
            "model": solved.model.name,
            "adapter": solved.model.adapter,
            "calls": solved.usage.calls,
            "estimated": solved.usage.estimated,
        }
    }
