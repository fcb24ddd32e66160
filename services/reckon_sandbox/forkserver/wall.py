"""The inner wall, which a child raises around itself before it is given any code."""

import bisect
import mmap
import os
import resource
import socket

from reckon_sandbox.forkserver import kernel, landlock
from reckon_sandbox.forkserver.protocol import MIB, Config

OPEN_FILES = 64  # also bounds the kernel's memory in pipe and socket buffers
PENDING_SIGNALS = 64
STACK_BYTES = 120 * MIB  # Linux leaves at least 128 MiB free below the main stack


def raise_wall(config: Config, address_space: int, scratch: str, server: socket.socket) -> None:
    """Confine this process for good, and send the server the descriptor on which to meter it."""
    _set_limits(config, address_space)
    kernel.drop_privileges()
    kernel.die_with_parent()
    landlock.restrict(config.landlock_abi, config.readable, scratch)

    seccomp = config.syscalls["seccomp"]
    listen = kernel.SECCOMP_FILTER_FLAG_NEW_LISTENER
    listener = kernel.load_filter(seccomp, bytes.fromhex(config.meter_filter), listen)
    socket.send_fds(server, [b"listener"], [listener])
    os.close(listener)
    kernel.load_filter(seccomp, bytes.fromhex(config.allow_filter))


def _set_limits(config: Config, address_space: int) -> None:
    for limit, value in {
        resource.RLIMIT_AS: address_space,
        resource.RLIMIT_FSIZE: config.disk_bytes,
        resource.RLIMIT_NOFILE: OPEN_FILES,
        resource.RLIMIT_SIGPENDING: PENDING_SIGNALS,
        resource.RLIMIT_MEMLOCK: 0,
        resource.RLIMIT_CORE: 0,
    }.items():
        resource.setrlimit(limit, (_within_hard_limit(limit, value),) * 2)
    # The stack counts as address space, so a snippet is free to raise this one.
    set_soft_limit(resource.RLIMIT_STACK, STACK_BYTES)


def _within_hard_limit(limit: int, value: int) -> int:
    hard = resource.getrlimit(limit)[1]
    return value if hard == resource.RLIM_INFINITY else min(value, hard)


def set_soft_limit(limit: int, value: int) -> None:
    resource.setrlimit(limit, (_within_hard_limit(limit, value), resource.getrlimit(limit)[1]))


def mapped_bytes() -> int:
    """The address space in use, to a MiB. A jail has no /proc, so find how much more fits under a ceiling."""

    def too_large(mebibytes: int) -> bool:
        try:
            mmap.mmap(-1, mebibytes * MIB, mmap.MAP_PRIVATE, prot=0).close()
        except OSError:
            return True
        return False

    before = resource.getrlimit(resource.RLIMIT_AS)
    ceiling = _within_hard_limit(resource.RLIMIT_AS, 16_384 * MIB)
    set_soft_limit(resource.RLIMIT_AS, ceiling)
    room = bisect.bisect_left(range(1, ceiling // MIB), True, key=too_large)
    resource.setrlimit(resource.RLIMIT_AS, before)
    return ceiling - room * MIB
