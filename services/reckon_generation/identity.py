"""Probes a model server for the identity of its weights. Nothing here runs for an ordinary request."""

import asyncio
import math
import time
from collections import defaultdict
from contextlib import aclosing
from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

from reckon.errors import ReckonError
from reckon_methods.concurrency import gather
from reckon_methods.generation import ContextFullError, GenerationRequest, Generator, Message
from reckon_methods.model_identity import (
    MIN_CHANGED_PROMPTS,
    PROBE_PROMPTS,
    ModelIdentity,
    ProbeSample,
    find_difference,
    has_changed,
)

_REPEAT_COUNT = 3
_PROBE_TOKENS = 12
_TOP_LOGPROB_COUNT = 5
# If these are unchanged, too few prompts remain to show a change.
_REVALIDATION_PROMPTS = PROBE_PROMPTS[: len(PROBE_PROMPTS) - MIN_CHANGED_PROMPTS + 1]
# A caller that accepts an older identity gets one of up to this many probe durations, which bounds their overhead.
_AGE_PER_PROBE_SECOND = 20
_MAX_AGE_SECONDS = 60


@runtime_checkable
class _ServerEngine(Generator, Protocol):
    async def fetch_revision(self, model: str) -> str: ...


@dataclass
class _ProbeState:
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    identity: ModelIdentity = field(default_factory=ModelIdentity)
    started: float = -math.inf
    finished: float = -math.inf

    def is_fresh(self, requested: float, max_age: float) -> bool:
        if not max_age or self.started == -math.inf:
            return self.started > requested
        overhead_bound = min(_AGE_PER_PROBE_SECOND * (self.finished - self.started), _MAX_AGE_SECONDS)
        return requested - self.finished < max(max_age if self.identity.is_conclusive else 1, overhead_bound)


class ModelProber:
    """Concurrent callers share one probe. Its tokens are charged to no request."""

    def __init__(self, engine: Generator) -> None:
        self._engine = engine
        self._states: defaultdict[tuple[str, str], _ProbeState] = defaultdict(_ProbeState)

    async def identify_model(self, model: str, adapter: str = "", max_age: float = 0) -> ModelIdentity | None:
        """Return an identity that was confirmed within about `max_age` seconds; with 0, after this call began.

        The embedded engine has none, since its fingerprint follows its weights.
        """
        if not isinstance(self._engine, _ServerEngine):
            return None
        state, requested = self._states[model, adapter], time.monotonic()
        if not state.is_fresh(requested, max_age):
            async with state.lock:
                if not state.is_fresh(requested, max_age):
                    started = time.monotonic()
                    state.identity = await _Probe(self._engine, model, adapter).run(state.identity)
                    state.started, state.finished = started, time.monotonic()
        return state.identity

    async def identify_model_as_json(self, model: str, adapter: str) -> str:
        """Probe now, and return the value of the `identity` field of DescribeModelResponse."""
        identity = await self.identify_model(model, adapter)
        return identity.model_dump_json() if identity else ""

    def expire_identities(self) -> None:
        """Make the next callers probe again, as after an error that a restart would cause."""
        for state in self._states.values():
            state.started = -math.inf


@dataclass
class _Probe:
    engine: _ServerEngine
    model: str
    adapter: str
    error: str = ""

    async def run(self, known: ModelIdentity) -> ModelIdentity:
        """Keep the `known` samples unless there is evidence against them."""
        revision = await self.engine.fetch_revision(self.model)
        if known.is_conclusive and revision == known.revision:
            samples = await self._sample_prompts(_REVALIDATION_PROMPTS, 1)
            if all(
                prompt in samples
                and prompt in known.samples
                and not has_changed(known.samples[prompt], samples[prompt])
                for prompt in _REVALIDATION_PROMPTS
            ):
                return known
        samples = await self._sample_prompts(PROBE_PROMPTS, _REPEAT_COUNT)
        current = ModelIdentity(revision=revision, samples=samples, error=self.error)
        if known.is_conclusive and current.is_conclusive and not find_difference(known, current):
            return current.model_copy(update={"samples": known.samples})
        return current

    async def _sample_prompts(self, prompts: tuple[str, ...], repeat_count: int) -> dict[str, tuple[ProbeSample, ...]]:
        async def sample_repeatedly(prompt: str) -> tuple[ProbeSample, ...]:
            try:  # one after another, so that the repeats meet different batches and cache states
                return tuple([await self._sample(prompt) for _ in range(repeat_count)])
            except (ReckonError, ContextFullError) as error:
                self.error = str(error)
                return ()

        samples = await gather(map(sample_repeatedly, prompts))
        return {prompt: repeats for prompt, repeats in zip(prompts, samples, strict=True) if repeats}

    async def _sample(self, prompt: str) -> ProbeSample:
        request = GenerationRequest(
            _PROBE_TOKENS,
            (Message("user", prompt),),
            model=self.model,
            adapter=self.adapter,
            logprobs=True,
            alternatives=_TOP_LOGPROB_COUNT,
            skip_thinking=True,
        )
        async with aclosing(self.engine.generate(request)) as stream:
            chunks = [chunk async for chunk in stream]
        top_logprobs = {token: logprob for chunk in chunks for token, logprob in chunk.alternatives.items()}
        return ProbeSample(
            text="".join(chunk.text for chunk in chunks)[:1000],
            logprobs=tuple(_round_logprob(logprob) for chunk in chunks for logprob in chunk.logprobs),
            top_logprobs={token: _round_logprob(logprob) for token, logprob in top_logprobs.items()},
        )


def _round_logprob(logprob: float) -> float:
    """JSON has no infinity or NaN, and servers differ in what they send for an impossible token."""
    return round(logprob, 4) if logprob > -30 else -30.0
