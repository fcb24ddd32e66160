"""Converts between the methods' types and protobuf messages, where both ends of a call need it."""

from collections.abc import Iterable

from reckon.enums import name_of, number_of
from reckon.errors import InvalidRequestError
from reckon.v1 import common_pb2, generation_pb2
from reckon_methods.generation import Chunk, GenerationRequest, Message, Segment, Usage

MAX_TEXT_CHARACTERS = 1_000_000

_REQUEST_SCALARS = (
    "max_tokens",
    "model",
    "adapter",
    "temperature",
    "top_p",
    "top_k",
    "logprobs",
    "alternatives",
    "exact",
    "skip_thinking",
    "return_prompt_token_ids",
    "picks",
    "default_sampling",
)
_REQUEST_LISTS = ("prompt_token_ids", "stop", "choices")


def check_length(what: str, texts: Iterable[str]) -> None:
    if (length := sum(map(len, texts))) > MAX_TEXT_CHARACTERS:
        raise InvalidRequestError(f"{what} has {length:,} characters; the limit is {MAX_TEXT_CHARACTERS:,}")


def usage_to_proto(usage: Usage) -> common_pb2.Usage:
    return common_pb2.Usage(
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        calls=usage.calls,
        estimated=usage.estimated,
    )


def usage_from_proto(usage: common_pb2.Usage) -> Usage:
    return Usage(usage.input_tokens, usage.output_tokens, usage.calls, usage.estimated)


def message_from_proto(message: common_pb2.Message) -> Message:
    if not message.role or message.role not in common_pb2.Role.values():
        raise InvalidRequestError("each message needs a role of system, user or assistant")
    return Message(name_of(common_pb2.Role, message.role), message.content)


def request_to_proto(request: GenerationRequest) -> generation_pb2.GenerateRequest:
    return generation_pb2.GenerateRequest(
        messages=[
            common_pb2.Message(role=number_of(common_pb2.Role, message.role), content=message.content)
            for message in request.messages
        ],
        reply=[
            generation_pb2.Segment(text=segment.text, token_ids=segment.token_ids, sampled=segment.sampled)
            for segment in request.reply
        ],
        seed=request.seed,
        **{name: getattr(request, name) for name in _REQUEST_SCALARS + _REQUEST_LISTS},
    )


def request_from_proto(request: generation_pb2.GenerateRequest) -> GenerationRequest:
    fields = {name: getattr(request, name) for name in _REQUEST_SCALARS}
    fields |= {name: tuple(getattr(request, name)) for name in _REQUEST_LISTS}
    return GenerationRequest(
        messages=tuple(map(message_from_proto, request.messages)),
        reply=tuple(Segment(each.text, tuple(each.token_ids), each.sampled) for each in request.reply),
        seed=request.seed if request.HasField("seed") else None,
        **fields,
    )


def chunk_to_proto(chunk: Chunk, index: int) -> generation_pb2.Piece:
    return generation_pb2.Piece(
        index=index,
        text=chunk.text,
        token_ids=chunk.token_ids,
        logprobs=chunk.logprobs,
        alternatives=chunk.alternatives,
        stop_reason=number_of(generation_pb2.StopReason, chunk.stop_reason),
        usage=usage_to_proto(chunk.usage),
        prompt_token_ids=chunk.prompt_token_ids,
    )


def chunk_from_proto(piece: generation_pb2.Piece) -> Chunk:
    return Chunk(
        piece.text,
        usage_from_proto(piece.usage),
        tuple(piece.token_ids),
        tuple(piece.logprobs),
        dict(piece.alternatives),
        name_of(generation_pb2.StopReason, piece.stop_reason),
        tuple(piece.prompt_token_ids),
    )
