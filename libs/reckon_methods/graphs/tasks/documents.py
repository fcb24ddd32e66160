"""Merges documents into one that keeps what they say, and says it once."""

import re
from dataclasses import replace
from random import Random

from reckon_methods.errors import InputError
from reckon_methods.graphs.operations import Prompt, Value, Values
from reckon_methods.graphs.tasks import made_up, prompts, texts
from reckon_methods.graphs.tasks.numbers import as_data
from reckon_methods.graphs.tasks.task import Task

_RULE = re.compile(r"^[^\S\n]*(?:-{3,}|={3,})[^\S\n]*$", re.MULTILINE)
_LEAST_RETENTION, _MOST_REDUNDANCY = 0.9, 0.1
_SAME_SENTENCE = 0.8
_MOST_SENTENCES = 2000  # each is compared with each


def _documents(inputs: Values) -> list[str]:
    return [document for each in inputs for document in (each if isinstance(each, list) else [each])]


def retention(sources: list[str], merged: str) -> float:
    """The share of the sources' distinct words that are kept."""
    given = set(texts.words(" ".join(sources)))
    return len(given.intersection(texts.words(merged))) / len(given) if given else 1.0


def redundancy(merged: str) -> float:
    """The share of sentences that say an earlier one again."""
    said = [set(texts.words(sentence)) for sentence in texts.sentences(merged)[:_MOST_SENTENCES]]
    again = (any(texts.overlap(one, other) >= _SAME_SENTENCE for other in said[:at]) for at, one in enumerate(said))
    return sum(again) / max(len(said), 1)


def quality_fault(inputs: Values, outputs: Values) -> str:
    if retention(_documents(inputs), outputs[0]) < _LEAST_RETENTION:
        return "too much was left out"
    return "too much is said twice" if redundancy(outputs[0]) > _MOST_REDUNDANCY else ""


class MergeDocuments(Task):
    name = "merge-docs"
    unit = "documents"
    solve = Prompt(
        "merge",
        *prompts.MERGE,
        show=lambda inputs: prompts.numbered(_documents(inputs)),
        read=lambda reply, inputs: [texts.text_in_reply(reply)],
        check=quality_fault,
        tokens_a_character=0.35,
    )
    combine = replace(solve, name="combine")
    part_sizes = (1, 2, 3, 4, 8)
    fan_ins = (2, 4)
    training_sizes = range(1, 3)
    votes = False  # two merged texts are never equal

    def read(self, given: Value) -> Value:
        given = as_data(given)
        documents = _RULE.split(texts.read_text(given)) if isinstance(given, str) else given
        if not isinstance(documents, list) or not all(isinstance(each, str) for each in documents):
            raise InputError("the input must be a list of texts, or one text with a line of --- between documents")
        return [text for each in documents if (text := texts.read_text(each))]

    def example(self, size: int, random: Random) -> Value:
        return [made_up.notice(random) for _ in range(size)]

    def of_nothing(self) -> Value:
        raise InputError("there are no documents to merge")

    def unlike_examples(self, value: Value) -> str:
        long = any(len(texts.split_words(document)) > 60 for document in value)
        return "the table was measured on documents of three sentences, and these are longer" if long else ""

    def scores(self, value: Value, result: Value) -> dict[str, float]:
        return {"retention": retention(value, result), "redundancy": redundancy(result)}
