"""Puts a request's samples of one prompt into one call with `n`, so that the prompt is sent and paid for once."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Hashable, Mapping
from contextlib import aclosing
from dataclasses import dataclass, field

from reckon_methods.generation import Chunk, GenerationRequest, Usage
from reckon_runtime.call import current_call

# From a number of samples, and what the readers that have left were charged, to each chunk with its index.
Call = Callable[[int, Mapping[int, Usage]], AsyncGenerator[tuple[int, Chunk]]]


@dataclass
class _Group:
    task: asyncio.Task[None] = field(init=False)
    size: int = 0
    readers: dict[int, asyncio.Queue[Chunk | Exception | None]] = field(default_factory=dict)
    left: dict[int, Usage] = field(default_factory=dict)


class SharedCalls:
    def __init__(self) -> None:
        self._forming: dict[Hashable, _Group] = {}

    async def sample(self, request: GenerationRequest, call: Call) -> AsyncGenerator[Chunk]:
        """Joins those asked for in the same turn of the event loop. It is empty if the call left this one out."""
        served = current_call.get(None)
        key = served and served.request_id, request
        if not (group := self._forming.get(key)):
            group = self._forming[key] = _Group()
            group.task = asyncio.create_task(self._deal(key, group, call))
        index, group.size = group.size, group.size + 1
        queue = group.readers[index] = asyncio.Queue()
        paid = Usage()
        try:
            while item := await queue.get():
                if isinstance(item, Exception):
                    raise item
                paid = item.usage
                yield item
        finally:
            del group.readers[index]
            group.left[index] = paid
            if not group.readers and self._forming.get(key) is not group:
                group.task.cancel()

    async def _deal(self, key: Hashable, group: _Group, call: Call) -> None:
        del self._forming[key]
        ending = None
        try:
            if group.readers:
                async with aclosing(call(group.size, group.left)) as chunks:
                    async for index, chunk in chunks:
                        if index in group.readers:
                            group.readers[index].put_nowait(chunk)
        except Exception as error:
            ending = error
        for queue in group.readers.values():
            queue.put_nowait(ending)
