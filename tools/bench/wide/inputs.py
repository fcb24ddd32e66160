"""Made-up inputs of any size."""

import csv
from pathlib import Path
from random import Random

from reckon_methods.graphs.tasks.built_in import BUILT_IN

# Small, a tenth of the largest, and the largest.
Sizes = tuple[int, ...]
TOKENS, ROWS, ITEMS, QUESTIONS = (20, 3_200, 32_000), (10, 10_000, 100_000), (16, 1_000, 10_000), (10, 500, 5_000)
STEPS, MEGABYTES, LINES, ONCE = (2, 10, 100), (1, 30, 300), (1, 10_000, 100_000), (1,)


def question(tokens: int) -> str:
    return f"What is 6 times 7? Use {tokens} tokens."


def printing(lines: int) -> str:
    return f"for line in range({lines}): print(line)"


def steps(count: int) -> list[str]:
    return [f"Adding {number} gives {number * (number + 1) // 2}." for number in range(count)]


def plan_input(task: str, size: int) -> object:
    if task in BUILT_IN:
        return BUILT_IN[task].example(size, Random(size))
    return " ".join(f"Invoice {number} is due within {number % 90 + 1} days." for number in range(size))


def data_set(rows: int) -> Path:
    """With replies, so that it can be graded and learned from too."""
    path, random = Path(f"{rows}.csv"), Random(rows)
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["question", "answer", "response", "solution"])
        for row in range(rows):
            crates, jars = random.randint(2, 999), random.randint(2, 99)
            asked = f"Order {row} has {crates} crates of {jars} jars. How many jars is that? Use 30 tokens."
            said = f"Each crate has {jars}.\nSo there are {crates} * {jars} = {crates * jars:,} jars."
            writer.writerow([asked, 42 if row % 2 else crates * jars, said, said])
    return path


def text_file(name: str, text: str) -> Path:
    path = Path(name)
    path.write_text(text, encoding="utf-8")
    return path


def megabytes(size: int) -> Path:
    return text_file(f"{size}.bin", f"{size:9}\n" * (size * 2**20 // 10))
