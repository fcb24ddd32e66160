"""What a method works with: a metered model, a sandbox, a scorer, and someone to tell."""

import itertools
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field, replace
from random import Random

from reckon_methods.answers import Grader
from reckon_methods.execution import Executor
from reckon_methods.generation import (
    NO_TOKEN_LIMIT,
    ContextFullError,
    GenerationRequest,
    Generator,
    Message,
    ModelInfo,
    Segment,
    StopReason,
    Usage,
)
from reckon_methods.meter import Allowance, Meter
from reckon_methods.navigation.deployment import Deployment
from reckon_methods.options import MOST_ATTEMPT_TOKENS, SAMPLING_TEMPERATURE, TOP_K, Options
from reckon_methods.repetition import RepetitionDetector
from reckon_methods.scoring import JUDGE, JUDGE_TOKENS_A_STEP, Scorer
from reckon_methods.steps import Attempt, Step
from reckon_methods.transcript import Transcript, merged, text_of

# A segment for each token takes about 200 bytes.
_MERGED_CHUNKS = 256


@dataclass(frozen=True, slots=True)
class Completion:
    """What one call wrote, without the end-of-turn token."""

    transcript: Transcript
    stop_reason: StopReason
    usage: Usage
    seconds: float
    is_looping: bool = False

    @property
    def text(self) -> str:
        return text_of(self.transcript)

    @property
    def cut_off(self) -> bool:
        return self.stop_reason == "length"

    def thought(self, lead: str = "") -> Step:
        outcome = "cut_off" if self.cut_off else ""
        return Step("thought", lead + self.text, outcome=outcome, usage=self.usage, seconds=self.seconds)


