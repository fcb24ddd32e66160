"""Finds the fenced blocks in a model's Markdown."""

import re
import textwrap
from dataclasses import dataclass

_PYTHON_LABELS = {"python", "py", "python3"}
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
# Models open a labelled fence right after a sentence too; an unlabelled one must start its line.
_OPENING = re.compile(r"(?:^[ \t]*|(?<!`)(?=`{3,}+[A-Za-z]))(`{3,}+)[ \t]*+([\w+#.-]*+)\s*+$")
# Models also close a fence and go straight on, on the same line.
_CLOSING = re.compile(r"[ \t]*(`{3,})")
_PARTIAL_CLOSING = re.compile(r"\n[ \t]*`{1,2}\Z")


@dataclass(frozen=True)
class Block:
    """`text[start:end]` is the block with both of its fences."""

    language: str
    code: str
    start: int
    end: int
    closed: bool


def find_blocks(text: str) -> list[Block]:
    """Every block in order. Only the last can be unclosed. Backticks within a line of code are code."""
    blocks = []
    opening: re.Match[str] | None = None
    start = body = 0
    for line in _LINE.finditer(text):
        if opening is None:
            if opening := _OPENING.search(line[0]):
                start, body = line.start() + opening.start(1), line.end()
        elif (closing := _CLOSING.match(line[0])) and len(closing[1]) >= len(opening[1]):
            end = line.start() + closing.end()
            blocks.append(_block(opening[2], text[body : line.start()], start, end, closed=True))
            opening = None
    if opening:
        code = _PARTIAL_CLOSING.sub("\n", text[body:])
        blocks.append(_block(opening[2], code, start, len(text), closed=False))
    return blocks


def _block(label: str, code: str, start: int, end: int, *, closed: bool) -> Block:
    language = "python" if label.lower() in _PYTHON_LABELS else label.lower()
    return Block(language, textwrap.dedent(code.replace("\r\n", "\n")), start, end, closed)
