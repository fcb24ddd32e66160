"""Each PRM's input. Ids and scored positions are built together, so no text can add or move a score."""

import json
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from tokenizers import Tokenizer

from reckon.errors import InvalidRequestError
from reckon_prm import qwen

SHEPHERD_TAG, SHEPHERD_RIGHT, SHEPHERD_WRONG = "▁ки", "▁+", "▁-"
_STEP_LABEL = re.compile(r"^Step \d+:\s*")


class Reading(NamedTuple):
    """What the model reads, and the positions at which it gives a score."""

    ids: list[int]
    scored: list[int]


class Vocabulary:
    """A tokenizer for which all text is plain: special tokens are had only by asking for them."""

    def __init__(self, tokenizer: Any) -> None:
        self.ids: dict[str, int] = tokenizer.get_vocab()
        self.bos: str | None = tokenizer.bos_token
        bare: dict[str, Any] = {"added_tokens": [], "post_processor": None, "truncation": None, "padding": None}
        self._plain = Tokenizer.from_str(json.dumps(json.loads(tokenizer.backend_tokenizer.to_str()) | bare))

    def encode(self, text: str) -> Any:
        return self._plain.encode_batch([text])[0]  # unlike `encode`, this lets other threads run

    def opening(self) -> list[int]:
        return [self.ids[self.bos]] if self.bos else []


Format = Callable[[Vocabulary, str, Sequence[str]], Reading]


def qwen_format(vocabulary: Vocabulary, question: str, steps: Sequence[str]) -> Reading:
    ids, scored = [], []
    for text, special in qwen.layout(question, steps):
        ids += [*vocabulary.encode(text).ids, vocabulary.ids[special]]
        if special == qwen.STEP_TAG:
            scored.append(len(ids) - 1)
    return Reading(ids, scored)


def skywork_format(vocabulary: Vocabulary, question: str, steps: Sequence[str]) -> Reading:
    """The model was trained on lines that were tokenised apart. A step's score is that of its last line."""
    ids, scored = vocabulary.opening() + vocabulary.encode(f"{question}\n").ids, []
    newline = vocabulary.encode("\n").ids[-1]
    for step in steps:
        for line in step.rstrip("\n").split("\n"):
            ids += [*vocabulary.encode(line).ids, newline] if line else [newline]
        scored.append(len(ids) - 1)
    return Reading(ids, scored)


def shepherd_format(vocabulary: Vocabulary, question: str, steps: Sequence[str]) -> Reading:
    """The tag is an ordinary token, so where the text itself has it, it is spelt out letter by letter."""
    text, tag_ends = question, []
    for number, step in enumerate(steps, 1):
        separator = " " if number == 1 else "\n"
        text += f"{separator}Step {number}: {_STEP_LABEL.sub('', step.strip())} ки"
        tag_ends.append(len(text))
    encoding, ends = vocabulary.encode(text), set(tag_ends)
    ids, scored = vocabulary.opening(), []
    for token, (_, end) in zip(encoding.ids, encoding.offsets, strict=True):
        if token != vocabulary.ids[SHEPHERD_TAG]:
            ids.append(token)
        elif end in ends:
            scored.append(len(ids))
            ids.append(token)
        else:
            ids += [vocabulary.ids[letter] for letter in SHEPHERD_TAG]
    if len(scored) != len(steps):
        raise InvalidRequestError("the PRM's tokenizer merged a step tag with the text beside it")
    return Reading(ids, scored)
