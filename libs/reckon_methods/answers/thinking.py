"""Separates a model's thinking from its content, in every common format."""

import re
from dataclasses import dataclass

# Each opening marker, with its closing marker.
THINKING_FORMATS = {
    "<think>": "</think>",
    "<thinking>": "</thinking>",
    "<thought>": "</thought>",  # EXAONE Deep
    "<seed:think>": "</seed:think>",  # Seed-OSS
    "<mm:think>": "</mm:think>",  # MiniMax
    "<|inner_prefix|>": "<|inner_suffix|>",  # Apertus
    "[THINK]": "[/THINK]",  # Magistral
    "◁think▷": "◁/think▷",  # Kimi-VL
    "<|channel>": "<channel|>",  # Gemma 4
    "<|START_THINKING|>": "<|END_THINKING|>",  # Command A
    "<|begin_of_thought|>": "<|end_of_thought|>",  # OpenThinker
    "<|channel|>analysis<|message|>": "<|channel|>final<|message|>",  # gpt-oss
}
# Engines keep these in a reply's text, also where they are special tokens.
THINKING_MARKERS = frozenset({*THINKING_FORMATS, *THINKING_FORMATS.values()})
THINKING_MARKER_PATTERN = re.compile("|".join(map(re.escape, sorted(THINKING_MARKERS))))

# gpt-oss's channels, after a server has removed their special tokens.
_BARE_OPENING, _BARE_CLOSING = "analysis", "assistantfinal"
_CLOSING_MARKERS = THINKING_FORMATS | {_BARE_OPENING: _BARE_CLOSING}
_MARKER = re.compile("|".join([THINKING_MARKER_PATTERN.pattern, rf"\A{_BARE_OPENING}(?=[A-Z0-9])", _BARE_CLOSING]))
_MARKER_PREFIXES = {_BARE_OPENING, _BARE_CLOSING, *(marker[0] for marker in THINKING_MARKERS)}
_FENCE = re.compile(r"^[ \t]*+```", re.MULTILINE)
_CHANNEL_NAME = re.compile(r"\Athought\b|<\|end\|>(<\|start\|>assistant)?\Z")
_CONTENT_WRAPPER = re.compile(r"<\|(return|(START|END)_RESPONSE|(begin|end)_of_solution)\|>")

_CONTEXT_CHARACTERS = 80
_DELIMITER_PAIRS = {"``", '""', "''", "**", "()", "\u201c\u201d", "\u2018\u2019", "\u300c\u300d"}
_SENTENCE_BEFORE = re.compile(r"([^\W\d]|[,:]|^[ \t]*[->*]|^    )[ \t]+\Z|[`(\uff1a]\Z|:\s+\Z", re.MULTILINE)
_SENTENCE_AFTER = re.compile(r"[ \t]+[a-z]|[,.;)](\s|\Z)|\.\.\.|\u2026")
_NOUN_USE = re.compile(r" (is|and|or|tags?|tokens?|opens|closes|marks|starts|ends|means)\b| ?(标签|標籤|标记|タグ)")


@dataclass(frozen=True)
class Reply:
    reasoning: str
    content: str


def split_thinking(text: str) -> Reply:
    """Split `text` after its last thinking section. Thinking that was truncated leaves no content."""
    boundaries = _find_boundaries(text)
    if not boundaries:
        return Reply("", text)
    starts = [0, *(marker.end() for marker in boundaries)]
    ends = [*(marker.start() for marker in boundaries), len(text)]
    sections = [text[start:end] for start, end in zip(starts, ends, strict=True)]
    content = "" if boundaries[-1][0] in _CLOSING_MARKERS else sections.pop()
    if any("channel" in marker[0] for marker in boundaries):
        sections = [_CHANNEL_NAME.sub("", section) for section in sections]
    reasoning = "\n\n".join(filter(None, map(str.strip, sections)))
    return Reply(reasoning, _CONTENT_WRAPPER.sub("", content).lstrip())


def get_closing_marker(text: str) -> str | None:
    """Return the marker that would close the thinking section in which `text` ends, or None outside of one."""
    boundaries = _find_boundaries(text)
    return _CLOSING_MARKERS.get(boundaries[-1][0]) if boundaries else None


def is_thinking(text: str) -> bool:
    """Return whether `text` ends inside a thinking section."""
    return get_closing_marker(text) is not None


def _find_boundaries(text: str) -> list[re.Match[str]]:
    """Return the markers that open or close a thinking section, without those that the text only quotes."""
    if not any(prefix in text for prefix in _MARKER_PREFIXES):  # far faster than the pattern
        return []
    markers = list(_MARKER.finditer(text))
    last_fence = text.rfind("```")
    boundaries: list[re.Match[str]] = []
    quoted_closings: set[str] = set()
    is_fenced, position, index = False, 0, 0
    while index < len(markers):
        marker, index = markers[index], index + 1
        is_fenced ^= len(_FENCE.findall(text[position : marker.start()])) % 2 == 1
        position = marker.end()
        is_quoted = (is_fenced and marker.start() < last_fence) or _is_quoted(marker)
        closing = _CLOSING_MARKERS.get(marker[0])
        if closing is None:
            # A chat template may write the opening marker, so the first closing marker needs none.
            if not (boundaries or is_quoted or marker[0] in quoted_closings):
                boundaries.append(marker)
                is_fenced = False
            quoted_closings.discard(marker[0])
        elif is_quoted:
            quoted_closings.add(closing)
        else:
            boundaries.append(marker)
            closing_index = _find_closing(markers, index, closing)
            if closing_index is None:
                break
            boundaries.append(markers[closing_index])
            is_fenced, position, index = False, markers[closing_index].end(), closing_index + 1
    return boundaries


def _find_closing(markers: list[re.Match[str]], start_index: int, closing: str) -> int | None:
    """Return the index of the first unquoted `closing` marker, or else of the first that is not in backticks."""
    fallback_index = None
    for index in range(start_index, len(markers)):
        marker = markers[index]
        if marker[0] == closing:
            if not _is_quoted(marker):
                return index
            if fallback_index is None and _get_adjacent_characters(marker) != "``":
                fallback_index = index
        elif fallback_index is not None and marker[0] in _CLOSING_MARKERS and not _is_quoted(marker):
            break  # the next section opens
    return fallback_index


def _is_quoted(marker: re.Match[str]) -> bool:
    """Return whether `marker` is part of a sentence, as in: Strip the </think> tag."""
    text, start = marker.string, marker.start()
    if _get_adjacent_characters(marker) in _DELIMITER_PAIRS or _NOUN_USE.match(text, marker.end()):
        return True
    before = text[max(start - _CONTEXT_CHARACTERS, 0) : start]
    if not before.strip() or marker[0] == _BARE_CLOSING:
        return False
    is_mid_line = not before.endswith("\n")
    return bool(_SENTENCE_BEFORE.search(before) or (is_mid_line and _SENTENCE_AFTER.match(text, marker.end())))


def _get_adjacent_characters(marker: re.Match[str]) -> str:
    return marker.string[max(marker.start() - 1, 0) : marker.start()] + marker.string[marker.end() : marker.end() + 1]
