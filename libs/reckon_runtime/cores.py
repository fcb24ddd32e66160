"""Keeps torch's workers to the cores that are free.

They spin while they wait for each other, so one without a core holds up the rest at every operation. Beside one busy
program on two cores, one worker is two to three times as fast as two.
"""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache

import psutil
import torch

# Every model that this process serves runs here. Each thread that calls torch gets workers of its own, and once those
# outnumber the cores, even idle, all of them go to sleep after every operation.
TORCH_THREAD = ThreadPoolExecutor(1, "torch")

_WINDOW_SECONDS = 0.3
# Programs of a lower priority take what is left, so a core that looks taken may be there for the asking.
_RETRY_SECONDS = 10.0


class Cores:
    def __init__(self) -> None:
        self._most = torch.get_num_threads()
        self._seconds = self._core_seconds = self._seconds_with_fewer = 0.0

    @contextmanager
    def fitted(self) -> Iterator[None]:
        """Surrounds a piece of work. What it meets decides the threads of the next."""
        started, before = time.monotonic(), _ours_or_idle()
        yield
        self._seconds += time.monotonic() - started
        self._core_seconds += _ours_or_idle() - before
        if self._seconds >= _WINDOW_SECONDS:
            self._fit()

    def _fit(self) -> None:
        threads = torch.get_num_threads()
        self._seconds_with_fewer = self._seconds_with_fewer + self._seconds if threads < self._most else 0.0
        free = self._most if self._seconds_with_fewer > _RETRY_SECONDS else round(self._core_seconds / self._seconds)
        if (fitting := min(max(free, 1), self._most)) != threads:
            torch.set_num_threads(fitting)
        self._seconds = self._core_seconds = 0.0


@cache
def cores() -> Cores:
    """For work on TORCH_THREAD."""
    return Cores()


def _ours_or_idle() -> float:
    return float(time.process_time() + psutil.cpu_times().idle)
