"""Sorts a solution's steps into the sections that the page shows, and counts its votes."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from reckon_methods.answers import Grader
from reckon_methods.evaluation.traces import StoredSolution
from reckon_methods.generation import Usage
from reckon_methods.sampling.tally import Meanings, get_stated_answer
from reckon_methods.steps import Attempt, Step
from reckon_methods.strategies import CONCURRENT


@dataclass
class Section:
    """One attempt, or one block with the choice that led to it."""

    title: str
    steps: list[Step] = field(default_factory=list)
    choice: Step | None = None

    @property
    def usage(self) -> Usage:
        return sum((step.usage for step in self.steps), Usage())

    @property
    def seconds(self) -> float:
        return sum(step.seconds for step in self.steps)

    @property
    def discarded(self) -> bool:
        return bool(self.steps) and all(step.discarded for step in self.steps)

    @property
    def answer(self) -> str:
        return next((step.text for step in self.steps if step.kind in ("vote", "score") and step.text), "")

    @property
    def score(self) -> float | None:
        return next((step.score for step in self.steps if step.score is not None), None)


@dataclass
class Votes:
    answer: str
    count: int
    won: bool


def sections(solution: StoredSolution) -> list[Section]:
    steps = [step for step in solution.steps if step.kind != "answer"]
    if solution.strategy in CONCURRENT:
        noun = "Candidate" if solution.strategy == "tree" else "Attempt"
        found = {branch: Section(f"{noun} {branch + 1}") for branch in sorted({step.branch for step in steps})}
        for step in steps:
            found[step.branch].steps.append(step)
        return list(found.values())
    return _by_choice(steps)


def _by_choice(steps: Sequence[Step]) -> list[Section]:
    """A rating is made for the choice that follows it."""
    found = [Section("Steps")]
    for step in steps:
        if step.kind == "choice":
            earlier = found[-1].steps
            ratings = [earlier.pop()] if earlier and earlier[-1].kind == "rating" else []
            found.append(Section(step.text, ratings, step))
        else:
            found[-1].steps.append(step)
    return [section for section in found if section.steps or section.choice]


def votes(solution: StoredSolution, grader: Grader) -> list[Votes]:
    """Pooled by meaning, as the strategy pooled them."""
    last_texts = {step.branch: step.text for step in solution.steps if step.kind == "thought" and not step.discarded}
    attempts = [Attempt(last_texts.get(step.branch, ""), step.text) for step in solution.steps if step.kind == "vote"]
    if not attempts:
        return []
    counting = _count_votes(attempts, Attempt(solution.text, solution.answer), grader)
    with ThreadPoolExecutor(1) as thread:  # the caller's thread may already run an event loop
        return thread.submit(asyncio.run, counting).result()


async def _count_votes(attempts: list[Attempt], winner: Attempt, grader: Grader) -> list[Votes]:
    meanings = Meanings(grader)
    clusters: dict[int, Votes] = {}
    for attempt in attempts:
        clusters.setdefault(await meanings.number(attempt), Votes(get_stated_answer(attempt), 0, won=False)).count += 1
    if winner.answer is not None and (cluster := clusters.get(await meanings.number(winner))):
        cluster.won = True
    return sorted(clusters.values(), key=lambda cluster: -cluster.count)
