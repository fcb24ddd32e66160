"""The embedded engine, as the event loop sees it."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Iterable
from contextlib import aclosing, asynccontextmanager
from pathlib import Path
from uuid import uuid4

from torch import Tensor

from reckon.errors import InvalidRequestError, NotFoundError
from reckon_generation.adapters import Adapter
from reckon_generation.embedded.loading import LoadedModel, load
from reckon_generation.embedded.prompter import LocalPrompter
from reckon_generation.embedded.sampler import apply_default_sampling
from reckon_generation.embedded.scheduler import Outputs, Scheduler
from reckon_generation.embedded.sequence import Sequence, Vocabulary
from reckon_generation.embedded.weights import Weights, WeightSwitch
from reckon_methods.answers.thinking import THINKING_MARKERS
from reckon_methods.generation import Chunk, GenerationRequest, ModelInfo
from reckon_methods.storage import fingerprint
from reckon_runtime.cores import TORCH_THREAD
from reckon_runtime.settings import Settings


class EmbeddedEngine:
    """Serves `loaded` to the running event loop."""

    def __init__(self, loaded: LoadedModel, settings: Settings) -> None:
        self._loaded = loaded
        self._settings = settings
        self._prompter = LocalPrompter(loaded.tokenizer)
        self._vocabulary_size = loaded.model.get_input_embeddings().num_embeddings
        self._vocabulary = _get_vocabulary(loaded)
        self._loop = asyncio.get_running_loop()
        self._switch = WeightSwitch(loaded)
        self._scheduler = Scheduler(loaded, self._switch, settings.max_batch, self._send_outputs)
        self._updated_weights: dict[str, Adapter] = {}

    async def update_weights(self, name: str, weights: Iterable[tuple[str, Tensor]]) -> None:
        """Overwrite some or all of the model's parameters, and serve the result as the adapter `name`.

        `weights` is iterated on torch's thread, and may be on any device and of any float dtype. No earlier weights,
        the base model's included, can be requested afterwards.
        """
        checkpoint = Adapter(Path(name), uuid4().hex, full=True)  # a new version misses the prefix cache
        self._updated_weights = {}
        await asyncio.wrap_future(TORCH_THREAD.submit(self._switch.update_weights, checkpoint, weights))
        self._updated_weights = {name: checkpoint}

    async def aclose(self) -> None:
        """Drop all sequences, after the step in progress."""
        await asyncio.wrap_future(TORCH_THREAD.submit(self._scheduler.drop_all))

    async def describe(self, model: str, adapter: str = "") -> ModelInfo:
        self._check_name(model)
        loaded = self._loaded
        found = self._adapter(adapter)
        mark = fingerprint(loaded.name, loaded.version, loaded.precision, found and found.version)
        return await self._prompter.describe(loaded.name, "embedded", loaded.context_length, loaded.precision, mark)

    async def generate(self, request: GenerationRequest) -> AsyncGenerator[Chunk]:
        self._check_name(request.model)
        prompt = await self._prompter.prompt(request, self._loaded.context_length)
        if max(prompt) >= self._vocabulary_size:
            raise InvalidRequestError(f"token id {max(prompt)} is outside the model's vocabulary")
        results: asyncio.Queue[Chunk | Exception] = asyncio.Queue()
        sequence = Sequence(
            request=apply_default_sampling(request, self._loaded.model.generation_config),
            prompt_ids=prompt,
            choices=[await self._prompter.encode(choice) for choice in request.choices],
            weights=Weights(self._adapter(request.adapter), bool(self._loaded.quantiser) and not request.exact),
            vocabulary=self._vocabulary,
            context_length=self._loaded.context_length,
            on_output=results.put_nowait,
        )
        self._scheduler.submit(sequence)
        try:
            while True:
                result = await results.get()
                if isinstance(result, Exception):
                    raise result
                yield result
                if result.stop_reason:
                    return
        finally:
            sequence.is_finished = True

    def _send_outputs(self, outputs: Outputs) -> None:
        """Pass a step's outputs from torch's thread to the event loop, with one wake-up for all of them."""
        self._loop.call_soon_threadsafe(_deliver_outputs, outputs)

    def _check_name(self, model: str) -> None:
        if model and model != self._loaded.name:
            raise NotFoundError(f"unknown model {model[:100]!r}; this server has {self._loaded.name}")

    def _adapter(self, name: str) -> Adapter | None:
        if name in self._updated_weights:
            return self._updated_weights[name]
        return Adapter.find(self._settings.artifacts, name, self._settings.swap_weights) if name else None


@asynccontextmanager
async def open_embedded_engine(settings: Settings) -> AsyncIterator[EmbeddedEngine]:
    loaded = await asyncio.wrap_future(TORCH_THREAD.submit(load, settings))
    async with aclosing(EmbeddedEngine(loaded, settings)) as engine:
        yield engine


def _get_vocabulary(loaded: LoadedModel) -> Vocabulary:
    tokenizer, configured = loaded.tokenizer, loaded.model.generation_config.eos_token_id
    end_token_ids = {*(configured if isinstance(configured, list) else [configured]), tokenizer.eos_token_id}
    hidden_token_ids = {
        token_id
        for token_id, token in tokenizer.added_tokens_decoder.items()
        if token.special and token.content not in THINKING_MARKERS
    }
    return Vocabulary(tokenizer.backend_tokenizer, end_token_ids - {None}, hidden_token_ids)


def _deliver_outputs(outputs: Outputs) -> None:
    for sequence, output in outputs:
        sequence.on_output(output)
