"""Watches one running child: its clock, its output and its metered calls.

The server does this, not the pool, so that a busy event loop in the service cannot cost a snippet its time.
"""

import os
import select
import socket
import time

from reckon_sandbox.forkserver.child import Child
from reckon_sandbox.forkserver.meter import Meter
from reckon_sandbox.forkserver.protocol import Config, Report
from reckon_sandbox.forkserver.snippet import OUT_OF_MEMORY

LONGEST_POLL = 3600.0  # poll() takes its milliseconds as a C int
OUTPUT_PAUSE = 0.001  # to wake at every write would cost more than the snippet's printing does


class Watch:
    def __init__(self, config: Config, child: Child, control: socket.socket, stdout: int, stderr: int) -> None:
        self._child = child
        self._control = control.fileno()
        self._listener = child.wait_until_walled()
        self._meter = Meter(config, child.pid, self._listener)
        self._outputs = {child.stdout: stdout, child.stderr: stderr}
        self._room = config.output_bytes
        self._all_but_output = _poller(self._control, self._listener, child.pidfd)
        self._everything = _poller(self._control, self._listener, child.pidfd, *self._outputs)
        self._started = time.monotonic()

    def until(self, seconds: float) -> Report:
        """Serve the child until it ends or has run for `seconds`. After a timeout it is still running."""
        events: dict[int, int] = {}
        while True:
            left = seconds - self._elapsed()
            if events.keys() & self._outputs:
                events = dict(self._all_but_output.poll(OUTPUT_PAUSE * 1000))
            else:
                events = dict(self._everything.poll(min(max(left, 0), LONGEST_POLL) * 1000))
            if events.get(self._listener, 0) & select.POLLIN:
                self._meter.answer()
            if not self._move_output():
                return Report("output_limit", self._elapsed())
            if self._meter.exit_code is not None:
                return self._exited(self._meter.exit_code)
            if self._child.pidfd in events:
                return self._died()
            if self._control in events:  # cancelled, or the pool is gone: nobody reads this report
                return Report("error", self._elapsed())
            if left <= 0:
                return Report("timeout", self._elapsed())

    def _move_output(self) -> bool:
        """Empty the pipes into the pool's files, inside the kernel. False once there is too much."""
        for pipe, file in self._outputs.items():
            try:
                moved = os.splice(pipe, file, self._room + 1, flags=os.SPLICE_F_NONBLOCK)
            except BlockingIOError:
                continue
            self._room -= moved
            if self._room < 0:
                os.ftruncate(file, os.fstat(file).st_size - 1)
                return False
        return True

    def _exited(self, code: int) -> Report:
        if code == OUT_OF_MEMORY:
            return Report("memory_limit", self._elapsed())
        return Report("error" if code else "ok", self._elapsed())

    def _died(self) -> Report:
        end = os.waitid(os.P_PID, self._child.pid, os.WEXITED | os.WNOWAIT)
        assert end is not None
        if end.si_code == os.CLD_EXITED:
            return self._exited(end.si_status)
        return Report("error", self._elapsed(), signal=end.si_status)

    def _elapsed(self) -> float:
        return time.monotonic() - self._started


def _poller(*descriptors: int) -> "select.poll":
    poller = select.poll()
    for descriptor in descriptors:
        poller.register(descriptor, select.POLLIN)
    return poller
