"""A scripted model for the planner's prompts, and small success tables."""

import re
from dataclasses import dataclass

from reckon_methods.graphs.table import Row, Table
from reckon_methods.graphs.tasks import prompts
from reckon_methods.graphs.truth import ANSWERS

COLOURS = """
name = "colours"
[split]
by = "line"
size = 2
[solve]
prompt = "List the colours."
reply = "list"
[combine]
by = "union"
[check]
quoted = true
[[examples]]
input = "a red door"
output = ["red"]
[[examples]]
input = "a door"
output = []
"""


def question_of(call):
    return call.prompt.rpartition("<|im_start|>user\n")[2].partition("<|im_end|>")[0]


def numbers_in(text):
    return [int(number) for number in re.findall(r"-?\d+", text)]


@dataclass
class Worker:
    """Right at everything, but for sums of more than `most` numbers, which come out two too large."""

    most: int = 10**6

    def __call__(self, call):
        question, asks = question_of(call), lambda instruction: instruction in call.prompt
        numbers, lines = numbers_in(question), question.splitlines()
        if asks(prompts.SUM[0]):
            return str(sum(numbers) + 2 * (len(numbers) > self.most))
        if asks(prompts.SORT[0]):
            return str(sorted(numbers))
        if asks(prompts.INTERSECT[0]):
            return str(ANSWERS["intersect"]([numbers_in(line) for line in lines]))
        if asks(prompts.COUNT[0]):
            return "\n".join(f"{name}: {count}" for name, count in ANSWERS["keywords"](question).items()) or "none"
        if asks(prompts.ADD_COUNTS[0]):
            return "\n".join(f"{line.partition(':')[0]}: {sum(numbers_in(line))}" for line in lines)
        if asks(prompts.MERGE[0]) or asks(prompts.IMPROVE):
            return ANSWERS["merge-docs"](re.split(r"Text \d+:\n", question))
        if asks(prompts.SPLIT_LIST[0]):
            return f"{numbers[: (len(numbers) + 1) // 2]}\n{numbers[(len(numbers) + 1) // 2 :]}"
        if asks(prompts.SPLIT_TEXT[0]):
            words = question.split()
            return " ".join(words[: len(words) // 2]) + "\n" + " ".join(words[len(words) // 2 :])
        if asks(prompts.CONCATENATE[0]):
            return str(numbers)
        return "\n".join(re.findall("red|green|blue", question)) or "none"


def table(task, operations, *, caught=0.0, mode="default"):
    """`operations` has each row's share of right replies, by size. They are taken as they are, with no smoothing."""

    def row(share):
        return Row(trials=1000, right=round(share * 1000), caught=round((1 - share) * caught * 1000))

    rows = {name: {size: row(share) for size, share in by_size.items()} for name, by_size in operations.items()}
    return Table(task=task, mode=mode, model="scripted", source="published", operations=rows)


SUMS = table("sum", {"sum": {2: 1, 4: 1, 8: 0.3, 16: 0}, "add-2": {10**5: 1}, "add-4": {10**5: 1}})
PAPER_SUMS = table("sum", {"sum": {4: 1, 8: 0.9, 16: 0.1}, "split": {64: 0.9}, "merge-2": {32: 1}}, mode="paper")
