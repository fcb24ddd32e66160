"""Turns the rows of a data set into questions with their gold answers."""

import re
from dataclasses import dataclass
from typing import Literal

from reckon_methods.datasets import prompts
from reckon_methods.datasets.answer_key import read_answer_key
from reckon_methods.datasets.cells import as_list, as_text, optional_text, required_text, required_texts
from reckon_methods.datasets.code_tests import CodeTests
from reckon_methods.datasets.columns import ANSWER, CONVERSATION, NO_FLAGS, QUESTION, SOLUTION, Columns, is_named
from reckon_methods.datasets.conversations import REPLY, add_reply_column, read_reply
from reckon_methods.datasets.golds import WORKED_ANSWER
from reckon_methods.datasets.io_tests import IoTests, read_io_tests
from reckon_methods.datasets.questions import find_question_columns, read_question, report_unused_text
from reckon_methods.datasets.sheet_checks import reject_non_data_rows
from reckon_methods.datasets.sources import read_table
from reckon_methods.datasets.table import Row, Table

_CALCULATOR_NOTE = re.compile(r"<<[^<>\n=]*=[^<>\n]*>>")


@dataclass(frozen=True)
class Example:
    line: int
    question: str
    """The complete text to put to the model."""
    gold: str
    """Empty for code, which `tests` decide. For multiple choice, the correct letter or letters."""
    kind: Literal["answer", "choice", "yes_no", "code"]
    tests: CodeTests | IoTests | None = None
    solution: str | None = None
    """A worked solution for few-shot prompts. For code, a fenced python block."""
    gold_items: tuple[str, ...] = ()
    """The items of an answer that was a list, which `gold` joins."""
    alternative_golds: tuple[str, ...] = ()
    """Further answers, each correct alone."""
    choices: tuple[str, ...] = ()
    """The options of a multiple-choice question, in letter order."""


def load_examples(source: str | Table, columns: Columns = NO_FLAGS) -> list[Example]:
    """One example for each row. Raises DataError at a row that cannot be one."""
    table = read_table(source, columns)
    if not columns.answer and table.find("test_list"):
        task = table.require("question", columns.question, ("text", *QUESTION))
        return table.convert(lambda row: _mbpp(row, task))
    if not columns.answer and table.find("entry_point") and table.find("test"):
        stub = table.require("question", columns.question, ("prompt", *QUESTION))
        return table.convert(lambda row: _humaneval(row, stub))
    if not columns.answer and table.find("public_test_cases", "private_test_cases"):
        task = table.require("question", columns.question, ("question_content", *QUESTION))
        return table.convert(lambda row: _read_livecodebench_row(row, task))
    return _load_questions(table, columns)


def _load_questions(table: Table, columns: Columns) -> list[Example]:
    question = find_question_columns(table, columns)
    if is_named(question.main, *CONVERSATION):
        table = add_reply_column(table, question.main)
    reject_non_data_rows(table, question.main, columns)
    key = read_answer_key(table, columns, _get_answer_fallbacks(table, question.main), question.main)
    solution_column = _find_solution_column(table, key.column, columns)
    has_hints = bool(table.find("is_multiple_answer"))
    several_correct = any(gold.choices and len(gold.text) > 1 for gold in key.golds)
    golds = iter(key.golds)

    def read(row: Row) -> Example:
        if row.get("ability") == "code" and is_named(key.column, "reward_model.ground_truth"):
            raise ValueError("this is a coding task in verl's format, whose tests Reckon cannot run; delete the row")
        gold = next(golds)
        kind: Literal["answer", "choice", "yes_no"] = "answer"
        parts = [read_question(row, question)]
        if gold.choices:
            parts.append(prompts.lettered(gold.choices, several_correct=several_correct))
            kind = "choice"
        elif gold.text in ("yes", "no"):
            parts.append(prompts.YES_OR_NO)
            kind = "yes_no"
        elif has_hints:
            parts += _olympiad_hints(row)
        return Example(
            row.line,
            "\n\n".join(filter(None, parts)),
            gold.text,
            kind,
            solution=_solution(row, solution_column, key.column),
            gold_items=gold.items,
            alternative_golds=gold.alternatives,
            choices=gold.choices,
        )

    examples = table.convert(read)
    used_columns = [key.column, *key.option_columns, REPLY]
    report_unused_text(table, question, [example.question for example in examples], used_columns)
    return examples


def _get_answer_fallbacks(table: Table, question_column: str) -> list[str]:
    """List the columns that may hold the answer in a table with no answer column."""
    fallbacks = ["solution", REPLY]
    if is_named(question_column, "instruction", "input", "prompt"):  # beside `question`, these are a model's attempts
        fallbacks += ["output", "completion"]
    return fallbacks if table.find("steps") else [*fallbacks, "label"]


def _find_solution_column(table: Table, answer_column: str, columns: Columns) -> str | None:
    candidates = [*SOLUTION, "facts", REPLY]
    # Training runs fingerprint their solutions, so tables that earlier releases could load get no new ones.
    if not columns.answer and not is_named(answer_column, *ANSWER):
        candidates += ["rationale", answer_column if is_named(answer_column, *WORKED_ANSWER) else "answer"]
    return table.find(*candidates)


def _olympiad_hints(row: Row) -> list[str]:
    several = optional_text(row, "is_multiple_answer").lower() == "true"
    unit = optional_text(row, "unit")
    return [prompts.SEVERAL_ANSWERS if several else "", prompts.in_unit(unit) if unit else ""]


def _solution(row: Row, column: str | None, answer: str) -> str | None:
    value = read_reply(row.get(column), column or answer)
    if items := as_list(value):
        # StrategyQA's facts add up to one solution; OlympiadBench lists alternatives.
        value = "\n".join(map(str, items)) if row.get("facts") is value else items[0]
    if not value and isinstance(gold := row.get(answer), str):  # GSM8K keeps both in one cell
        value = gold.rpartition("####")[0] or gold.rpartition("\nA: ")[0]
    if not isinstance(value, str):
        return None
    return _CALCULATOR_NOTE.sub("", as_text(value, column or answer)).strip() or None


def _humaneval(row: Row, column: str) -> Example:
    stub, name = required_text(row, column) + "\n", required_text(row, "entry_point")
    if not name.isidentifier():
        raise ValueError(f"'entry_point' is {name!r:.60}; give the name of the function")
    tests = CodeTests(f"{required_text(row, 'test')}\n\ncheck({name})\n", stub, name)
    body = as_text(row.get("canonical_solution"), "canonical_solution")
    solution = prompts.python_block(stub + body) if body.strip() else None
    return Example(row.line, prompts.complete_function(stub), "", "code", tests, solution)


def _mbpp(row: Row, column: str) -> Example:
    asserts = required_texts(row, "test_list")
    imports = [as_text(line, "test_imports") for line in as_list(row.get("test_imports")) or ()]
    tests = CodeTests("\n".join([*imports, optional_text(row, "test_setup_code"), *asserts]))
    code = optional_text(row, "code").replace("\r\n", "\n")
    question = prompts.write_function(required_text(row, column), asserts[0])
    return Example(row.line, question, "", "code", tests, prompts.python_block(code) if code else None)


def _read_livecodebench_row(row: Row, column: str) -> Example:
    starter_code = as_text(row.get("starter_code"), "starter_code").strip()
    question = prompts.write_program(required_text(row, column), starter_code)
    return Example(row.line, question, "", "code", read_io_tests(row, starter_code))
