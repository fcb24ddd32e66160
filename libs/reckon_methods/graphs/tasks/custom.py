"""A user's own task, made from its file."""

import re
from collections.abc import Callable, Iterator
from itertools import chain
from random import Random

from reckon_methods.errors import InputError
from reckon_methods.graphs.operations import Code, DroppedItem, FilteredOutputs, Prompt, UnreadableError, Value, Values
from reckon_methods.graphs.table import MOST_ITEMS, Row, Table
from reckon_methods.graphs.tasks import prompts, texts
from reckon_methods.graphs.tasks.built_in import BUILT_IN
from reckon_methods.graphs.tasks.numbers import exact, number_in_reply
from reckon_methods.graphs.tasks.task import MOST_PARTS, Task
from reckon_methods.graphs.tasks.task_file import TaskFile, read_task_file
from reckon_methods.storage import fingerprint

_BULLET = re.compile(r"^(?:[-*\u2022]|\d{1,3}\))\s+")
_NUMBERING = re.compile(r"^\d{1,3}\.\s+")  # or the day of a German date
_ASSUMED = Row(trials=1, right=1)


def _items(reply: str) -> list[str]:
    items = [_BULLET.sub("", line) for line in texts.lines(texts.text_in_reply(reply))]
    empty = [texts.words(item) == [prompts.NONE] for item in items]
    if any(empty) and not all(empty):
        raise UnreadableError(f"it says {prompts.NONE} and lists items too")
    return [] if any(empty) else items


def _union(results: Values) -> list[str]:
    """The first spelling of each item, in order."""
    items: dict[str, str] = {}
    for item in chain.from_iterable(results):
        items.setdefault(" ".join(item.casefold().split()), item)
    return list(items.values())


def _total(results: Values) -> Value:
    total = sum(map(exact, results))
    return int(total) if total == int(total) else float(total)


def _written(result: Value) -> str:
    return "\n".join(result) or prompts.NONE if isinstance(result, list) else str(result)


_READERS: dict[str, Callable[[str], Value]] = {"list": _items, "number": number_in_reply, "text": texts.text_in_reply}
_OF_NUMBERS: dict[str, Callable[[Values], Value]] = {"sum": _total, "min": min, "max": max}


class CustomTask(Task):
    """Its input is a list of units."""

    def __init__(self, text: str, shown_as: str) -> None:
        self.file: TaskFile = read_task_file(text, shown_as)
        file = self.file
        if file.name in BUILT_IN:
            raise InputError(f"{shown_as}: name: {file.name} is a built-in task")
        self.name, self.unit, self.votes = file.name, f"{file.split.by}s", file.solve.reply != "text"
        self._find_units, self._gap = texts.UNITS[file.split.by]
        self._join_units: Callable[[Values], str] = texts.join_words if file.split.by == "word" else self._gap.join
        scale = 10 if file.split.by == "word" else 1
        self._usual_size = file.split.size or 4 * scale
        self.part_sizes = sorted({self._usual_size, *(scale * size for size in (1, 2, 3, 4, 6, 8, 12, 16, 24, 32))})
        self.training_sizes = range(scale, 32 * scale + 1, scale)
        shots = [(self._join_units(self.read(shot.input)), shot.output) for shot in file.shots if shot.input]
        self.solve = self._prompt("solve", file.solve.prompt, shots, lambda inputs: self._join_units(inputs[0]))
        if file.combine.prompt:
            shots = [(self._show_parts(shot.parts), shot.output) for shot in file.shots if shot.parts]
            self.combine, self.fan_ins = (
                self._prompt("combine", file.combine.prompt, shots, self._show_parts),
                (2, 4, 8, 16),
            )
        else:
            self.combine, self.fan_ins = Code(file.combine.by, lambda results: [self.join(results)]), (MOST_PARTS,)
        self._check_examples(shown_as)

    def read(self, given: Value) -> Value:
        return self._find_units(texts.read_text(given))

    def split(self, value: Value, most: int) -> Iterator[Value]:
        if self.file.split.by == "word" and texts.has_unspaced_script("".join(value)):
            return texts.chunk_words(value, most)
        return super().split(value, most)

    def example(self, size: int, random: Random) -> Value:
        return [""] * size

    def of_nothing(self) -> Value:
        if self.file.solve.reply != "list" and self.file.combine.by != "sum":
            raise InputError("the input is empty")
        return self.join([])

    def join(self, results: Values) -> Value:
        """Combines results in code."""
        by, is_list = self.file.combine.by, self.file.solve.reply == "list"
        if by == "concatenate":
            return list(chain.from_iterable(results)) if is_list else self._gap.join(results)
        return _union(results) if is_list else _OF_NUMBERS[by](results)

    @property
    def fingerprint(self) -> str:
        return fingerprint(self.file.model_dump(mode="json", exclude={"description"}))

    def assumed_table(self) -> Table:
        """For use before calibration: parts of the file's `split.size`, combined four at a time."""
        operations = {"solve": {self._usual_size: _ASSUMED}, "combine-4": {MOST_ITEMS: _ASSUMED}}
        return Table(task=self.name, model="", source="assumed", operations=operations)

    def _prompt(self, name: str, text: str, shots: list[tuple[str, Value]], show: Callable[[Values], str]) -> Prompt:
        reply = self.file.solve.reply
        return Prompt(
            name,
            f"{text}\n{prompts.REPLY_FORMS[reply]}",
            [(question, _written(output)) for question, output in shots],
            show,
            read=lambda written, inputs: self._filter(show(inputs), _READERS[reply](written)),
            check=lambda inputs, outputs: self._fault(show(inputs), outputs[0], ranged=name == "solve"),
            tokens=self.file.solve.max_tokens,
        )

    def _show_parts(self, results: Values) -> str:
        return prompts.numbered([_written(result) for result in results])

    def _filter(self, source: str, result: Value) -> Values:
        """Apply `check.drop` to a reply's result."""
        if self.file.check.quoted:
            result = [item if texts.mentions(source, item) else _NUMBERING.sub("", item) for item in result]
        if not self.file.check.drop:
            return [result]
        failed_checks = {item: self._find_failed_check(source, item) for item in result}
        dropped = (DroppedItem(item, check) for item, check in failed_checks.items() if check)
        return FilteredOutputs([[item for item in result if not failed_checks[item]]], dropped)

    def _fault(self, source: str, result: Value, *, ranged: bool = True) -> str:
        check = self.file.check
        if isinstance(result, int | float):
            low, high = (check.min is not None and result < check.min), (check.max is not None and result > check.max)
            return "it fails check.min" if ranged and low else "it fails check.max" if ranged and high else ""
        for item in result if isinstance(result, list) else [result]:
            if failed_check := self._find_failed_check(source, item):
                return f"{item[:80]!r} fails {failed_check}"
        return ""

    def _find_failed_check(self, source: str, item: str) -> str:
        check = self.file.check
        if check.quoted and not texts.mentions(source, item):
            return "check.quoted"
        if check.pattern and not check.pattern.search(item):
            return "check.pattern"
        return "check.max_words" if check.max_words and len(texts.split_words(item)) > check.max_words else ""

    def _check_examples(self, shown_as: str) -> None:
        """A check that turns down a right answer would fail every run."""
        for key, examples in (("shots", self.file.shots), ("examples", self.file.examples)):
            for number, example in enumerate(examples, 1):
                if example.input and (fault := self._fault(example.input, example.output)):
                    raise InputError(f"{shown_as}: {key}[{number}].output: {fault}")
