"""Votes, pooled by what they mean, and when their winner is settled."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import lru_cache
from math import comb

from reckon_methods.answers import Grader
from reckon_methods.answers.extract import find_answer
from reckon_methods.answers.plain import Kind, compare_plainly, for_display, kind_of
from reckon_methods.steps import Attempt

_MAX_TIMEOUTS_PER_ANSWER = 2
_CACHED_TAIL_LENGTH = 2_000


class Meanings:
    """Clusters answers by meaning, and numbers the clusters in order of arrival.

    After a grader timeout it is unknown whether two answers are equal, so they stay in separate clusters.
    """

    def __init__(self, grader: Grader) -> None:
        self._grader = grader
        self._clusters: list[list[str]] = []
        self._indices: dict[str, int] = {}
        self._timeout_counts: Counter[str] = Counter()

    async def number(self, attempt: Attempt) -> int:
        """Return the index of the cluster that the attempt's answer joins or starts."""
        answer = get_stated_answer(attempt)
        if answer not in self._indices:
            index = self._indices[answer] = await self._find_cluster(answer)
            if index == len(self._clusters):
                self._clusters.append([])
            self._clusters[index].append(answer)
        return self._indices[answer]

    async def _find_cluster(self, answer: str) -> int:
        # Clusters that have timed out go last, so that they cannot use up this answer's timeouts.
        ranked = sorted(enumerate(self._clusters), key=lambda cluster: self._timeout_counts[cluster[1][0]])
        for index, (first, *others) in ranked:
            # Equality is not transitive: "5" equals both "5 am" and "5 pm".
            if await self._compare(answer, first) and not any(_have_conflict(answer, other) for other in others):
                return index
        return len(self._clusters)

    async def _compare(self, a: str, b: str) -> bool | None:
        if max(self._timeout_counts[a], self._timeout_counts[b]) >= _MAX_TIMEOUTS_PER_ANSWER:
            return compare_plainly(a, b)
        if (equal := await self._grader.equal_async(a, b)) is None:
            self._timeout_counts.update(answer for answer in (a, b) if kind_of(answer) is Kind.OTHER)
        return equal


def get_stated_answer(attempt: Attempt) -> str:
    """Return the attempt's answer as the grader reads it from the text, with the unit that the display form omits."""
    answer = attempt.answer or ""
    # Training replays each attempt thousands of times, so the usual case is cached, in entries of bounded size.
    stated = _find_stated_answer_cached(attempt.text[-_CACHED_TAIL_LENGTH:], answer)
    return stated or _find_stated_answer(attempt.text, answer) or answer


def _find_stated_answer(text: str, answer: str) -> str | None:
    stated = find_answer(text, Kind.OTHER)
    return stated if stated and for_display(stated) == answer else None


_find_stated_answer_cached = lru_cache(maxsize=8192)(_find_stated_answer)


def _have_conflict(a: str, b: str) -> bool:
    return kind_of(a) is kind_of(b) is not Kind.OTHER and compare_plainly(a, b) is False


class Tally:
    def __init__(self, grader: Grader) -> None:
        self._meanings = Meanings(grader)
        self._groups: defaultdict[int, list[Attempt]] = defaultdict(list)

    async def add(self, attempt: Attempt) -> None:
        """An attempt with no answer casts no vote."""
        if attempt.answer is not None:
            self._groups[await self._meanings.number(attempt)].append(attempt)

    async def recount(self, attempts: Iterable[Attempt]) -> None:
        """Replace the votes with those of `attempts`, without repeating any comparison."""
        self._groups.clear()
        for attempt in attempts:
            await self.add(attempt)

    @property
    def groups(self) -> list[list[Attempt]]:
        """The attempts for each answer, most votes first."""
        return sorted(self._groups.values(), key=len, reverse=True)

    @property
    def winner(self) -> Attempt | None:
        """A tie goes to the answer that came first."""
        return max(self._groups.values(), key=len)[0] if self._groups else None

    def support(self, attempt: Attempt) -> int:
        return next((len(group) for group in self._groups.values() if attempt in group), 0)

    def votes_needed(self, remaining: int, confidence: float) -> int:
        """The fewest further samples that could settle the vote, of the `remaining` that may be drawn."""
        if confidence >= 1:
            return remaining
        lead, second, *_ = [*sorted(map(len, self._groups.values()), reverse=True), 0, 0]
        for more in range(remaining):
            out_of_reach = lead + more - second > remaining - more
            if out_of_reach or (lead + more and chance_of_lead(lead + more, second) >= confidence):
                return more
        return remaining


def chance_of_lead(lead: int, second: int) -> float:
    """P(the leader is truly likelier than the runner-up), under a uniform prior: the Beta tail above one half."""
    trials = lead + second + 1
    return sum(comb(trials, wins) for wins in range(lead + 1)) / (1 << trials)
