"""A mock chat server whose responses a test gives byte for byte, to imitate a particular real one."""

import json
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from aiohttp import web

DONE = "[DONE]"


def make_delta(content=None, *, index=0, **fields):
    return {"choices": [{"index": index, "delta": {"content": content, **fields}}]}


def make_finish(reason="stop", *, index=0, **fields):
    return {"choices": [{"index": index, "delta": {}, "finish_reason": reason, **fields}]}


def make_usage(prompt_tokens=20, completion_tokens=3, **fields):
    return {"choices": [], "usage": {"prompt_tokens": prompt_tokens, "completion_tokens": completion_tokens, **fields}}


def make_reply(content="It is \\boxed{42}.", finish_reason="stop", **usage):
    return [make_delta(content), make_finish(finish_reason), make_usage(**usage), DONE]


def make_error(status, message, **fields):
    return status, {"error": {"message": message, **fields}}


@dataclass
class MockChatServer:
    """A response is a list of events to stream, a dict to send as JSON, or a pair of a status and a JSON value.

    `completion` and each of `routes` is a response, or a function from the request's body to one.
    """

    completion: object = field(default_factory=make_reply)
    models: object = field(default_factory=lambda: {"data": [{"id": "mock"}]})
    routes: dict = field(default_factory=dict)
    bodies: list = field(default_factory=list)
    requests: list = field(default_factory=list)
    port: int = 0
    ssl_context: object = None

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}/v1"

    @asynccontextmanager
    async def run(self):
        app = web.Application(client_max_size=2**26)
        app.router.add_route("*", "/{path:.*}", self._handle_request)
        runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.1, access_log=None)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", self.port, ssl_context=self.ssl_context).start()
        self.port = runner.addresses[0][1]
        try:
            yield self
        finally:
            await runner.cleanup()

    async def _handle_request(self, request):
        self.requests.append(request)
        body = await request.json() if request.can_read_body else None
        if request.path == "/v1/chat/completions":
            self.bodies.append(body)
        routes = {"/v1/models": self.models, "/v1/chat/completions": self.completion} | self.routes
        response = routes.get(request.path, make_error(404, "no such route"))
        response = response(body) if callable(response) else response
        if isinstance(response, list):
            lines = (f"data: {event if event == DONE else json.dumps(event)}\n\n" for event in response)
            return web.Response(text="".join(lines), content_type="text/event-stream")
        status, document = response if isinstance(response, tuple) else (200, response)
        return web.json_response(document, status=status)
