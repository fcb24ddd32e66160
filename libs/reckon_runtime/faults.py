"""Sorts a long run's errors into those that end it and those that are one question's."""

from collections.abc import Iterator
from contextlib import contextmanager

from reckon import errors
from reckon_methods.evaluation.runner import FaultError
from reckon_methods.generation import ContextFullError


@contextmanager
def as_faults() -> Iterator[None]:
    """An error that every question would meet ends the run. Any other is one question's fault."""
    try:
        yield
    except (errors.NotFoundError, errors.UnauthenticatedError, errors.PermissionDeniedError):
        raise
    except (errors.ReckonError, ContextFullError) as error:
        invalid = isinstance(error, errors.InvalidRequestError | ContextFullError)
        may_pass = not invalid and not isinstance(error, errors.UnsupportedError)
        raise FaultError(str(error), may_pass=may_pass, about_this_row=invalid) from None
