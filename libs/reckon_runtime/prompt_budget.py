"""Bounds the prompts that one call has in flight, and so its memory.

Each sample needs its own copy of its prompt, as protobuf, JSON or token ids: about 12 times the size of the text. So
the samples of a very long prompt run a few at a time. A training job serves no call, and has no such budget.
"""

from collections.abc import AsyncGenerator, Callable, Iterable
from contextlib import AbstractAsyncContextManager, aclosing, nullcontext

from reckon_methods.fair_share import ByteBudget
from reckon_methods.generation import Chunk, GenerationRequest
from reckon_runtime.call import current_call

MAX_PROMPT_BYTES_IN_FLIGHT = 6 * 2**20
# Smaller prompts skip the budget: 128 of them fit in it.
_MIN_BUDGETED_BYTES = 16 * 2**10
# A message or a token id takes about as much memory as this much text.
_MESSAGE_BYTES = 32
_TOKEN_ID_BYTES = 4


def count_text_bytes(texts: Iterable[str]) -> int:
    """Return the size of `texts` in UTF-8, plus an overhead for each."""
    return sum(_MESSAGE_BYTES + len(text if text.isascii() else text.encode(errors="replace")) for text in texts)


def reserve_prompt_bytes(service: str, byte_count: int) -> AbstractAsyncContextManager[None]:
    """Hold `byte_count` of the current call's budget for `service`.

    Each service has its own budget, because a call that holds the PRM's waits for the judge's generation calls.
    """
    call = current_call.get(None)
    if call is None or byte_count < _MIN_BUDGETED_BYTES:
        return nullcontext()
    if service not in call.prompt_budgets:
        call.prompt_budgets[service] = ByteBudget(MAX_PROMPT_BYTES_IN_FLIGHT)
    return call.prompt_budgets[service].reserve_bytes(byte_count)


def generate_within_budget(
    generate: Callable[[GenerationRequest], AsyncGenerator[Chunk]], request: GenerationRequest
) -> AsyncGenerator[Chunk]:
    """Return `generate(request)`, which starts once the current call's budget covers the prompt."""
    texts = [message.content for message in request.messages] + [segment.text for segment in request.reply]
    byte_count = count_text_bytes(texts) + _TOKEN_ID_BYTES * len(request.prompt_token_ids)
    if byte_count < _MIN_BUDGETED_BYTES:
        return generate(request)

    async def generate_when_reserved() -> AsyncGenerator[Chunk]:
        async with reserve_prompt_bytes("generation", byte_count), aclosing(generate(request)) as chunks:
            async for chunk in chunks:
                yield chunk

    return generate_when_reserved()
