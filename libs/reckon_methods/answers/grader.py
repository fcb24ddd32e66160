"""Grades replies and compares answers, from any thread or event loop."""

import asyncio
import threading
from collections import OrderedDict
from collections.abc import Callable, Generator
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from typing import Self, TypeVar

from reckon_methods.answers.gold import Gold, parse_gold
from reckon_methods.answers.matching import plan_comparisons
from reckon_methods.answers.notation import tidy
from reckon_methods.answers.plain import compare_plainly, for_display
from reckon_methods.answers.worker import Worker, WorkerPool

_MAX_INLINE_LENGTH = 4_000  # longer text is parsed off the event loop
_TIME_SLICE = 0.2  # CPU seconds; a typical comparison takes about 0.01

_T = TypeVar("_T")
_Pair = tuple[str, str]
# Yields each comparison that it queues and is sent the result, so that blocking and async callers share one code path.
_Task = Generator[Future[bool | None], bool | None, _T]


@dataclass(frozen=True)
class Verdict:
    extracted: str | None
    correct: bool | None
    """None after a grader timeout: the reply is neither correct nor wrong."""
    stated: str | None = field(default=None, compare=False)
    """`extracted` as the reply states it, with its unit."""


class Grader:
    """Compares plain answers in the calling process, and the rest in up to `workers` processes.

    The workers form a two-level feedback queue. Every comparison first gets a short time slice, and only one that
    exceeds it waits for the full `time_limit` of CPU seconds, so expensive comparisons cannot block cheap ones.

    A comparison that exceeds `time_limit` or the memory limit, or whose worker keeps dying, is a timeout: its result
    is None, it is not cached, and `on_timeout` is called. A worker that cannot start raises GraderError.
    """

    def __init__(
        self,
        *,
        time_limit: float = 5.0,
        workers: int = 2,
        cache_size: int = 4096,
        on_timeout: Callable[[], object] = lambda: None,
    ) -> None:
        if time_limit <= 0 or workers < 1 or cache_size < 0:
            raise ValueError("time_limit and workers must be positive, and cache_size not negative")
        fast_count = workers // 2 if time_limit > _TIME_SLICE else 0
        levels = (fast_count, _TIME_SLICE), (workers - fast_count, time_limit)
        self._pools = [WorkerPool(size, limit) for size, limit in levels if size]
        self._cache: OrderedDict[_Pair, bool] = OrderedDict()
        self._cache_size = cache_size
        self._on_timeout = on_timeout
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        for pool in self._pools:
            pool.close()

    def equal(self, answer: str, gold: str) -> bool | None:
        """Decide whether two answers mean the same, in either order. Returns None after a timeout."""
        return _run_task(self._compare(answer, gold))

    async def equal_async(self, answer: str, gold: str) -> bool | None:
        return await _run_task_async(self._compare(answer, gold), len(answer) + len(gold))

    def grade(self, response: str, gold: Gold | object) -> Verdict:
        """Find the answer in `response` and compare it with `gold`. Raises ValueError if `gold` cannot be graded."""
        return _run_task(self._grade(response, parse_gold(gold)))

    async def grade_async(self, response: str, gold: Gold | object) -> Verdict:
        parsed = parse_gold(gold)
        return await _run_task_async(self._grade(response, parsed), len(response) + len(parsed.text))

    def _grade(self, response: str, gold: Gold) -> _Task[Verdict]:
        answer, alternatives = plan_comparisons(response, gold)
        extracted = for_display(answer) if answer else None
        correct: bool | None = False
        for pairs in alternatives:
            for pair in pairs:
                if not (equal := (yield from self._compare(*pair))):
                    correct = None if equal is None else correct
                    break
            else:
                return Verdict(extracted, True, answer)
        return Verdict(extracted, correct, answer)

    def _compare(self, answer: str, gold: str) -> _Task[bool | None]:
        a, b = sorted((tidy(answer), tidy(gold)))
        if (equal := compare_plainly(a, b)) is not None or (equal := self._get_cached((a, b))) is not None:
            return equal
        for pool in self._pools:
            if (equal := (yield pool.submit(partial(self._compare_in_worker, (a, b))))) is not None:
                return equal
        self._on_timeout()
        return None

    def _compare_in_worker(self, pair: _Pair, worker: Worker) -> bool | None:
        if (equal := self._get_cached(pair)) is not None:  # decided while this call was queued
            return equal
        if (equal := worker.compare(*pair)) is not None:
            with self._lock:
                self._cache[pair] = equal
                if len(self._cache) > self._cache_size:
                    self._cache.popitem(last=False)
        return equal

    def _get_cached(self, pair: _Pair) -> bool | None:
        with self._lock:
            if pair in self._cache:
                self._cache.move_to_end(pair)
            return self._cache.get(pair)


def _resume_task(task: _Task[_T], equal: bool | None) -> Future[bool | None] | _T:
    try:
        return task.send(equal)
    except StopIteration as finished:
        result: _T = finished.value
        return result


def _run_task(task: _Task[_T]) -> _T:
    state = _resume_task(task, None)
    while isinstance(state, Future):
        state = _resume_task(task, state.result())
    return state


async def _run_task_async(task: _Task[_T], text_length: int) -> _T:
    resume = partial(_resume_task, task)
    state = await asyncio.to_thread(resume, None) if text_length > _MAX_INLINE_LENGTH else resume(None)
    while isinstance(state, Future):
        state = resume(await asyncio.wrap_future(state))
    return state
