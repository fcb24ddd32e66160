"""The words that turn a row into a question for the model."""

from collections.abc import Sequence

from reckon_methods.datasets.columns import LETTERS

YES_OR_NO = "Answer yes or no."
SEVERAL_ANSWERS = "If there are several answers, give them all, separated by commas."
_WHOLE_FUNCTION = "Give the whole function, with the imports it needs, in one python code block."


def in_unit(unit: str) -> str:
    return f"Give the answer in this unit: {unit}"


def lettered(options: Sequence[str], *, several_correct: bool = False) -> str:
    lines = "\n".join(f"{letter}. {option}" for letter, option in zip(LETTERS, options, strict=False))
    expected = "letters of all the right choices" if several_correct else "letter of the right choice"
    return f"{lines}\n\nAnswer with the {expected}."


def complete_function(stub: str) -> str:
    return f"Complete this Python function.\n\n{python_block(stub)}\n\n{_WHOLE_FUNCTION}"


def write_function(task: str, test: str) -> str:
    return f"{task}\n\nIt must pass this test:\n\n{python_block(test)}\n\n{_WHOLE_FUNCTION}"


def write_program(task: str, starter_code: str) -> str:
    """Ask for a program that uses standard input and output or, with `starter_code`, for that code completed."""
    if starter_code:
        return f"{task}\n\nComplete this code. Give all of it in one python code block.\n\n{python_block(starter_code)}"
    return (
        f"{task}\n\nWrite a program that reads standard input and writes its answer to standard output. "
        "Give all of it in one python code block."
    )


def python_block(code: str) -> str:
    return f"```python\n{code.strip()}\n```"
