"""A training job's settings. docs/navigator.md explains each."""

from dataclasses import dataclass
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from reckon_methods.navigation.spaces import SPACES
from reckon_methods.options import EFFORTS, Effort

_Share = Annotated[float, Field(ge=0, le=1)]


@dataclass(frozen=True)
class Learning:
    episodes: int
    updates: int
    rate: float
    batch: int
    discount: float
    least_epsilon: float


# `navigate` has the paper's values, but for a tenth of its episodes. The episodes of `auto` are replayed, so cheap.
_DEFAULTS = {
    "navigate": Learning(episodes=300, updates=8500, rate=0.01, batch=64, discount=0.9, least_epsilon=0.0),
    "auto": Learning(episodes=20_000, updates=6000, rate=0.003, batch=256, discount=1.0, least_epsilon=0.3),
}
_PRICES: dict[Effort, float] = {"low": 0.12, "medium": 0.04, "high": 0.005}


class Config(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    strategy: Literal["navigate", "auto"] = "navigate"
    without: tuple[str, ...] = ()
    limit: int = Field(300, ge=1)
    attempt_tokens: int | None = Field(None, ge=1, le=1_000_000)
    seed: int = Field(0, ge=0)
    episodes: int | None = Field(None, ge=1, le=1_000_000)
    updates: int | None = Field(None, ge=1, le=1_000_000)
    rate: float | None = Field(None, gt=0, le=1)
    batch: int | None = Field(None, ge=1, le=4096)
    discount: _Share | None = None
    least_epsilon: _Share | None = None
    hard_only: bool = True
    held_out: float = Field(0.2, ge=0, le=0.9)
    prices: dict[Effort, Annotated[float, Field(ge=0, le=10)]] = {}

    @model_validator(mode="after")
    def _check_blocks(self) -> Self:
        space = SPACES[self.strategy]
        removable = [block for block in space.blocks if block not in space.essential]
        if wrong := [block for block in self.without if block not in removable]:
            raise ValueError(
                f"{wrong[0][:100]!r} is not a block that {self.strategy} can go without: {', '.join(removable)}"
            )
        if set(removable) - {"refine"} <= set(self.without):
            raise ValueError("too few blocks are left to choose among")
        return self

    @property
    def blocks(self) -> tuple[str, ...]:
        return tuple(block for block in SPACES[self.strategy].blocks if block not in self.without)

    @property
    def learning(self) -> Learning:
        defaults = vars(_DEFAULTS[self.strategy])
        return Learning(**defaults | self.model_dump(include=set(defaults), exclude_none=True))

    @property
    def effort_prices(self) -> dict[Effort, float]:
        return {effort: self.prices.get(effort, _PRICES[effort]) for effort in EFFORTS}
