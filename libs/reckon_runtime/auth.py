"""Who may call what, and where a server may listen."""

import asyncio
import hmac
import ipaddress
from dataclasses import dataclass, field
from typing import Self

from reckon.errors import InvalidRequestError, PermissionDeniedError, UnauthenticatedError
from reckon_runtime.local_user import is_same_user
from reckon_runtime.settings import Settings, reveal


@dataclass(frozen=True)
class Gate:
    """With no tokens and no mutual TLS, which only loopback and private sockets allow, `check` passes every call.

    Administrative calls over TCP must then pass `check_local_user` too.
    """

    token: str = field(default="", repr=False)
    admin_token: str = field(default="", repr=False)
    mutual_tls: bool = False

    @classmethod
    def for_listener(cls, settings: Settings) -> Self:
        gate = cls(reveal(settings.token), reveal(settings.admin_token), bool(settings.tls_client_ca))
        if not (gate.token or gate.mutual_tls or is_loopback(settings.host)):
            raise InvalidRequestError(
                f"refusing to listen on {settings.host!r} without a token (RECKON_TOKEN) or mutual TLS"
            )
        return gate

    def check(self, authorization: str, *, admin: bool) -> None:
        if _matches(authorization, self.admin_token):
            return
        if self.token and not _matches(authorization, self.token):
            raise UnauthenticatedError("the token is missing or wrong; set RECKON_TOKEN")
        if admin and self._has_credentials:
            raise PermissionDeniedError("this call takes the admin token")

    async def check_local_user(self, peer: str, server_port: int) -> None:
        """Reject an administrative call from another local user, unless credentials decide who may make it.

        A Unix socket needs no check: only its user can open the directory that holds it.
        """
        if self._has_credentials or peer.startswith("unix:"):
            return
        if not await asyncio.to_thread(is_same_user, peer, server_port):
            raise PermissionDeniedError(
                "only the user who runs the server may make this call; for others, set RECKON_ADMIN_TOKEN on both sides"
            )

    @property
    def _has_credentials(self) -> bool:
        return bool(self.token or self.admin_token or self.mutual_tls)


def _matches(authorization: str, token: str) -> bool:
    return bool(token) and hmac.compare_digest(authorization.encode(), f"Bearer {token}".encode())


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
