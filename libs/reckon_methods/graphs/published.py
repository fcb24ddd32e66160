"""Reads the success tables that come with RGoT's code, as JSON, for either mode."""

from typing import Annotated

from pydantic import BaseModel, Field, PositiveInt

from reckon_methods.errors import InputError
from reckon_methods.graphs.table import MOST_ITEMS, Mode, Row, Table
from reckon_methods.graphs.tasks.built_in import BUILT_IN

_Share = Annotated[float, Field(ge=0, le=1)]
TASK_NAMES = {
    "sum_list": "sum",
    "sort_list": "sort",
    "intersect_set": "intersect",
    "count_keywords": "keywords",
    "merge_docs": "merge-docs",
}


class _Operation(BaseModel):
    p: dict[Annotated[int, Field(gt=0, le=MOST_ITEMS)], _Share] = {}
    constant_p: _Share | None = None


class PublishedTable(BaseModel):
    task: str
    model: str
    trials_per_point: Annotated[PositiveInt, Field(le=10**6)] = 100
    operations: dict[str, _Operation]

    def as_table(self, mode: Mode) -> Table:
        task = TASK_NAMES.get(self.task, self.task)
        if task not in BUILT_IN:
            raise InputError(f"the table is for {self.task[:60]!r}, which is not one of the paper's tasks")
        shares = self._for_paper(task) if mode == "paper" else self._for_default(task)
        # These two tasks' checks catch every failure. The tables do not say what the others' would.
        checked = task in ("sort", "merge-docs")
        operations = {
            name: {size: self._row(share, checked) for size, share in by_size.items()}
            for name, by_size in shares.items()
            if by_size
        }
        return Table(task=task, mode=mode, model=self.model, source="published", operations=operations)

    def _for_paper(self, task: str) -> dict[str, dict[int, float]]:
        on_two = "merge" if task == "merge-docs" else "merge-2"
        return {on_two if name == "merge" else name: self._shares(name) for name in self.operations}

    def _for_default(self, task: str) -> dict[str, dict[int, float]]:
        solve, combine = BUILT_IN[task].solve.name, BUILT_IN[task].combine.name
        shares = {solve: self._shares(solve)}
        if task in ("sum", "merge-docs"):  # combining results is taken to be as hard as solving so many items
            shares |= {f"{combine}-{count}": {MOST_ITEMS: share} for count, share in shares[solve].items() if count > 1}
        elif task != "intersect":  # the tables give the size of one input
            shares[f"{combine}-2"] = {min(2 * size, MOST_ITEMS): share for size, share in self._shares("merge").items()}
        return shares

    def _shares(self, name: str) -> dict[int, float]:
        operation = self.operations.get(name, _Operation())
        return operation.p if operation.constant_p is None else {MOST_ITEMS: operation.constant_p}

    def _row(self, share: float, checked: bool) -> Row:
        right = round(share * self.trials_per_point)
        return Row(trials=self.trials_per_point, right=right, caught=(self.trials_per_point - right) * checked)
