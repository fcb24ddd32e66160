"""Carries a stream on from another replica, so that its reader gets nothing twice."""

from array import array
from collections import Counter
from collections.abc import Callable, Sequence
from copy import copy
from random import Random
from typing import Any, Protocol

from reckon.v1.generation_pb2 import GenerateRequest, GenerateResponse, Piece
from reckon.v1.planner_pb2 import Backtrack, PlanRequest, PlanResponse
from reckon_methods.generation import Usage
from reckon_runtime.wire import usage_from_proto, usage_to_proto


class Resumption(Protocol):
    finished: bool

    def begin(self) -> Any:
        """The request for the next try."""

    def take(self, response: Any) -> Sequence[Any]:
        """What the reader gets, now that this has come."""


class SampleResumption:
    """The next replica continues from the ids that the reader has, so the whole is one sample of the model.

    Pieces are held back while the sample could not be continued exactly from their end: within a character or a
    possible stop string, within a constrained choice, and throughout where the engine gives no ids.
    """

    def __init__(self, request: GenerateRequest) -> None:
        self.finished = False
        self._request = request
        self._stop_beginnings = tuple(stop[:end] for stop in request.stop for end in range(1, len(stop)))
        self._longest_stop = max(map(len, request.stop), default=1)
        # What the reader has. The pieces themselves would take over a kilobyte for each token.
        self._sent_token_ids, self._sent_text = array("I"), bytearray()
        self._input_tokens = 0
        self._held: list[Piece] = []
        self._tail = ""
        self._earlier_tokens = 0

    def begin(self) -> GenerateRequest:
        self._held, self._tail = [], ""
        if not (token_ids := self._sent_token_ids):
            return self._request
        self._earlier_tokens = len(token_ids)
        rest = copy(self._request)
        rest.reply.add(text=self._sent_text.decode(), token_ids=token_ids, sampled=True)
        rest.max_tokens -= len(token_ids)
        rest.alternatives, rest.return_prompt_token_ids = 0, False
        if rest.HasField("seed"):  # the same seed would draw the first tokens' random numbers again
            rest.seed = Random(f"{rest.seed}/{len(token_ids)}").getrandbits(31)
        return rest

    def take(self, response: GenerateResponse) -> Sequence[GenerateResponse]:
        ready = [each for piece in response.pieces for each in self._take(piece)]
        return (GenerateResponse(pieces=ready),) if ready else ()

    def _take(self, piece: Piece) -> Sequence[Piece]:
        if self._earlier_tokens:
            piece.usage.input_tokens = self._input_tokens
            piece.usage.output_tokens += self._earlier_tokens
        self._held.append(piece)
        self._tail = (self._tail + piece.text)[-self._longest_stop :]
        self.finished = bool(piece.stop_reason)
        if not (self.finished or self._can_continue_after(piece)):
            return ()
        ready, self._held = self._held, []
        for earlier in ready[:-1]:  # a reader that stops at one of these has still paid for them all
            earlier.usage.CopyFrom(piece.usage)
        self._input_tokens = piece.usage.input_tokens
        for sent in ready:
            self._sent_token_ids.extend(sent.token_ids)
            self._sent_text += sent.text.encode()
        return ready

    def _can_continue_after(self, piece: Piece) -> bool:
        # A token gets no text until it ends a character. Of several in one piece, the last may be such a one.
        return (
            len(piece.token_ids) == 1
            and bool(piece.text)
            and not self._request.choices
            and not self._tail.endswith(self._stop_beginnings)
            and piece.usage.output_tokens < self._request.max_tokens
        )


class PlanResumption:
    """The next replica runs the plan from its start, and is heard out before the reader gets any more.

    A plan is seeded, so the new run usually holds all that the reader has, and only the rest is passed on.
    """

    def __init__(self, request: PlanRequest) -> None:
        self.finished = False
        self._request = request
        self._given: list[PlanResponse] = []
        self._rerun: list[PlanResponse] | None = None

    def begin(self) -> PlanRequest:
        self._rerun = [] if self._given else None
        return self._request

    def take(self, response: PlanResponse) -> Sequence[PlanResponse]:
        self.finished = response.HasField("plan")
        if self._rerun is None:
            self._given.append(response)
            return (response,)
        if not response.HasField("forecast"):
            self._rerun.append(response)
        return _after(self._given[1:], self._rerun) if self.finished else ()


def _after(given: list[PlanResponse], rerun: list[PlanResponse]) -> list[PlanResponse]:
    unmatched = Counter(map(_untimed, given))
    rest = []
    for event in rerun:
        if unmatched[key := _untimed(event)]:
            unmatched[key] -= 1
        else:
            rest.append(event)
    return _instead_of(given, rerun) if unmatched.total() else rest


def _untimed(event: PlanResponse) -> bytes:
    if event.HasField("operation"):
        event = copy(event)
        event.operation.seconds = 0
    return event.SerializeToString()


def _instead_of(given: list[PlanResponse], rerun: list[PlanResponse]) -> list[PlanResponse]:
    """The model answered otherwise this time, so the first run is dropped, as by a backtrack to the start."""
    last_id = max((thought.id for event in given for thought in event.operation.outputs), default=0)
    for event in rerun:
        if event.HasField("operation"):
            event.operation.inputs[:] = [each and each + last_id for each in event.operation.inputs]
            for thought in event.operation.outputs:
                thought.id += last_id
    dropped = sum((usage_from_proto(event.operation.usage) for event in given), Usage())
    plan = rerun[-1].plan
    plan.usage.CopyFrom(usage_to_proto(usage_from_proto(plan.usage) + dropped))
    return [PlanResponse(backtrack=Backtrack(layer=0)), *rerun]


# By the method's name. Any other stream is tried elsewhere only until its first response.
RESUMPTIONS: dict[str, Callable[[Any], Resumption]] = {"Generate": SampleResumption, "Plan": PlanResumption}
