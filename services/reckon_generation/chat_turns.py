"""Says in chat turns what a chat-only server cannot be told otherwise."""

import re
from collections.abc import Sequence
from itertools import groupby

from reckon_generation.messages import merge_turns
from reckon_methods.answers.thinking import THINKING_MARKER_PATTERN, split_thinking
from reckon_methods.generation import GenerationRequest, Message

_CONTINUE = "Your reply was interrupted. Carry on from exactly where it stops, and repeat none of it."
_CHOOSE = "Reply with exactly one of the following, and nothing else: "
# A server's template would delete the thinking of an earlier turn, and with it any code that ran there.
_THINK_TAG = re.compile("|".join([THINKING_MARKER_PATTERN.pattern, r"<\|end\|><\|start\|>assistant"]))


def turns(request: GenerationRequest, *, supports_system_role: bool = True) -> list[dict[str, str]]:
    """What the model wrote goes back as assistant turns, and what Reckon added as user turns."""
    messages = list(request.messages)
    for sampled, segments in groupby(request.reply, lambda segment: segment.sampled):
        if (text := _THINK_TAG.sub("", "".join(segment.text for segment in segments))).strip():
            messages.append(Message("assistant", text) if sampled else Message("user", text.strip()))
    if request.choices:
        messages.append(Message("user", _CHOOSE + " | ".join(request.choices)))
    elif messages[-1].role == "assistant":
        messages.append(Message("user", _CONTINUE))
    merged = merge_turns(messages, supports_system_role=supports_system_role)
    return [{"role": message.role, "content": message.content} for message in merged]


def chosen(text: str, choices: Sequence[str]) -> str | None:
    """The choice that the reply begins with, whatever its letter case and markup."""
    content = split_thinking(text).content.strip()
    if content in choices:
        return content
    for choice in sorted(choices, key=len, reverse=True):
        if re.match(rf"[\s*_`\"'(]*{re.escape(choice.strip())}(?![^\W_])", content, re.IGNORECASE):
            return choice
    return None
