"""A throwaway process, forked and walled in before there is a snippet for it."""

import os
import resource
import shutil
import signal
import socket
import tempfile
from typing import NoReturn

from reckon_sandbox.forkserver import snippet, wall
from reckon_sandbox.forkserver.protocol import PACKET_BYTES, Config

WALLED = b"walled"
CHANNEL = 3


class Child:
    """The server's handle on one child."""

    def __init__(self, config: Config, address_space: int) -> None:
        self.scratch = tempfile.mkdtemp(dir=config.scratch)
        self._channel, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self.stdout, stdout = os.pipe()
        self.stderr, stderr = os.pipe()
        self.pid = os.fork()
        if self.pid == 0:
            _live(config, address_space, self.scratch, [stdout, stderr, theirs.detach()])
        theirs.close()
        os.close(stdout)
        os.close(stderr)
        self.pidfd = os.pidfd_open(self.pid)
        self._listeners: list[int] = []

    def wait_until_walled(self) -> int:
        """Return the descriptor of the child's metered calls. It has no code yet, so its word is good."""
        if not self._listeners:
            message, self._listeners, _, _ = socket.recv_fds(self._channel, PACKET_BYTES, 1)
            if self._listeners:
                message = self._channel.recv(PACKET_BYTES)
            if message != WALLED:
                raise OSError(f"the wall could not be raised: {message.decode() or 'the child died'}")
        return self._listeners[0]

    def start(self, code: int) -> None:
        socket.send_fds(self._channel, [b"run"], [code])

    def kill(self) -> None:
        os.kill(self.pid, signal.SIGKILL)  # the pid is ours until `discard` reaps it

    def discard(self) -> None:
        self.kill()
        os.waitpid(self.pid, 0)
        self._channel.close()
        for descriptor in (self.stdout, self.stderr, self.pidfd, *self._listeners):
            os.close(descriptor)
        shutil.rmtree(self.scratch)


def _live(config: Config, address_space: int, scratch: str, descriptors: list[int]) -> NoReturn:
    """The child's whole life. It never returns into the server's code."""
    exit_code = 1
    try:
        for number, descriptor in enumerate([os.open(os.devnull, os.O_RDONLY), *descriptors]):
            os.dup2(descriptor, number)
        os.closerange(CHANNEL + 1, resource.getrlimit(resource.RLIMIT_NOFILE)[0])
        with socket.socket(fileno=CHANNEL) as server:
            try:
                snippet.prepare_process(scratch)
                wall.raise_wall(config, address_space, scratch, server)
            except Exception as error:
                server.send(repr(error).encode())
                raise
            # This fails if the server died too early for the parent-death signal.
            server.send(WALLED)
            _, (code,), _, _ = socket.recv_fds(server, PACKET_BYTES, 1)
        source = os.pread(code, os.fstat(code).st_size, 0).decode()
        os.close(code)
        exit_code = snippet.run(source)
    except MemoryError:
        exit_code = snippet.OUT_OF_MEMORY
    finally:
        os._exit(exit_code)
