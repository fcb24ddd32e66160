"""Reads chat messages, in the formats of OpenAI, verl and ShareGPT, as a question and a reply."""

import json
import unicodedata
from typing import NamedTuple

from reckon_methods.datasets.cells import as_text
from reckon_methods.datasets.nested import parse_structure
from reckon_methods.datasets.table import Row, Table

REPLY = "the last assistant message"  # the column that `add_reply_column` derives
_ROLES = {"human": "user", "gpt": "assistant", "model": "assistant", "bot": "assistant", "developer": "system"}


class Turn(NamedTuple):
    role: str
    text: str


def parse_turns(value: object, column: str) -> list[Turn] | None:
    """Parse a cell as a list of messages, or as one. Return None if it holds something else."""
    value = parse_structure(value)
    messages = [value] if isinstance(value, dict) else value
    if not isinstance(messages, list) or not messages or not all(map(_is_message, messages)):
        return None
    return [_parse_turn(message, column) for message in messages]


def _is_message(value: object) -> bool:
    return isinstance(value, dict) and ("role" in value or {"from", "value"} <= value.keys())


def _parse_turn(message: dict[str, object], column: str) -> Turn:
    role = unicodedata.normalize("NFKC", str(message.get("role") or message.get("from"))).strip(" .").lower()
    content = next((message[key] for key in ("content", "value", "text", "parts") if message.get(key) is not None), "")
    texts = [_get_part_text(part, column) for part in (content if isinstance(content, list) else [content])]
    if tool_calls := message.get("tool_calls"):
        texts.append(json.dumps(tool_calls, ensure_ascii=False, default=str))
    return Turn(_ROLES.get(role, role), "\n".join(filter(None, texts)).strip())


def _get_part_text(part: object, column: str) -> str:
    if not isinstance(part, dict):
        return as_text(part, column)
    if part.get("text") is None:
        raise ValueError(
            f"{column!r} has a part of type {part.get('type')!r:.40}, and Reckon reads only text; delete the row"
        )
    return as_text(part["text"], column)


def split_reply(turns: list[Turn]) -> tuple[list[Turn], str | None]:
    """Split off the last turn if it is the assistant's."""
    return (turns[:-1], turns[-1].text) if turns[-1].role == "assistant" else (turns, None)


def format_question(turns: list[Turn], column: str) -> str:
    """Join turns into one text. Speakers are named only in a dialogue."""
    turns = [turn for turn in turns if turn.text]
    if not any(turn.role == "user" for turn in turns):
        raise ValueError(f"{column!r} has no user message; add one, or delete the row")
    is_dialogue = any(turn.role not in ("system", "user") for turn in turns)
    return "\n\n".join(
        f"{turn.role.capitalize()}: {turn.text}" if is_dialogue and turn.role != "system" else turn.text
        for turn in turns
    )


def read_reply(value: object, column: str) -> object:
    """Return the assistant's last turn if the cell holds messages, and otherwise the cell."""
    turns = None if isinstance(value, str) and not value.startswith("[") else parse_turns(value, column)
    return split_reply(turns)[1] if turns else value


def add_reply_column(table: Table, column: str | None) -> Table:
    """Derive the column `REPLY` from the conversations in `column`, if any of them ends with the assistant."""
    if column is None:
        return table

    def get_reply(row: Row) -> str | None:
        turns = parse_turns(row.get(column), column)
        return split_reply(turns)[1] if turns else None

    replies = table.convert(get_reply)
    return table.with_column(REPLY, replies) if any(reply is not None for reply in replies) else table
