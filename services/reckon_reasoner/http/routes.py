"""Who may call the endpoint, and what each path does."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from aiohttp import web

from reckon.channel import MAX_MESSAGE_BYTES
from reckon.errors import InvalidRequestError, PermissionDeniedError, ReckonError
from reckon_methods.strategies import STRATEGIES
from reckon_reasoner.http.chat import PREFIX, read_chat, read_model
from reckon_reasoner.http.errors import NoRouteError, TooLargeError, status_and_body
from reckon_reasoner.http.replies import Stream, event, json_response, whole_reply
from reckon_reasoner.solver import solve
from reckon_runtime.admission import Admission
from reckon_runtime.auth import Gate, is_loopback
from reckon_runtime.call import REQUEST_ID_KEY, current_call
from reckon_runtime.deployment import RemoteDeployment
from reckon_runtime.handlers import served
from reckon_runtime.settings import Settings

_CHAT = "/v1/chat/completions"
_MODELS = "/v1/models"
_UPLOAD_SECONDS = 60


class Routes:
    def __init__(
        self,
        deployment: RemoteDeployment,
        admission: Admission,
        settings: Settings,
        check_readiness: Callable[[], Awaitable[None]],
    ) -> None:
        self._deployment = deployment
        self._admission = admission
        self._gate = Gate.for_listener(settings)
        self._longest_call = settings.request_timeout
        self._check_readiness = check_readiness
        self._started = int(time.time())

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        if request.path == "/health":
            return await self._report_health(request)
        method = "ChatCompletions" if request.path == _CHAT else "Models"
        stream = Stream(request)
        try:
            async with served("OpenAI", method, self._gate, request.headers, self._longest_call):
                stream.response.headers[REQUEST_ID_KEY] = current_call.get().request_id
                self._refuse_web_pages(request)
                async with self._admission.acquire_slot(is_metadata=request.path != _CHAT):
                    response = await self._respond(request, stream)
        except ReckonError as error:
            status, body = status_and_body(error)
            if stream.response.prepared:
                await stream.write(event(body))
                return stream.response
            response = json_response(body, status)
            if request.content.exception():
                response.force_close()
        response.headers[REQUEST_ID_KEY] = current_call.get().request_id
        return response

    async def _report_health(self, request: web.BaseRequest) -> web.Response:
        """Needs no token, but only a caller who passes the gate gets the cause, which names the model server."""
        try:
            await self._check_readiness()
        except ReckonError as error:
            report = {"status": "unavailable"}
            with suppress(ReckonError):
                self._gate.check(request.headers.get("authorization", ""), admin=False)
                self._refuse_web_pages(request)
                report["cause"] = str(error)
            return json_response(report, 503)
        return json_response({"status": "ok"})

    def _refuse_web_pages(self, request: web.BaseRequest) -> None:
        """Any page that the user opens can reach loopback: from its own origin, or by pointing its name there."""
        if self._gate.token:
            return
        try:
            local = self._gate.mutual_tls or is_loopback(request.url.host or "")
        except ValueError:
            local = False
        if not local or "Origin" in request.headers:
            raise PermissionDeniedError("without RECKON_TOKEN, this server answers only to localhost, and no web page")

    async def _respond(self, request: web.BaseRequest, stream: Stream) -> web.StreamResponse:
        if (request.method, request.path) == ("POST", _CHAT):
            chat = read_chat(await _body(request))
            job = chat.job(self._deployment.limits)
            reply = stream.reply if chat.stream else whole_reply
            return await reply(chat, job.strategy, partial(solve, job, self._deployment))
        if (request.method, request.path) == ("GET", _MODELS):
            return json_response({"object": "list", "data": [self._listing(name) for name in await self._names()]})
        if request.method == "GET" and request.path.startswith(f"{_MODELS}/"):
            name = request.path.removeprefix(f"{_MODELS}/")
            await self._deployment.generator.describe(read_model(name)["model"])
            return json_response(self._listing(name))
        raise NoRouteError(f"this server has GET {_MODELS} and POST {_CHAT}; its base URL ends in /v1")

    async def _names(self) -> list[str]:
        names = [PREFIX + strategy for strategy in reversed(STRATEGIES)]  # chat clients preselect the first
        with suppress(InvalidRequestError):  # a server with several models has no default
            names.append((await self._deployment.generator.describe("")).name)
        return names

    def _listing(self, name: str) -> dict[str, object]:
        return {"id": name, "object": "model", "created": self._started, "owned_by": "reckon"}


async def _body(request: web.BaseRequest) -> bytes:
    if request.content_type != "application/json":  # which a page cannot send to another site unasked
        raise InvalidRequestError("send JSON, with the header Content-Type: application/json")
    try:
        if (request.content_length or 0) <= MAX_MESSAGE_BYTES:
            async with asyncio.timeout(_UPLOAD_SECONDS):
                return await request.read()
    except web.RequestPayloadError:
        raise InvalidRequestError("the request's body cannot be decoded") from None
    except web.HTTPRequestEntityTooLarge:
        pass
    raise TooLargeError(f"the request is larger than the limit of {MAX_MESSAGE_BYTES >> 20} MiB")
