"""RLoT's blocks. Each adds turns to one conversation, so an engine's prefix cache holds all that came before."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import Self

from reckon_methods.answers import split_thinking
from reckon_methods.generation import Message, Segment
from reckon_methods.navigation import prompts
from reckon_methods.problem import Problem
from reckon_methods.run import Completion, Run
from reckon_methods.sampling.single import attempt_from
from reckon_methods.steps import Attempt

MOST_SUBTASKS = 5
_PLANS = 3
_LIST_TOKENS = 160
_ASIDE_TOKENS = 256

_ITEM = re.compile(r"^[ \t*#]*+[0-9]++[.)][ \t*]*+([^\s*].*)", re.MULTILINE)


@dataclass(frozen=True)
class Working:
    """A solution in progress. Until it has a reply, `turns` ends with the question."""

    turns: tuple[Message, ...]
    steps: tuple[str, ...] = ()
    cut_off: bool = False

    @classmethod
    def on(cls, problem: Problem) -> Self:
        return cls(problem.prompt(prompts.OPENING))

    def asking(self, request: str) -> tuple[Message, ...]:
        *earlier, last = self.turns
        if last.role == "user":
            return (*earlier, Message("user", f"{last.content} {request}"))
        return (*self.turns, Message("user", request))

    def aside(self, request: str, reply: str) -> Self:
        return replace(self, turns=(*self.asking(request), Message("assistant", reply)))

    def then(self, request: str, step: str, *, cut_off: bool) -> Self:
        return replace(self.aside(request, f"{self.label} {step}"), steps=(*self.steps, step), cut_off=cut_off)

    @property
    def label(self) -> str:
        return f"Step {len(self.steps) + 1}:"


async def reason(working: Working, run: Run) -> Working:
    return await _step(working, run, prompts.REASON)


async def refine(working: Working, run: Run) -> Working:
    return await _step(working, run, prompts.REFINE)


async def debate(working: Working, run: Run) -> Working:
    """List plans, pick one, and take a step along it. The other plans are not kept."""
    listing, plans = await _list(working, run, prompts.LIST_PLANS, prompts.PLANS_LEAD, _PLANS)
    if not plans:
        return await reason(working, run)
    picked = await _pick(working.aside(prompts.LIST_PLANS, listing), run, len(plans)) if len(plans) > 1 else 0
    return await _step(working, run, prompts.FOLLOW_PLAN.format(plan=plans[picked]))


async def decompose(working: Working, run: Run) -> Working:
    """List subtasks and solve them in order, each seeing those before it. Only their summary is kept."""
    request = prompts.LIST_SUBTASKS.format(most=MOST_SUBTASKS)
    listing, subtasks = await _list(working, run, request, prompts.SUBTASKS_LEAD, MOST_SUBTASKS)
    if not subtasks:
        return await reason(working, run)
    scratch = working.aside(request, listing)
    for subtask in subtasks:
        request = prompts.SOLVE_SUBTASK.format(subtask=subtask)
        scratch = scratch.aside(request, (await _say(scratch, run, request, _ASIDE_TOKENS))[0])
    summary, completion = await _say(scratch, run, prompts.SUMMARISE, _ASIDE_TOKENS)
    return working.then(prompts.DECOMPOSED, summary, cut_off=completion.cut_off)


async def finish(working: Working, run: Run) -> Attempt:
    reply, completion = await _say(working, run, prompts.FINISH, run.attempt_tokens)
    return whole_attempt(working.steps, reply, cut_off=completion.cut_off)


def whole_attempt(steps: tuple[str, ...], ending: str, *, cut_off: bool) -> Attempt:
    """The answer is the ending's alone: an earlier step may hold one that was put right since."""
    return replace(attempt_from(ending, cut_off=cut_off), text="\n\n".join(filter(None, (*steps, ending))))


STEP_BLOCKS: dict[str, Callable[[Working, Run], Awaitable[Working]]] = {
    "reason": reason,
    "decompose": decompose,
    "debate": debate,
    "refine": refine,
}


def list_items(text: str, most: int) -> list[str]:
    """Numbered lines. A preamble is not an item."""
    return [item.strip(" \t\r*") for item in _ITEM.findall(text)][:most]


async def _step(working: Working, run: Run, request: str) -> Working:
    """The next step's label ends this one."""
    following = f"Step {len(working.steps) + 2}"
    text, completion = await _say(working, run, request, run.attempt_tokens, lead=working.label, stop=following)
    return working.then(request, text.removeprefix(working.label).strip(), cut_off=completion.cut_off)


async def _list(working: Working, run: Run, request: str, lead: str, most: int) -> tuple[str, list[str]]:
    listing, _ = await _say(working, run, request, _LIST_TOKENS, lead=lead, stop=f"\n{most + 1}.")
    return listing, list_items(listing, most)


async def _pick(working: Working, run: Run, count: int) -> int:
    """A chat-only server cannot be held to a number, and the first plan stands in for none."""
    numbers = tuple(map(str, range(1, count + 1)))
    choices = numbers if run.model.token_ids else ()
    reply, _ = await _say(working, run, prompts.PICK_PLAN, 16, choices=choices)
    return next((numbers.index(word) for word in re.findall("[0-9]+", reply) if word in numbers), 0)


async def _say(
    working: Working,
    run: Run,
    request: str,
    tokens: int,
    *,
    lead: str = "",
    stop: str = "",
    choices: tuple[str, ...] = (),
) -> tuple[str, Completion]:
    """The blocks take the place of a model's own thinking, so that is turned off."""
    lead = lead if run.model.token_ids else ""
    completion = await run.complete(
        working.asking(request),
        (Segment(lead),) if lead else (),
        max_tokens=min(tokens, run.attempt_tokens),
        stop=(stop,) if stop else (),
        skip_thinking=True,
        choices=choices,
    )
    text = split_thinking(lead + completion.text).content
    if stop and stop in text:
        text = text.partition(stop)[0].rstrip("*# ")
    run.report(replace(completion.thought(), text=text.strip()))
    return text.strip(), completion
