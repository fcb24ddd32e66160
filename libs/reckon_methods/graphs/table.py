"""The success table: how often a model got each operation right, by size. This is its stored format."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, NonNegativeInt, computed_field, model_validator

from reckon_methods.evaluation.statistics import wilson

Mode = Literal["default", "paper"]
# The largest input. A row at this size holds for every size.
MOST_ITEMS = 100_000
_Count = Annotated[int, Field(gt=0, le=10**9)]


class Row(BaseModel):
    """Of the first replies that were not right, `caught` failed their check, and `recovered` were right next time."""

    trials: _Count
    right: NonNegativeInt
    caught: NonNegativeInt = 0
    recovered: NonNegativeInt = 0

    @model_validator(mode="after")
    def _adds_up(self) -> Self:
        if self.right + max(self.caught, self.recovered) > self.trials:
            raise ValueError("the counts come to more than the trials")
        return self

    @computed_field  # type: ignore[prop-decorator]
    @property
    def success(self) -> float:
        return round(self.right / self.trials, 4)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def interval(self) -> tuple[float, ...]:
        return tuple(round(end, 4) for end in wilson(self.right / self.trials, self.trials))


class Table(BaseModel):
    format_version: Literal[1] = 1
    kind: Literal["success_table"] = "success_table"
    task: str
    mode: Mode = "default"
    model: str
    source: Literal["calibrated", "published", "assumed"] = "calibrated"
    task_fingerprint: str = ""
    operations: dict[str, Annotated[dict[_Count, Row], Field(min_length=1)]]


def row_name(operation: str, inputs: int) -> str:
    """`add-4` is `add` on four thoughts."""
    return operation if inputs == 1 else f"{operation}-{inputs}"
