"""The embedded engine as a plain chat server, so that the peers use the same model, cache and counters as Reckon."""

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from typing import Any

from aiohttp import web

from reckon_methods.concurrency import gather
from reckon_methods.generation import GenerationRequest, Generator, Message
from reckon_methods.options import SAMPLING_TEMPERATURE, TOP_K
from reckon_runtime.clients import RemoteGenerator
from reckon_runtime.peers import Peers
from reckon_runtime.settings import Settings


async def _completion(generator: Generator, body: dict[str, Any], max_tokens: int) -> dict[str, Any]:
    """It samples as `vote` does, whatever it is asked: its_hub does not pass such settings on."""
    messages = tuple(Message(turn["role"], turn["content"]) for turn in body["messages"] if turn["content"])
    request = GenerationRequest(max_tokens, messages, temperature=SAMPLING_TEMPERATURE, top_k=TOP_K)

    async def choice(index: int) -> dict[str, Any]:
        chunks = [chunk async for chunk in generator.generate(request)]
        message = {"role": "assistant", "content": "".join(chunk.text for chunk in chunks)}
        return {"index": index, "message": message, "finish_reason": "stop"}

    usage = dict.fromkeys(("prompt_tokens", "completion_tokens", "total_tokens"), 0)  # the engine does the counting
    return {"choices": await gather(map(choice, range(body.get("n", 1)))), "usage": usage}


@asynccontextmanager
async def chat_server(generation_address: str, max_tokens: int) -> AsyncIterator[str]:
    """Gives its base URL."""
    async with aclosing(Peers(Settings(generation_address=generation_address), [])) as peers:

        async def handle(request: web.BaseRequest) -> web.Response:
            return web.json_response(await _completion(RemoteGenerator(peers), await request.json(), max_tokens))

        runner = web.ServerRunner(web.Server(handle, handler_cancellation=True))
        await runner.setup()
        try:
            await web.TCPSite(runner, "127.0.0.1", 0).start()
            yield f"http://127.0.0.1:{runner.addresses[0][1]}/v1"
        finally:
            await runner.cleanup()
