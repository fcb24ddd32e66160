"""Puts services together, and gives a command a client for them."""

import importlib
from collections.abc import AsyncIterator, Collection, Iterable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from reckon import AsyncClient
from reckon.errors import InvalidRequestError
from reckon_cli.flags import Reach, Where
from reckon_methods.scoring import JUDGE
from reckon_runtime.settings import Settings, load_settings, reveal

if TYPE_CHECKING:
    from reckon_runtime.host import Hosted

# In the order that they start: first those that are quick to fail, and last the trainer, whose jobs call the rest.
SERVICES = ("reasoner", "navigator", "planner", "sandbox", "prm", "generation", "trainer")


def settings_for(where: Where | Reach, **flags: Any) -> Settings:
    given = asdict(where)
    if given.get("base_url"):
        if where.server:
            raise InvalidRequestError("give --server or --base-url, not both")
        given["server"] = ""  # the flag outranks RECKON_SERVER
    return load_settings(given.pop("settings"), **given, **flags)


def start(
    names: Iterable[str], settings: Settings, *, public: bool, wait_for_model_server: bool = False
) -> AbstractAsyncContextManager["Hosted"]:
    from reckon_runtime.host import host

    ordered = sorted(set(names), key=SERVICES.index)
    openers = {name: importlib.import_module(f"reckon_{name}.service").open_services for name in ordered}
    return host(openers, settings, public=public, wait_for_model_server=wait_for_model_server)


def for_scoring(settings: Settings) -> set[str]:
    judges = settings.prm == JUDGE or not (settings.prm or settings.prm_base_url)
    return {"prm", "generation"} if judges and not settings.prm_address else {"prm"}


def unless_elsewhere(names: Iterable[str], settings: Settings) -> list[str]:
    """Leaves out the services whose address is set."""
    return [name for name in names if not getattr(settings, f"{name}_address", None)]


@asynccontextmanager
async def connect(settings: Settings, needed: Collection[str]) -> AsyncIterator[AsyncClient]:
    """A client for the server that the settings name or, with none, for the needed services in this process."""
    async with AsyncExitStack() as stack:
        timeout = settings.request_timeout
        if settings.server:
            client = AsyncClient(
                settings.server, token=reveal(settings.token), tls=settings.client_tls, timeout=timeout
            )
        else:
            local = unless_elsewhere(needed, settings)
            forwarder = ["reasoner"] if set(needed) - set(local) else []
            hosted = await stack.enter_async_context(start(local + forwarder, settings, public=False))
            client = AsyncClient(hosted.address, token="", timeout=timeout)
        yield await stack.enter_async_context(client)
