"""Tree of Thoughts as a plain beam search: grow each partial solution by a paragraph, score, and prune."""

import itertools
from dataclasses import dataclass, replace

from reckon_methods import prompts
from reckon_methods.answers import split_thinking, states_an_answer
from reckon_methods.concurrency import gather
from reckon_methods.generation import Segment
from reckon_methods.problem import Problem
from reckon_methods.run import Run
from reckon_methods.sampling.single import attempt_from
from reckon_methods.steps import Attempt, Step
from reckon_methods.transcript import Transcript, text_of

_CANDIDATES = 4
_DEPTH = 10
_PARAGRAPH_END = "\n\n"


@dataclass(frozen=True)
class _Path:
    transcript: Transcript = ()
    steps: tuple[str, ...] = ()
    scores: tuple[float, ...] = ()
    tokens: int = 0
    finished: bool = False
    cut_off: bool = False

    @property
    def value(self) -> float:
        """The mean, so that a path is not marked down for its length."""
        return sum(self.scores) / len(self.scores) if self.scores and not self.cut_off else -1.0


async def tree(problem: Problem, run: Run) -> Attempt:
    branches = map(run.fork, itertools.count())
    beam = [_Path()]
    for depth in range(1, _DEPTH + 1):
        growing = [path for path in beam if not path.finished]
        if not growing:
            break
        parents = itertools.islice(itertools.cycle(growing), max(run.count_samples(_CANDIDATES), len(growing)))
        work = [(parent, next(branches)) for parent in parents]
        grown = await gather(_grow(problem, branch, parent, last=depth == _DEPTH) for parent, branch in work)
        distinct = {text_of(path.transcript): path for path, _ in grown}.values()
        candidates = [*(path for path in beam if path.finished), *distinct]
        beam = sorted(candidates, key=lambda path: path.value, reverse=True)[: run.options.beam]
        for (_, branch), (path, steps) in zip(work, grown, strict=True):
            for step in steps:
                branch.report(replace(step, discarded=not any(path is kept for kept in beam)))
    attempts = [attempt_from(text_of(path.transcript), cut_off=path.cut_off) for path in beam]
    return next((attempt for attempt in attempts if attempt.answer), attempts[0])


async def _grow(problem: Problem, run: Run, parent: _Path, *, last: bool) -> tuple[_Path, list[Step]]:
    """At the last level a path is written to its end."""
    completion = await run.complete(
        problem.prompt(prompts.PROSE),
        parent.transcript,
        max_tokens=run.attempt_tokens - parent.tokens,
        stop=() if last else (_PARAGRAPH_END,),
        skip_thinking=True,
    )
    transcript = parent.transcript + completion.transcript
    step = split_thinking(completion.text).content.strip()
    unclear = completion.stop_reason == "end_or_stop_string"
    if unclear:
        transcript += (Segment(_PARAGRAPH_END, sampled=True),)
    finished = (
        completion.stop_reason in ("end", "length")
        or states_an_answer(step)
        or (unclear and not completion.text.strip())
    )
    report = [completion.thought()]
    steps, scores = parent.steps + ((step,) if step else ()), parent.scores
    if step and not completion.cut_off:
        report.append(await run.score(problem.question, steps, len(parent.steps)))
        scores += () if report[-1].score is None else (report[-1].score,)
    tokens = parent.tokens + completion.usage.output_tokens
    return _Path(transcript, steps, scores, tokens, finished, completion.cut_off), report
