"""Runs the algebra in processes that limit their own CPU time and memory."""

import contextlib
import json
import os
import queue
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

READY = b"ready\n"
_COMMAND = (sys.executable, "-P", "-m", "reckon_methods.answers.algebra")


class GraderError(RuntimeError):
    """The grader could not do its job, which says nothing about the answers."""


class Worker:
    """One process, started on demand and replaced when it dies. It serves one thread at a time."""

    def __init__(self, time_limit: float) -> None:
        self._time_limit = time_limit
        self._process: subprocess.Popen[bytes] | None = None
        self._closed = False
        self._lock = threading.Lock()

    def compare(self, a: str, b: str) -> bool | None:
        """Compare two answers. Returns None if that exceeded a limit, or the process died twice."""
        request = json.dumps([a, b]).encode() + b"\n"
        for _ in range(2):  # a process may die for reasons unrelated to this pair
            if reply := _exchange(self._process or self._start(), request):
                equal: bool | None = json.loads(reply)
                return equal
            self.discard()
            if self._closed:
                raise GraderError("the grader is closed")
        return None

    def interrupt(self) -> None:
        """Ends the comparison in progress, from any thread, and refuses further ones."""
        with self._lock:
            self._closed = True
            if self._process:
                self._process.terminate()

    def discard(self) -> None:
        with self._lock:
            process, self._process = self._process, None
        if process:
            with contextlib.suppress(OSError), process:  # closes the pipes and reaps
                process.terminate()

    def _start(self) -> subprocess.Popen[bytes]:
        with self._lock:
            if self._closed:
                raise GraderError("the grader is closed")
            try:
                process = self._process = subprocess.Popen(
                    [*_COMMAND, str(self._time_limit)],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
                )
            except OSError as error:
                raise GraderError(f"the grader's worker did not start: {error}") from error
        last_line = b"no output"
        while line := _exchange(process, b""):
            if line == READY:
                return process
            last_line = line
        self.discard()
        raise GraderError(f"the grader's worker did not start: {last_line.decode(errors='replace').strip()}")


class WorkerPool:
    """A FIFO queue of comparisons for `size` workers, each limited to `time_limit` seconds of CPU time."""

    def __init__(self, size: int, time_limit: float) -> None:
        self.workers = [Worker(time_limit) for _ in range(size)]
        self._threads = ThreadPoolExecutor(size, thread_name_prefix="grader")
        # Last in, first out: a second process starts only when the first is busy.
        self._idle: queue.LifoQueue[Worker] = queue.LifoQueue()
        for worker in self.workers:
            self._idle.put(worker)

    def submit(self, task: Callable[[Worker], bool | None]) -> Future[bool | None]:
        """Queue `task` for the next idle worker."""
        try:
            return self._threads.submit(self._run_task, task)
        except RuntimeError as error:
            raise GraderError("the grader is closed") from error

    def close(self) -> None:
        for worker in self.workers:
            worker.interrupt()
        self._threads.shutdown()
        for worker in self.workers:
            worker.discard()

    def _run_task(self, task: Callable[[Worker], bool | None]) -> bool | None:
        worker = self._idle.get()
        try:
            return task(worker)
        finally:
            self._idle.put(worker)


def _exchange(process: subprocess.Popen[bytes], request: bytes) -> bytes:
    """Send `request` and return the next line of output, which is empty if the process died."""
    assert process.stdin and process.stdout
    try:
        process.stdin.write(request)
        process.stdin.flush()
        return process.stdout.readline()
    except OSError:
        return b""
