"""Counts how often a text names each country. The model adds the parts' counts too."""

import re
from collections import defaultdict
from collections.abc import Iterator
from random import Random

from reckon_methods.graphs.operations import Prompt, UnreadableError, Value, Values
from reckon_methods.graphs.tasks import made_up, prompts, texts
from reckon_methods.graphs.tasks.numbers import number_in_reply
from reckon_methods.graphs.tasks.task import Task

_COUNT = re.compile(r"""[-*\s"']*([^\W\d][^:"]{0,60}?)["']?: ?(.{1,60})""")


def _counts(reply: str) -> dict[str, int]:
    if reply.lower().rstrip(".") in ("none", "{}"):
        return {}
    counts = {}
    for entry in re.split(r"[,\n\uff0c]+", texts.text_in_reply(reply).replace("\uff1a", ":").strip("{}\n ,")):
        if not (found := _COUNT.fullmatch(entry.strip())) or not isinstance(count := number_in_reply(found[2]), int):
            raise UnreadableError("it is not a list of names and counts")
        if (name := _usual(found[1])) in counts:
            raise UnreadableError("it gives a name twice")
        counts[name] = count
    return {name: count for name, count in counts.items() if count}


def _usual(name: str) -> str:
    """So that two parts' counts of one country meet."""
    name = re.sub(r"^the ", "", name.strip(), flags=re.IGNORECASE)
    return name.title() if name.islower() or (name.isupper() and len(name) > 3) else name


def _count_fault(inputs: Values, outputs: Values) -> str:
    if not all(texts.mentions(inputs[0], name) for name in outputs[0]):
        return "a name is not in the text"
    word_count = len(texts.split_words(inputs[0]))
    return "" if all(0 < count <= word_count for count in outputs[0].values()) else "a count is impossible"


def _gathered(inputs: Values) -> dict[str, list[int]]:
    counts = defaultdict(list)
    for each in inputs:
        for name, count in each.items():
            counts[name].append(count)
    return counts


def _shared(inputs: Values) -> dict[str, list[int]]:
    """Only these need adding."""
    return {name: counts for name, counts in _gathered(inputs).items() if len(counts) > 1}


def _with_totals(totals: dict[str, int], inputs: Values) -> Values:
    if totals.keys() != _shared(inputs).keys():
        raise UnreadableError("it does not give one total for each name")
    return [{name: totals.get(name, counts[0]) for name, counts in _gathered(inputs).items()}]


def _total_fault(inputs: Values, outputs: Values) -> str:
    possible = (
        len(counts) * min(counts) <= outputs[0][name] <= len(counts) * max(counts)
        for name, counts in _shared(inputs).items()
    )
    return "" if all(possible) else "a total is out of range"


class Keywords(Task):
    name = "keywords"
    unit = "words"
    solve = Prompt(
        "count",
        *prompts.COUNT,
        show=lambda inputs: inputs[0],
        read=lambda reply, inputs: [
            _counts(reply.partition("\n")[2].strip() if reply.startswith(prompts.LISTED) else reply)
        ],
        check=_count_fault,
        tokens_a_character=0.3,
    )
    combine = Prompt(
        "add",
        *prompts.ADD_COUNTS,
        show=lambda inputs: "\n".join(f"{name}: {'+'.join(map(str, each))}" for name, each in _shared(inputs).items()),
        read=lambda reply, inputs: _with_totals(_counts(reply), inputs),
        check=_total_fault,
        shortcut=lambda inputs: None if _shared(inputs) else _with_totals({}, inputs),
        tokens=8,
        tokens_a_character=1,
    )
    part_sizes = (10, 15, 20, 30, 50, 100, 200)
    fan_ins = (2, 4, 8)
    training_sizes = range(10, 51, 10)

    def read(self, given: Value) -> Value:
        return " ".join(texts.read_text(given).split())

    def example(self, size: int, random: Random) -> Value:
        return made_up.travel_story(size, random)

    def of_nothing(self) -> Value:
        return {}

    def size(self, value: Value) -> int:
        return len(texts.split_words(value))

    def split(self, value: Value, most: int) -> Iterator[Value]:
        return map(texts.join_words, texts.chunk_words(texts.split_words(value), most))

    def unlike_examples(self, value: Value) -> str:
        is_unspaced = texts.has_unspaced_script(value)
        return "the table was measured on English, and this text has another script" if is_unspaced else ""
