"""Reckon's errors. Servers raise them, they travel as gRPC status codes, and clients raise them again."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

import grpc


class ReckonError(Exception):
    """A request failed. The message is one line that names the cause."""

    code: ClassVar[grpc.StatusCode] = grpc.StatusCode.INTERNAL


class InvalidRequestError(ReckonError):
    """The request is wrong as it stands, and will fail again if repeated."""

    code = grpc.StatusCode.INVALID_ARGUMENT


class ContextLengthError(InvalidRequestError):
    """The text is longer than the model can read."""

    code = grpc.StatusCode.OUT_OF_RANGE


class NotFoundError(InvalidRequestError):
    """The request names a model or an adapter that the deployment does not have."""

    code = grpc.StatusCode.NOT_FOUND


class UnauthenticatedError(ReckonError):
    """The token is missing or wrong."""

    code = grpc.StatusCode.UNAUTHENTICATED


class PermissionDeniedError(ReckonError):
    """The token is valid but does not open this call."""

    code = grpc.StatusCode.PERMISSION_DENIED


class UnsupportedError(ReckonError):
    """The deployment lacks something that the request needs, such as a sandbox or token ids."""

    code = grpc.StatusCode.FAILED_PRECONDITION


class OverloadedError(ReckonError):
    """A queue is full. Try again later."""

    code = grpc.StatusCode.RESOURCE_EXHAUSTED


class UnavailableError(ReckonError):
    """A server cannot be reached, or broke off. Trying again may help."""

    code = grpc.StatusCode.UNAVAILABLE


class DeadlineExceededError(ReckonError):
    """The request's time ran out."""

    code = grpc.StatusCode.DEADLINE_EXCEEDED


_BY_CODE = {
    error.code: error
    for error in (
        InvalidRequestError,
        ContextLengthError,
        NotFoundError,
        UnauthenticatedError,
        PermissionDeniedError,
        UnsupportedError,
        OverloadedError,
        UnavailableError,
        DeadlineExceededError,
    )
}

# Tells a status that a Reckon server chose from one that gRPC made up on its own.
SERVER_ERROR_KEY = "reckon-error"


@contextmanager
def translated(address: str) -> Iterator[None]:
    """Turn the gRPC errors of calls to `address` into Reckon's."""
    try:
        yield
    except grpc.RpcError as error:
        code, details = error.code(), error.details() or ""
        trailers: Any = error.trailing_metadata() or ()
        if any(key == SERVER_ERROR_KEY for key, _ in trailers):
            raise _BY_CODE.get(code, ReckonError)(details) from None
        if code is grpc.StatusCode.DEADLINE_EXCEEDED:
            raise DeadlineExceededError(f"{address} did not finish in the time allowed") from None
        if code is grpc.StatusCode.UNIMPLEMENTED:
            raise UnsupportedError(f"the server at {address} does not run the service for this call") from None
        if code in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED):
            cause = details.rpartition("last error: ")[2]
            raise UnavailableError(f"cannot reach Reckon at {address}: {cause}") from None
        raise _BY_CODE.get(code, ReckonError)(f"{address}: {details}") from None
