"""Infers a chat template's handling of thinking from the prompts that it renders."""

import re
from dataclasses import dataclass

from reckon_methods.answers.thinking import THINKING_FORMATS, THINKING_MARKER_PATTERN
from reckon_methods.generation import Message

QUESTION, ANSWER, INSTRUCTION = "Ping", "Pong", "Pang"
ONE_TURN = (Message("user", QUESTION),)
THREE_TURNS = (*ONE_TURN, Message("assistant", ANSWER), Message("user", "?"))

_OPENING_MARKERS = {closing: opening for opening, closing in THINKING_FORMATS.items()}
_TAG = re.compile(r"<[^<>\s]+>")
_THINKING_WORD = re.compile("think|thought|reasoning", re.IGNORECASE)
_ZERO_WIDTH_SPACE = "\u200b"


@dataclass(frozen=True)
class Template:
    """What a model's chat template is like."""

    thinks: bool = False
    # The opening marker, if the generation prompt ends inside a thinking section.
    open_marker: str = ""
    # Appended to the generation prompt to skip thinking, where `enable_thinking=False` does not.
    skip_thinking_suffix: str = ""
    has_thinking_switch: bool = False
    # The reply begins with a channel header, or thinks in an unknown format, so only the server can parse it.
    needs_chat_protocol: bool = False
    control_tokens: frozenset[str] = frozenset()

    def defuse(self, text: str) -> str:
        """Keep text that spells a control token, such as the end of a turn, from becoming one."""
        for token in self.control_tokens:
            text = text.replace(token, token[0] + _ZERO_WIDTH_SPACE + token[1:])
        return text


def analyse_template(default_prompt: str, skipping_prompt: str, history_prompt: str) -> Template:
    """Analyse the renderings of ONE_TURN by default, of ONE_TURN with thinking disabled, and of THREE_TURNS."""
    header, skipping_header = default_prompt.rpartition(QUESTION)[2], skipping_prompt.rpartition(QUESTION)[2]
    history_header = history_prompt.rpartition(ANSWER)[0].rpartition(QUESTION)[2]
    # What the model itself writes between the generation prompt and its content.
    preamble = history_header.removeprefix(header) if history_header.startswith(header) else ""
    has_channels = bool(_TAG.search(THINKING_MARKER_PATTERN.sub("", preamble))) or "<|channel|>" in preamble
    needs_chat_protocol = not THINKING_MARKER_PATTERN.search(header) and (
        has_channels or bool(_THINKING_WORD.search(header))
    )
    mentioned = THINKING_MARKER_PATTERN.search(default_prompt + skipping_prompt + preamble)
    has_switch = default_prompt != skipping_prompt
    if skipping_marker := _find_open_marker(skipping_header):
        suffix = f"\n{THINKING_FORMATS[skipping_marker]}\n\n"
    elif has_switch or THINKING_MARKER_PATTERN.search(header) or not mentioned:
        suffix = ""
    else:
        suffix = preamble if THINKING_MARKER_PATTERN.search(preamble) else format_empty_thinking(mentioned[0])
    return Template(
        thinks=bool(mentioned) or has_switch or needs_chat_protocol,
        open_marker=_find_open_marker(header),
        skip_thinking_suffix=suffix,
        has_thinking_switch=has_switch,
        needs_chat_protocol=needs_chat_protocol,
    )


def format_empty_thinking(marker: str) -> str:
    """Return an empty thinking section in the format of `marker`, an opening or a closing one."""
    opening = _OPENING_MARKERS.get(marker, marker)
    return f"{opening}\n\n{THINKING_FORMATS[opening]}\n\n"


def _find_open_marker(header: str) -> str:
    markers = THINKING_MARKER_PATTERN.findall(header)
    return str(markers[-1]) if markers and markers[-1] in THINKING_FORMATS else ""
