"""Reads what each kind of server publishes about a model: in /v1/models, and on routes of its own."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal

from reckon.errors import ReckonError
from reckon_generation.compat import ollama
from reckon_methods.answers.thinking import THINKING_MARKERS
from reckon_runtime.model_server import ModelServer

ServerKind = Literal["vllm", "sglang", "llamacpp", "ollama", "tgi", "openai", "unknown"]

_KIND_BY_OWNER: dict[str, ServerKind] = {
    "vllm": "vllm",
    "sglang": "sglang",
    "llamacpp": "llamacpp",
    "openai": "openai",
    "system": "openai",
}
_CONTEXT_FIELDS = ("max_model_len", "context_length", "context_window", "max_context_length")
_LLAMACPP_WEIGHT_FIELDS = ("n_params", "size", "n_vocab")
# The route, and the field in its response, that identify the weights.
_REVISION_ROUTES = {"sglang": ("/get_model_info", "model_path"), "tgi": ("/info", "model_sha")}


@dataclass(frozen=True)
class Listing:
    """A model in /v1/models. What is cached about the model is valid while its listing stays equal."""

    name: str
    server_kind: ServerKind = "unknown"
    context_length: int = 0
    # For an adapter, the name of its base model.
    parent: str = ""
    # Where vLLM read the weights.
    root: str = ""
    # What the entry says about the weights. It is the same after a restart on the same weights.
    revision: str = ""
    thinks: bool = False
    # Changes when the server may have restarted or replaced the model.
    epoch: int = 0


@dataclass(frozen=True)
class ModelMetadata:
    # False means that the metadata does not show it.
    thinks: bool = False
    # The model's own defaults, for a server that does not apply them to omitted parameters.
    default_sampling: dict[str, float] = field(default_factory=dict)


def parse_listings(document: Any, epoch: int) -> list[Listing]:
    """Parse the response of /v1/models, which may also be a bare array or have `data: null`."""
    entries = document if isinstance(document, list) else document.get("data") or ()
    return [_parse_listing({"id": entry} if isinstance(entry, str) else entry, epoch) for entry in entries]


def _parse_listing(entry: dict[str, Any], epoch: int) -> Listing:
    name, owner, meta = entry.get("id") or entry["name"], str(entry.get("owned_by") or ""), entry.get("meta") or {}
    server_kind = _KIND_BY_OWNER.get(owner, "tgi" if owner == name else "unknown")
    if server_kind == "unknown" and ollama.is_listed_by_ollama(name, owner):
        server_kind, epoch = "ollama", epoch + int(entry.get("created") or 0)
    lengths = [*map(entry.get, _CONTEXT_FIELDS), meta.get("n_ctx")]
    root, capabilities = entry.get("root") or name, entry.get("capabilities")
    weight_facts = [f"{key}={meta[key]}" for key in _LLAMACPP_WEIGHT_FIELDS if key in meta]
    return Listing(
        name=name,
        server_kind=server_kind,
        context_length=next((length for length in lengths if isinstance(length, int) and length > 0), 0),
        parent=entry.get("parent") or "",
        root=root,
        revision=root if root != name else " ".join(weight_facts),
        thinks="reasoning" in (entry.get("supported_parameters") or ())  # OpenRouter
        or (isinstance(capabilities, dict) and bool(capabilities.get("reasoning"))),  # Mistral
        epoch=epoch,
    )


async def fetch_model_metadata(server: ModelServer, listing: Listing) -> ModelMetadata:
    """Ask the server's own routes about the model. A gateway may hide them, so none is required."""
    with suppress(ReckonError), server.faults():
        if listing.server_kind == "ollama":
            details = await server.fetch_metadata("/api/show", {"model": listing.name})
            default_sampling = ollama.parse_default_sampling(details.get("parameters") or "")
            return ModelMetadata("thinking" in (details.get("capabilities") or ()), default_sampling)
        if listing.server_kind == "llamacpp":
            template = (await server.fetch_metadata("/props"))["chat_template"]
            return ModelMetadata(any(text in template for text in (*THINKING_MARKERS, "enable_thinking")))
    return ModelMetadata(listing.thinks)


async def fetch_revision(server: ModelServer, listing: Listing) -> str:
    """Return what identifies the model's weights on the server, or "" if it publishes nothing."""
    if listing.server_kind == "ollama":
        return str((await ollama.fetch_model_entry(server, "/api/tags", listing.name)).get("digest", ""))[:12]
    if listing.server_kind in _REVISION_ROUTES:
        path, key = _REVISION_ROUTES[listing.server_kind]
        with suppress(ReckonError), server.faults():
            return str((await server.fetch_metadata(path))[key] or "")
    return listing.revision
