"""Checks a request, from gRPC or HTTP, and turns it into the methods' terms."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from reckon.errors import InvalidRequestError
from reckon.v1 import reasoner_pb2 as pb
from reckon_methods import prompts
from reckon_methods.generation import Message
from reckon_methods.options import Options
from reckon_methods.problem import MOST_EXAMPLES, Problem, WorkedExample
from reckon_methods.strategies import DEFAULT_STRATEGY, OptionError, check_choices
from reckon_runtime import wire
from reckon_runtime.request_limits import RequestLimits

MOST_MESSAGES = 10_000
_MAX_NAME_CHARACTERS = 4096  # every inner call carries a copy


@dataclass(frozen=True)
class Job:
    strategy: str
    model: str
    problem: Problem
    options: Options

    def apply_limits(self, limits: RequestLimits) -> "Job":
        """Return this job within the operator's caps. Raises OptionError if it asks for too many samples."""
        for option in self.options.model_fields_set & {"samples", "beam"}:
            limits.check_samples(option, getattr(self.options, option))
        max_tokens = limits.clamp_tokens(self.options.max_tokens)
        return replace(self, options=self.options.model_copy(update={"max_tokens": max_tokens}))


def read(request: pb.SolveRequest) -> Job:
    if len(request.messages) > MOST_MESSAGES or len(request.examples) > MOST_EXAMPLES:
        raise InvalidRequestError(f"give at most {MOST_MESSAGES:,} messages and {MOST_EXAMPLES} examples")
    fields = {field.name: value for field, value in request.ListFields()}
    messages = [wire.message_from_proto(message) for message in request.messages]
    return job(fields, messages, [WorkedExample(each.question, each.solution) for each in request.examples])


def job(fields: Mapping[str, Any], messages: Sequence[Message], examples: Sequence[WorkedExample] = ()) -> Job:
    """`fields` are named as in a SolveRequest."""
    strategy = fields.get("strategy") or DEFAULT_STRATEGY
    options = check_choices(strategy, fields)
    for field, name in (("model", fields.get("model", "")), ("adapter", options.adapter), ("prm", options.prm)):
        if len(name) > _MAX_NAME_CHARACTERS:
            raise OptionError(field, f"must have at most {_MAX_NAME_CHARACTERS:,} characters")
    texts = [message.content for message in messages]
    texts += [text for example in examples for text in (example.question, example.solution)]
    wire.check_length("the question", texts)
    if messages and messages[-1].role != "user":
        raise InvalidRequestError("a conversation must end with a user message")
    if not messages or not messages[-1].content.strip():
        raise InvalidRequestError("the question is empty")
    *history, last = messages
    problem = Problem(last.content.strip(), tuple(history), (*prompts.EXAMPLES[: options.shots], *examples))
    return Job(strategy, fields.get("model", ""), problem, options)
