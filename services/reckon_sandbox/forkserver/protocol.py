"""What the pool and a fork server say to each other, as JSON packets on a Unix socket.

The server sends one `Report` when it is ready and one for each job. A job is a timeout and three descriptors:
the code, and two files for the output. Neither code nor output passes through the server's memory,
which every later child inherits.
"""

import json
from dataclasses import dataclass
from typing import Literal

PACKET_BYTES = 4096
CANCEL = b"cancel"
MIB = 1 << 20


@dataclass(frozen=True)
class Config:
    """All that a fork server is told, on its command line."""

    memory_bytes: int
    output_bytes: int
    disk_bytes: int
    warm: bool
    scratch: str
    site_packages: list[str]
    readable: list[str]
    landlock_abi: int
    allow_filter: str  # BPF, in hexadecimal
    meter_filter: str
    syscalls: dict[str, int]


@dataclass(frozen=True)
class Report:
    status: Literal["ok", "error", "timeout", "memory_limit", "output_limit"] = "ok"
    seconds: float = 0.0
    signal: int = 0
    fault: str = ""  # the sandbox failed, not the snippet, and the server is about to exit


def encode(message: Config | Report) -> bytes:
    return json.dumps(vars(message)).encode()
