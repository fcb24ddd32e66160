"""HTTP to a model server: retries with backoff, event streams, and its failures as Reckon's errors."""

import asyncio
import re
import time
from collections.abc import AsyncGenerator, Iterator
from contextlib import contextmanager, nullcontext
from random import random
from typing import Any, Self
from urllib.parse import SplitResult, urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
from aiohttp.http import HttpProcessingError
from pydantic_core import from_json, to_json

from reckon.errors import InvalidRequestError, ReckonError, UnavailableError
from reckon_methods.fair_share import FairLimiter
from reckon_runtime.server_errors import ServerResponseError, parse_server_error

# Stands for `data: [DONE]`, or for the end of a reply that was not streamed.
DONE_EVENT: dict[str, Any] = {"choices": ()}

_TRIES = 5
_BACKOFF_SECONDS = 0.25
_LONGEST_RETRY_AFTER = 30.0
_METADATA_TIMEOUT_SECONDS = 10
# Parsed events take about 20 times their size, and a stream holds them while its reader lags.
_MAX_READ_BYTES = 16_384
_EVENT = re.compile(rb"^(data|error):[ \t]*+(\S.*)", re.MULTILINE)
_LOOPBACK_HOST = re.compile(r"localhost|::1|0\.0\.0\.0|127(\.\d+){3}")


class RefusedError(ReckonError):
    """The server would not, or could not, carry out an order."""

    def __init__(self, message: str, response: ServerResponseError) -> None:
        super().__init__(message)
        self.response = response


