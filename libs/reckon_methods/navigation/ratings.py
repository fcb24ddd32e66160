"""RLoT's state: the model's seven ratings of its latest step, in one call of seven tokens."""

import re
from collections.abc import Sequence
from dataclasses import replace

from reckon_methods.answers import split_thinking
from reckon_methods.generation import Message
from reckon_methods.navigation import prompts
from reckon_methods.navigation.loop import State
from reckon_methods.run import Run

FEATURES = tuple(prompts.ASPECTS)
RANGE = (0, 3)
# As in the paper, 0 stands for a rating that could not be had.
UNRATED: State = dict.fromkeys(FEATURES, 0.0)
# A chat-only server cannot be held to digits, so its model gets room for separators and labels.
_UNCONSTRAINED_TOKENS = 96

_LINE_NUMBER = re.compile(r"^\W*[0-9][.):] +(?=\S)", re.MULTILINE)


async def rate(question: str, steps: Sequence[str], run: Run) -> State:
    working = "".join(f"Step {number}: {step}\n\n" for number, step in enumerate(steps, 1))
    messages = Message("system", prompts.RATER), Message("user", f"Problem: {question}\n\n{working}{prompts.RATE}")
    if run.model.token_ids:
        count = len(FEATURES)
        completion = await run.complete(
            messages, max_tokens=count, choices=tuple("123"), picks=count, skip_thinking=True
        )
    else:
        completion = await run.complete(messages, max_tokens=_UNCONSTRAINED_TOKENS, skip_thinking=True)
    digits = read_ratings(completion.text)
    outcome = "" if digits else "unreadable"
    run.report(replace(completion.thought(), kind="rating", text=digits or completion.text, outcome=outcome))
    return dict(zip(FEATURES, map(float, digits), strict=True)) if digits else UNRATED


def read_ratings(reply: str) -> str | None:
    """The seven digits, however they are separated or labelled."""
    digits = "".join(re.findall("[0-9]", _LINE_NUMBER.sub("", split_thinking(reply).content)))
    return digits if len(digits) == len(FEATURES) and max(digits) <= "3" else None
