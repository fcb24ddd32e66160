from dataclasses import dataclass

from reckon_methods.generation import GenerationRequest, Message, Usage

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@dataclass
class Sampled:
    text: str
    token_ids: list
    logprobs: list
    alternatives: dict
    prompt_token_ids: list
    stop_reason: str
    usage: Usage


async def sample(engine, question="Count from one to twenty.", max_tokens=12, **fields):
    messages = () if "prompt_token_ids" in fields else (Message("user", question),)
    chunks = [chunk async for chunk in engine.generate(GenerationRequest(max_tokens, messages, **fields))]
    assert [chunk.stop_reason is not None for chunk in chunks] == [False] * (len(chunks) - 1) + [True]
    return Sampled(
        "".join(chunk.text for chunk in chunks),
        [token for chunk in chunks for token in chunk.token_ids],
        [logprob for chunk in chunks for logprob in chunk.logprobs],
        dict(chunks[0].alternatives),
        list(chunks[0].prompt_token_ids),
        chunks[-1].stop_reason,
        chunks[-1].usage,
    )
