"""Quotas that no rlimit gives: bytes over all files, the number of files, and threads (even as root).

seccomp stops a child at each call that can use one of these up, and the server lets the call go on or fails
it. Only the call's registers are read, which the child cannot change after the check. Nothing is refunded,
so a file that is deleted but held open stays paid for.
"""

import contextlib
import errno
import fcntl
import mmap
import os
import struct

from reckon_sandbox.forkserver.protocol import MIB, Config

FILES = 1024
FOLDERS = 64
THREADS = 256
BLOCK = mmap.PAGESIZE
HOLE = 2 * BLOCK  # what writing at a new offset can waste: part of a block at either end

RECEIVE, SEND = 0xC0502100, 0xC0182101  # SECCOMP_IOCTL_NOTIF_*
NOTIFICATION = struct.Struct("=Q8xi12x6Q")  # id, system call, arguments
RESPONSE = struct.Struct("=QqiI")  # id, value, error, flags
CONTINUE = 1


class Meter:
    def __init__(self, config: Config, pid: int, listener: int) -> None:
        self.exit_code: int | None = None
        self._pid = pid
        self._listener = listener
        self._scratch = config.scratch
        self._names = {number: name for name, number in config.syscalls.items()}
        self._left = {"bytes": config.disk_bytes, "files": FILES, "folders": FOLDERS, "threads": THREADS}

    def answer(self) -> None:
        """Rule on the call that the child is waiting in."""
        notification = bytearray(NOTIFICATION.size)
        with contextlib.suppress(FileNotFoundError):  # a signal took the child out of the call
            fcntl.ioctl(self._listener, RECEIVE, notification)
            identifier, number, *arguments = NOTIFICATION.unpack(notification)
            if self._names[number] == "exit_group":
                # The result is complete: it need not wait for the kernel to take the process apart.
                self.exit_code = arguments[0] & 0xFF
                return
            error = self._rule(self._names[number], arguments)
            fcntl.ioctl(self._listener, SEND, RESPONSE.pack(identifier, 0, -error, 0 if error else CONTINUE))

    def _rule(self, name: str, arguments: list[int]) -> int:
        """The errno to fail the call with, or 0."""
        match name:
            case "kill" | "tgkill":
                return 0 if arguments[0] == self._pid else errno.EPERM
            case "clone":
                return 0 if self._spend("threads", 1) else errno.EAGAIN
            case "lseek":  # never refused, since reading seeks too
                self._left["bytes"] -= HOLE
                return 0
            case "open" | "openat":
                allowed = self._spend("files", 1) and self._spend_disk(BLOCK)
            case "mkdir" | "mkdirat":
                allowed = self._spend("folders", 1) and self._spend_disk(BLOCK)
            case "write":
                allowed = self._spend_disk(arguments[2])
            case "pwrite64":
                allowed = self._spend_disk(arguments[2] + HOLE)
            case "ftruncate":
                allowed = self._spend_disk(arguments[1] + HOLE)
            case _:
                return errno.EPERM
        return 0 if allowed else errno.EDQUOT

    def _spend(self, quota: str, amount: int) -> bool:
        if amount > self._left[quota]:
            return False
        self._left[quota] -= amount
        return True

    def _spend_disk(self, size: int) -> bool:
        if not self._spend("bytes", size):
            return False
        # Within its quota a snippet is owed the space, so the lack of it must not become the snippet's error.
        disk = os.statvfs(self._scratch)
        if disk.f_bavail * disk.f_frsize < size + MIB or (disk.f_files and not disk.f_favail):
            raise OSError(errno.ENOSPC, "the scratch disk is full", self._scratch)
        return True
