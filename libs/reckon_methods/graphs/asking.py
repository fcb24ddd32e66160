"""One call to the model for a prompt operation, read and checked."""

from contextlib import aclosing
from dataclasses import dataclass, replace
from random import Random

from reckon_methods.answers.thinking import split_thinking
from reckon_methods.generation import (
    NO_TOKEN_LIMIT,
    ContextFullError,
    GenerationRequest,
    Generator,
    Message,
    ModelInfo,
    Usage,
)
from reckon_methods.graphs.operations import Prompt, UnreadableError, Values
from reckon_methods.graphs.tries import Tries
from reckon_methods.options import SAMPLING_TEMPERATURE, TOP_K


@dataclass(frozen=True)
class Reply:
    """`outputs` is None where there was nothing to read. An empty `fault` means that the check passed."""

    outputs: Values | None
    fault: str = ""
    usage: Usage = Usage()  # noqa: RUF009 (it is frozen)


@dataclass(frozen=True)
class Asker:
    generator: Generator
    model: ModelInfo

    async def ask(self, prompt: Prompt, inputs: Values, tries: Tries, earlier: int, seed: str) -> Reply:
        """A node's next try, after `earlier` ones. A service's fault is raised, and is never a failed reply."""
        if (outputs := prompt.shortcut(inputs)) is not None:
            return Reply(outputs)
        random = Random(f"{seed}/{earlier}")
        question = prompt.show(prompt.vary(inputs, random) if earlier else inputs)
        request = self._request(prompt, question, random.getrandbits(31) if earlier or not tries.greedy_first else None)
        if self.model.thinks and not self.model.token_ids:  # a chat-only server may ignore skip_thinking
            request = _allow_thinking(request, random)
        usage = Usage()
        try:
            text, usage, cut_off = await self._generate_reply(request)
            if cut_off and not request.default_sampling and not split_thinking(text).content.strip():
                # The model thinks although it was asked not to.
                text, retry_usage, cut_off = await self._generate_reply(_allow_thinking(request, random))
                usage += retry_usage
        except ContextFullError as error:
            return Reply(None, f"the prompt is longer than the model can read: {error}", usage)
        if cut_off:
            return Reply(None, "the reply was cut off", usage)
        try:
            outputs = prompt.read(split_thinking(text).content.strip(), inputs)
        except UnreadableError as error:
            return Reply(None, f"the reply cannot be used: {error}", usage)
        return Reply(outputs, prompt.check(inputs, outputs), usage)

    async def _generate_reply(self, request: GenerationRequest) -> tuple[str, Usage, bool]:
        """Return the reply's text, its usage, and whether it was truncated."""
        async with aclosing(self.generator.generate(request)) as stream:
            chunks = [chunk async for chunk in stream]
        return "".join(chunk.text for chunk in chunks), chunks[-1].usage, chunks[-1].stop_reason == "length"

    def _request(self, prompt: Prompt, question: str, seed: int | None) -> GenerationRequest:
        # What all of an operation's calls share comes first, where an engine's prefix cache finds it.
        messages = [Message("system", prompt.instruction)]
        for asked, answer in prompt.shots:
            messages += [Message("user", asked), Message("assistant", answer)]
        return GenerationRequest(
            prompt.tokens + int(prompt.tokens_a_character * len(question)),
            (*messages, Message("user", question)),
            model=self.model.name,
            temperature=0 if seed is None else SAMPLING_TEMPERATURE,
            top_k=0 if seed is None else TOP_K,
            seed=seed,
            skip_thinking=True,
        )


def _allow_thinking(request: GenerationRequest, random: Random) -> GenerationRequest:
    """Return `request` with the model's own sampling defaults and no token limit."""
    seed = random.getrandbits(31) if request.seed is None else request.seed
    return replace(
        request, max_tokens=NO_TOKEN_LIMIT, temperature=SAMPLING_TEMPERATURE, seed=seed, default_sampling=True
    )
