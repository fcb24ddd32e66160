"""Wraps each RPC in what all have: the token check, the queue, the deadline, status codes and its records."""

import asyncio
import logging
import re
import time
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import aclosing, asynccontextmanager
from typing import Any

import grpc
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message_factory import GetMessageClass
from prometheus_client import Counter, Histogram

from reckon.errors import (
    SERVER_ERROR_KEY,
    ContextLengthError,
    DeadlineExceededError,
    InvalidRequestError,
    ReckonError,
)
from reckon_methods.errors import InputError
from reckon_methods.fair_share import current_request_id
from reckon_methods.generation import ContextFullError
from reckon_runtime import tracing
from reckon_runtime.admission import is_metadata_call
from reckon_runtime.auth import Gate
from reckon_runtime.call import REQUEST_ID_KEY, Call, current_call
from reckon_runtime.payloads import parse_protobuf
from reckon_runtime.service import Service

logger = logging.getLogger(__name__)

_CALLS = Counter("reckon_rpc_calls", "Finished calls.", ["service", "method", "code"])
_SECONDS = Histogram(
    "reckon_rpc_seconds",
    "Time from a call's arrival to its end.",
    ["service", "method"],
    buckets=(0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 120, 600),
)
_REQUEST_ID = re.compile(r"[\w.-]{1,64}", re.ASCII)
_MAX_ERROR_CHARACTERS = 600  # the status travels in a header
# The second stops gRPC from repeating, in the SDK, a call that a server has answered.
_REFUSED = ((SERVER_ERROR_KEY, "1"), ("grpc-retry-pushback-ms", "-1"))

_Context = grpc.aio.ServicerContext[Any, Any]


def handlers_for(service: Service, gate: Gate, longest_call: float, port: int) -> grpc.GenericRpcHandler:
    handlers: dict[str, grpc.RpcMethodHandler[Any, Any]] = {}
    for method in service.descriptor.methods:
        streams = method.server_streaming
        handler = grpc.unary_stream_rpc_method_handler if streams else grpc.unary_unary_rpc_method_handler
        handlers[method.name] = handler(
            _guarded(service, method, gate, longest_call, port),
            response_serializer=GetMessageClass(method.output_type).SerializeToString,
        )
    return grpc.method_handlers_generic_handler(service.descriptor.full_name, handlers)


def _guarded(
    service: Service, method: MethodDescriptor, gate: Gate, longest_call: float, port: int
) -> Callable[[bytes, _Context], Awaitable[Any]]:
    """The handler takes the request as bytes, and parses them only for an authorized caller."""
    behaviour = getattr(service.servicer, method.name)
    request_class = GetMessageClass(method.input_type)

    async def respond(request: Any, context: _Context) -> Any:
        if not method.server_streaming:
            is_metadata = is_metadata_call(method.name, request)
            return await service.admission.run_call(lambda: behaviour(request), is_metadata=is_metadata)
        async with service.admission.acquire_slot(), aclosing(behaviour(request)) as responses:
            async for response in responses:
                try:
                    await context.write(response)
                except grpc.aio.BaseError:  # the caller hung up during the write
                    raise asyncio.CancelledError from None
        return None

    async def handle(data: bytes, context: _Context) -> Any:
        metadata = {key: str(value) for key, value in context.invocation_metadata() or ()}
        seconds = min(context.time_remaining() or longest_call, longest_call)
        admin = method.name in service.admin_methods
        try:
            async with served(service.descriptor.name, method.name, gate, metadata, seconds, admin=admin):
                if admin:
                    await gate.check_local_user(context.peer(), port)
                response = await respond(parse_protobuf(request_class, data, check_size=not admin), context)
        except ReckonError as error:
            details = " ".join(str(error).split())[:_MAX_ERROR_CHARACTERS]
            await context.abort(error.code, details, ((REQUEST_ID_KEY, current_call.get().request_id), *_REFUSED))
        context.set_trailing_metadata(((REQUEST_ID_KEY, current_call.get().request_id),))
        return response

    return handle


@asynccontextmanager
async def served(
    service: str,
    method: str,
    gate: Gate,
    headers: Mapping[str, str],
    seconds: float,
    *,
    admin: bool = False,
) -> AsyncIterator[None]:
    """Surrounds one call, over gRPC or HTTP. Sets `current_call`, and turns any error into a ReckonError."""
    started = time.monotonic()
    request_id = headers.get(REQUEST_ID_KEY, "")
    if not _REQUEST_ID.fullmatch(request_id):
        request_id = uuid.uuid4().hex
    code = grpc.StatusCode.CANCELLED
    parent = (("traceparent", headers.get("traceparent", "")),)
    with tracing.span("SERVER", f"{service}/{method}", request_id, parent) as trace:
        current_call.set(Call(request_id, started + seconds, trace))
        current_request_id.set(request_id)
        try:
            gate.check(headers.get("authorization", ""), admin=admin)
            async with asyncio.timeout(seconds):
                yield
            code = grpc.StatusCode.OK
        except Exception as cause:
            error = _as_reckon_error(cause, request_id)
            code = error.code
            raise error from None
        finally:
            _record(service, method, code, time.monotonic() - started)


def _as_reckon_error(cause: Exception, request_id: str) -> ReckonError:
    if isinstance(cause, ReckonError):
        return cause
    if isinstance(cause, InputError):
        return InvalidRequestError(str(cause))
    if isinstance(cause, ContextFullError):
        return ContextLengthError(str(cause))
    if isinstance(cause, TimeoutError):
        return DeadlineExceededError("the request did not finish in the time allowed")
    logger.error("unexpected error", exc_info=cause)
    return ReckonError(f"internal error ({type(cause).__name__}) in request {request_id}")


def _record(service: str, method: str, code: grpc.StatusCode, seconds: float) -> None:
    _CALLS.labels(service, method, code.name).inc()
    _SECONDS.labels(service, method).observe(seconds)
    fields = {"service": service, "method": method, "code": code.name, "seconds": round(seconds, 4)}
    logger.info("call", extra={"fields": fields})
