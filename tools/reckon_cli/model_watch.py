"""Holds a run to one set of weights on a model server."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

from reckon import AsyncClient
from reckon.errors import ReckonError, UnavailableError
from reckon_methods.formats import parse_stored
from reckon_methods.model_identity import ModelIdentity, find_difference
from reckon_methods.promotions import NO_ADAPTER
from reckon_methods.run_directory import RunDirectory


async def probe_served_model(client: AsyncClient, model: str, adapter: str = "") -> str:
    """Return the identity of the model with `adapter`, or alone, as JSON."""
    return (await client.describe(model, adapter or NO_ADAPTER, probe=True)).identity


@asynccontextmanager
async def watch_model(
    directory: RunDirectory, probe_model: Callable[[], Awaitable[str]], role: str = "model"
) -> AsyncIterator[None]:
    """Probe the model for `directory.claim` to compare, and again after the work, in case its server restarted.

    `probe_model` returns an identity as JSON, or "" for the embedded engine, whose fingerprint is enough.
    """

    async def identify_model() -> ModelIdentity | None:
        document = await probe_model()
        return parse_stored(ModelIdentity, document, "the server's reply", "a model's identity") if document else None

    if not (initial := await identify_model()):
        yield
        return
    stored = directory.get_stored_model(role)
    if stored and stored.is_conclusive and not initial.is_conclusive:
        raise UnavailableError(
            f"cannot confirm the {role}'s weights, since its server failed the probe: {initial.error}"
        )
    directory.register_model(role, initial)
    yield
    final = None
    with suppress(ReckonError):  # the results stand if the server has stopped since
        final = await identify_model()
    if final and (difference := find_difference(initial, final)):
        directory.invalidate(f"the {role}'s weights changed during the run ({difference}), so its results are mixed")
