"""A request's steps, or a plan's operations, as they happen."""

from collections.abc import AsyncIterator, Iterator
from dataclasses import replace
from typing import Any, Generic, TypeVar

from reckon.errors import UnavailableError, translated
from reckon.plans import Backtrack, Forecast, Operation, Plan, PlanEvent
from reckon.results import Solution, Step
from reckon.v1 import planner_pb2, reasoner_pb2

_Event = TypeVar("_Event")


class _Stream(Generic[_Event]):
    def __init__(self, call: Any, address: str) -> None:
        self._call = call
        self._address = address
        self._kept: list[_Event] = []

    def cancel(self) -> None:
        """Stop the request on the server. Leaving the loop over the stream does this too."""
        self._call.cancel()

    def _read(self, response: Any) -> _Event | None:
        raise NotImplementedError


class _Blocking(_Stream[_Event]):
    def __iter__(self) -> Iterator[_Event]:
        try:
            with translated(self._address):
                for response in self._call:
                    if event := self._read(response):
                        yield event
        finally:
            self.cancel()


class _Awaited(_Stream[_Event]):
    async def __aiter__(self) -> AsyncIterator[_Event]:
        try:
            with translated(self._address):
                async for response in self._call:
                    if event := self._read(response):
                        yield event
        finally:
            self.cancel()


class _Steps(_Stream[Step]):
    _solution: Solution | None = None

    @property
    def solution(self) -> Solution:
        """The result, once every step has been read."""
        if self._solution is None:
            raise UnavailableError("the stream has not reached its solution")
        return self._solution

    def _read(self, response: reasoner_pb2.SolveResponse) -> Step | None:
        if response.HasField("solution"):
            self._solution = Solution.from_proto(response.solution, tuple(self._kept))
            return None
        step = Step.from_proto(response.step)
        if step.kind != "draft":
            self._kept.append(step)
        return step


class _Operations(_Stream[PlanEvent]):
    _plan: Plan | None = None

    @property
    def plan(self) -> Plan:
        """The result, once every event has been read."""
        if self._plan is None:
            raise UnavailableError("the stream has not reached its result")
        return self._plan

    def _read(self, response: planner_pb2.PlanResponse) -> PlanEvent | None:
        match response.WhichOneof("event"):
            case "forecast":
                self._kept.append(Forecast.from_proto(response.forecast))
            case "operation":
                self._kept.append(Operation.from_proto(response.operation))
            case "backtrack":
                self._discard(response.backtrack.layer)
                return Backtrack(response.backtrack.layer)
            case "plan":
                forecast = next(event for event in self._kept if isinstance(event, Forecast))
                graph = tuple(event for event in self._kept if isinstance(event, Operation))
                self._plan = Plan.from_proto(response.plan, forecast, graph)
                return None
            case _:  # from a later release
                return None
        return self._kept[-1]

    def _discard(self, layer: int) -> None:
        for index, event in enumerate(self._kept):
            if isinstance(event, Operation) and event.layer >= layer:
                self._kept[index] = replace(event, discarded=True)


class StepStream(_Steps, _Blocking[Step]):
    pass


class AsyncStepStream(_Steps, _Awaited[Step]):
    pass


class PlanStream(_Operations, _Blocking[PlanEvent]):
    pass


class AsyncPlanStream(_Operations, _Awaited[PlanEvent]):
    pass
