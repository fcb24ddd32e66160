"""Reads solutions whose first wrong step is marked, as in ProcessBench."""

from dataclasses import dataclass, replace

from reckon_methods.datasets.cells import as_integer, required_texts
from reckon_methods.datasets.columns import NO_FLAGS, Columns
from reckon_methods.datasets.questions import find_question_columns, read_question, report_unused_text
from reckon_methods.datasets.sheet_checks import reject_non_data_rows
from reckon_methods.datasets.sources import read_table
from reckon_methods.datasets.table import DataError, Row, Table


@dataclass(frozen=True)
class LabelledSolution:
    line: int
    question: str
    steps: tuple[str, ...]
    first_error: int
    """An index into `steps`, or -1 if every step is right."""


def holds_step_labels(source: str | Table) -> bool:
    """Pass the result of `read_table` here and to the loader, and the source is read only once."""
    table = read_table(source)
    return bool(table.find("steps") and table.find("label"))


def load_step_labels(source: str | Table, columns: Columns = NO_FLAGS) -> list[LabelledSolution]:
    table = read_table(source, columns)
    if not holds_step_labels(table):
        raise DataError(f"{table.source}: no step labels among {table.listing()}; add 'steps' and 'label'")
    question = find_question_columns(table, columns)
    reject_non_data_rows(table, question.main, replace(columns, answer="label"))

    def read(row: Row) -> LabelledSolution:
        steps = required_texts(row, "steps")
        label = as_integer(row.get("label"))
        if label is None or not -1 <= label < len(steps):
            raise ValueError(
                f"'label' is {row.get('label')!r:.40}; give the index of the first wrong step "
                f"(0 to {len(steps) - 1}), or -1 if there is none"
            )
        return LabelledSolution(row.line, read_question(row, question), tuple(steps), label)

    solutions = table.convert(read)
    report_unused_text(table, question, [solution.question for solution in solutions], ["steps"])
    return solutions
