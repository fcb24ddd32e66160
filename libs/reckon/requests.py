"""Builds the clients' requests."""

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict, TypeVar

from google.protobuf.message import Message

from reckon.channel import MAX_MESSAGE_BYTES
from reckon.enums import number_of
from reckon.errors import InvalidRequestError
from reckon.v1 import common_pb2, prm_pb2, reasoner_pb2, sandbox_pb2

# A bare question, or a conversation as {"role": ..., "content": ...} turns that ends with one.
Question = str | Sequence[Mapping[str, str]]

_Request = TypeVar("_Request", bound=Message)


class SolveOptions(TypedDict, total=False):
    """None is the default. SolveRequest in protos/reckon/v1/reasoner.proto explains each option."""

    strategy: str | None
    system: str | None
    model: str | None
    adapter: str | None
    max_tokens: int | None
    attempt_tokens: int | None
    temperature: float | None
    seed: int | None
    corrections: int | None
    code_rounds: int | None
    samples: int | None
    sample_with: str | None
    confidence: float | None
    prm: str | None
    beam: int | None
    shots: int | None
    examples: Sequence[Mapping[str, str]] | None
    effort: str | None
    policy: str | None
    top_p: float | None
    stop: Sequence[str] | None


def solve_request(question: Question, options: SolveOptions, drafts: bool) -> reasoner_pb2.SolveRequest:
    if unknown := options.keys() - SolveOptions.__optional_keys__:
        raise InvalidRequestError(f"unknown option {min(unknown)!r}")
    if not isinstance(question, Sequence):
        raise InvalidRequestError("the question must be a string or a list of messages")
    turns = [{"role": "user", "content": question}] if isinstance(question, str) else list(question)
    fields = dict(options)
    if system := options.get("system"):
        turns.insert(0, {"role": "system", "content": system})
    fields.pop("system", None)
    if isinstance(stop := options.get("stop"), str):
        fields["stop"] = [stop]
    return build(reasoner_pb2.SolveRequest, messages=[_turn(turn) for turn in turns], drafts=drafts, **fields)


def describe_request(
    model: str | None, adapter: str | None, strategy: str | None, policy: str | None, probe: bool = False
) -> reasoner_pb2.DescribeRequest:
    return build(
        reasoner_pb2.DescribeRequest, model=model, adapter=adapter, strategy=strategy, policy=policy, probe=probe
    )


def execute_request(code: str, timeout: float | None) -> sandbox_pb2.ExecuteRequest:
    return build(sandbox_pb2.ExecuteRequest, code=code, timeout_seconds=timeout)


def score_request(question: str, steps: Sequence[str], prm: str | None, model: str | None) -> prm_pb2.ScoreRequest:
    if isinstance(steps, str):
        raise InvalidRequestError("steps must be a list of strings, not one string")
    return build(prm_pb2.ScoreRequest, question=question, steps=steps, prm=prm, model=model)


def naming_the_prm() -> prm_pb2.ScoreRequest:
    """It leaves nothing to score, so all that comes back is the default PRM's name."""
    return prm_pb2.ScoreRequest(question="?", steps=["?"], scored_steps=1)


def _turn(turn: Mapping[str, str]) -> dict[str, object]:
    if not isinstance(turn, Mapping) or turn.get("role") not in ("system", "user", "assistant"):
        raise InvalidRequestError('each message needs a "content", and a "role" of system, user or assistant')
    return {"role": number_of(common_pb2.Role, turn["role"]), "content": turn.get("content")}


def build(kind: type[_Request], **fields: Any) -> _Request:
    request = kind()
    for name, value in fields.items():
        try:
            request.MergeFrom(kind(**{name: value}))
        except (TypeError, ValueError) as error:
            raise InvalidRequestError(f"bad value for {name}: {error}") from None
    if request.ByteSize() > MAX_MESSAGE_BYTES:
        raise InvalidRequestError(f"the request is larger than the limit of {MAX_MESSAGE_BYTES >> 20} MiB")
    return request
