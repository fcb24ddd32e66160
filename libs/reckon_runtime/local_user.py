"""Asks the kernel whether a loopback TCP connection comes from the user who runs this process.

No credential is stored or sent, so any client works unchanged and another user's server has nothing to capture.
"""

import ipaddress
import os
import struct
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

_Endpoint = tuple[ipaddress.IPv4Address | ipaddress.IPv6Address, int]

_SOCKET_TABLES = (Path("/proc/net/tcp"), Path("/proc/net/tcp6"))
_ESTABLISHED = "01"
# The kernel produces a table in pages, and may skip a row while other sockets open and close.
_TABLE_READS = 3


def is_same_user(peer: str, server_port: int) -> bool:
    """Return whether this process's user owns the client socket. `peer` is gRPC's, such as ipv4:127.0.0.1:40000."""
    host, _, port = unquote(peer).partition(":")[2].rpartition(":")
    client = _parse_address(host.strip("[]")), int(port)
    if sys.platform == "linux":
        return _is_owner_in_socket_table(client, server_port)
    else:  # noqa: RET505 (type checkers skip only a platform's own branch)
        return _is_open_in_own_process(client, server_port)


def _is_owner_in_socket_table(client: _Endpoint, server_port: int) -> bool:
    for _ in range(_TABLE_READS):
        if user_ids := set(_read_socket_owners(client, server_port)):
            return user_ids == {os.geteuid()}
    return False


def _read_socket_owners(client: _Endpoint, server_port: int) -> Iterator[int]:
    """Yield only for established sockets: a closed one that lingers in the table is listed under uid 0."""
    for table in filter(Path.exists, _SOCKET_TABLES):
        for row in table.read_text().splitlines()[1:]:
            _, local, remote, state, _, _, _, user_id, *_ = row.split()
            if state == _ESTABLISHED and int(remote[-4:], 16) == server_port and _parse_endpoint(local) == client:
                yield int(user_id)


def _is_open_in_own_process(client: _Endpoint, server_port: int) -> bool:
    """Search the sockets of this user's processes, which macOS and Windows list without privileges."""
    import psutil

    username = psutil.Process().username()
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            for connection in process.net_connections("tcp") if process.username() == username else ():
                local, remote = connection.laddr, connection.raddr
                if local and remote and remote.port == server_port and (_parse_address(local.ip), local.port) == client:
                    return True
    return False


def _parse_endpoint(text: str) -> _Endpoint:
    """Parse ADDRESS:PORT in hexadecimal, where each 32-bit word of the address is in host byte order."""
    address, _, port = text.partition(":")
    words = (struct.pack("=I", int(address[start : start + 8], 16)) for start in range(0, len(address), 8))
    return _parse_address(b"".join(words)), int(port, 16)


def _parse_address(text: str | bytes) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
    address = ipaddress.ip_address(text)
    return getattr(address, "ipv4_mapped", None) or address
