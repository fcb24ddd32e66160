"""Rearranges a conversation into the turns that chat templates accept."""

from collections.abc import Iterable
from itertools import groupby

from reckon_methods.generation import Message


def merge_turns(messages: Iterable[Message], *, supports_system_role: bool = True) -> list[Message]:
    """Return at most one system turn, first, and then no two consecutive turns with one role.

    Many templates reject anything else, and some drop a second system turn silently. Without
    `supports_system_role`, the system text begins the first user turn.
    """
    ordered = sorted(messages, key=lambda message: message.role != "system")
    if not supports_system_role:
        ordered = [Message("user", message.content) if message.role == "system" else message for message in ordered]
    return [
        Message(role, "\n\n".join(message.content for message in run))
        for role, run in groupby(ordered, lambda message: message.role)
    ]