class ModelServer:
    """Paths are relative to the server's root: "/v1/models" is `base_url` + "/models", and "/tokenize" is beside it."""

    def __init__(
        self, base_url: str, api_key: str, timeout: float, connections: int, key_setting: str = "RECKON_API_KEY"
    ) -> None:
        url = _parse_base_url(base_url)
        self.url = base_url.rstrip("/") if url.path.strip("/") else base_url.rstrip("/") + "/v1"
        # The server may have restarted whenever this grows.
        self.connect_failure_count = 0
        # By time.monotonic(), when a stream last delivered data.
        self.last_read_time = 0.0
        self._api_key = api_key
        self._key_setting = key_setting
        self._proxy = _select_proxy(url)
        self._stream_limiter, self._fetch_limiter = FairLimiter(connections), FairLimiter(connections)
        self._session = aiohttp.ClientSession(
            timeout=aiohttp.ClientTimeout(sock_connect=10, sock_read=timeout),
            connector=aiohttp.TCPConnector(limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),  # one user's reply must not shape another's request
            read_bufsize=2**22,  # one event can hold a whole prompt's ids
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._session.close()

    async def fetch(self, path: str, body: dict[str, Any] | None = None) -> Any:
        """GET, or POST if there is a body."""
        with self.faults():
            slot = self._fetch_limiter.acquire() if body else nullcontext()
            async with slot, await self._send(path, body) as response:
                return from_json(await response.read())

    async def fetch_metadata(self, path: str, body: dict[str, Any] | None = None) -> Any:
        """Fetch like `fetch`, but with no queue, no backoff and a short timeout."""
        with self.faults():
            async with asyncio.timeout(_METADATA_TIMEOUT_SECONDS), await self._send_once(path, body) as response:
                return from_json(await response.read())

    async def order(self, path: str, body: dict[str, Any]) -> None:
        """One POST that changes the server. vLLM answers 500 to weights that do not fit, so it is not repeated."""
        with self.faults():
            try:
                async with await self._send_once(path, body):
                    pass
            except ServerResponseError as error:
                if error.is_retryable and error.status != 500:
                    raise
                raise RefusedError(str(error.convert(self.url, self._key_setting)), error) from None

    async def stream(self, path: str, body: dict[str, Any]) -> AsyncGenerator[list[Any]]:
        """The events of each read, or the one document of a server that does not stream. Closing this hangs up."""
        with self.faults():
            async with self._stream_limiter.acquire(), await self._send(path, body) as response:
                if response.content_type == "application/json":
                    yield [self._parse_event(b"data", await response.read()), DONE_EVENT]
                    return
                while data := await response.content.read(_MAX_READ_BYTES):
                    self.last_read_time = time.monotonic()
                    if not data.endswith(b"\n"):
                        data += await response.content.readline()
                    if events := [self._parse_event(field, value) for field, value in _EVENT.findall(data)]:
                        yield events

    @contextmanager
    def faults(self) -> Iterator[None]:
        """Within this, a broken connection or a reply of the wrong shape is the server's fault."""
        try:
            yield
        except ServerResponseError as error:
            raise error.convert(self.url, self._key_setting) from error
        except aiohttp.ClientHttpProxyError as error:
            cause = f"the proxy answered {error.status}"
            raise UnavailableError(f"cannot reach the model server at {self.url}: {cause}") from None
        except aiohttp.ClientConnectorError as error:
            route = " through the proxy" if self._proxy else ""
            raise UnavailableError(f"cannot reach the model server at {self.url}{route}: {error}") from None
        except TimeoutError:
            raise UnavailableError(f"the model server at {self.url} stopped answering") from None
        except aiohttp.ClientError:
            raise self.broke_off() from None
        except (ValueError, LookupError, TypeError, AttributeError, OverflowError, HttpProcessingError) as error:
            raise UnavailableError(f"the model server at {self.url} sent a malformed reply") from error

    def broke_off(self) -> UnavailableError:
        return UnavailableError(f"the model server at {self.url} broke off its reply")

    async def _send(self, path: str, body: dict[str, Any] | None) -> aiohttp.ClientResponse:
        """The loop is written out, since a retry library's set-up would be paid on every call."""
        tries = 0
        while True:
            tries += 1
            try:
                return await self._send_once(path, body)
            except (ServerResponseError, aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
                if tries == _TRIES or not getattr(error, "is_retryable", True):
                    raise
                backoff = _BACKOFF_SECONDS * (2 ** (tries - 1) + random())
                await asyncio.sleep(max(backoff, getattr(error, "retry_after", 0.0)))

    async def _send_once(self, path: str, body: dict[str, Any] | None) -> aiohttp.ClientResponse:
        try:
            response = await self._session.request(
                "GET" if body is None else "POST",
                self._url(path),
                data=None if body is None else aiohttp.BytesPayload(to_json(body), content_type="application/json"),
                # As a default header of the session, the key would also go to the proxy in CONNECT.
                headers={"Authorization": f"Bearer {self._api_key}"} if self._api_key else None,
                proxy=self._proxy,
            )
        except aiohttp.ClientConnectorError:
            self.connect_failure_count += 1
            raise
        if response.ok:
            return response
        async with response:
            error = self._parse_error(await response.read(), response.status)
        if (retry_after := response.headers.get("Retry-After", "")).isdecimal():
            error.retry_after = min(float(retry_after), _LONGEST_RETRY_AFTER)
        raise error

    def _url(self, path: str) -> str:
        return self.url + path.removeprefix("/v1") if path.startswith("/v1/") else self.url.removesuffix("/v1") + path

    def _parse_event(self, field: bytes, value: bytes) -> Any:
        if value.startswith(b"[DONE]"):
            return DONE_EVENT
        if field == b"data":
            event = from_json(value)
            if not event.get("error") and event.get("object") != "error":
                return event
        raise self._parse_error(value)

    def _parse_error(self, body: bytes, http_status: int | None = None) -> ServerResponseError:
        error = parse_server_error(body.decode(errors="replace"), http_status)
        if len(self._api_key) >= 8:  # a shorter one is a placeholder, and may be an ordinary word
            error.message = error.message.replace(self._api_key, "[API key]")
        return error


def _parse_base_url(base_url: str) -> SplitResult:
    try:
        url = urlsplit(base_url)
        is_valid = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        is_valid = False
    if is_valid and not url.username and not url.query:
        return url
    if "api-version=" in base_url:
        raise InvalidRequestError("Azure's base URL looks like https://NAME.openai.azure.com/openai/v1, with no query")
    raise InvalidRequestError("a base URL looks like http://host:8000/v1, with no password or query")


def _select_proxy(url: SplitResult) -> str | None:
    """Return the proxy that the environment names for `url`. aiohttp's `trust_env` would also send .netrc's logins."""
    proxy = getproxies().get(url.scheme)
    is_local = url.scheme == "http" and _LOOPBACK_HOST.fullmatch(url.hostname or "")
    if not proxy or is_local or proxy_bypass(url.netloc):
        return None
    if "://" in proxy and not proxy.startswith(("http://", "https://")):
        raise InvalidRequestError(f"{url.scheme.upper()}_PROXY must be an http:// or https:// URL")
    return proxy if "://" in proxy else f"http://{proxy}"