@dataclass(frozen=True)
class Run:
    """One request, or one branch of it."""

    generator: Generator
    executor: Executor
    scorer: Scorer
    deployment: Deployment
    grader: Grader
    model: ModelInfo
    options: Options
    meter: Meter
    listener: Callable[[Step], None]
    branch: int = 0
    sampling: bool = False
    calls: Iterator[int] = field(default_factory=itertools.count)
    # Names the seeds, in place of the branch's number, so that they do not depend on what ran before.
    seeds: str = ""
    # Where given, collects the log-probability of each token that the model writes.
    logprobs: list[float] | None = None
    # The operator's cap on a strategy's default number of samples.
    max_samples: int = 128
    # Receives the best attempt so far, which is returned if the request's deadline passes.
    on_best_attempt: Callable[[Attempt], None] = lambda attempt: None

    def fork(self, branch: int) -> "Run":
        """A branch that samples, with seeds of its own."""
        return replace(self, branch=branch, sampling=True, calls=itertools.count())

    def report(self, step: Step) -> None:
        self.listener(step if step.branch == self.branch else replace(step, branch=self.branch))

    @property
    def attempt_tokens(self) -> int:
        return self.options.attempt_tokens or NO_TOKEN_LIMIT

    def count_samples(self, default: int) -> int:
        """Return the number of samples that the request asks for, or else `default`, within the operator's cap."""
        return min(self.options.samples or default, self.max_samples)

    @property
    def opening(self) -> str:
        """The part of a reply that the chat template has written already."""
        return (self.model.thinking_marker or "<think>") if self.model.starts_in_thinking else ""

    @property
    def tokens_a_score(self) -> int:
        """The deployment's default may be the judge."""
        return JUDGE_TOKENS_A_STEP if self.options.prm in ("", JUDGE) else 0

    async def complete(
        self,
        messages: tuple[Message, ...],
        reply: Transcript = (),
        *,
        max_tokens: int,
        stop: tuple[str, ...] = (),
        retry: bool = False,
        skip_thinking: bool = False,
        choices: tuple[str, ...] = (),
        picks: int = 0,
        use_reserve: bool = False,
    ) -> Completion:
        """Continue the reply. Running out of budget or context, or into a loop, counts as a stop for length.

        With `use_reserve`, the call may spend the part of the budget that is reserved for a final answer.
        """
        started = time.monotonic()
        is_unlimited = max_tokens > MOST_ATTEMPT_TOKENS
        # The context bounds a call that has no limit, so a larger budget still covers concurrent calls.
        expected_tokens = (self.model.context_length or NO_TOKEN_LIMIT) if is_unlimited else max(max_tokens, 0)
        async with self.meter.allow(expected_tokens, use_reserve=use_reserve) as allowance:
            if not allowance.tokens:
                return Completion((), "length", Usage(), time.monotonic() - started)
            temperature = self._temperature(retry)
            request = GenerationRequest(
                NO_TOKEN_LIMIT if is_unlimited and allowance.tokens == expected_tokens else allowance.tokens,
                messages,
                reply=merged(reply),
                model=self.model.name,
                adapter=self.model.adapter,
                temperature=temperature,
                top_p=self.options.top_p if self.options.top_p < 1 else 0.0,
                top_k=TOP_K if temperature else 0,
                seed=self._next_seed(),
                stop=stop,
                skip_thinking=skip_thinking,
                choices=choices,
                picks=picks,
                logprobs=self.logprobs is not None,
                default_sampling=self._uses_default_sampling,
            )
            return await self._stream_completion(request, allowance, started)

    async def _stream_completion(self, request: GenerationRequest, allowance: Allowance, started: float) -> Completion:
        segments: list[Segment] = []
        merged_count = 0
        stop_reason: StopReason = "length"
        detector, is_looping = RepetitionDetector(request.messages[-1].content), False
        # Where Reckon has begun the model's sentence, the first draft does too.
        last = request.reply[-1] if request.reply else Segment("")
        lead = "" if last.sampled or last.text.endswith("\n") else last.text
        allowance.usage = Usage(calls=1, estimated=True)  # stands if cancelled before any text
        try:
            async with aclosing(self.generator.generate(request)) as chunks:
                async for chunk in chunks:
                    allowance.usage = chunk.usage
                    stop_reason = chunk.stop_reason or stop_reason
                    token_ids = chunk.token_ids[:-1] if chunk.stop_reason == "end" else chunk.token_ids
                    if chunk.text or token_ids:
                        segments.append(Segment(chunk.text, token_ids, sampled=True))
                    # Only a reply with stop strings is later sliced at exact tokens.
                    if not request.stop and len(segments) - merged_count == _MERGED_CHUNKS:
                        segments[merged_count:] = merged(tuple(segments[merged_count:]))
                        merged_count = len(segments)
                    if self.logprobs is not None:
                        self.logprobs.extend(chunk.logprobs)
                    if chunk.text:
                        self.listener(Step("draft", lead + chunk.text, self.branch))
                        lead = ""
                    if is_looping := not chunk.stop_reason and detector.add_text(chunk.text):
                        allowance.left_running = not self.model.token_ids
                        break
        except ContextFullError:
            allowance.usage = allowance.usage if segments else Usage()
            if segments or not any(segment.sampled for segment in request.reply):
                raise  # the server dropped part of the prompt, or the question itself does not fit
        return Completion(tuple(segments), stop_reason, allowance.usage, time.monotonic() - started, is_looping)

    async def score(self, question: str, steps: Sequence[str], scored_steps: int = 0) -> Step:
        """The score of the weakest new step. Where there is none, the outcome says why."""
        wanted = (len(steps) - scored_steps) * self.tokens_a_score
        async with self.meter.allow(wanted) as allowance:
            if allowance.tokens < wanted:
                return Step("score", "", outcome="no_budget")
            try:
                scores = await self.scorer.score(question, steps, scored_steps)
            except ContextFullError:
                return Step("score", "", outcome="too_long")
            allowance.usage = scores.usage
            return Step("score", "", score=min(scores.values), usage=scores.usage)

    def _temperature(self, retry: bool) -> float:
        if retry:  # a greedy retry would fail in the same way
            return self.options.temperature or SAMPLING_TEMPERATURE
        if self.options.temperature is not None:
            return self.options.temperature
        return SAMPLING_TEMPERATURE if self.sampling or self._uses_default_sampling else 0.0

    @property
    def _uses_default_sampling(self) -> bool:
        """Greedy decoding makes thinking models loop, and a model on a chat-only server may think on any request."""
        return self.options.temperature is None and (self.model.thinks or not self.model.token_ids)

    def _next_seed(self) -> int | None:
        if self.options.seed is None:
            return None
        return Random(f"{self.options.seed}/{self.seeds or self.branch}/{next(self.calls)}").getrandbits(31)
