"""The worker process. It reads a pair of answers as a line of JSON, and writes whether they are equal.

The reply is `null` if the comparison exceeded the CPU or memory limit.
"""

import contextlib
import faulthandler
import json
import os
import signal
import sys
from collections.abc import Iterator
from typing import BinaryIO

from reckon_methods.answers.algebra.compare import equivalent
from reckon_methods.answers.algebra.parser import forbid_evaluation
from reckon_methods.answers.worker import READY

_MEMORY_LIMIT = 2**30
# These load what sympy and the parser load lazily, outside any time limit, and prove that both work.
_WARM_UP_PAIRS = (
    (r"\frac{x^2 - 1}{x - 1} + 2(1)", r"x + 3\sin^2(x) + 3\cos^2(x)"),
    (r"\sqrt{8}\pi + 3! - \log_2 8", r"2^{3/2} \cdot \pi + \binom{3}{1}"),
    (r"0 \le x < 1", "[0, 1)"),
)


@contextlib.contextmanager
def _limit_cpu_time(seconds: float) -> Iterator[None]:
    """End the process if the block exceeds `seconds`. Neither timer needs the GIL."""
    if sys.platform == "win32":  # no CPU timer, so wall time is the bound
        faulthandler.dump_traceback_later(seconds, exit=True)
        yield
        faulthandler.cancel_dump_traceback_later()
    else:
        signal.setitimer(signal.ITIMER_PROF, seconds)
        yield
        signal.setitimer(signal.ITIMER_PROF, 0)


def _serve_requests(replies: BinaryIO, time_limit: float) -> None:
    for line in sys.stdin.buffer:  # ends when the grader does
        with _limit_cpu_time(time_limit):
            try:
                equal: bool | None = equivalent(*json.loads(line))
            except MemoryError:
                equal = None
            except Exception:  # sympy rejects malformed input with every kind of error
                equal = False
        replies.write(json.dumps(equal).encode() + b"\n")


def _serve_in_forks(replies: BinaryIO, time_limit: float) -> None:
    """Serve from a child, so that a timeout costs one fork instead of another import of sympy."""
    import resource

    with contextlib.suppress(ValueError, OSError):  # macOS rejects it, and a lower limit may be in force
        resource.setrlimit(resource.RLIMIT_AS, (_MEMORY_LIMIT, _MEMORY_LIMIT))
    while True:
        if not (child_pid := os.fork()):
            _serve_requests(replies, time_limit)
            os._exit(0)
        signal.signal(signal.SIGTERM, lambda *_, pid=child_pid: os.kill(pid, signal.SIGKILL))
        exit_code = os.waitstatus_to_exitcode(os.waitpid(child_pid, 0)[1])
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        if exit_code != -signal.SIGPROF:
            os._exit(0)
        replies.write(b"null\n")


def main(time_limit: float) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the grader's process handles Ctrl-C
    forbid_evaluation()
    if not all(equivalent(*pair) for pair in _WARM_UP_PAIRS):
        sys.exit("math-verify does not work in this installation")

    # The libraries sometimes print, which must not reach the grader.
    replies = os.fdopen(os.dup(1), "wb", buffering=0)
    null_device = os.open(os.devnull, os.O_WRONLY)
    os.dup2(null_device, 1)
    os.dup2(null_device, 2)

    replies.write(READY)
    (_serve_requests if sys.platform == "win32" else _serve_in_forks)(replies, time_limit)


if __name__ == "__main__":
    main(float(sys.argv[1]))
